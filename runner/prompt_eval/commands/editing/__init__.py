"""Edits the files of a golden set as text, so that their comments and layout stay."""
