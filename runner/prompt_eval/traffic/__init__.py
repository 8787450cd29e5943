"""Real traffic: the model calls in a trace or a log, and the cases that they would make."""
