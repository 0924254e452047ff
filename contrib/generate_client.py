"""Write timer/api_methods.py from the declarations: `python3 contrib/generate_client.py`."""

from __future__ import annotations

import keyword
import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from timer import commands  # noqa: E402
from timer.commands.operation import POSITIONAL, TRAILING, Arg, Operation  # noqa: E402

TARGET = ROOT / "timer/api_methods.py"
RETURNS = {
    **dict.fromkeys(("list", "pending", "drain", "stopwatch list"), "Replies"),
    "status": "Any",  # With no name, it may list.
}
BY_KIND = {"DURATION": "Duration", "PATH": "Path", "COMMAND": "Command"}
BY_SCHEMA = {
    "string": "str",
    "boolean": "bool",
    "integer": "int",
    "number": "float",
    "object": "Reply",
}
# These take more than their declarations' JSON form says.
BY_NAME = {
    ("at", "when"): "str | datetime",
    ("extend", "duration"): "Duration",
    ("wait", "any"): "str | Sequence[str]",
}
HEADER = '''\
"""The client's methods. Generated: run `python3 contrib/generate_client.py`, do not edit."""

# mypy: disable-error-code="no-any-return"

from collections.abc import Sequence
from datetime import datetime, timedelta
from os import PathLike
from typing import Any

Reply = dict[str, Any]
Replies = list[Reply]
Duration = str | float | timedelta
Path = str | PathLike[str]
Command = str | Sequence[str]


# fmt: off
class Methods:
    def _call(self, name: str, arguments: Reply) -> Any:
        raise NotImplementedError
'''


def operations() -> list[Operation]:
    return [operation for operation in commands.everything() if operation.in_client]


def annotation(kind_name: str, schema: dict) -> str:
    if kind_name in BY_KIND and schema.get("type") != "array":
        return BY_KIND[kind_name]
    if schema.get("type") == "array":
        return f"Sequence[{annotation(kind_name, schema.get('items', {}))}]"
    return BY_SCHEMA.get(str(schema.get("type")), "Any")


def parameter(operation: Operation, arg: Arg) -> str:
    name = arg.name + "_" * keyword.iskeyword(arg.name)
    hint = BY_NAME.get((operation.name, arg.name)) or annotation(arg.type.name, arg.type.schema)
    if arg.required:
        return f"{name}: {hint}"
    if arg.default is None and hint != "Any":
        hint += " | None"
    return f"{name}: {hint} = {arg.default!r}".replace("'", '"')


def method(operation: Operation) -> str:
    args = [arg for arg in operation.args if not arg.hidden]
    placed = [arg for arg in args if arg.form in (POSITIONAL, TRAILING)]
    named = [parameter(operation, arg) for arg in args if arg not in placed]
    parameters = ["self", *(parameter(operation, arg) for arg in placed)]
    parameters += ["*", *named] if named else []
    unbreakable = ", ".join(text.replace(" ", "\0") for text in parameters)
    returns = RETURNS.get(operation.name, "Reply")
    return "\n".join(
        [
            f"    def {re.sub('[ -]', '_', operation.name)}(",
            indented(unbreakable + ",").replace("\0", " "),
            f"    ) -> {returns}:",
            indented(f'"""{operation.summary}"""'),
            f'        return self._call("{operation.name}", locals())',
        ]
    )


def indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 92), " " * 8)


def source() -> str:
    return "\n".join([HEADER, *(method(operation) + "\n" for operation in operations())])


if __name__ == "__main__":
    TARGET.write_text(source())
