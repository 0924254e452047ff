"""Reading the fields of other tools' JSON. Unknown ones are ignored, as every format grows them."""

from __future__ import annotations

from timer.core.errors import invalid
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from timer.core.pool.formats.entries import Entry, Listing, State

# A list that has any of these is meant as Timer's own, and its slips are reported as such.
_OWN_FIELDS = {"task_id", "big_task_id", "blocked_by", "write_scopes"}
_STATES: Mapping[str, State] = {
    **dict.fromkeys(("", "open", "pending", "todo", "in-progress", "review"), "open"),
    **dict.fromkeys(("done", "completed", "closed"), "done"),
    **dict.fromkeys(("cancelled", "canceled", "tombstone"), "cancelled"),
    **dict.fromkeys(("deferred", "pinned"), "deferred"),
}


def foreign_keys(records: object) -> set[str]:
    """Every key of a list's objects; none if it is not a list of another tool's."""
    objects = [r for r in records if isinstance(r, dict)] if isinstance(records, list) else []
    keys = {key for record in objects for key in record}
    return set() if keys & _OWN_FIELDS else keys


class Record:
    """One object of a file. `what` names it in a refusal."""

    def __init__(self, what: str, value: object) -> None:
        if not isinstance(value, dict):
            raise invalid(f"{what} must be a JSON object, not {quoted(value)}")
        self.what = what
        self.fields: dict[str, Any] = value

    def _word(self, field: str, value: object) -> str:
        if isinstance(value, (dict, list, tuple)):
            raise invalid(f"{self.what}: {field} must be text or a number, not {quoted(value)}")
        if isinstance(value, float) and value.is_integer():
            value = int(value)  # Or the id 1.0 would be a subtask's.
        return "" if value is None else str(value).strip()

    def word(self, field: str) -> str:
        return self._word(field, self.fields.get(field))

    def id(self, field: str = "id") -> str:
        if name := self.word(field):
            return name
        raise invalid(f"{self.what} has no {field}", "give it one")

    def items(self, field: str) -> list[Any]:
        value = self.fields.get(field)
        if not isinstance(value, list) and value not in (None, ""):
            raise invalid(f"{self.what}: {field} must be a list, not {quoted(value)}")
        return value or []

    def words(self, field: str) -> list[str]:
        return [word for item in self.items(field) if (word := self._word(field, item))]

    def records(self, field: str, noun: str) -> list[Record]:
        return [
            Record(f"{noun} number {position} of {self.what}", item)
            for position, item in enumerate(self.items(field), 1)
        ]

    def prose(self, **headings: str) -> str:
        """The description, then each of these fields that has any text, under its heading."""
        parts = []
        for field, heading in {"description": "", **headings}.items():
            is_list = isinstance(self.fields.get(field), list)
            text = "\n".join(f"- {w}" for w in self.words(field)) if is_list else self.word(field)
            if text:
                parts.append(f"{heading}:\n{text}" if heading else text)
        return "\n\n".join(parts)

    @property
    def status(self) -> str:
        return self.word("status").lower().replace("_", "-").replace(" ", "-")

    @property
    def state(self) -> State:
        return _STATES.get(self.status, "open")

    def note_odd_status(self, listing: Listing, entry: Entry) -> None:
        if self.status not in _STATES:
            listing.warn(entry, f"its status is {quoted(self.status)}; it is planned all the same")
