"""Finds the columns of a file of labels, by their usual names or as the user maps them."""

from collections.abc import Iterable, Mapping

from prompt_eval.documents.tables import column_key
from prompt_eval.errors import BadInput
from prompt_eval.phrases import quote, some, unknown

# Our name for each column, and the other names that it goes by.
COLUMNS = {
    "label": ("human_label", "human", "preferred", "winner"),
    "output": ("reply", "response", "model_answer"),
    "output_a": ("output_1", "reply_a", "response_a", "answer_a"),
    "output_b": ("output_2", "reply_b", "response_b", "answer_b"),
    "input": ("question", "request", "instruction"),
    "context": ("source",),
    "expected": ("reference",),
    "rubric": ("criteria",),
    "min_score": (),
    "id": (),
}


def find_columns(written: Iterable[str], mapped: Mapping[str, str], path: str) -> dict[str, str]:
    """The file's name for each of our columns that it has."""
    names = {column_key(name): name for name in written}
    found = {}
    for ours, theirs in mapped.items():
        if ours not in COLUMNS:
            raise BadInput("--column", unknown("column", ours, COLUMNS))
        if column_key(theirs) not in names:
            raise BadInput(path, f"there is no column {quote(theirs)}. It has {some(names.values(), 12)}.")
        found[ours] = names[column_key(theirs)]
    free = {key: name for key, name in names.items() if name not in found.values()}
    for ours, others in COLUMNS.items():
        if name := next((free[key] for key in (ours, *others) if key in free), None):
            found.setdefault(ours, name)
    is_pairs = "output" not in mapped and found.keys() & {"output_a", "output_b"}
    if not is_pairs:
        found = {ours: name for ours, name in found.items() if ours not in ("output_a", "output_b")}
    for ours in ("label", *(("output_a", "output_b") if is_pairs else ("output",))):
        if ours not in found:
            advice = f"Rename one or, with `calibrate`, pass `--column {ours}=NAME`."
            raise BadInput(path, f"there is no column `{ours}` among {some(names.values(), 12)}. {advice}")
    return found
