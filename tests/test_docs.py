"""The manual names what the code has, its links lead somewhere, and its configs load."""

import re

import pytest

from prompt_eval.commands import COMMANDS, compare, run
from prompt_eval.core import limits
from prompt_eval.files.documents.read import yaml_document
from prompt_eval.suites.config import Config, SuiteSettings
from prompt_eval.suites.models import ModelSettings
from prompt_eval.suites.policy import MEASURES, Policy
from tests.support.repo import PROJECT

PATTERNS = ("*.md", "docs/*.md", "benchmarks/*.md", "examples/**/*.md")
PAGES = sorted(page for pattern in PATTERNS for page in PROJECT.glob(pattern))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))


def text_of(name):
    return (PROJECT / name).read_text("utf-8")


def keys(*sections):
    return [field.alias or name for section in sections for name, field in section.model_fields.items()]


def without_code(text):
    return re.sub(r"(?ms)^```.*?^```", "", text)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("config", keys(Config, SuiteSettings)),
        ("gate", [*keys(Policy), *MEASURES]),
        ("providers", keys(ModelSettings)),
        (
            "commands",
            [
                *COMMANDS,
                *(
                    flag
                    for each in (run, compare)
                    for param in each.command.params
                    for flag in param.opts
                    if flag.startswith("--")
                ),
            ],
        ),
    ],
)
def test_a_reference_page_has_a_row_for_every_name(page, names):
    first_cells = " ".join(re.findall(r"(?m)^\| ([^|]*)\|", text_of(f"docs/{page}.md")))
    assert [name for name in names if f"`{name}`" not in first_cells] == []


LIMIT_ROWS = {
    "FILE_BYTES": "One file",
    "CASES": "Cases in a suite",
    "NESTING": "Nesting",
    "ALIASED_VALUES": "Values that YAML aliases",
    "FOLLOWED_REFERENCES": "References",
    "WORKBOOK_CELLS": "Cells in a workbook",
    "UNPACKING_RATIO": "How many times its own size",
    "RENDERED_CHARACTERS": "Characters in one rendered prompt",
    "RENDER_SECONDS": "Processor seconds to render",
    "RENDER_BYTES": "Memory to render",
    "REGEX_SECONDS": "Seconds for one regular expression",
    "UNORDERED_TRIES": "Pairs of items",
    "SETUP_SECONDS": "Seconds for a suite",
    "LOAD_SECONDS": "Seconds for your code",
    "RESULT_BYTES": "Result of your code",
    "INSTRUCTIONS": "Instructions in a prompt",
    "STEPS": "Model calls of an application",
    "MEDIA_BYTES": "One image",
    "COMBINING_MARKS": "Combining marks",
}


def test_the_limits_page_has_each_limit_in_its_row():
    stated = {}
    for row, number, unit in re.findall(r"(?m)^\| (.*) \| ([\d,]+)( MiB)? \|$", text_of("docs/limits.md")):
        name = next((name for name, start in LIMIT_ROWS.items() if row.startswith(start)), row)
        stated[name] = int(number.replace(",", "")) * (2**20 if unit else 1)
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PROJECT.glob("docs/*.md") if f"(docs/{page.name})" not in text_of("README.md")
    ] == []


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code(page.read_text("utf-8"))):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", without_code(file.read_text("utf-8")))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                target
            )


def test_the_configs_in_the_manual_are_valid():
    blocks = [
        (page, block)
        for page in PAGES
        for block in re.findall(r"(?ms)^```yaml\n(.*?)^```", page.read_text("utf-8"))
    ]
    configs = [
        (page, block)
        for page, block in blocks
        if isinstance(found := yaml_document(block, page.name).value, dict)
        and found.keys() & {"suites", "gate", "budget", "judge"}
    ]
    assert len(configs) > 5
    for page, block in configs:
        Config.read(*yaml_document(block, page.name))
