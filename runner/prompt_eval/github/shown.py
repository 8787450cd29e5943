"""A record of what our comment showed, which is what a label can accept."""

import re
from dataclasses import dataclass
from typing import Self

from prompt_eval.results import Report
from prompt_eval.values import digest

# A comment usually holds two records. At this size they leave half of it for the report.
MOST_KEYS = 1000
KEY_CHARACTERS = 16
WRITTEN = re.compile(r"([0-9a-f]{40,64})/([0-9.]{1,40})/([0-9a-f]*)")


@dataclass(frozen=True)
class Shown:
    commit: str
    run: str
    keys: tuple[str, ...]

    @classmethod
    def of(cls, report: Report, commit: str, run: str) -> Self:
        """Past the limit, a suite's fingerprint stands for its keys, until the suite changes."""
        keys = [suite.fingerprint for suite in report.suites if suite.fingerprint]
        for reason in sorted(report.all_reasons, key=lambda reason: len(reason.keys)):
            keys += reason.keys if reason.verdict == "review" else ()
        return cls(commit, run, tuple(dict.fromkeys(keys))[:MOST_KEYS])

    @classmethod
    def all_in(cls, text: str) -> list[Self]:
        return [
            cls(commit, run, tuple(re.findall("." * KEY_CHARACTERS, keys)))
            for commit, run, keys in WRITTEN.findall(text)
        ]

    @property
    def run_id(self) -> int:
        return int(self.run.partition(".")[0] or 0)

    def __str__(self) -> str:
        return f"{self.commit}/{self.run}/{''.join(self.keys)}"

    def seal(self, number: int) -> str:
        """People with write access can edit a comment, but nobody can edit a status. So one holds this."""
        return digest(number, str(self))
