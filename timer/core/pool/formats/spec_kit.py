"""The tasks.md of spec-kit: `- [ ] T012 [P] [US1] Text`, in phases."""

from __future__ import annotations

import re
from itertools import pairwise

from timer.core.pool.formats.checklists import Chain, Checklist
from timer.core.pool.formats.entries import Listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.formats.entries import Entry
    from timer.core.pool.formats.markdown import Box, Page, Section

_ID = r"(?i:T\d{1,6}[a-z]?)(?:\.\d{1,3})?\b"
IDS = re.compile(
    rf"[*`\[]{{0,2}}(?P<id>{_ID})[*`\]:.]{{0,3}}(?:\s+[-\u2013\u2014](?=\s))?"
    r"(?P<marks>(?:\s*\[(?i:P|X|US\d+)\])*)"
)
_SPAN = re.compile(rf"\b({_ID})(?:\s?(?:[-\u2013\u2014]|\.\.|(?i:to|through))\s?({_ID}))?")
_LIST = rf"(?:\b{_ID}(?:[\s,&+/*`.\u2013\u2014-]|(?i:and|to|through)){{0,6}}){{1,200}}"
_INLINE = re.compile(r"\b(?:depends\s+on|blocked\s+by|(?<=\()after)\b([^;)]{0,2000})", re.I)
_ARROW = re.compile(r"→|->|=>")
_STATEMENT = re.compile(
    rf"({_LIST})\s*(?i:(?:must\s+\w+\s+)?(before|blocks?)|depends?\s+on|requires?|after)"
    rf"\s+({_LIST})"
)
_STORY = re.compile(r"\b(?:User\sStory|US)\s?(\d+)", re.I)
_STORY_NEEDS = re.compile(r"\b(?:depends?\s+on|requires?|builds?\s+on|after)\b(.*)", re.I)
_ORDER = "by phase and as in the file, with [P] tasks and user stories side by side"


def read(document: Page) -> Listing:
    listing = Listing("spec-kit", "spec-kit", _ORDER)
    checklist = Checklist(listing, document, IDS)
    for entry in checklist.boxes:
        for clause in _INLINE.findall(entry.text):
            listing.depend(entry, _ids_in(re.split(r"\.\s|\n\n", clause)[0], listing))
    notes = [
        row
        for section, row in document.outside
        if any(outer.title.lower().startswith("dependenc") for outer in section.path)
    ]
    _add_noted_dependencies(listing, notes)
    _link_phases(checklist, _stories_needed(notes))
    return listing


def _ids_in(text: str, listing: Listing) -> list[str]:
    """With the tasks that lie within a range, such as T002-T007."""
    names = []
    for first, last in _SPAN.findall(text):
        names.append(first)
        if last and (first[1:] + last[1:]).isdecimal():
            numbers = range(int(first[1:]) + 1, int(last[1:]))[:1000]
            names += filter(listing.has, (f"T{n:0{len(first) - 1}}" for n in numbers))
        names += filter(None, [last])
    return [name.capitalize() for name in names]


def _add_noted_dependencies(listing: Listing, notes: list[str]) -> None:
    """`T002, T004 → T005`, `T005 depends on T002` and `T002 before T005`."""
    pairs: list[tuple[str, str]] = []
    for clause in re.split(r"[;\n]|\.\s", "\n".join(notes)):
        steps = _ARROW.split(re.sub(r"\([^()]*\)", " ", clause[:2000]))
        pairs += pairwise(steps)
        for step in steps:
            for left, is_first, right in _STATEMENT.findall(step):
                pairs.append((left, right) if is_first else (right, left))
    needed: dict[str, list[str]] = {}
    for earlier, later in pairs:
        for name in _ids_in(later, listing):
            needed.setdefault(name, []).extend(_ids_in(earlier, listing))
    for entry in listing.entries:
        listing.depend(entry, needed.get(entry.name, []))


def _stories_needed(notes: list[str]) -> dict[str, list[str]]:
    """Stories are independent, unless a note such as `US2: depends on US1` says otherwise."""
    needed: dict[str, list[str]] = {}
    for row in notes:
        if (story := _STORY.search(row)) and (clause := _STORY_NEEDS.search(row, story.end())):
            needed.setdefault(story[1], []).extend(_STORY.findall(clause[1]))
    return needed


def _phase(box: Box) -> Section:
    phases = [s for s in box.section.path if s.title.lower().startswith("phase")]
    return phases[0] if phases else box.section


def _link_phases(checklist: Checklist, stories_needed: dict[str, list[str]]) -> None:
    """Stories branch off the trunk, and the next phase that is no story joins them again."""
    trunk = Chain([])
    branches: dict[str, Chain] = {}
    for entry in checklist.in_order():
        box = checklist.boxes[entry]
        if story := _STORY.search(_phase(box).title):
            if story[1] not in branches:
                needed = [branches[n] for n in stories_needed.get(story[1], ()) if n in branches]
                branches[story[1]] = Chain(_ends(needed) or trunk.last)
            chain = branches[story[1]]
        else:
            if branches:
                trunk, branches = Chain(_ends(list(branches.values()))), {}
            chain = trunk
        found = IDS.match(box.first_row)
        chain.add(entry, box.section if found and "[P]" in found["marks"].upper() else None)


def _ends(chains: list[Chain]) -> list[Entry]:
    return [entry for chain in chains for entry in chain.last]
