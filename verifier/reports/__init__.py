"""Reports and comparisons: one object, built once and shown in every format."""
