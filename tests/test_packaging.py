"""The locks, the wheel, the scripts and the release."""

import ast
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from prompt_eval import __version__
from scripts import lock
from tests.support.repo import PROJECT, Repo, Result, finish

IMAGE = f"ghcr.io/acme/prompt-eval:v{__version__}@sha256:{'0a' * 32}"
VERSION_FILE = "runner/prompt_eval/__init__.py"


def lock_text(name: str) -> str:
    return (lock.LOCKS / f"{name}.txt").read_text("utf-8")


@pytest.mark.parametrize("name", lock.wanted())
def test_a_lock_agrees_with_pyproject(name: str) -> None:
    wanted = lock.wanted()[name]
    assert lock_text(name).startswith(lock.header(name, wanted)), "Run `python3 scripts/lock.py`."
    pins = lock.PIN.findall(lock_text("runtime") + lock_text(name))
    for requirement in map(Requirement, wanted):
        versions = [version for package, version in pins if package == canonicalize_name(requirement.name)]
        assert versions and all(version in requirement.specifier for version in versions), requirement


def test_locks_hold_only_hashed_pins() -> None:
    """So no index, address or path of the machine that wrote them."""
    assert {path.stem for path in lock.LOCKS.iterdir()} == set(lock.wanted())
    hashed_pin = re.compile(r"[\w.-]+==[\w.]+( ; [^/\\]+)?( +--hash=sha256:[0-9a-f]{64})+")
    for name in lock.wanted():
        for line in lock_text(name).replace("\\\n", "").splitlines():
            assert not line or line.startswith("# ") or hashed_pin.fullmatch(line), line[:200]


def test_the_wheel_holds_the_package_and_the_examples(tmp_path: Path) -> None:
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    expected = {
        f"{inside}/{path.relative_to(PROJECT / folder).as_posix()}"
        for folder, inside in (("runner/prompt_eval", "prompt_eval"), ("examples", "prompt_eval/examples"))
        for path in (PROJECT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("name", ["demo", "test", "lint"])
def test_a_script_explains_itself_on_an_old_python(name: str) -> None:
    scripts = PROJECT / "scripts"
    for path in (scripts / f"{name}.py", scripts / "environment.py"):
        ast.parse(path.read_text("utf-8"), feature_version=(3, 7))
    pretend = f"import runpy, sys; sys.version_info = (3, 9); runpy.run_path('{name}.py')"
    done = subprocess.run([sys.executable, "-c", pretend], cwd=scripts, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("prompt-eval needs Python 3.11 or later")


class TestRelease:
    @pytest.fixture
    def origin(self, repo: Repo) -> Path:
        """A remote for a repository with the files that a release reads."""
        origin = repo.scratch / "origin.git"
        repo.git("init", "--quiet", "--bare", origin)
        repo.git("remote", "add", "origin", str(origin))
        names = ("action.yml", "scripts/release.py", VERSION_FILE)
        repo.commit({name: (PROJECT / name).read_bytes() for name in names})
        repo.git("push", "--quiet", "origin", "main")
        return origin

    def release(self, repo: Repo, *arguments: str) -> Result:
        repo.switch("main")
        return Result(
            *finish(repo.spawn([sys.executable, "scripts/release.py", *arguments], repo.path, None))
        )

    def test_the_tags_name_the_image_and_main_does_not(self, repo: Repo, origin: Path) -> None:
        def action_at(reference: str) -> dict[str, dict[str, str]]:
            return yaml.safe_load(repo.git("show", f"{reference}:action.yml", cwd=origin))

        tag, major = f"v{__version__}", f"v{__version__.partition('.')[0]}"
        assert self.release(repo, "tag").stdout == f"{tag}\n"
        assert self.release(repo, "publish", IMAGE).code == 0
        assert action_at("main")["runs"]["image"] == "Dockerfile"
        released = action_at("main") | {"runs": {"using": "docker", "image": f"docker://{IMAGE}"}}
        assert action_at(tag) == action_at(major) == released

        for arguments in (["tag"], ["publish", IMAGE]):
            again = self.release(repo, *arguments)
            assert again.code == 1 and "has been released" in again.stderr

        repo.commit({VERSION_FILE: f'__version__ = "{major[1:]}.99.0"\n'})
        newer = IMAGE.replace("0a", "0b")
        assert self.release(repo, "publish", newer).code == 0
        assert action_at(major)["runs"]["image"] == f"docker://{newer}"
        assert action_at(tag) == released

    def test_an_image_needs_a_digest(self, repo: Repo, origin: Path) -> None:
        refused = self.release(repo, "publish", IMAGE.partition("@")[0] + "@")
        assert refused.code == 1 and "by digest" in refused.stderr
        assert repo.git("tag", cwd=origin) == ""

    def test_a_failed_push_is_no_release(self, repo: Repo, origin: Path) -> None:
        shutil.copy(shutil.which("false") or "", origin / "hooks/pre-receive")
        assert self.release(repo, "publish", IMAGE).code == 1
        assert repo.git("tag", cwd=origin) == ""
