"""Reads one side's config, or its layout, into suites. No prompt or case is opened yet."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from prompt_eval.checks.arguments import listed
from prompt_eval.documents.place import Place
from prompt_eval.documents.read import Document, yaml_document
from prompt_eval.errors import MissingFile, Problem
from prompt_eval.phrases import unknown
from prompt_eval.suites.config import Config, Settings, SuiteSettings
from prompt_eval.suites.layout import discover
from prompt_eval.suites.models import JudgeSettings, ModelSettings, overridden, spell_out
from prompt_eval.trees.tree import Tree

CONFIG_NAMES = ("prompt-eval.yml", "prompt-eval.yaml")
MERGED_KEYS = ("params", "gate", "tolerance", "vars", "truncate")


@dataclass(frozen=True)
class Side:
    """The base branch or the pull request: its files, and what the command line or the workflow sets."""

    tree: Tree
    config: str | None = None  # None: a default name in `folder`
    folder: str = ""
    model: str | None = None
    judge: str | None = None
    # The only suites, each laid over the config's of the same name. Paths are from the tree's root.
    suites: dict[str, dict[str, Any]] | None = None


@dataclass(frozen=True)
class Suite:
    name: str
    tree: Tree
    settings: SuiteSettings
    prompts: tuple[str, ...]  # patterns from the tree's root: one, or a system and a user file
    case_files: tuple[str, ...]
    checks: tuple[Document, ...]
    place: Place


@dataclass(frozen=True)
class Project:
    tree: Tree
    path: str  # of the config, even if there is none
    has_config: bool
    config: Config
    suites: dict[str, Suite]

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)


def load_project(side: Side) -> Project:
    return build_project(side, *read_config(side))


def read_config(side: Side) -> tuple[Document, bool]:
    """The config as it is written, and whether there is one."""
    paths = [side.config] if side.config else [posixpath.join(side.folder, name) for name in CONFIG_NAMES]
    found = next((path for path in paths if side.tree.find(path) is not None), None)
    path = found or paths[0]
    written, place = yaml_document(side.tree.text(path), path) if found else (None, Place(path))
    return Document({} if written is None else written, place), found is not None


def build_project(side: Side, config: Document, has_config: bool) -> Project:
    written, place = config
    path = place.path
    Config.read(written, place)
    top = _with_flags(written, side)

    folder = posixpath.dirname(path) if side.suites is None else ""
    listed_suites = written.get("suites")
    if side.suites is not None:
        listed_suites = {name: (listed_suites or {}).get(name, {}) | own for name, own in side.suites.items()}
    suites = {}
    for name, own in (discover(side.tree, folder) if listed_suites is None else listed_suites).items():
        where = place.at("suites", name)
        inherited = {
            key: value
            for key, value in top.items()
            if key not in Config.model_fields.keys() - Settings.model_fields
        }
        settings = SuiteSettings.read(_with_flags(_merge(inherited, own), side), where)
        checks = (*_checks(written, place), *_checks(own, where))
        prompts = _under(folder, [each for each in (settings.prompt.system, settings.prompt.user) if each])
        suites[name] = Suite(
            name, side.tree, settings, prompts, _under(folder, settings.cases), checks, where
        )
    return Project(side.tree, path, has_config, Config.read(top, place), suites)


def select_suites(
    side: Side, project: Project, only: Sequence[str], dropped: Sequence[str] = ()
) -> list[Suite]:
    """The suites that `--suite` names, or all. It may also name one that a change has `dropped`."""
    names = [*project.suites, *dropped]
    if side.config and not project.has_config and not dropped:
        raise MissingFile(project.path, "there is no such config. Check the path.")
    if not names:
        raise Problem(
            f"There is no suite to run. List one under `suites` in `{project.path}`, or put a "
            "golden set at `prompts/eval/NAME_golden.json` beside `prompts/NAME.txt`. "
            "`prompt-eval init` sets this up."
        )
    for name in set(only) - set(names):
        raise Problem(f"--suite: {unknown('suite', name, names)}")
    return [suite for name, suite in project.suites.items() if not only or name in only]


def _with_flags(written: dict[str, Any], side: Side) -> dict[str, Any]:
    for key, flag, section in (("model", side.model, ModelSettings), ("judge", side.judge, JudgeSettings)):
        if flag:
            section.read(spell_out(flag), Place(f"--{key}"))
            written = written | {key: overridden(written.get(key), flag)}
    return written


def _merge(top: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = top | {key: value for key, value in own.items() if value is not None or key == "params"}
    for key in MERGED_KEYS:
        if isinstance(top.get(key), dict) and isinstance(own.get(key), dict):
            merged[key] = _merge(top[key], own[key]) if key == "gate" else top[key] | own[key]
    return merged


def _checks(written: dict[str, Any], place: Place) -> list[Document]:
    checks = listed(written.get("checks") or [])
    return [Document(check, place.at("checks", index)) for index, check in enumerate(checks)]


def _under(folder: str, paths: list[str]) -> tuple[str, ...]:
    plain = (path.removeprefix("file://").replace("\\", "/") for path in paths)
    return tuple(posixpath.normpath(posixpath.join(folder, path)) for path in plain)
