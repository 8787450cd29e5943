"""Runs `prompt-eval demo` in an environment of its own, and passes the arguments on."""

import sys

from environment import hand_over, prepare

hand_over(prepare("local") / "prompt-eval", "demo", *sys.argv[1:])
