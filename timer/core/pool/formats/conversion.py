"""From a listing to Timer's own tasks: what needs no work is left out, and the rest rewired."""

from __future__ import annotations

from timer.core import inputs
from timer.core.errors import invalid
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from timer.core.pool.formats.entries import Entry, Listing
    from timer.core.records import Json

_MOST_LINKS, _MOST_CHARACTERS = 1_000_000, 32 << 20
_CUT = "\n\n[Cut here. The plan's file has the rest.]"


def unused_id(name: str, taken: Container[str], number: int = 2) -> str:
    while f"{name}-{number}" in taken:
        number += 1
    return f"{name}-{number}"


def title_of(entry: Entry) -> str:
    return _short(entry.title)


def _short(text: str) -> str:
    line, most = " ".join(text.split()), inputs.MAX_NAME_CHARACTERS
    return line if len(line) <= most else f"{line[: most - 3]}..."


class Conversion:
    """`path` is where the file is in the workspace, if it is there."""

    def __init__(self, listing: Listing, path: str | None) -> None:
        self._listing = listing
        self._origin = f"This task comes from {path}." if path else ""
        self._links = self._characters = 0
        self._rename_repeats()
        self._hold_back()
        self.tasks = [self._task(entry) for entry in listing.entries if entry.state == "open"]

    def _rename_repeats(self) -> None:
        taken = {entry.name for entry in self._listing.entries}
        seen: dict[str, int] = {}
        for entry in self._listing.entries:
            count = seen[entry.name] = seen.get(entry.name, 0) + 1
            if count > 1:
                name = unused_id(entry.name, taken, count)
                self._listing.warn(entry, f"the id is repeated, so this one is {quoted(name)}")
                entry.name = name
                taken.add(name)

    def _hold_back(self) -> None:
        """What waits for a deferred task is deferred with it."""
        deferred = [entry for entry in self._listing.entries if entry.state == "deferred"]
        if not deferred:
            return
        waiting: dict[Entry, list[Entry]] = {}
        for entry in self._listing.entries:
            for blocker in (*entry.needs, *entry.after):
                waiting.setdefault(blocker, []).append(entry)
        held = []
        while deferred:
            for entry in waiting.get(deferred.pop(), ()):
                if entry.state == "open":
                    entry.state = "deferred"
                    deferred.append(entry)
                    held.append(entry.name)
        if held:
            self._listing.warnings.append(f"left out, as they wait for deferred work: {some(held)}")

    def _task(self, entry: Entry) -> Json:
        return {
            "task_id": entry.name,
            "big_task_id": _short(entry.block),
            "title": title_of(entry),
            "description": self._description(entry),
            "blocked_by": self._blockers(entry),
            "priority": entry.priority,
            "changes_nothing": entry.changes_nothing,
        }

    def _description(self, entry: Entry) -> str:
        own = entry.text or entry.title
        if len(entry.title) > inputs.MAX_NAME_CHARACTERS:
            self._listing.warn(entry, "its title was shortened; its description has all of it")
            own = own if own.startswith(entry.title) else f"{entry.title}\n\n{own}"
        about = "\n\n".join(filter(None, [self._origin, *entry.context]))
        text = f"{own}\n\nContext, which is not itself the task:\n{about}" if about else own
        if len(raw := text.encode(errors="replace")) > inputs.MAX_MESSAGE_BYTES:
            self._listing.warn(entry, "its description was cut to the limit of 32 KiB")
            text = raw[: inputs.MAX_MESSAGE_BYTES - len(_CUT)].decode(errors="ignore") + _CUT
        self._characters += len(text)
        if self._characters > _MOST_CHARACTERS:
            raise invalid("the plan's descriptions come to over 32 MiB", "split it up")
        return text

    def _blockers(self, entry: Entry) -> list[str]:
        for need in entry.needs:
            if need.state == "cancelled":
                self._listing.warn(entry, f"it will not wait for {quoted(need.name)}: cancelled")
        found = [*entry.after, *(n for n in entry.needs if n.state in ("open", "heading"))]
        seen: dict[Entry, None] = {}
        for blocker in found:  # It grows: one that is left out is replaced by its `after`.
            if blocker not in seen and blocker.state != "open":
                found += blocker.after
            seen[blocker] = None
        self._links += len(seen)
        if self._links > _MOST_LINKS:
            raise invalid(f"the plan has over {_MOST_LINKS:,} dependencies", "split it up")
        return [blocker.name for blocker in seen if blocker.state == "open"]
