"""Answers questions from the help articles of a bicycle shop."""
