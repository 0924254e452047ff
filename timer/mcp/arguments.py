"""Reading a call's arguments as the model meant them, where that is beyond doubt."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from timer.core import inputs, value_types
from timer.core.errors import invalid
from timer.core.wording import did_you_mean, quoted

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Arg, Args
    from timer.core.records import Json
    from timer.mcp.tools import Tool

# A host adds these to every tool's schema for its own use, and then passes them on.
_ADDED_BY_HOSTS = {"wait_for_previous"}
# Quoted words with commas between them, unlike the command `[ "$a" = "b" ]`.
_WORD = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|\d+)\s*"""
_LIST_AS_TEXT = re.compile(rf"\s*\[\s*(?:{_WORD},\s*)*(?:{_WORD})?\]\s*")


def read(ctx: Context, tool: Tool, sent: Json) -> Args:
    if unknown := sent.keys() - tool.args.keys() - _ADDED_BY_HOSTS:
        name = min(unknown)
        hint = did_you_mean(name, list(tool.args)) or f"it takes {', '.join(tool.args)}"
        raise invalid(f"{tool.name} has no argument {quoted(name)}", hint)
    given = {name: _meant(arg, sent.get(name)) for name, arg in tool.args.items()}
    _require_enough(tool, sent, given)
    if "ref" in given and given["ref"] is None:
        given["ref"] = ctx.thread
    if tool.starts and given["key"] is None and given["label"] is None:
        given["key"] = _new_key(str(given["message"] or given.get("command") or tool.name))
    args = tool.operation.bind(given)
    for name, arg in tool.args.items():
        if arg.type is value_types.PATH and (path := getattr(args, name)):
            if name == "root":  # The pool confines it, as it knows the workspace's worktrees.
                _workspace(ctx, ctx.env.get("TIMER_POOL_ROOT") or ".")
            else:
                _require_inside(ctx, path)
    return args


def _meant(arg: Arg, value: object) -> object:
    """Models fill what they do not need with blanks, and write other types as text."""
    types = arg.type.schema["type"]
    if value == [] or (isinstance(value, str) and not value.strip()):
        return [] if arg.required and types == "array" else None
    if type(value) is int and types == "string":
        return str(value)
    if isinstance(value, list) and (items := arg.type.schema.get("items")):
        return [_item(items, item) for item in value]
    if not isinstance(value, str):
        return value
    if types == "boolean":
        return value_types.SWITCH.convert(arg.name, value)
    if "array" in types and _LIST_AS_TEXT.fullmatch(value):
        return _meant(arg, inputs.parse_json(arg.name, value))
    return value


def _item(schema: Json, item: object) -> object:
    """A word of a command, or a task with lists of its own."""
    if type(item) is int and schema["type"] == "string":
        return str(item)
    if not isinstance(item, dict):
        return item
    lists = {
        name: inputs.parse_json(name, text)
        for name, field in schema.get("properties", {}).items()
        if field["type"] == "array" and isinstance(text := item.get(name), str)
        if _LIST_AS_TEXT.fullmatch(text)
    }
    return item | lists


def _require_enough(tool: Tool, sent: Json, given: Json) -> None:
    for name in tool.required:
        if given[name] is None:
            raise invalid(f"{tool.name} needs {name}")
    # With no name at all these act on the only timer, which a blank one did not ask for.
    is_blank = sent.get("key") is not None or sent.get("id") is not None
    if "id" in given and is_blank and given.get("key") is None and given["id"] is None:
        raise invalid(f"{tool.name} was given a blank name", "say which one you mean")


def _new_key(purpose: str) -> str:
    words = re.findall(r"[^\W_]{1,20}", purpose[:200].lower())[:3]
    return "-".join([*words, os.urandom(3).hex()])


def _workspace(ctx: Context, folder: str) -> str:
    root = os.path.realpath(ctx.path(folder))
    if root == os.path.dirname(root):
        raise invalid(
            "this server's workspace is the whole disk, so it takes no paths",
            "have the user start it with `timer mcp --root FOLDER`",
        )
    return root


def _require_inside(ctx: Context, path: str) -> None:
    root = _workspace(ctx, ".")
    if os.path.commonpath([root, os.path.realpath(ctx.path(path))]) != root:
        raise invalid(f"{quoted(path)} is outside the workspace {root}", "name a path inside it")
