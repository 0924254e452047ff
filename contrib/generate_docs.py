"""Write the command reference and the table of settings: `python3 contrib/generate_docs.py`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from timer import commands  # noqa: E402
from timer.cli import flags, help  # noqa: E402
from timer.commands.operation import Operation  # noqa: E402
from timer.commands.schema import COMMON_ERRORS  # noqa: E402
from timer.core import errors, events  # noqa: E402
from timer.store import settings  # noqa: E402

MARK = "<!-- generated -->\n"


def table(heads: list[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield from ("", f"| {' | '.join(heads)} |", "|---" * len(heads) + "|")
    for row in rows:
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"


def codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def command(operation: Operation) -> Iterator[str]:
    yield from ("", f"### {operation.name}", "", operation.summary, "")
    yield from ("```sh", help.usage(operation), operation.example, "```")
    if args := [arg for arg in (*operation.args, *flags.own_flags(operation)) if not arg.hidden]:
        rows = ((f"`{help.spelt(arg)}`", help.explained(arg)) for arg in args)
        yield from table(["Argument", "Meaning"], rows)
    facts = {"Replies": operation.events, "Errors": operation.errors}
    if said := [f"{title}: {codes(names)}." for title, names in facts.items() if names]:
        yield from ("", " ".join(said))


def reference() -> Iterator[str]:
    for title, modules in commands.GROUPS.items():
        yield from ("", f"## {title}")
        for operation in commands.everything():
            if commands.FAMILIES[operation.name.split()[0]] in modules:
                yield from command(operation)
    yield from ("", "## Kinds of event")
    yield from table(["Event", "Meaning"], ((f"`{k}`", v) for k, v in events.KINDS.items()))
    yield from ("", "## Error codes", "", f"Any command can give {codes(COMMON_ERRORS)}.")
    yield from table(["Code", "Meaning"], ((f"`{k}`", v) for k, v in errors.CODES.items()))


def setting_table() -> Iterator[str]:
    rows = (
        (f"`{key}`", "none" if default is None else f"`{json.dumps(default)}`", purpose)
        for key, (_, default, purpose) in settings.TABLE.items()
    )
    return table(["Key", "Default", "Meaning"], rows)


def pages() -> dict[Path, str]:
    """Each page as it should be: what was written above the mark, and the rest anew."""
    parts = {ROOT / "docs/commands.md": reference(), ROOT / "docs/config.md": setting_table()}
    return {
        path: path.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"
        for path, lines in parts.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
