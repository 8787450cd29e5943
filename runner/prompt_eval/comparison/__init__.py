"""Draws samples until the evidence is in, and sums up what changed. It decides nothing."""
