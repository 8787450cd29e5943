"""Reads a repository's source for its prompts, and for who uses them. None of it is ever run."""
