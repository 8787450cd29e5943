"""Turns a comparison into a verdict, by the base branch policy."""
