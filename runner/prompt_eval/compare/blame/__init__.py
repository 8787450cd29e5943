"""Finds the changed lines that cause a regression, by running it with parts of the change undone."""
