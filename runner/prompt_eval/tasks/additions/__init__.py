"""Appends production failures to a golden set."""
