"""Telling which tool wrote a plan. Only its contents count, never its name."""

from __future__ import annotations

import re

from timer.core.errors import invalid
from timer.core.pool.formats import beads, ralph, taskmaster

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.pool.formats.entries import Listing

_JSON = re.compile(r"\s*(?:```(?:json\w*)?\s*)?(?:\{|\[\s*\{)")
_MARKDOWN_FENCE = re.compile(r"```(?:markdown|md)", re.IGNORECASE)


def read_markdown(rows: list[str], file: str | None) -> Listing | None:
    """None if it is not Markdown with boxes."""
    filled = [index for index, row in enumerate(rows) if row.strip()]
    if not filled or _JSON.match("\n".join(rows[index] for index in filled[:3])):
        return None
    from timer.core.pool.formats import checklists, kiro, markdown, spec_kit

    if _MARKDOWN_FENCE.fullmatch(rows[filled[0]].strip()) and rows[filled[-1]].strip() == "```":
        rows = ["" if index == filled[0] else row for index, row in enumerate(rows[: filled[-1]])]
    document = markdown.Page(rows)
    if not document.boxes:
        if file and file.lower().endswith((".md", ".markdown")):
            raise invalid(f"{file} has no task", 'write each on a line that begins with "- [ ] "')
        return None
    if checklists.mostly_begin_with(spec_kit.IDS, document):
        return spec_kit.read(document)
    if checklists.mostly_begin_with(kiro.IDS, document):
        return kiro.read(document)
    return checklists.read(document)


def read_json(document: object, file: str | None, tag: str | None) -> Listing | None:
    """None if it is Timer's own, or nothing that is known."""
    if tags := taskmaster.tags_in(document):
        return taskmaster.read(tags, file, tag)
    if ralph.recognises(document):
        return ralph.read(document)
    records = document if isinstance(document, list) else [document]
    return beads.read(records) if beads.recognises(records) else None
