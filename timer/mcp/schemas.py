"""A tool as `tools/list` shows it. Each value has one type, since some model APIs refuse more."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from timer.mcp.tools import CORE_TASK_FIELDS

if TYPE_CHECKING:
    from timer.commands.operation import Arg
    from timer.core.records import Json
    from timer.mcp.tools import Tool

# In place of help that speaks of the command line, or is too long to repeat in many tools.
_DESCRIPTIONS = {
    "gate": 'A command to run first; if it prints {"wake":false}, the tick is skipped',
    "label": "Its name for people",
    "message": "What to do when it fires",
    "payload": "Data for its event",
    "root": "Your worktree, if you have moved",
    "tz": "IANA zone; else the user's",
}
_NEW_KEY = "Names it; repeating a key is safe"
_REF, _REF_OF_A_STRANGER = "Whom to wake; else you", "Whom to wake, as HOST:ID; else nobody"
_NO_PROMISE = "Without a ref it wakes nobody."


def definition(tool: Tool, *, is_whole: bool, can_be_woken: bool) -> Json:
    """Unless it `is_whole`, it shows only its core arguments. It takes the others all the same."""
    described = {**_DESCRIPTIONS, "ref": _REF if can_be_woken else _REF_OF_A_STRANGER}
    if tool.starts:
        described["key"] = _NEW_KEY
    properties = {
        name: _property(arg, described.get(name), is_whole=is_whole)
        for name, arg in tool.args.items()
        if is_whole or name in (tool.core or ())
    }
    schema: Json = {"type": "object", "properties": properties}
    if tool.required:
        schema["required"] = tool.required
    promise = tool.promise and (tool.promise if can_be_woken else _NO_PROMISE)
    effect = {"destructiveHint": tool.is_destructive}
    if tool.operation.reads_only:
        effect = {"readOnlyHint": True}
    return {
        "name": tool.name,
        "description": f"{tool.summary or tool.operation.summary} {promise}".strip(),
        "inputSchema": schema,
        "annotations": {**effect, "openWorldHint": False},
    }


def _property(arg: Arg, description: str | None, *, is_whole: bool) -> Json:
    schema = dict(arg.type.schema)
    if isinstance(schema["type"], list):  # A command, which may also be given as its words.
        schema = {"type": "string"}
    if arg.name == "tasks" and not is_whole:
        fields = {name: schema["items"]["properties"][name] for name in CORE_TASK_FIELDS}
        schema["items"] = {**schema["items"], "properties": fields}
    if arg.default:
        schema["default"] = arg.default
    return {**schema, "description": description or _from_help(arg.help)}


def _from_help(text: str) -> str:
    text = re.sub(r"; exits .*|, such as a,b.*| and --pid|; with --agent.*", "", text).rstrip(".")
    text = re.sub(r"`timer (\w+)`", r"timer_\1", text)
    return re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), text)
