"""Blind review of eligible attempts. Nothing here can change a verdict."""
