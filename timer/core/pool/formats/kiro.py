"""The tasks.md of Kiro and cc-sdd: `- [ ] 1.2 Title`, nested by number, perhaps with waves."""

from __future__ import annotations

import re

from timer.core import inputs
from timer.core.errors import TimerError
from timer.core.pool.formats.checklists import Chain, Checklist
from timer.core.pool.formats.entries import Listing
from timer.core.pool.formats.fields import Record
from timer.core.wording import quoted, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.formats.entries import Entry
    from timer.core.pool.formats.markdown import Page

_NUMBER = r"\d{1,6}(?:\.\d{1,6}){0,5}"
IDS = re.compile(
    rf"(?:\*\*)?(?=\d+\.)(?P<id>{_NUMBER})\.?(?:\*\*|(?P<star>\\?\*))?(?=\s|$)(?:\s+\([Pp]\))?"
)
_DEPENDS = re.compile(r"^[\s*_-]{0,40}Depends(?: on)?:(.*)", re.MULTILINE | re.IGNORECASE)
_WAVES = re.compile(r'(\{\s*"waves".*?)(?:^\s*(?:```|~~~)|\Z)', re.MULTILINE | re.DOTALL)


def read(document: Page) -> Listing:
    listing = Listing("kiro", "Kiro", "as in the file, with only (P) tasks side by side")
    checklist = Checklist(listing, document, IDS)
    headings = _nest_by_number(checklist)
    for entry in checklist.boxes:
        listing.depend(entry, re.findall(_NUMBER, " ".join(_DEPENDS.findall(entry.text))))
    entries = checklist.in_order()
    chain = Chain([])
    if waves := _waves(listing, document):
        listing.order = "by the waves of its dependency graph"
        turns = _turns(entries, waves, headings)
        for entry in checklist.sorted(sorted(turns, key=turns.__getitem__)):
            if entry not in headings:
                chain.add(entry, turns[entry])
    else:
        for entry in entries:
            if entry not in headings:
                is_parallel = "(P)" in checklist.boxes[entry].first_row.upper()
                chain.add(entry, [checklist.parents.get(entry)] if is_parallel else None)
    for heading in headings:
        heading.state = "heading"
    if optional := [e.name for e in entries if e.state == "open" and _is_optional(checklist, e)]:
        listing.warnings.append(
            f"optional tasks are planned too: {some(optional)}; tick one to leave it out"
        )
    return listing


def _is_optional(checklist: Checklist, entry: Entry) -> bool:
    box = checklist.boxes[entry]
    return box.is_optional or bool((found := IDS.match(box.first_row)) and found["star"])


def _nest_by_number(checklist: Checklist) -> set[Entry]:
    """Children are often not indented. Returns their parents, which are only headings."""
    latest: dict[str, Entry] = {}
    headings = set()
    for entry in checklist.boxes:
        if parent := latest.get(entry.name.rpartition(".")[0]):
            checklist.parents[entry] = parent
            headings.add(parent)
        latest[entry.name] = entry
        entry.block = entry.name.partition(".")[0]
    return headings


def _waves(listing: Listing, document: Page) -> dict[str, int]:
    """The wave of each task that the graph lists."""
    found = _WAVES.search("\n".join(row for _, row in document.outside))
    if not found:
        return {}
    try:
        graph = Record("the dependency graph", inputs.parse_json("the dependency graph", found[1]))
        waves = [wave.words("tasks") for wave in graph.records("waves", "wave")]
    except TimerError as error:
        listing.warnings.append(f"{error.message}; the order of the file was used instead")
        return {}
    listed = {name: number for number, names in enumerate(waves) for name in names}
    listing.warnings += [
        f"the dependency graph names {quoted(name)}, which is not in the file"
        for name in listed
        if not listing.has(name)
    ]
    return listed


def _turns(
    entries: list[Entry], waves: dict[str, int], headings: set[Entry]
) -> dict[Entry, tuple[int, int]]:
    """A task in no wave, such as a checkpoint, has a turn of its own after all that is above it."""
    turns, latest = {}, -1
    for place, entry in enumerate(entries, 1):
        if entry in headings:
            continue
        wave = waves.get(entry.name, waves.get(entry.name.rpartition(".")[0]))
        turns[entry] = (latest, place) if wave is None else (wave, 0)
        latest = max(latest, turns[entry][0])
    return turns
