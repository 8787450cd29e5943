"""A repository's source files: which of them call a model, and which mention a name."""

import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from prompt_eval.commands.init.code.definitions import calls_a_model
from prompt_eval.programs.types import NODE_ENDINGS

ENDINGS = (".py", *NODE_ENDINGS, ".vue", ".svelte", ".go", ".rs", ".rb", ".java", ".kt", ".cs", ".php")
LARGEST_FILE, READ_BYTES = 500_000, 64 * 2**20
LONGEST_LINES = 500  # on average; past that, a tool wrote the file
# Searching for one word is far quicker than any pattern.
NEAR_A_CALL = ("prompt", "llm", "completion", "openai", "anthropic", "assistant", "instruction", "gemini")
IMPORT = re.compile(r"""\n[ \t]*(?:from|import) ([\w., ]+)|(?:from |import\(|require\()['"](.*?)['"]""")
MODEL = re.compile(r"""["'](?:\w+[:/])?((?:gpt-\d|claude-\w|o\d\b)[\w.-]*)["']""")
NO_CHAT = re.compile(r"image|audio|tts|transcribe|realtime|search|code$")
_SEPARATORS = bytes(byte if chr(byte).isalnum() or byte in b"_-" or byte > 127 else 32 for byte in range(256))


class Codebase:
    def __init__(self, root: Path, paths: Sequence[str]) -> None:
        self.sources: dict[str, str] = {}
        left = READ_BYTES
        for path in sorted(paths, key=lambda each: ("prompt" not in each.lower(), each.count("/"))):
            with suppress(OSError):
                status = (file := root / path).lstat()
                if stat.S_ISREG(status.st_mode) and status.st_size <= min(LARGEST_FILE, left):
                    left -= status.st_size
                    source = file.read_bytes().decode("utf-8-sig", "replace").replace("\r\n", "\n")
                    if len(source) < LONGEST_LINES * (source.count("\n") + 10):
                        self.sources[path] = source
        self.is_whole = left > LARGEST_FILE
        self._imports: dict[str, set[str]] = {}

    @cached_property
    def callers(self) -> set[str]:
        """The files that call a model."""
        return {
            path
            for path, source in self.sources.items()
            if any(map(source.lower().__contains__, NEAR_A_CALL)) and calls_a_model(source)
        }

    def mentioning(self, words: Iterable[str]) -> dict[str, list[str]]:
        """The files that have each word."""
        wanted, found = {word.encode() for word in words}, defaultdict[str, list[str]](list)
        for path, source in self.sources.items() if wanted else ():
            for word in wanted.intersection(source.encode().translate(_SEPARATORS).split()):
                found[word.decode()].append(path)
        return found

    def model_in(self, paths: Iterable[str]) -> str | None:
        """The one model of OpenAI or Anthropic that these files name. Of several, none is the likeliest."""
        named = {name for path in paths for name in MODEL.findall(self.sources.get(path, ""))}
        ids = [
            f"{'anthropic' if name.startswith('claude') else 'openai'}:{name}"
            for name in named
            if not NO_CHAT.search(name)
        ]
        return ids[0] if len(ids) == 1 else None

    def imports(self, path: str) -> set[str]:
        """The names of the modules that it imports, without their packages."""
        if path not in self._imports:
            written = IMPORT.findall("\n" + self.sources[path])
            python = (word for dotted, _ in written for word in re.findall(r"(\w+)(?![\w.])", dotted))
            self._imports[path] = {*python, *(module_name(file) for _, file in written if file)}
        return self._imports[path]

    def caller_beside(self, path: str) -> str | None:
        """A file that calls a model, and that imports this one or is imported by it."""
        own, others = self._callers_by_module
        found = [own[name] for name in self.imports(path) & own.keys()]
        return others.get(module_name(path)) or min(found, default=None)

    @cached_property
    def _callers_by_module(self) -> tuple[dict[str, str], dict[str, str]]:
        """By their own names, and by those that they import."""
        callers = sorted(self.callers, reverse=True)
        imported = {name: path for path in callers for name in self.imports(path)}
        return {module_name(path): path for path in callers}, imported


def module_name(path: str) -> str:
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1] if folders and stem in ("index", "__init__") else stem
