"""The git half of a release. The release workflow runs it, in a clean checkout.

release.py tag              prints the tag of this version, and fails if it has been released
release.py publish IMAGE    tags a commit whose action.yml names the image, and moves the major tag to it
"""

import re
import runpy
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
ACTION = PROJECT / "action.yml"
BUILT_IN_EACH_JOB = "  image: Dockerfile\n"
PINNED_IMAGE = re.compile(r"[a-z0-9./_-]+:[\w.-]+@sha256:[0-9a-f]{64}")
# GitHub's own identity for commits that a workflow makes.
BOT = ("user.name=github-actions[bot]", "user.email=41898282+github-actions[bot]@users.noreply.github.com")


def git(*arguments: str) -> str:
    settings = [part for setting in BOT for part in ("-c", setting)]
    done = subprocess.run(["git", *settings, *arguments], cwd=PROJECT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"`git {arguments[0]}` failed, for the reason above.")
    return done.stdout


def new_tag() -> str:
    tag = "v" + runpy.run_path(str(PROJECT / "runner/prompt_eval/__init__.py"))["__version__"]
    if git("ls-remote", "origin", f"refs/tags/{tag}"):
        sys.exit(f"{tag} has been released. Raise `__version__` in runner/prompt_eval/__init__.py.")
    return tag


def publish(image: str) -> None:
    if not PINNED_IMAGE.fullmatch(image):
        sys.exit(f"`{image}` is not NAME:TAG@sha256:DIGEST. A release names its image by digest.")
    tag, action = new_tag(), ACTION.read_text("utf-8")
    if BUILT_IN_EACH_JOB not in action:
        sys.exit("action.yml does not say `image: Dockerfile`. Release from the main branch.")
    # The commit is on no branch: main goes on building its own code.
    git("switch", "--quiet", "--detach")
    ACTION.write_text(action.replace(BUILT_IN_EACH_JOB, f"  image: docker://{image}\n"), "utf-8")
    git("commit", "--message", f"Release {tag}", "--", str(ACTION))
    major = tag.partition(".")[0]
    git("push", "--atomic", "origin", f"HEAD:refs/tags/{tag}", f"+HEAD:refs/tags/{major}")


match sys.argv[1:]:
    case ["tag"]:
        print(new_tag())
    case ["publish", image]:
        publish(image)
    case _:
        sys.exit(__doc__)
