"""What Markdown task lists share: boxes become entries, and each waits for those before it."""

from __future__ import annotations

import hashlib
import re
import unicodedata

from timer.core.pool.formats.entries import Entry, Listing, ancestors
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from timer.core.pool.formats.markdown import Box, Page

_CHECK = re.compile(
    r"\W*(?:(?:final\s+)?checkpoint|verify|confirm|review|(?:re-?)?run|ensure all tests pass)\b",
    re.IGNORECASE,
)
_SLUG_WORDS, _SLUG_CHARACTERS = 4, 32


class Checklist:
    """A document's boxes as entries. `ids` finds the id that a dialect's boxes begin with."""

    def __init__(self, listing: Listing, document: Page, ids: re.Pattern[str] | None) -> None:
        self.listing = listing
        self.boxes: dict[Entry, Box] = {}
        self.parents: dict[Entry, Entry] = {}
        self._ids = ids
        self._owners: dict[Box, Entry] = {}
        for box in document.boxes:
            self._add(box)
        sections = {s for box in self.boxes.values() for s in box.section.path}
        contexts = {section: section.as_context() for section in sections}
        for entry, box in self.boxes.items():
            entry.context = [contexts[section] for section in reversed(box.section.path)]
        if document.unread:
            lines = some([str(line) for line in document.unread])
            listing.warnings.append(
                f"a box that is in code or does not begin a list item is no task: see line {lines}"
            )

    def _add(self, box: Box) -> None:
        parent = self._owners.get(box.parent) if box.parent else None
        found = self._ids.match(box.first_row) if self._ids else None
        text = f"{box.first_row[found.end() if found else 0 :]}\n{box.below()}".strip()
        if not found and parent and not parent.has_made_up_id and parent.state == "open":
            # Below a task that has an id, boxes without one are its steps.
            parent.text += f"\n- [{'x' if box.is_ticked else ' '}] {text}"
            self._owners[box] = parent
            return
        if not (found or text):
            self.listing.warnings.append(f"the box on line {box.line} has no text")
            return
        title = text.partition("\n")[0]
        headings = [section.title for section in box.section.path if section.title]
        place = parent.name if parent else headings
        name = found["id"].capitalize() if found else _made_up_id(title, place)
        block = headings[:2][-1] if headings else "tasks"
        entry = Entry(name, title, text, block, "done" if box.is_ticked else "open")
        self.boxes[self.listing.add(entry)], self._owners[box] = box, entry
        entry.has_made_up_id = not found
        if parent:
            self.parents[entry] = parent

    def in_order(self) -> list[Entry]:
        """The entries as in the file, but each parent after its children. Call it once."""
        children: dict[Entry, list[Entry]] = {}
        for entry in self.boxes:
            line = ancestors(entry, self.parents)
            entry.context[:0] = [parent.as_context() for parent in line]
            entry.needs += [n for parent in line for n in parent.needs if n not in (entry, *line)]
            entry.changes_nothing |= bool(_CHECK.match(entry.title))
            if line:
                children.setdefault(line[0], []).append(entry)
        for parent, own in children.items():
            parent.changes_nothing, parent.after = True, own
        return self.sorted(self.boxes)

    def sorted(self, entries: Iterable[Entry]) -> list[Entry]:
        """The same order, but with whatever an entry waits for moved ahead of it."""
        placed: dict[Entry, None] = {}
        for first in entries:
            path = {} if first in placed else {first: _blockers(first)}
            while path:
                entry = next(reversed(path))
                blocker = next(path[entry], None)
                if blocker is None:
                    placed[path.popitem()[0]] = None
                elif blocker in path:
                    self._break_circle(entry, blocker)
                elif blocker not in placed:
                    path[blocker] = _blockers(blocker)
        return list(placed)

    def _break_circle(self, entry: Entry, blocker: Entry) -> None:
        entry.needs = [other for other in entry.needs if other is not blocker]
        entry.after = [other for other in entry.after if other is not blocker]
        self.listing.warn(
            entry, f"it and {quoted(blocker.name)} wait for each other, so this one goes first"
        )


class Chain:
    """Entries that go one after another, except that neighbours of one group go side by side."""

    def __init__(self, start: list[Entry]) -> None:
        self.last = list(start)
        self._before: list[Entry] = []
        self._group: object = None

    def add(self, entry: Entry, group: object = None) -> None:
        if group is None or group != self._group:
            self._before, self.last = self.last, []
        self._group = group
        entry.after = entry.after + self._before if entry.after else self._before
        self.last.append(entry)


def _blockers(entry: Entry) -> Iterator[Entry]:
    return iter([*entry.after, *entry.needs])


def _made_up_id(title: str, place: object) -> str:
    """It depends on neither the line's number nor its tick, nor on any other line."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title).lower())
    digest = hashlib.sha256(f"{place}{words or title}".encode(errors="replace")).hexdigest()
    return f"{'-'.join(words[:_SLUG_WORDS])[:_SLUG_CHARACTERS].rstrip('-') or 'task'}-{digest[:4]}"


def mostly_begin_with(ids: re.Pattern[str], document: Page) -> bool:
    matches = [bool(ids.match(box.first_row)) for box in document.boxes if not box.parent]
    return (sum(matches) > 1 and matches[0]) or 2 * sum(matches) > len(matches)


def read(document: Page) -> Listing:
    """A plain list of boxes."""
    listing = Listing("checklist", "a Markdown checklist", "one at a time, as in the file")
    chain = Chain([])
    for entry in Checklist(listing, document, None).in_order():
        chain.add(entry)
    return listing
