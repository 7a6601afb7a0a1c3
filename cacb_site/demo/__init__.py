"""Loads the example campaigns. Each is a folder of `examples/` with a `demo.toml`."""
