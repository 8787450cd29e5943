"""Every check by name: what it means, and why a reply fails it."""
