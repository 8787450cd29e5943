"""Reads one side's config, or its layout, into suites. No prompt or case is opened yet."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prompt_eval.checks.arguments import listed
from prompt_eval.core.errors import BadInput, MissingFile, Problem
from prompt_eval.core.text import some, unknown
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.read import Document, yaml_document
from prompt_eval.files.trees.tree import Tree
from prompt_eval.programs.types import Code, Host
from prompt_eval.suites.config import FUNCTION, Config, Settings, SuiteSettings
from prompt_eval.suites.models import JudgeSettings, ModelSettings, overridden, spell_out
from prompt_eval.suites.versions import NOT_PROMPTS, versions

CONFIG_NAMES = ("prompt-eval.yml", "prompt-eval.yaml")
Written = dict[str, Any]
INHERITED_KEYS = {field.alias or name for name, field in Settings.model_fields.items()}
MERGED_KEYS = ("params", "vars", "truncate")
LAYOUT_FOLDER = "prompts"


@dataclass(frozen=True)
class Side:
    """The base branch or the pull request: its files, and what the command line or the workflow sets."""

    tree: Tree
    config: str | None = None  # None: a default name in `folder`
    folder: str = ""
    model: str | None = None
    judge: str | None = None
    # The only suites, each laid over the config's suite `like`. Paths are from the tree's root.
    suites: dict[str, Written] | None = None
    like: str = ""
    params: Mapping[str, object] | None = None  # laid over every suite's
    host: Host = field(default_factory=Host)


@dataclass(frozen=True)
class Suite:
    name: str
    tree: Tree
    settings: SuiteSettings
    prompts: tuple[str, ...]  # patterns from the tree's root: one, or a system and a user file
    case_files: tuple[str, ...]
    checks: tuple[Document, ...]
    place: Place
    code: Code | None = None  # then `prompts` has its file and function, or the config
    host: Host = field(default_factory=Host)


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
    Config.read(written, place)  # faults are named as they are written, before any inheritance
    top = with_flags(written, side.model, side.judge)
    folder = posixpath.dirname(place.path) if side.suites is None else ""
    suites = {}
    for name, own in _written_suites(side, written.get("suites"), folder).items():
        where = place.at("suites", name)
        if side.params:
            own = own | {"params": {**(own.get("params") or {}), **side.params}}
        settings = SuiteSettings.read(with_flags(inherit(top, own), side.model, side.judge), where)
        code, prompt = _code(settings, side.tree, folder), settings.prompt
        own_file = f"{code.file or place.path}#{code.function}".rstrip("#") if code else ""
        suites[name] = Suite(
            name=name,
            tree=side.tree,
            settings=settings,
            prompts=_under(folder, list(filter(None, (prompt.system, prompt.user))))
            if prompt
            else (own_file,),
            case_files=_under(folder, settings.cases),
            checks=(*_checks(written, place), *_checks(own, where)),
            place=where,
            code=code,
            host=side.host,
        )
    return Project(side.tree, place.path, has_config, Config.read(top, place), suites)


def _code(settings: SuiteSettings, tree: Tree, folder: str) -> Code | None:
    entry = settings.builder or settings.app
    if entry is None:
        return None
    if named := FUNCTION.fullmatch(entry.function):
        [file], function = _under(folder, [named[1]]), named[2]
    else:
        paths = (each for each in _under(folder, entry.command) if re.fullmatch(r"[\w.-][\w./-]*", each))
        file = next((each for each in paths if not each.startswith("..") and tree.find(each) is not None), "")
        function = ""
    watch = _under(folder, settings.watch)
    return Code(
        "builder" if settings.builder else "app",
        folder,
        file,
        function,
        tuple(entry.command),
        settings.setup,
        watch,
        settings.timeout,
        frozenset(each.provider for each in (settings.model, settings.judge) if each and each.signs_in),
    )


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


def _written_suites(side: Side, configured: dict[str, Written] | None, folder: str) -> dict[str, Written]:
    if side.suites is not None:
        no_code = dict.fromkeys(("builder", "app", "watch", "setup", "timeout"))
        return {
            name: (configured or {}).get(side.like, {}) | no_code | own for name, own in side.suites.items()
        }
    return discover(side.tree, folder) if configured is None else configured


def _checks(written: Written, place: Place) -> list[Document]:
    return list(Document(listed(written.get("checks") or []), place.at("checks")).items())


def _under(folder: str, paths: Sequence[str]) -> tuple[str, ...]:
    plain = (path.removeprefix("file://").replace("\\", "/") for path in paths)
    return tuple(posixpath.normpath(posixpath.join(folder, path)) for path in plain)


def inherit(top: Written, own: Written) -> Written:
    """A suite's keys as they are written, with those that it takes from the top."""
    merged = _over({key: value for key, value in top.items() if key in INHERITED_KEYS}, own)
    if own.get("params", {}) is None:  # `params: null` sends none at all
        merged["params"] = None
    for key in MERGED_KEYS:
        if top.get(key) and isinstance(own.get(key), dict):
            merged[key] = top[key] | own[key]
    if top.get("gate") and own.get("gate"):
        merged["gate"] = _over(top["gate"], own["gate"])
        merged["gate"]["tolerance"] = _tolerances(top["gate"]) | _tolerances(own["gate"])
    return merged


def with_flags(written: Written, model: str | None, judge: str | None) -> Written:
    for key, flag, section in (("model", model, ModelSettings), ("judge", judge, JudgeSettings)):
        if flag:
            section.read(spell_out(flag), Place(f"--{key}"))
            written = written | {key: overridden(written.get(key), flag)}
    return written


def _over(top: Written, own: Written) -> Written:
    return top | {key: value for key, value in own.items() if value is not None}


def _tolerances(gate: Written) -> Written:
    written = gate.get("tolerance")
    if written is None:
        return {}
    return written if isinstance(written, dict) else {"default": written}


def discover(tree: Tree, folder: str) -> dict[str, dict[str, Any]]:
    """The layout that needs no config: `prompts/eval/NAME_golden.*` pairs with the prompt NAME."""
    top = posixpath.join(folder, LAYOUT_FOLDER)
    golden: dict[str, list[str]] = {}
    for path in tree.glob(f"{top}/eval/*_golden.*"):
        if not path.endswith(NOT_PROMPTS):
            golden.setdefault(posixpath.basename(path).rpartition("_golden.")[0], []).append(path)
    suites = {}
    for name, cases in golden.items():
        prompts = [path for path in tree.glob(f"{top}/{name}.*") if not path.endswith(NOT_PROMPTS)]
        if versions(tree, f"{top}/{name}/v*.*"):
            prompts.append(f"{top}/{name}/v*.*")
        if len(prompts) > 1:
            raise BadInput(top, f"{some(prompts)} could each be the prompt. Name it in `prompt-eval.yml`.")
        if prompts and "#" in name:
            raise BadInput(prompts[0], "in a prompt's path, `#` starts a key. Rename it and its golden set.")
        if prompts:
            prompt, *cases = (posixpath.relpath(path, folder or ".") for path in prompts + cases)
            suites[name] = {"prompt": prompt, "cases": cases}
    return suites
