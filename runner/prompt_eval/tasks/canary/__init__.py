"""Compares the logged production replies of two prompt versions, and advises on the rollout."""
