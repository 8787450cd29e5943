"""Sets a repository up (`init`), and validates it without calling a model (`check`)."""
