"""Turns an attempt into a sample that does not say who wrote it. No database."""
