"""What a sceptic can check without the database: receipts, envelopes, bundles and locks."""
