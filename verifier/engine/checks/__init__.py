"""The kinds of check. Each has a `run` that takes a CheckJob and gives a CheckRun."""
