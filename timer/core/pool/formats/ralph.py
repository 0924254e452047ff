"""Ralph's prd.json: user stories, which its loop takes one at a time, lowest priority first."""

from __future__ import annotations

from timer.core import value_types
from timer.core.pool.formats.entries import Entry, Listing
from timer.core.pool.formats.fields import Record

_LISTS = ("userStories", "stories")


def recognises(document: object) -> bool:
    return isinstance(document, dict) and "tasks" not in document and bool(document.keys() & _LISTS)


def read(document: object) -> Listing:
    listing = Listing("ralph", "Ralph", "one at a time, by priority and then as in the file")
    prd = Record("the plan", document)
    project = prd.word("project") or prd.word("title") or prd.word("branchName") or "stories"
    about = prd.prose(prdFile="The requirements are in")
    context = f"This is one story of {project}\n\n{about}".strip()
    stories = [story for field in _LISTS for story in prd.records(field, "story")]
    for story in sorted(stories, key=_turn):
        text = story.prose(acceptanceCriteria="Acceptance criteria", notes="Notes")
        passes = value_types.SWITCH.convert(f"{story.what}: passes", story.word("passes") or False)
        entry = Entry(story.id(), story.word("title"), text, project, "done" if passes else "open")
        entry.context, entry.after = [context], listing.entries[-1:]
        listing.add(entry)
    return listing


def _turn(story: Record) -> float:
    if not (priority := story.word("priority")):
        return float("inf")
    turn: float = value_types.number(0).convert(f"{story.what}: priority", priority)
    return turn
