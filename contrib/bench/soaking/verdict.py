"""What the evidence says of one kind of work."""

from __future__ import annotations

from collections.abc import Iterable


class Verdict:
    def __init__(self, title: str) -> None:
        self._lines = [title]
        self.is_sound = True
        self.is_waiting = False  # For work that may yet be done.

    def note(self, what: str, value: object) -> None:
        self._lines.append(f"  {what}: {value}")

    def forbid(self, what: str, cases: Iterable[object]) -> bool:
        """Each case is a broken promise. Says whether there were any."""
        found = sorted(map(str, cases))
        self.note(what, f"{len(found)}  BROKEN, as by {'; '.join(found[:4])}" if found else 0)
        self.is_sound &= not found
        return bool(found)

    def miss(self, what: str, cases: Iterable[object]) -> None:
        """As `forbid`, for what more time could mend."""
        self.is_waiting |= self.forbid(what, cases)

    def require(self, what: str, count: int) -> None:
        """With none of these, the other counts would prove nothing."""
        self.note(what, count or "0  BROKEN, as nothing was put to the test")
        self.is_sound &= count > 0

    def __str__(self) -> str:
        return "\n".join(self._lines)
