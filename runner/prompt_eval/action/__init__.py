"""The front for GitHub Actions: from an event to a verdict that a merge depends on."""
