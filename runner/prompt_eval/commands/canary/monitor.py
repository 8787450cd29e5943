"""Counts each version's faults as the log goes by."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from prompt_eval.commands.canary.advice import (
    EXIT_CODES,
    Advice,
    CanaryMeasure,
    Margins,
    VersionCounts,
    advise,
    compare,
)
from prompt_eval.commands.canary.live_checks import PARSE_FAILURES, LiveChecks
from prompt_eval.commands.canary.logs import FIELDS, Entry, LogReader, inputs_of, is_set, logged_answer
from prompt_eval.core.errors import Problem
from prompt_eval.core.text import count, quote, some
from prompt_eval.core.values import as_text, key_of

REMEMBERED_VERSIONS = 100
# Unlike a flag, which a log may set only when it is true.
ALWAYS_LOGGED = ("output_tokens", "seconds", "cost", "finish_reason")


@dataclass(frozen=True)
class Release:
    version: str
    replies: int


@dataclass(frozen=True)
class CanaryResult:
    format_version: int
    advice: Advice
    exit_code: int
    suite: str
    baseline: Release
    candidate: Release
    measures: list[CanaryMeasure]
    reasons: list[str]
    notes: list[str]


class Monitor:
    def __init__(
        self,
        checks: LiveChecks,
        baseline: str,
        candidate: str,
        keep_failure: Callable[[dict[str, Any]], object] | None,
    ) -> None:
        self._checks = checks
        self._baseline, self._candidate = baseline, candidate
        self._keep_failure = keep_failure
        self._tallies = {baseline: VersionCounts(), candidate: VersionCounts()}
        self._logged: dict[str, set[str]] = {baseline: set(), candidate: set()}  # the fields seen
        self._logs_no_escalation: set[str] = set()
        self._other_versions = Counter[str]()
        self._without_input = 0

    def take(self, entry: Entry, version: str | None = None) -> None:
        """Without `version`, the entry names its own."""
        fields = entry.fields
        version = version or as_text(fields.get("version", ""))
        tally = self._tallies.get(version)
        if tally is None:
            is_kept = version in self._other_versions or len(self._other_versions) < REMEMBERED_VERSIONS
            self._other_versions[version if is_kept else ""] += 1
            return
        tally.replies += 1
        self._logged[version].update(fields)
        is_error = is_set(fields.get("error"))
        tally.tested["errors"] += 1
        if is_error:  # there is no reply to test, nor one to make a case of
            tally.failed["errors"] += 1
            return
        answer = logged_answer(fields, self._checks.tools)
        if answer.output_tokens is not None:
            tally.tokens[round(answer.output_tokens)] += 1
        is_escalated = is_set(fields.get("escalated"))
        if "escalated" in fields and not is_escalated:
            self._logs_no_escalation.add(version)
        reasons = []
        for name, reason in (
            *self._checks.apply(answer),
            ("escalations", is_escalated and "it was escalated"),
        ):
            tally.tested[name] += 1
            if reason:
                tally.failed[name] += 1
                reasons.append(reason)
        if reasons and version == self._candidate:
            self._keep(entry, answer.text, "; ".join(dict.fromkeys(reasons)))

    def outcome(self, suite: str, margins: Margins, reader: LogReader) -> CanaryResult:
        self._check_fields()
        unseen = self._unseen(reader.mapped)
        before, after = self._tallies.values()
        self._forget_what_is_not_logged()
        measures = compare(before, after, margins)
        gaps = [unseen.pop(name) for name in ALWAYS_LOGGED if name in unseen]
        if reader.left_out > margins.rate * after.replies:
            gaps.append(
                "The lines that cannot be read could hide a rise of more than the margin. Mend the log."
            )
        advice, reasons = advise(before, after, measures, gaps)
        releases = Release(self._baseline, before.replies), Release(self._candidate, after.replies)
        notes = [*reader.notes, *unseen.values(), *self._notes({each.name for each in measures})]
        return CanaryResult(1, advice, EXIT_CODES[advice], suite, *releases, measures, reasons, notes)

    def _keep(self, entry: Entry, output: str, reason: str) -> None:
        fields = entry.fields
        if not self._keep_failure:
            return
        if not (inputs := inputs_of(entry)):
            self._without_input += 1
            return
        name = f"canary-{key_of(inputs)[:8]}" if fields.get("id") is None else as_text(fields["id"])
        self._keep_failure({"id": name, **inputs, "output": output, "reason": reason})

    def _check_fields(self) -> None:
        if not any(tally.replies for tally in self._tallies.values()) and self._other_versions:
            found = (
                self._versions_found() or "If the version is in another field, add `--field version=PATH`."
            )
            raise Problem(f"No line is of {quote(self._baseline)} or {quote(self._candidate)}. {found}")
        for version, tally in self._tallies.items():
            if tally.replies > tally.failed["errors"] and not self._logged[version] & {
                "output",
                "tool_calls",
            }:
                raise Problem(
                    f"No line of {quote(version)} has the reply under {some(FIELDS['output'][:3])} "
                    "or `response`. Name its field with `--field output=PATH`."
                )

    def _forget_what_is_not_logged(self) -> None:
        seen = set[str]().union(*self._logged.values())
        for version, tally in self._tallies.items():
            if "error" not in seen:
                del tally.tested["errors"]
            # A log may mark only the escalated replies. But if one version marks all, the other must too.
            if "escalated" not in (self._logged[version] if self._logs_no_escalation else seen):
                del tally.tested["escalations"]

    def _unseen(self, mapped: Mapping[str, str]) -> dict[str, str]:
        """A misspelt path would look like a measure that never fails."""
        seen = {"version"}.union(*self._logged.values())
        return {
            name: f"No line has {quote(path)}, given for `{name}`."
            for name, path in mapped.items()
            if name not in seen
        }

    def _versions_found(self) -> str:
        names = [name for name, _ in self._other_versions.most_common() if name]
        return f"The log has {some(names)}." if names else ""

    def _notes(self, measured: set[str]) -> list[str]:
        notes = []
        if others := self._other_versions.total():
            notes.append(
                f"Left out {count(others, 'line')} of neither version. {self._versions_found()}".strip()
            )
        wanted = ("errors", "escalations", "output_tokens_p50", *self._checks.by_measure)
        missing = [name.removesuffix("_p50") for name in wanted if name not in measured]
        if "refusals" in measured and missing:
            notes.append(f"Not measured, since the log lacks the field: {', '.join(missing)}. See `--field`.")
        if PARSE_FAILURES not in self._checks.by_measure:
            notes.append("Parse failures are not measured: no `format` check holds for all of the suite.")
        if labels := [check.label for check in self._checks.left_out]:
            notes.append(f"Not applied, since they need a judge or a case: {'; '.join(labels)}.")
        if self._without_input:
            notes.append(
                f"Not written, for lack of `input` or `vars`: {count(self._without_input, 'failure')}."
            )
        return notes
