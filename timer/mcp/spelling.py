"""Messages are written for the command line. This respells them for a tool's caller."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from timer.mcp.tools import EVERY_TOOL

if TYPE_CHECKING:
    from collections.abc import Collection

    from timer.core.records import Json
    from timer.mcp.tools import Tool

_FLAG = r"(?<![\w-])--(?P<flag>[a-z][a-z-]*)"
# Quoted text is the caller's own, and a command "in a shell" is meant as it stands.
_PIECES = re.compile(
    rf'"[^"]*"|`timer (?P<line>[^`]*)`(?! in (?:a|your) shell)|`[^`]*`|{_FLAG}| after --(?!\w)'
)


class Respelling:
    def __init__(self, tool: Tool, offered: Collection[str], host: str | None) -> None:
        self._tool = tool
        self._offered = offered
        self._host = host

    def reply(self, reply: Json) -> Json:
        respelt = {**reply, **self._fields(reply, "hint", "warning")}
        if isinstance(reply.get("warnings"), list):
            respelt["warnings"] = [self._text(str(text)) for text in reply["warnings"]]
        if not reply["ok"]:
            error = {**reply["error"], **self._fields(reply["error"], "message", "hint")}
            respelt["error"] = {field: text for field, text in error.items() if text}
        return respelt

    def _fields(self, holder: Json, *fields: str) -> dict[str, str]:
        return {name: self._text(holder[name], name) for name in fields if holder.get(name)}

    def _text(self, text: str, field: str = "") -> str:
        if text.startswith("for example: timer "):
            return ""
        if text.startswith(f"{self._tool.command} needs "):
            text = self._tool.name + text.removeprefix(self._tool.command)
        ways = text.split(", or ")
        open_ways = [way for way in ways if self._is_open(way)]
        text = ", or ".join(open_ways or ([] if field == "hint" else ways))
        return _PIECES.sub(self._piece, text)

    def _is_open(self, way: str) -> bool:
        """Whether the tool takes every flag that this way out names."""
        flags = (piece["flag"] for piece in _PIECES.finditer(way) if piece["flag"])
        return all(_argument(flag) in self._tool.args for flag in flags)

    def _piece(self, piece: re.Match[str]) -> str:
        if piece["flag"]:
            return _argument(piece["flag"])
        if piece["line"]:
            return self._command(piece["line"])
        return "" if piece[0] == " after --" else piece[0]

    def _command(self, line: str) -> str:
        tool = next((t for t in EVERY_TOOL if f"{line} ".startswith(f"{t.command} ")), None)
        if tool is None or not {_argument(f) for f in re.findall(_FLAG, line)} <= tool.args.keys():
            return f"`timer {line}`"
        if tool.name not in self._offered:
            return f"`timer {line}` ({how_to_reach(tool.name, self._host)})"
        rest = re.sub(_FLAG, lambda flag: _argument(flag[1]), line[len(tool.command) :].strip())
        return f"{tool.name} ({rest})" if rest else tool.name


def how_to_reach(name: str, host: str | None) -> str:
    """`host` is the caller's, if it is one that `timer connect` knows."""
    if host:
        return f"in a shell; the user can give you {name} with `timer connect {host} --tools all`"
    return f"in a shell; the user can give you {name} by registering `timer mcp --tools all`"


def _argument(flag: str) -> str:
    return flag.replace("-", "_")
