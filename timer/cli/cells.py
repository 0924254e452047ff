"""Text as a terminal shows it: how many cells it takes, and what this terminal can display."""

from __future__ import annotations

import os
import sys

from timer.cli import output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

PLAIN, BOLD, DIM, RED, GREEN, YELLOW = "", "1", "2", "31", "32", "33"
_JOINER, _AS_EMOJI = "\u200d", "\ufe0f"


def _is_skin_tone(character: str) -> bool:
    return "\U0001f3fb" <= character <= "\U0001f3ff"


def _is_flag_half(text: str) -> bool:
    return len(text) == 1 and "\U0001f1e6" <= text <= "\U0001f1ff"


def _glyphs(text: str) -> Iterator[tuple[str, int]]:
    """The runs of characters that show as one, each with its width."""
    import unicodedata

    glyph, cells = "", 0
    for character in text:
        if character == _AS_EMOJI or (_is_flag_half(glyph) and _is_flag_half(character)):
            glyph, cells = glyph + character, cells and 2
        elif (
            unicodedata.category(character) in ("Mn", "Me", "Cf")
            or "\u1160" <= character <= "\u11ff"  # The rest of a decomposed Hangul syllable.
            or (cells == 2 and (glyph.endswith(_JOINER) or _is_skin_tone(character)))
        ):
            glyph += character
        else:
            yield glyph, cells
            glyph, cells = character, 1 + (unicodedata.east_asian_width(character) in "WF")
    yield glyph, cells


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(cells for _, cells in _glyphs(text))


def is_disputed(text: str) -> bool:
    """Whether it holds a composed emoji. Terminals do not agree on how wide those are."""
    return not text.isascii() and any(c in (_JOINER, _AS_EMOJI) or _is_skin_tone(c) for c in text)


class Look:
    """The terminal on stdout: its size now, and whether it has colours and more than ASCII."""

    def __init__(self, env: Mapping[str, str]) -> None:
        try:
            columns, self.height = os.get_terminal_size(sys.stdout.fileno())
        except (OSError, ValueError):
            columns = self.height = 0
        stated = env.get("COLUMNS", "")
        columns = columns or (int(stated) if stated.isdecimal() else 0) or 80
        self.width = max(1, columns - 1)  # Writing in the last column wraps on some terminals.
        self.height = self.height or 24
        self._has_colour = output.is_decorated(env) and not env.get("NO_COLOR")
        self._full, self._empty, self._more = "█░…" if output.encodable("█░…") == "█░…" else "#-~"

    def paint(self, text: str, tone: str) -> str:
        return f"\x1b[{tone}m{text}\x1b[0m" if text and tone and self._has_colour else text

    def clip(self, text: str, room: int) -> str:
        """Safe text, cut between glyphs so that it fits."""
        text = output.encodable(output.escape(text))
        if width(text) <= room:
            return text
        kept, used = "", 1
        for glyph, cells in _glyphs(text):
            if (used := used + cells) > room:
                break
            kept += glyph
        return kept + self._more if room > 0 else ""

    def line(self, text: str, tone: str = PLAIN) -> str:
        return self.paint(self.clip(text, self.width), tone)

    def bar(self, share: float, room: int, tone: str) -> str:
        full = int(share * room)
        return self.paint(self._full * full, tone) + self.paint(self._empty * (room - full), DIM)
