"""The rows to add: those of a production log, with what the command line says laid over them."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from prompt_eval.commands.add_case.redaction import Redactor
from prompt_eval.core.errors import BadInput, ProblemList
from prompt_eval.core.text import quote
from prompt_eval.core.values import as_text
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.read import Document, is_table
from prompt_eval.suites.cases.keys import CHECK_KEYS, OWN_KEYS
from prompt_eval.suites.prompt_spec import PromptSpec
from prompt_eval.traffic.calls import Call, are_of_one_prompt
from prompt_eval.traffic.read import read_calls
from prompt_eval.traffic.reasons import ADVICE, LeftOut, Reason, nothing_usable, reworded_note
from prompt_eval.traffic.records import Records
from prompt_eval.traffic.recovery import Recovery, Row, fault_of, input_of

COMMAND_LINE = Place("the new case")
# These are the team's own words about a case, and not the user's data.
LABELS = ("id", "category", "bug_reference")
FIRST_KEYS = (*LABELS, "input", "vars")
# A log has many more keys, such as a user's id, which have no place in a golden set. Of the names of
# checks, some are also a request's parameters or a reply's fields.
KEPT_KEYS = (OWN_KEYS | CHECK_KEYS | {"input", "context"}) - {
    "max_tokens",
    "min_length",
    "max_length",
    "refusal",
    "forbidden",
}


def new_rows(given: dict[str, Any], logged: Sequence[Document], redactor: Redactor) -> list[Document]:
    """`given` is laid over each logged row, or is the one row if there is no log."""
    given = {key: value for key, value in given.items() if value not in (None, [], {})}
    if not logged and not given.keys() & {"input", "vars"}:
        raise BadInput(COMMAND_LINE, "it has no input. Give `--input`, `--var` or `--from`.")
    if len(logged) > 1 and given.keys() & {"id", "input"}:
        raise BadInput(COMMAND_LINE, "`--id` and `--input` fit one row. Choose it with `--pick`.")
    rows = []
    for own, place in logged or [Document({}, COMMAND_LINE)]:
        row = own | given
        if isinstance(own.get("vars"), dict):
            row["vars"] = own["vars"] | given.get("vars", {})
        row = redactor.redacted(row) | {key: given[key] for key in LABELS if key in given}
        if not str(row.get("bug_reference", "")).strip():
            raise BadInput(place, "a regression case names its bug. Give `--bug`, such as `--bug SHOP-142`.")
        rows.append(Document(dict(sorted(row.items(), key=lambda item: _rank(item[0]))), place))
    return rows


def _rank(key: str) -> int:
    return FIRST_KEYS.index(key) if key in FIRST_KEYS else len(FIRST_KEYS) + (key == "note")


class Logged(NamedTuple):
    cases: list[Document]
    notes: list[str]


def cases_of_log(path: str, picked: Sequence[str], spec: PromptSpec, given: Set[str]) -> Logged:
    """`given` names the command line's variables. A plain row that makes no case is an error."""
    records = Records(path, is_strict=True)
    calls, recovery = read_calls(records), Recovery(spec)
    if picked:
        for missing in set(picked) - {name for call in calls for name in (call.id, call.trace)}:
            raise BadInput(path, f"no row has the id {quote(missing)}. Correct `--pick`.")
    # Whoever names a call, or exports those of one prompt, has said that they are of this suite.
    is_one_prompt = are_of_one_prompt(calls)
    rows = recovery.rows(calls, lambda call: call.kind == "row" or call.id in picked or is_one_prompt)
    cases, left_out, problems = [], LeftOut(recovery.advice()), ProblemList()
    for call, row in zip(calls, rows, strict=True):
        if picked and call.id not in picked and call.trace not in picked:
            continue
        if call.kind == "row":
            with problems.collect():
                own = _of_row(call, row, recovery.needs - given, recovery.advice())
                cases.append(Document(own | _note(call), call.place))
        elif isinstance(row, Reason):
            left_out.add(row, call.place)
        else:
            cases.append(Document(({"id": call.id} if call.id else {}) | row | _note(call), call.place))
    problems.raise_any()
    if not cases:
        raise BadInput(path, nothing_usable(left_out))
    return Logged(cases, [*left_out.lines(), *reworded_note(0 if picked else recovery.reworded)])


def _of_row(call: Call, recovered: Row | Reason, needs: Set[str], on_variables: str) -> Row:
    blanks: list[Any] = [None, {}, [], ""] if is_table(call.place.path) else [None, {}, []]
    case = {key: value for key, value in call.row.items() if key in KEPT_KEYS and value not in blanks}
    case |= {"vars": call.variables} if call.variables else {}
    has_input = bool(case.keys() & {"input", "vars", "turns"})
    lacks = needs - {*case, *call.variables}
    if (
        not call.messages
        and has_input
        and (not (lacks or "model" in call.row) or isinstance(recovered, Reason))
    ):
        return case
    if isinstance(recovered, dict):
        found = recovered.get("vars", {})
        if all(as_text(call.variables.get(name, own)) == as_text(own) for name, own in found.items()):
            own = {key: value for key, value in case.items() if key != "input" and key not in found}
            return own | recovered | ({"vars": found | call.variables} if call.variables else {})
    if not call.messages:
        raise BadInput(call.place, "this row has no `input`, `vars` or `messages`. Add one.")
    if isinstance(recovered, Reason) and lacks - {"input"}:
        advice = ADVICE.get(recovered, "Remove it, or choose others with `--pick`.")
        if recovered is Reason.NO_VARIABLES:
            advice = on_variables or advice
        raise BadInput(call.place, f"no case can be made of a call {recovered.value}. {advice}")
    # The system prompt is what is under test.
    said = [each for each in call.messages if each.role != "system"]
    if not said:
        raise BadInput(call.place, "its messages hold nothing that the user said.")
    if fault := fault_of({"input": input_of(said)}, call):
        raise BadInput(call.place, f"no case can be made of a call {fault.value}. Remove it.")
    return case | {"input": input_of(said)}


def _note(call: Call) -> dict[str, str]:
    notes = [call.row.get("reason"), call.reply and f"Production replied: {call.reply}"]
    return {"note": "\n".join(as_text(note) for note in notes if note)} if any(notes) else {}
