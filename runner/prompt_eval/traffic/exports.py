"""What Langfuse and LangSmith export, and the providers' batch files."""

from collections.abc import Iterator
from typing import Any

from prompt_eval.files.documents.place import Place
from prompt_eval.traffic.calls import VERSION_KEYS, Call, Kind, seconds_of
from prompt_eval.traffic.messages import filled, first, reply_facts, tokens_in
from prompt_eval.traffic.records import decoded

STEP_TYPES = ("SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
# Only a trace of Langfuse has these.
TRACE_KEYS = frozenset(("bookmarked", "htmlPath", "html_path", "observations"))
Found = Iterator[tuple[Call, dict[str, Any]]]


def is_langfuse(record: dict[str, Any]) -> bool:
    kind = decoded(record.get("type"))
    if kind == "GENERATION" or (kind in STEP_TYPES and first(record, "traceId", "trace_id")):
        return True
    return "id" in record and not TRACE_KEYS.isdisjoint(record) and "vars" not in record


def calls_of_langfuse(record: dict[str, Any], place: Place) -> Found:
    """The interface and the API spell names in camel case, and scheduled exports in snake case."""
    parent, named = _name(record, "parentObservationId", "parent_observation_id"), _name(record, "type")
    kind: Kind = "model" if named == "GENERATION" else "step" if parent else "root" if named else "trace"
    own = _name(record, "id")
    call = Call(place, kind, own, _name(record, "traceId", "trace_id") or own, parent)
    call.take_input(record.get("input"))
    metadata = decoded(record.get("metadata"))
    usage = first(record, "usageDetails", "usage_details", "usage")
    facts = {
        "version": _name(record, *VERSION_KEYS, "promptVersion") or first(metadata, *VERSION_KEYS),
        "error": first(record, "error") or (_name(record, "level") == "ERROR" if "level" in record else None),
        "output_tokens": first(record, "outputUsage", "completionTokens") or tokens_in(usage),
        "seconds": seconds_of(record),
        "cost": first(record, "totalCost", "total_cost", "calculatedTotalCost"),
    }
    call.facts = reply_facts(record.get("output")) | filled(facts)
    yield call, record | {"metadata": metadata}
    for child in decoded(record.get("observations")) or ():
        if isinstance(child, dict):  # a list of traces has only their ids
            yield from calls_of_langfuse({"traceId": call.trace, **child}, place)


def is_langsmith(record: dict[str, Any]) -> bool:
    return "run_type" in record and "inputs" in record


def calls_of_langsmith(record: dict[str, Any], place: Place) -> Found:
    own, parent = _name(record, "id"), _name(record, "parent_run_id")
    kind: Kind = "model" if record["run_type"] in ("llm", "chat_model") else "step" if parent else "root"
    call = Call(place, kind, own, _name(record, "trace_id") or parent or own, parent)
    call.take_input(record["inputs"])
    outputs, extra = decoded(record.get("outputs")), decoded(record.get("extra"))
    if isinstance(outputs, dict) and outputs.keys() == {"output"}:  # what a function returned
        outputs = outputs["output"]
    metadata = first(extra, "metadata") or decoded(record.get("metadata"))
    facts = {
        "version": first(record, *VERSION_KEYS) or first(metadata, *VERSION_KEYS, "lc_hub_commit_hash"),
        "error": bool(record.get("error")),
        "output_tokens": first(record, "completion_tokens"),
        "seconds": seconds_of(record),
        "cost": first(record, "total_cost"),
    }
    call.facts = reply_facts(outputs or None) | filled(facts)
    yield call, record | {"extra": extra, "metadata": metadata}
    for child in decoded(record.get("child_runs")) or ():
        yield from calls_of_langsmith({"trace_id": call.trace, "parent_run_id": own, **child}, place)


def is_batch(record: dict[str, Any]) -> bool:
    if "custom_id" not in record:
        return False
    is_request = "params" in record or ("url" in record and "body" in record)
    return is_request or bool(first(record.get("result"), "type")) or record.keys() >= {"response", "error"}


def calls_of_batch(record: dict[str, Any], place: Place) -> Found:
    """A request or its result. Where a file has both, their `custom_id` joins them."""
    is_embedding = str(record.get("url")).endswith(("embeddings", "moderations"))
    call = Call(place, "step" if is_embedding else "model", _name(record, "custom_id"))
    call.take_input(first(record, "body", "params"))
    if result := first(record, "response", "result", "error"):
        reply = first(result, "body", "message") if "error" not in record or not record["error"] else None
        has_failed = not reply or bool(first(reply, "error"))
        call.facts = ({} if has_failed else reply_facts(reply)) | {"error": has_failed}
    call.facts |= filled({"version": first(record, *VERSION_KEYS)})
    yield call, record


def _name(record: dict[str, Any], *keys: str) -> str:
    """Older CSV exports have every cell as JSON."""
    names = (decoded(record.get(key)) for key in keys)
    return next((str(name) for name in names if name not in (None, "", "null")), "")
