"""Write what is derived from types and tables: `python3 contrib/generate_types.py`.

Everyday commands cannot afford to import `typing`, so they cannot look at a type as they run.
"""

from __future__ import annotations

import importlib
import json
import re
import sys
import types
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from timer.core import documents, errors, events, record_kinds, records  # noqa: E402
from timer.core.pool.pool import MOVES  # noqa: E402
from timer.store import settings  # noqa: E402

HEADER = '''\
"""{}

Generated: run `python3 contrib/generate_types.py`, do not edit.
"""

from __future__ import annotations
'''
SHAPE_IMPORTS = """
from timer.store.shapes import ABSENT, NULL, SIGNED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.shapes import Shape

# ruff: noqa: E501
# fmt: off"""
PLAIN = {str: "str", int: "int", bool: "bool", float: "float, int", type(None): "NULL"}
BY_SCHEMA = {"string": "str", "boolean": "bool", "integer": "int", "number": "float"}
BY_VALUE_NAME = {
    "DURATION": "float",
    "HH:MM": "int",
    "COMMAND": "list[str]",
    "CHECKS": "dict[str, list[str]]",
    "DURATIONS": "list[float]",
    "HOSTS": "dict[str, dict[str, list[str]]]",
    "JOBS": "list[dict[str, Any]]",
}


def record_types() -> dict[str, Any]:
    """The names that the `records` modules of the core define."""
    found = {}
    for path in sorted(ROOT.glob("timer/core/**/*records.py")):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        found |= vars(importlib.import_module(module))
    return found


class Shapes:
    """The source of each shape, after that of the shapes which it uses."""

    def __init__(self) -> None:
        self.sources: dict[str, str] = {}

    def name_of(self, record: Any) -> str:
        name = re.sub("(?<!^)(?=[A-Z])", "_", record.__name__).upper()
        if name not in self.sources:
            rows = [
                f'    "{field}": {self.allowed(hint, field in record.__optional_keys__)},'
                for field, hint in typing.get_type_hints(record, include_extras=True).items()
                if hint is not Any
            ]
            self.sources[name] = "\n".join([f"{name}: Shape = {{", *rows, "}"])
        return name

    def allowed(self, hint: Any, is_optional: bool = False) -> str:
        choices = self.choices(hint) + ", ABSENT" * is_optional
        return f"({choices},)"

    def choices(self, hint: Any) -> str:
        origin, parts = typing.get_origin(hint), typing.get_args(hint)
        if origin in (types.UnionType, typing.Union):
            return ", ".join(map(self.choices, parts))
        if hint == records.Event:  # A copy from the log, whose lines promise no more than this.
            return '{"event_id": (str,), "event": (str,)}'
        if origin is typing.Annotated:
            return f"{self.choices(parts[0])}, {parts[1].upper()}"
        if origin is typing.Literal:
            return f"frozenset({json.dumps(parts)})"
        if origin is list:
            return f"[{self.allowed(parts[0])}]"
        if origin is dict:
            return "dict" if parts[1] is Any else f"{{str: {self.allowed(parts[1])}}}"
        return PLAIN.get(hint) or self.name_of(hint)


def annotated(module: Any, generic: str) -> Iterator[tuple[Any, Any]]:
    """Each value that the module declares as GENERIC[SomeRecord], with that type of record."""
    known = record_types()
    for name, annotation in module.__annotations__.items():
        if typed := re.fullmatch(rf"{generic}\[(\w+)]", annotation):
            yield getattr(module, name), known[typed[1]]


def shapes() -> str:
    found = Shapes()
    tables = {
        "BY_ROLE": {d.role: found.name_of(hint) for d, hint in annotated(documents, "Document")},
        "BY_KIND": {
            k.name: found.name_of(hint) for k, hint in annotated(record_kinds, "RecordKind")
        },
    }
    lines = [HEADER.format("The shape of each document and record.") + SHAPE_IMPORTS]
    lines += found.sources.values()
    for table, rows in tables.items():
        lines.append(f"{table}: dict[str, Shape] = {{")
        lines += [*(f'    "{key}": {shape},' for key, shape in rows.items()), "}"]
    return re.sub(r"(, \w+),\)", r"\1)", "\n".join(lines)) + "\n"


def literal(name: str, words: Iterable[str]) -> str:
    return "\n".join([f"{name} = Literal[", *(f'    "{word}",' for word in words), "]"])


def setting_type(name: str, schema: dict[str, Any]) -> str:
    """The type that a value has once it is converted."""
    if schema["type"] == "array" and "items" in schema:
        return f"list[{setting_type(name, schema['items'])}]"
    return BY_VALUE_NAME.get(name) or BY_SCHEMA[schema["type"]]


def vocabulary() -> str:
    rows = [
        f'    "{key}": {setting_type(kind.name, kind.schema)}{" | None" * (default is None)},'
        for key, (kind, default, _) in settings.TABLE.items()
        if not re.fullmatch(r"agents\.\w+\.args", key)  # No module but a host's own names it.
    ]
    return "\n".join(
        [
            HEADER.format("The keys of Timer's tables, as types. Import it under TYPE_CHECKING."),
            "from typing import Any, Literal, TypedDict\n\n# fmt: off",
            literal("ErrorCode", errors.CODES),
            literal("EventKind", events.KINDS),
            literal("Move", MOVES),
            'Settings = TypedDict("Settings", {',
            *rows,
            "})\n",
        ]
    )


def modules() -> dict[Path, str]:
    return {
        ROOT / "timer/core/vocabulary.py": vocabulary(),
        ROOT / "timer/store/document_shapes.py": shapes(),
    }


if __name__ == "__main__":
    for target, text in modules().items():
        target.write_text(text)
