"""Compares the model today with a recording of it that the team has committed."""
