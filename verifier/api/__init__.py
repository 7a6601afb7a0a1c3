"""The REST API over campaigns, runs and verdicts."""
