"""The demo: the example repository, an edit to its prompt, and the words around a real run."""
