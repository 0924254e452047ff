"""What every reader produces: a file's entries, before those that need no work are left out."""

from __future__ import annotations

from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    State = Literal["open", "done", "cancelled", "deferred", "heading"]


class Entry:
    """A task as its file has it.

    `needs` are the dependencies that the file states. `after` are those that its order or nesting
    implies: if one of those is done, this entry still comes after whatever that came after.
    """

    def __init__(self, name: str, title: str, text: str, block: str, state: State) -> None:
        self.name = name
        self.title = title or name
        self.text = text
        self.block = block
        self.state = state
        self.context: list[str] = []  # What it is part of, nearest first.
        self.needs: list[Entry] = []
        self.after: list[Entry] = []
        self.priority = 0.0
        self.changes_nothing = False
        self.has_made_up_id = False

    def as_context(self) -> str:
        return f"This is one part of {self.title}\n{self.text.removeprefix(self.title)}".strip()


class Listing:
    """A file's entries. `order` says how it was settled which waits for which."""

    def __init__(self, format: str, label: str, order: str) -> None:
        self.format = format
        self.label = label
        self.order = order
        self.entries: list[Entry] = []
        self.warnings: list[str] = []
        self.file = self.tag = ""  # Where it is, if that is known.
        self.has_lasting_ids = False  # Whether an id can never come to mean another task.
        self._named: dict[str, list[Entry]] = {}
        self._places: dict[Entry, int] = {}

    @property
    def name(self) -> str:
        """What the pool knows it by. Where ids last, every export is of the same list."""
        if self.has_lasting_ids:
            return self.format
        return f"{self.file}#{self.tag}" if self.file and self.tag else self.file

    def add(self, entry: Entry) -> Entry:
        namesakes = self._named.setdefault(entry.name, [])
        namesakes.append(entry)
        self._places[entry] = len(self.entries)
        self.entries.append(entry)
        return entry

    def warn(self, entry: Entry, text: str) -> None:
        if entry.state == "open":
            self.warnings.append(f"task {quoted(entry.name)}: {text}")

    def has(self, name: str) -> bool:
        return name in self._named

    def depend(self, entry: Entry, names: list[str]) -> None:
        """Record what the file says an entry needs, once all entries have been added."""
        for name in dict.fromkeys(names):
            others = [other for other in self._named.get(name, ()) if other is not entry]
            # Of several with one id, a later one may itself depend on this entry.
            earlier = [other for other in others if self._places[other] < self._places[entry]]
            entry.needs += earlier or others[:1]
            if not others:
                fault = "is itself" if self.has(name) else "is not in the file"
                self.warn(entry, f"its dependency {quoted(name)} {fault}, and was ignored")


def nest(parents: dict[Entry, Entry]) -> None:
    """A parent comes last, and need change nothing. Its children wait for all that it needs."""
    lines = {child: ancestors(child, parents) for child in parents}
    stated = {parent: list(parent.needs) for parent in parents.values()}
    for child, line in lines.items():
        line[0].after.append(child)
        line[0].changes_nothing = True
        child.needs = [need for need in child.needs if need not in line]
        for ancestor in line:
            child.context.append(ancestor.as_context())
            child.needs += [
                need
                for need in stated[ancestor]
                if need not in line and ancestor not in lines.get(need, ())
            ]


def ancestors(entry: Entry, parents: dict[Entry, Entry], most: int = 8) -> list[Entry]:
    """Nearest first. The bound also ends a circle of parents."""
    line: list[Entry] = []
    while entry in parents and len(line) < most:
        entry = parents[entry]
        line.append(entry)
    return line
