"""Real counterparts for the slow tests. Each installs what it needs on first use."""
