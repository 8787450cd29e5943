"""Runs the tests in an environment of their own. Other arguments than `--slow` go to pytest.

`--slow` runs the tests that need a real model, server or container, in place of the quick ones.
"""

import os
import sys

from environment import PROJECT, hand_over, prepare

arguments = [argument for argument in sys.argv[1:] if argument != "--slow"]
if "--slow" in sys.argv:
    # One at a time: a model or a build keeps every core busy by itself.
    programs, options = prepare("dev", "local"), ["-m", "slow"]
else:
    programs, options = prepare("dev"), ["--numprocesses=auto"]

os.chdir(PROJECT)
hand_over(programs / "python", "-m", "pytest", *options, *arguments)
