"""The code blocks of the manual and the skills, so that tests can run them as they are written."""

import re
from typing import NamedTuple

from support.processes import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / ".github/CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("contrib/skills/*/SKILL.md")),
]
_HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]*)|^```([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    heading: str
    fence: str  # Such as `sh`, or `sh test`.
    text: str


def blocks(page):
    heading = ""
    for found in _HEADING_OR_BLOCK.finditer((ROOT / page).read_text()):
        if found[1]:
            heading = found[1]
        else:
            yield Block(heading, found[2], found[3])


def recipe(page, heading, fence="sh"):
    """The blocks under a heading, joined. Pass literals: a test looks for each recipe's call."""
    found = [block.text for block in blocks(page) if block[:2] == (heading, fence)]
    assert found, f"{page} has no {fence} block under {heading!r}"
    return "".join(found)
