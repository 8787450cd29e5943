"""What a tree says is to be tested: its config, its suites, and their prompts and cases."""
