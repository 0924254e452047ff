"""The issues.jsonl of beads: one issue on each line, with typed links to others."""

from __future__ import annotations

from timer.core import value_types
from timer.core.pool.formats.entries import Entry, Listing, ancestors, nest
from timer.core.pool.formats.fields import Record, foreign_keys
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_USUAL_PRIORITY = 2  # Theirs runs from 0, the most urgent, to 4.
_ORDER = 'by their "blocks" links, and an epic after its children'


def recognises(records: object) -> bool:
    keys = foreign_keys(records)
    return "id" in keys and ("issue_type" in keys or keys >= {"status", "created_at"})


def read(records: list[Any]) -> Listing:
    listing = Listing("beads", "beads", _ORDER)
    listing.has_lasting_ids = True
    issues = _latest(listing, records)
    entries = {name: _add(listing, issue) for name, issue in issues.items()}
    parents: dict[Entry, Entry] = {}
    for name, entry in entries.items():
        listing.depend(entry, _linked(issues[name], "blocks"))
        for epic in _linked(issues[name], "parent-child")[:1]:
            entry.block = epic
            if epic in entries and epic != name:
                parents[entry] = entries[epic]
    for child in parents:
        if child.state == "open" and any(e.state == "deferred" for e in ancestors(child, parents)):
            child.state = "deferred"
    nest(parents)
    return listing


def _latest(listing: Listing, records: list[Any]) -> dict[str, Record]:
    """A merge in git can leave two versions of one issue."""
    issues: dict[str, Record] = {}
    for position, value in enumerate(records, 1):
        issue = Record(f"issue number {position}", value)
        if earlier := issues.get(name := issue.id()):
            listing.warnings.append(f"task {quoted(name)}: it is there twice; the newer was read")
            issue = max(issue, earlier, key=lambda version: version.word("updated_at"))
        issues[name] = issue
    return issues


def _linked(issue: Record, kind: str) -> list[str]:
    links = issue.records("dependencies", "dependency")
    fitting = (link for link in links if (link.word("type").lower() or "blocks") == kind)
    return [link.id("depends_on_id") for link in fitting]


def _add(listing: Listing, issue: Record) -> Entry:
    text = issue.prose(design="Design", acceptance_criteria="Acceptance criteria", notes="Notes")
    is_epic = issue.word("issue_type").lower() == "epic"
    block = issue.id() if is_epic else "beads"
    entry = Entry(issue.id(), issue.word("title"), text, block, issue.state)
    entry.changes_nothing = is_epic
    if given := issue.word("priority").upper().removeprefix("P"):
        urgency = value_types.AMOUNT.convert(f"{issue.what}: priority", given)
        entry.priority = _USUAL_PRIORITY - urgency
    issue.note_odd_status(listing, entry)
    return listing.add(entry)
