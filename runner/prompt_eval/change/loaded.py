"""One side of a suite, loaded only as far as is needed, with a record of the files that it read."""

import re
from collections.abc import Sequence, Set
from contextlib import suppress
from functools import cached_property

from prompt_eval.change.types import ChangedFile
from prompt_eval.core.errors import BadInput, MissingFile, Problem
from prompt_eval.core.text import diff_of
from prompt_eval.core.values import digest, key_of
from prompt_eval.files.documents.read import Document, extension
from prompt_eval.files.trees.recording import PointersAsBlanks, RecordingTree
from prompt_eval.files.trees.tree import NotFetched, Tree, content_id
from prompt_eval.suites.cases.keys import CHECK_KEYS, NOTE_KEYS, OWN_KEYS
from prompt_eval.suites.cases.types import Case
from prompt_eval.suites.golden import load_cases, may_read_other_files
from prompt_eval.suites.models import ModelSettings
from prompt_eval.suites.project import Suite
from prompt_eval.suites.prompt_spec import PromptSpec, Version, load_spec
from prompt_eval.suites.prompts.types import Prompt
from prompt_eval.suites.versions import file_of

BLAMED_FILES, LINE_START = 200, 30
SOURCE = re.compile(
    r"(?!.*(node_modules|site-packages)/).*\.(py|[cm]?[jt]sx?|go|rb|rs|java|kt|cs|php|sh|txt|md|j2|jinja2?|tmpl|hbs|ya?ml|json|toml)"
)
Function = tuple[str, str]  # a custom check: the digest of its code, and its name


class LoadedSuite:
    def __init__(
        self, suite: Suite, version: Version, recording: type[RecordingTree] = RecordingTree
    ) -> None:
        self.suite = suite
        self.version = version
        self.prompt_files = recording(suite.tree)
        self.golden_files = recording(suite.tree)
        self.functions: set[Function] = set()  # those of the cases loaded so far
        self._cases: list[Case] | None = None

    @property
    def label(self) -> str:
        return self.suite.code.name if self.suite.code else " + ".join(self.version)

    @cached_property
    def spec(self) -> PromptSpec:
        return load_spec(self.suite, self.version, self.prompt_files)

    @cached_property
    def prompt_key(self) -> str:
        """Changes with the prompt's files, and with the settings that are sent. Runs no code."""
        version, files = self.spec.version, self.prompt_files.files
        contents = {path: content_id(content or b"") for path, content in files.items()}
        return key_of(version, contents, repr(_request_settings(self.suite)))

    @cached_property
    def _prompt_if_sound(self) -> Prompt | None:
        with suppress(Problem):  # the cases of a broken prompt are still worth keeping
            return self.spec.prompt
        return None

    @property
    def uses(self) -> frozenset[str]:
        return frozenset(self._prompt_if_sound.uses if self._prompt_if_sound else ())

    @property
    def embedded_cases(self) -> Document | None:
        return self._prompt_if_sound.cases if self._prompt_if_sound else None

    def cases(self, also_used: Set[str] = frozenset(), allowed: Set[Function] | None = None) -> list[Case]:
        """`also_used` are the other side's variables, which are no misspelt keys either."""

        def may_run(code: str, name: str) -> bool:
            self.functions.add((code, name))
            return allowed is None or (code, name) in allowed

        if self._cases is None:
            uses = self.uses | also_used
            self._cases = load_cases(self.suite, self.golden_files, uses, self.embedded_cases, may_run)
        return self._cases

    def reads_anything_else_in(self, other: Tree) -> bool:
        """Whether any file that this side depends on is different in the other tree."""
        try:
            return self._reads_anything_else_in(other)
        except NotFetched:
            return LoadedSuite(self.suite, self.version, PointersAsBlanks)._reads_anything_else_in(other)

    def _reads_anything_else_in(self, other: Tree) -> bool:
        for reference in self.version:
            self.prompt_files.read(file_of(reference))
        names_files = may_read_other_files(self.suite, self.golden_files)
        if self._differs_from(other):
            return True
        try:
            spec = self.spec
            # Most golden sets name no other file, and then an unrelated change need not parse them.
            prompt = spec.prompt
            if prompt.is_dynamic or prompt.cases or names_files:
                cases = self.cases()
                for case in cases if prompt.is_dynamic else ():
                    with suppress(BadInput):  # the other cases' includes still count
                        spec.messages(case)
        except MissingFile:
            return True
        except NotFetched:
            raise
        except Problem:
            pass  # a fault in files that the change leaves alone is not the change's
        return self._differs_from(other)

    def prompt_differs_from(self, other: "LoadedSuite") -> bool:
        is_other = self.spec.version != other.version or bool(watched_changes(self.suite))
        return is_other or self.prompt_files.differs_from(other.suite.tree)

    def diff_from(self, baseline: "LoadedSuite") -> str:
        diffs = (
            diff_of(baseline._text(old), self._text(new), old, new) for old, new in self._files_with(baseline)
        )
        return "\n".join(filter(None, diffs))

    def changed_files(self, baseline: "LoadedSuite") -> list[ChangedFile]:
        """Those that may have changed what is sent: the prompt's, the config, and a builder's code."""
        found = {new: (baseline._text(old), self._text(new)) for old, new in self._files_with(baseline)}
        others = watched_changes(self.suite)[:BLAMED_FILES]
        others += [self.suite.place.path] * (
            _request_settings(baseline.suite) != _request_settings(self.suite)
        )
        for path in set(others) - self.golden_files.files.keys():
            with suppress(Problem):  # it is no text
                old, new = (
                    each.suite.tree.text(path) if each.suite.tree.find(path) else ""
                    for each in (baseline, self)
                )
                found[path] = old, new
        read_by_one = baseline.prompt_files.files.keys() ^ self.prompt_files.files.keys()
        on_both = {
            path for path in read_by_one if baseline.suite.tree.find(path) and self.suite.tree.find(path)
        }
        return [
            ChangedFile(path, old, new, is_only_named=path in on_both and not (old and new))
            for path, (old, new) in sorted(found.items())
            if old != new
        ]

    def sources(self, sent: Sequence[str]) -> dict[str, str]:
        """The prompt's files or, for a builder, its own and those that hold any of these lines."""
        code, tree = self.suite.code, self.suite.tree
        texts = {path: self._text(path) for path in (*map(file_of, self.version), *self.prompt_files.files)}
        # Code may break a line into several strings.
        starts = (line[:LINE_START] for line in sent if len(line) >= LINE_START / 2)
        missing = [line for line in starts if not any(line in text for text in texts.values())]
        paths = filter(SOURCE.fullmatch, tree.glob("**") if code and missing else ())
        for path in sorted(paths, key=lambda each: extension(each) != extension(file_of(self.version[0]))):
            with suppress(Problem):  # it is no text
                text = tree.text(path) if code and code.watches(path) and missing else ""
                if path not in self.golden_files.files and any(line in text for line in missing):
                    texts[path], missing = text, [line for line in missing if line not in text]
        return {path: text for path, text in texts.items() if text}

    def _files_with(self, baseline: "LoadedSuite") -> list[tuple[str, str]]:
        """Each file of the prompt, after its counterpart on the base."""
        versions = list(zip(map(file_of, baseline.version), map(file_of, self.version), strict=False))
        others = (baseline.prompt_files.files | self.prompt_files.files).keys() - {
            path for pair in versions for path in pair
        }
        return list(dict.fromkeys(versions + [(path, path) for path in sorted(others)]))

    def _text(self, path: str) -> str:
        return (self.prompt_files.files.get(path) or b"").decode("utf-8-sig", "replace")

    def _differs_from(self, other: Tree) -> bool:
        return self.prompt_files.differs_from(other) or self.golden_files.differs_from(other)


def is_touched(baseline: LoadedSuite, candidate: LoadedSuite) -> bool:
    if baseline.version != candidate.version or _model_differs(baseline, candidate):
        return True
    if baseline.suite.code != candidate.suite.code or watched_changes(baseline.suite):
        return True
    if any(of(baseline.suite) != of(candidate.suite) for of in (_request_settings, _case_settings)):
        return True
    # The two sides agree so far, so the base's files tell what both depend on, and no new code runs.
    try:
        return baseline.reads_anything_else_in(candidate.suite.tree)
    except Problem:
        return True


def watched_changes(suite: Suite) -> list[str]:
    return list(filter(suite.code.watches, suite.host.changed)) if suite.code else []


def golden_differs(baseline: LoadedSuite, candidate: LoadedSuite) -> bool:
    """Whether the change's cases may differ from the base's, which must have been loaded."""
    # A key of a case means something else once the prompt uses it as a variable.
    takes_over_a_key = (candidate.uses - baseline.uses) & (CHECK_KEYS | NOTE_KEYS | OWN_KEYS)
    return (
        _case_settings(baseline.suite) != _case_settings(candidate.suite)
        or bool(takes_over_a_key or baseline.embedded_cases or candidate.embedded_cases)
        or baseline.golden_files.differs_from(candidate.suite.tree)
    )


def _model_differs(baseline: LoadedSuite, candidate: LoadedSuite) -> bool:
    if _identity(baseline.suite.settings.model) != _identity(candidate.suite.settings.model):
        # A base without any model, as before the workflow existed, takes the pull request's.
        with suppress(Problem):
            return baseline.spec.model is not None
    return False


def _identity(model: ModelSettings | None) -> object:
    """All that can change a reply, which a price or a timeout cannot."""
    return model and model.model_dump(exclude={"price", "timeout"})


def _request_settings(suite: Suite) -> object:
    own = suite.settings
    # A model sees these as text, where `1` is not `true` and the order of keys counts.
    as_text = {name: repr(value) for name, value in own.vars.items()}, repr((own.tools, own.output_schema))
    return own.api, own.syntax, own.truncate, own.max_tool_rounds, digest(own.params), as_text


def _case_settings(suite: Suite) -> object:
    own, checks = suite.settings, [each.value for each in suite.checks]
    return suite.case_files, digest(checks, own.json_mode, own.rubric, own.pairwise, own.skip_unsupported)
