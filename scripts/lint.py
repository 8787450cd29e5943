"""Checks style, types and the direction of imports. Every check runs, even after one has failed."""

import subprocess
import sys

from environment import PROJECT, prepare

CHECKS = ("ruff check .", "ruff format --check .", "mypy", "lint-imports")

programs = prepare("dev", "local")  # mypy reads the types of the `local` extra
failed = []
for check in CHECKS:
    print(f"$ {check}", flush=True)
    program, *arguments = check.split()
    if subprocess.call([programs / program, *arguments], cwd=PROJECT):
        failed.append(check)
if failed:
    sys.exit(f"Failed: {', '.join(failed)}")
