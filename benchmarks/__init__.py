"""Measurements of speed, which are kept out of the tests."""
