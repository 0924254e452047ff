"""Finding the boxes of a Markdown file, each with its text and the headings above it."""

from __future__ import annotations

import re

_BOX = re.compile(
    r"(?P<indent>[ >]*)(?:(?:[-*+•]|\d{1,9}[.)])\s+|-)?"
    r"\[(?P<mark> {0,3}|[~/-]| ?[xX✓✔] ?)\](?![(:])(?P<star>\\?\*(?=\s))?(?P<text>.*)"
)
_STRAY_BOX = re.compile(r"\[ \]|☐")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FENCE = re.compile(r"\s*(?:[-*+]\s+)?(`{3,}(?!.*`)|~{3,})")
_NEW_BLOCK = re.compile(r"([-*+]|\d+[.)])\s|[-*_=]{3,}|\*\*|[|<]")
_MOST_CONTEXT_LINES = 200


class Section:
    """A heading, and the prose between it and its first box or the next heading."""

    def __init__(self, level: int, title: str, outer: Section | None) -> None:
        self.level = level
        self.title = title
        self.path: list[Section] = [*(outer.path if outer else ()), self]
        self.prose: list[str] = []
        self.has_boxes = False

    def as_context(self) -> str:
        prose = (row for row in self.prose[:_MOST_CONTEXT_LINES] if row.strip() != "---")
        heading = f"It is under the heading {self.title}\n" if self.title else ""
        return (heading + "\n".join(prose)).strip()


class Box:
    """A list item with a box. Its `rows` are the lines below it, up to the next box."""

    def __init__(self, line: int, found: re.Match[str], section: Section) -> None:
        self.line = line
        self.indent = len(found["indent"])
        self.is_ticked = found["mark"].strip() not in ("", "~", "/", "-")
        self.is_optional = bool(found["star"])
        self.first_row = found["text"].strip()
        self.section = section
        self.parent: Box | None = None
        self.rows: list[str] = []

    def below(self) -> str:
        margin = min((_indent(row) for row in self.rows if row.strip()), default=0)
        return "\n".join(row[margin:] for row in self.rows).rstrip()


class Page:
    """`outside` has each line that belongs to no box, with its section."""

    def __init__(self, rows: list[str]) -> None:
        self.boxes: list[Box] = []
        self.outside: list[tuple[Section, str]] = []
        self.unread: list[int] = []  # Lines that seem to have an open box, and are not tasks.
        self._section = Section(0, "", None)
        self._open: list[Box] = []  # The boxes that the next line may belong to, outermost first.
        rows = [row.rstrip() for row in rows]
        literal = _literal_lines(rows)
        for line, row in enumerate(rows, 1):
            if line in literal:
                self._add_text(line, row, is_code=True)
            elif found := _box_in(row):
                self._add_box(Box(line, found, self._section))
            elif (heading := _HEADING.match(row)) and not (self._open and _indent(row)):
                self._add_heading(line, len(heading[1]), heading[2].strip("# "))
            else:
                self._add_text(line, row, is_code=False)

    def _add_box(self, box: Box) -> None:
        # A single stray space does not nest an item.
        while self._open and box.indent < self._open[-1].indent + 2:
            self._open.pop()
        box.parent = self._open[-1] if self._open else None
        self._open.append(box)
        self.boxes.append(box)
        self._section.has_boxes = True

    def _add_heading(self, line: int, level: int, title: str) -> None:
        outer = [section for section in self._section.path if section.level < level]
        self._section, self._open = Section(level, title, outer[-1]), []
        if _STRAY_BOX.search(title):
            self.unread.append(line)

    def _add_text(self, line: int, row: str, *, is_code: bool) -> None:
        if row and not self._carries_on(row, is_code):
            while self._open and _indent(row) <= self._open[-1].indent:
                self._open.pop()
        if self._open:
            self._open[-1].rows.append(_expanded(row))
            return
        self.outside.append((self._section, row))
        if _STRAY_BOX.search(row):
            self.unread.append(line)
        elif not self._section.has_boxes:
            self._section.prose.append(row)

    def _carries_on(self, row: str, is_code: bool) -> bool:
        """Whether a line belongs to the last box even though it may not be indented."""
        if not self._open:
            return False
        is_after_gap = self._open[-1].rows[-1:] == [""]
        return is_code or not (is_after_gap or _NEW_BLOCK.match(row.lstrip()))


def _expanded(row: str) -> str:
    return " " * _indent(row) + row.lstrip()


def _indent(row: str) -> int:
    return len(row[: len(row) - len(row.lstrip())].expandtabs(4))


def _box_in(row: str) -> re.Match[str] | None:
    return _BOX.match(_expanded(row).replace("\u00a0", " "))


def _literal_lines(rows: list[str]) -> set[int]:
    """The lines in code fences and comments. One that is never closed hides nothing."""
    literal: set[int] = set()
    start, indent, closer = 0, 0, ""
    for line, row in enumerate(rows, 1):
        text = row.strip()
        if closer and _indent(row) < indent and _box_in(row):
            closer = ""  # The list item that held the fence has ended.
        if not closer:
            if fence := _FENCE.match(row):
                start, indent, closer = line, fence.start(1), fence[1]
            elif text.startswith("<!--") and "-->" not in text:
                start, indent, closer = line, 0, "-->"
        elif closer in text and (closer == "-->" or not text.strip(closer[0])):
            literal.update(range(start, line + 1))
            closer = ""
    return literal
