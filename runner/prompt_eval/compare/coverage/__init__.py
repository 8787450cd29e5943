"""Which instructions of a prompt the cases would miss, found by taking them away."""
