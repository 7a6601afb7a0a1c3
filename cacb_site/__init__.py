"""Settings, accounts and the `cacb` command: the only place that joins the two apps."""
