"""A side's files in a folder of their own, with the team's installed dependencies lent to it.

Of the files that git ignores it gets only `node_modules` and `.env`. Any other may be a build of the
pull request's code, which would make both sides the same.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from prompt_eval.core.errors import Problem
from prompt_eval.core.masking import learn_environment
from prompt_eval.core.options import LEFTOVERS
from prompt_eval.files.trees.git import Git
from prompt_eval.files.trees.revision import Revision
from prompt_eval.files.trees.tree import Tree, pointed_at
from prompt_eval.files.trees.working import WorkingTree
from prompt_eval.programs.secrets import LOGINS, login_files
from prompt_eval.programs.types import Code, Host

INSTALLS_PACKAGES = re.compile(r"\b(npm|pnpm|yarn|bun)\b[^&;|]*\s(ci|i|install)\b|\byarn\s*($|[&;-])")
NOT_OWN = {".git", "node_modules", ".venv", "venv", "__pycache__"}
LARGEST_POINTER = 500
DOTENV_LINE = re.compile(r"""^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*["']?([^\s"']+)""", re.MULTILINE)
# Where in the home folder programs keep their settings. Caches are safe to share.
SETTINGS_FOLDERS = ("", ".config", ".local", ".local/share")


class Checkout:
    def __init__(self, tree: Tree, code: Code, host: Host) -> None:
        assert isinstance(tree, Revision | WorkingTree)
        self.workspace = tree.checkout if isinstance(tree, Revision) else tree.root
        self.scratch = _temporary_folder("prompt-eval-").resolve()
        self.root = self.scratch / "files" / (self.workspace.name or "root")
        self.folder = self.root / code.folder
        self.home, self.temporary = self.scratch / "home", _temporary_folder("")  # short, for sockets
        self.media = self.temporary / "prompt-eval-files"
        usual = {self.root: self.workspace, self.home: Path.home(), self.temporary: self.temporary.parent}
        self._stands_for = {str(own): str(folder) for own, folder in usual.items()}
        self.folder.mkdir(parents=True)
        self._mirror_home(code)
        if isinstance(tree, Revision):
            self._check_out(tree.git, tree.commit, "")
        else:
            self._copy("")
        for file in login_files(code):  # Google's Action leaves one in the workspace
            if file.is_relative_to(self.workspace):
                (self.root / file.relative_to(self.workspace)).unlink(missing_ok=True)
        if host.candidate:
            self._borrow_adapter(code, host.candidate, host.changed)
        self._files = list(self._own_files(self.root))
        if isinstance(tree, Revision):
            self._fill_pointers(tree)
        self._lend_dependencies(code)
        for path in self._files:  # a read moves this time, which shows what the code has used
            os.utime(path, (0, path.stat().st_mtime))

    def was_read(self, paths: Iterable[str] | None = None) -> bool:
        """Whether any of these files was, or any file at all."""
        files = self._files if paths is None else (self.root / path for path in paths)
        return any(path.is_file() and path.stat().st_atime for path in files)

    def files_read(self) -> list[str]:
        own = (path.relative_to(self.root).as_posix() for path in self._files)
        return [each for each in own if self.was_read([each])]

    def placeless(self, text: str) -> str:
        """With the folders that this side's stand for, so that both sides give the same text."""
        for own, usual in self._stands_for.items():
            text = text.replace(own, usual)
        return text

    def placed(self, reply: str, like: str) -> str:
        """The way back for a model's reply, or a tool that it calls would work on the workspace itself."""
        named = {usual: own for own, usual in self._stands_for.items() if own in like}
        usual = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/])({usual})\b", lambda found: named[found[0]], reply) if named else reply

    def _mirror_home(self, code: Code) -> None:
        """It has links to all that is there. What a side adds, such as a copy of its prompts, is its own."""
        left_out = {*SETTINGS_FOLDERS, *(LOGINS[cloud].folder for cloud in code.our_clouds)}
        for folder in SETTINGS_FOLDERS:
            (self.home / folder).mkdir()
            for entry in (Path.home() / folder).glob("*"):
                if (name := str(Path(folder, entry.name))) not in left_out:
                    (self.home / name).symlink_to(entry)

    def _check_out(self, git: Git, commit: str, folder: str) -> None:
        """With an index of its own, so that the repository is left as it is."""
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        own = {"GIT_INDEX_FILE": str(self.scratch / "index"), "GIT_WORK_TREE": str(self.root / folder)}
        apart = Git(git.root, {**(git.env or os.environ), **own, "GIT_LFS_SKIP_SMUDGE": "1"})
        apart.run("read-tree", "--no-sparse-checkout", commit)
        apart.run("checkout-index", "--all", "--force")
        entries = (
            apart.names("ls-files", "-z", "--stage") if (self.root / folder / ".gitmodules").exists() else ()
        )
        for _, inner, _, name in (each.split(maxsplit=3) for each in entries if each.startswith("160000")):
            module = os.path.join(folder, name)  # noqa: PTH118
            if (self.workspace / module / ".git").exists():
                self._check_out(Git(self.workspace / module), inner, module)

    def _copy(self, folder: str) -> None:
        top = self.workspace / folder
        sources: Iterable[Path] = self._own_files(top)
        if (top / ".git").exists():
            listed = Git(top).names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
            sources = (top / name for name in dict.fromkeys(listed) if NOT_OWN.isdisjoint(name.split("/")))
        for source in sources:
            name = source.relative_to(self.workspace)
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink() or source.is_file():
                shutil.copy(source, self.root / name, follow_symlinks=False)
            elif (source / ".git").exists():
                self._copy(str(name))

    def _own_files(self, top: Path) -> Iterator[Path]:
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name not in NOT_OWN]
            yield from (path for name in names if not (path := Path(folder, name)).is_symlink())

    def _borrow_adapter(self, code: Code, candidate: Tree, changed: Sequence[str]) -> None:
        """With the new files of its folder, which it may import. An ignored build is never `changed`."""
        missing = {each for each in code.paths if not (self.root / each).exists()}
        folders = missing | {each.rpartition("/")[0] for each in missing.intersection(changed)} - {""}
        for name in (each for each in changed if each in missing or each.rpartition("/")[0] in folders):
            if not (path := self.root / name).exists() and (content := candidate.find(name)) is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o755)

    def _fill_pointers(self, tree: Revision) -> None:
        attributes = (path.read_bytes() for path in self._files if path.name == ".gitattributes")
        for path in self._files if any(b"filter=lfs" in each for each in attributes) else ():
            if path.stat().st_size < LARGEST_POINTER and pointed_at(path.read_bytes()):
                with suppress(Problem):
                    path.write_bytes(tree.read(path.relative_to(self.root).as_posix()))

    def _lend_dependencies(self, code: Code) -> None:
        manifests = [path for path in self._files if path.name == "package.json"]
        own = {_package_name(path): path.parent for path in manifests}
        for folder in {self.root, self.folder, *(path.parent for path in manifests)}:
            source = self.workspace / folder.relative_to(self.root)
            if not INSTALLS_PACKAGES.search(code.setup):
                self._link_packages(source / "node_modules", folder / "node_modules", own)
            for file in source.glob(".env*"):
                if file.is_file() and not os.path.lexists(folder / file.name):
                    shutil.copy(file, folder)
                    learn_environment(dict(DOTENV_LINE.findall(file.read_text("utf-8-sig", "replace"))))

    def _link_packages(self, source: Path, target: Path, own: dict[str, Path], scope: str = "") -> None:
        """The repository's own packages lead to this checkout, whether they were linked or copied."""
        if not source.is_dir():
            return
        target.mkdir(parents=True, exist_ok=True)
        for entry in source.iterdir():
            real = entry.resolve()
            is_own = real.is_relative_to(self.workspace) and "node_modules" not in real.parts
            if entry.name.startswith("@") or entry.name == ".bin":
                self._link_packages(entry, target / entry.name, own, f"{entry.name}/")
            elif entry.name != ".cache" and not os.path.lexists(target / entry.name):
                moved = self.root / real.relative_to(self.workspace) if is_own else real
                # A package may have the name of a dependency that it wraps or shows off.
                is_copy = not is_own and own.get(scope + entry.name, target.parent) != target.parent
                (target / entry.name).symlink_to(own[scope + entry.name] if is_copy else moved)


def _temporary_folder(prefix: str) -> Path:
    return Path(
        LEFTOVERS.enter_context(tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True))
    )


def _package_name(manifest: Path) -> str:
    with suppress(ValueError, AttributeError):
        return str(json.loads(manifest.read_bytes()).get("name", ""))
    return ""
