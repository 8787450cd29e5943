"""Gets replies: from the store if it has them, and otherwise from a provider."""
