"""Reads a traffic file of any format into calls. A new format is a row in `FORMATS`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from prompt_eval.core.errors import BadInput
from prompt_eval.files.documents.place import Place
from prompt_eval.files.documents.read import Document
from prompt_eval.traffic import exports, spans
from prompt_eval.traffic.calls import Call, call_of_row
from prompt_eval.traffic.messages import filled

Record = dict[str, Any]
FORMATS: tuple[tuple[str, Callable[[Record], bool], Callable[[Record, Place], exports.Found]], ...] = (
    ("OpenTelemetry", spans.is_telemetry, spans.calls_of_telemetry),
    ("LangSmith", exports.is_langsmith, exports.calls_of_langsmith),
    ("Langfuse", exports.is_langfuse, exports.calls_of_langfuse),
    ("a batch", exports.is_batch, exports.calls_of_batch),
)
# A record without any of these is a plain row, which spares most logs the tests above.
TELLING_KEYS = {*spans.LEVELS, *exports.TRACE_KEYS, "attributes", "run_type", "type", "custom_id"}
# An API's page of results has the first of these, and nothing but the second beside them.
LIST_KEYS = ("trace", "data", "traces", "observations", "runs", "requests", "spans")
PAGE_KEYS = {*LIST_KEYS, "meta", "cursors", "parsed_query", "object", "has_more", "first_id", "last_id"}


def read_calls(records: Iterable[Document]) -> list[Call]:
    calls = [each if isinstance(each, Call) else call_of_row(*each) for each in rows_and_calls(records)]
    return sorted(calls, key=lambda call: call.place.line or 0)


def rows_and_calls(
    records: Iterable[Document], keep: Callable[[Record], Record] | None = None
) -> Iterator[Document | Call]:
    """Plain rows as they come, and then the traced calls, whose parts may lie anywhere in the file."""
    traces = _Traces()
    for record, place in _unpacked(records):
        formats = () if TELLING_KEYS.isdisjoint(record) else FORMATS
        for name, is_format, calls_of in formats:
            if not is_format(record):
                continue
            try:
                for call, fields in calls_of(record, place):
                    call.fields = keep(fields) if keep else {}
                    traces.add(call)
            except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
                text = f"this looks like a record of {name}, but a part of it has another shape."
                raise BadInput(place, f"{text} Export it again unchanged, or remove it.") from None
            break
        else:
            yield Document(record, place)
    yield from traces.calls()


def _unpacked(records: Iterable[Document]) -> Iterator[Document]:
    for record in records:
        if record.value.keys() <= PAGE_KEYS:
            lists = (record.value[key] for key in LIST_KEYS if key in record.value)
            items = [item for each in lists for item in (each if isinstance(each, list) else [each])]
            if items and all(isinstance(each, dict) for each in items):
                yield from (Document(each, record.place) for each in items)
                continue
        yield record


def _has_content(call: Call) -> bool:
    return bool(call.messages) or "output" in call.facts


class _Traces:
    """Joins the records of each call, and keeps a call from counting again as the span around it."""

    def __init__(self) -> None:
        self._calls: list[Call] = []
        self._by_id: dict[tuple[str, str], Call] = {}
        self._parents: dict[tuple[str, str], str] = {}
        self._requests: list[Call] = []
        self._variables: dict[str, Record] = {}  # by trace, like the next two
        self._nearby: dict[str, Record] = {}
        self._roots: dict[str, Call] = {}

    def add(self, call: Call) -> None:
        key = call.trace, call.id
        if call.parent:
            self._parents[key] = call.parent
        if call.kind != "model":
            self._add_context(call)
        elif known := self._by_id.get(key):
            if call.messages and known.messages and not call.is_part and call.messages != known.messages:
                self._calls.append(call)  # batches that were joined use the same ids again
                self._by_id[key] = call
                return
            known.messages += call.messages if call.is_part or not known.messages else []
            known.facts |= call.facts
            known.fields |= call.fields
        elif call.id or not call.is_part:
            self._calls.append(call)
            self._by_id |= {key: call} if call.id else {}

    def _add_context(self, call: Call) -> None:
        if call.trace and call.variables:
            known = self._nearby if call.kind == "step" else self._variables
            known.setdefault(call.trace, {}).update(call.variables)
        if call.kind != "step":
            self._requests += [call] if call.variables or _has_content(call) else []
            if call.trace and (call.fields or "version" in call.facts):
                self._roots.setdefault(call.trace, call)

    def calls(self) -> Iterator[Call]:
        # Two tracers that watch one call put one span inside the other.
        for call in self._calls:
            outer = self._by_id.get((call.trace, self._parents.get((call.trace, call.id), "")))
            if outer and outer is not call and call.messages:
                outer.kind = "step"
                call.facts, call.fields = outer.facts | call.facts, outer.fields | call.fields
            elif outer and outer is not call:
                call.kind = "step"
        for call in self._calls:
            if call.kind == "model":
                call.variables = call.variables or self._variables.get(call.trace, {})
                call.nearby = self._nearby.get(call.trace, {})
                if root := self._roots.get(call.trace):
                    call.facts = filled({"version": root.facts.get("version")}) | call.facts
                    call.fields = root.fields | call.fields
                yield call
        # Many exports have only the traces, or only their first spans. Those then stand for the calls.
        told = {call.trace for call in self._calls if _has_content(call)}
        has_calls = bool(told)
        for call in self._requests:
            is_new = not call.trace or call.trace not in told
            if is_new and (call.kind == "trace" or call.messages or not has_calls):
                told.add(call.trace)
                yield call
