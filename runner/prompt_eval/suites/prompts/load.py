"""Picks the reader for a prompt file. A new format is a module and a row here."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prompt_eval.core.errors import BadInput
from prompt_eval.core.messages import Message
from prompt_eval.files.trees.tree import Tree
from prompt_eval.suites.prompts.data import read_data
from prompt_eval.suites.prompts.dotprompt import read_dotprompt
from prompt_eval.suites.prompts.github_models import read_github_prompt
from prompt_eval.suites.prompts.json_template import read_json
from prompt_eval.suites.prompts.prompty import read_prompty
from prompt_eval.suites.prompts.python_file import read_python
from prompt_eval.suites.prompts.text import read_markdown, read_text
from prompt_eval.suites.prompts.types import Prompt, PromptFile, Syntax, Values, unsupported

Reader = Callable[[PromptFile], Prompt]


def _refuse_code(file: PromptFile) -> Prompt:
    advice = "Move its text to a file of its own, which the code reads."
    raise unsupported(file.path, "a prompt in source code other than Python", advice)


# By how the name ends; the first match counts, and any other file is text.
READERS: dict[tuple[str, ...], Reader] = {
    (".prompt.yml", ".prompt.yaml"): read_github_prompt,
    (".yml", ".yaml", ".toml", ".jsonl"): read_data,
    (".json",): read_json,
    (".py",): read_python,
    (".prompty",): read_prompty,
    (".prompt",): read_dotprompt,
    (".md", ".mdx", ".markdown"): read_markdown,
    (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx"): _refuse_code,
    (".go", ".rs", ".rb", ".java", ".kt", ".cs", ".php"): _refuse_code,
}
TAKE_A_KEY = (read_data, read_json, read_python, _refuse_code)


def load_prompt(references: Sequence[str], tree: Tree, syntax: Syntax | None) -> Prompt:
    """One file's prompt, or that of a system file and a user file. A reference may end in `#key`."""
    prompts = [_load_one(reference, tree, syntax) for reference in references]
    return prompts[0] if len(prompts) == 1 else _join(*prompts)


def reader_of(path: str) -> Reader:
    return next((read for endings, read in READERS.items() if path.lower().endswith(endings)), read_text)


def as_system(prompt: Prompt, messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """The prompt's messages when a user's message follows them."""
    if prompt.has_roles:
        return messages
    return (Message("system", messages[0].content),) if messages[0].content.strip() else ()


def _load_one(reference: str, tree: Tree, syntax: Syntax | None) -> Prompt:
    path, _, key = reference.partition("#")
    reader = reader_of(path)
    if key and reader not in TAKE_A_KEY:
        raise BadInput(path, f"this kind of file is one prompt, and has no keys. Remove `#{key}`.")
    branches: list[str] = []
    return replace(reader(PromptFile(tree, path, key, syntax, branches=branches)), branches=branches)


def _join(system: Prompt, user: Prompt) -> Prompt:
    def render(values: Values) -> tuple[Message, ...]:
        return as_system(system, system.render(values)) + user.render(values)

    # Where both files set something, the user's counts.
    unresolved = {key: each for key, each in system.unresolved.items() if key != "model" or not user.model}
    return replace(
        user,
        render=render,
        uses=system.uses | user.uses,
        has_roles=True,
        is_dynamic=system.is_dynamic or user.is_dynamic,
        model=user.model or system.model,
        params={**system.params, **user.params},
        tools=user.tools or system.tools,
        output=user.output or system.output,
        unresolved={**unresolved, **user.unresolved},
        defaults={**system.defaults, **user.defaults},
        branches=[*(system.branches or ()), *(user.branches or ())],
    )
