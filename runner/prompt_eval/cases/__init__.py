"""Reads golden sets."""
