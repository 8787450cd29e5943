"""Our one comment on a pull request. Its first line is hidden, and no model's text gets before it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from prompt_eval.github.api import PAUSES, Api, ApiFailure
from prompt_eval.github.records import Comment
from prompt_eval.github.shown import Shown

COMMENT_CHARACTERS = 65_536
MOST_RECORDS = 3


@dataclass(frozen=True)
class OurComment:
    api: Api
    number: int
    context: str

    def find(self) -> Comment | None:
        return next(iter(self._all()), None)

    def records_in(self, comment: Comment | None) -> list[Shown]:
        """Oldest first. They are only claims, until a status confirms them."""
        line = comment.body.partition("\n")[0].removeprefix(self._marker) if comment else ""
        return Shown.all_in(line)[-MOST_RECORDS:]

    def first_line(self, records: Sequence[Shown]) -> str:
        return f"{self._marker}{' '.join(map(str, records))} -->\n"

    def write(self, body: str, existing: Comment | None) -> None:
        if existing:
            self.api.edit_comment(self.number, existing.id, body)
            return
        try:
            self.api.add_comment(self.number, body)
        except ApiFailure as failure:
            if not failure.is_passing:
                raise
            time.sleep(PAUSES[-1])
            if not self.find():
                self.api.add_comment(self.number, body)
        # Another run may have found no comment at the same moment. Both keep the oldest.
        found = self._all()
        for each in found[1:]:
            self.api.delete_comment(self.number, each.id)
        if found[1:]:
            self.api.edit_comment(self.number, found[0].id, body)

    @property
    def _marker(self) -> str:
        return f"<!-- {self.context} "

    def _all(self) -> list[Comment]:
        marked = [each for each in self.api.comments(self.number) if each.body.startswith(self._marker)]
        return [each for each in marked if each.author == self.api.login()]
