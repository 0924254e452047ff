"""Output of `config`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.operation import Args
    from timer.core.records import Json


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _assignment(item: Json, args: Args) -> list[str]:
    return [f"{item['key']} = {_text(item['value'])}"]


def _list(result: Json, args: Args) -> list[str]:
    return [
        _assignment(item, args)[0] + ("" if item["is_set"] else "  (default)")
        for item in result["settings"]
    ]


RENDERERS: dict[str, Renderer] = {
    "config list": _list,
    "config get": lambda result, args: [_text(result["value"])],
    "config set": _assignment,
    "config unset": _assignment,
    "config path": lambda result, args: [result["path"]],
}
