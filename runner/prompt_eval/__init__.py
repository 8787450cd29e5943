"""prompt-eval: red means the prompt got worse, and green means it was measured."""

__version__ = "1.0.0"
