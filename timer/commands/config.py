"""Reading and editing the config file by dotted key."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Args, Operation, reply
from timer.core import inputs, quiet, value_types
from timer.store import settings, user_files

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Reply
    from timer.core.records import Json

_SCHEMA = "timer.config.v1"
_KEY = Arg("key", value_types.NAME, "Such as quiet_hours.start.", POSITIONAL, required=True)
# Settings that hold named entries, each of which can be set by itself.
_TABLES = ("heartbeat.checks", "schedules.jobs", "hosts")


def _split(key: str) -> tuple[str, str | None]:
    """The setting, and the name of an entry in it if the key goes on."""
    for table in _TABLES:
        if key.startswith(table + "."):
            return table, key.removeprefix(table + ".")
    if key not in settings.TABLE:
        raise settings.unknown_key(key)
    return key, None


def _entries(value: Any) -> Json:
    if isinstance(value, list):  # Jobs may be written as a list.
        return {job["key"]: job for job in value if isinstance(job, dict) and "key" in job}
    return dict(value) if isinstance(value, dict) else {}


def _path(setting: str, name: str) -> list[str]:
    """The way to an entry. A host's has entries of its own; other names may have dots in them."""
    return name.split(".", 1) if setting == "hosts" else [name]


def _with_entry(table: Any, path: list[str], value: object) -> Json | None:
    entries, (name, *rest) = _entries(table), path
    entries[name] = _with_entry(entries.get(name), rest, value) if rest else value
    return {name: entry for name, entry in entries.items() if entry is not None} or None


def _item(ctx: Context, key: str) -> Json:
    setting, name = _split(key)
    _, default, purpose = settings.TABLE[setting]
    written = dict(settings.flatten(ctx.store.config.document())).get(setting)
    for step in _path(setting, name) if name is not None else ():
        written, default = _entries(written).get(step), None
    value = default if written is None else written
    return {
        "key": key,
        "value": value,
        "default": default,
        "is_set": written is not None,
        "help": purpose,
    }


def _take(document: Json, key: str) -> Any:
    """Remove a key, whether it is written nested or dotted, and return its value."""
    value = document.pop(key, None)
    for name, inner in list(document.items()):
        if key.startswith(name + ".") and isinstance(inner, dict):
            found = _take(inner, key.removeprefix(name + "."))
            value = value if found is None else found
            if not inner:
                del document[name]
    return value


def store_value(ctx: Context, key: str, value: object) -> None:
    """Set one key of the config file, or remove it if `value` is None."""
    config = ctx.store.config

    def change() -> bytes:
        document = config.document()
        # A misspelt key, which breaks the file, can be removed although it is no setting.
        is_entry = key.startswith(_TABLES) and key not in document
        if value is None and not is_entry and _take(document, key) is not None:
            return checked(document)
        setting, name = _split(key)
        old, new = _take(document, setting), value
        if name is not None:
            new = _with_entry(old, _path(setting, name), value)
        if new is not None:
            settings.TABLE[setting][0].convert(setting, new)
            *sections, last = setting.split(".")
            place = document
            for section in sections:
                if not isinstance(place.get(section), dict):
                    place[section] = {}
                place = place[section]
            place[last] = new
        return checked(document)

    def checked(document: Json) -> bytes:
        """Other settings name hosts, so a change that is good by itself can break the file."""
        if config.problem() is None:
            settings.resolve(document, "that would break the config")
        return _encode(document)

    try:
        user_files.update(ctx.store, config.path, change)
    except OSError as error:
        raise common.config_unwritable(error, os.path.dirname(config.path)) from None
    config.keep_copy()


def _encode(document: Json) -> bytes:
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def _from_text(key: str, text: str) -> object:
    """What was typed, as JSON: plain text where the setting takes text."""
    value_type = settings.TABLE[_split(key)[0]][0]
    wanted = value_type.schema["type"]
    if wanted == "string":
        return text
    if text.lstrip().startswith(("[", "{")):
        return inputs.parse_json(f"the value of {key}", text)
    if wanted == "boolean":
        return value_types.SWITCH.convert(key, text)
    return value_type.convert(key, text) if wanted in ("integer", "number") else text


@Operation(
    "config list",
    "Show every setting.",
    example="timer config list",
    events=("listed",),
    reads_only=True,
    batchable=False,
)
def list_(ctx: Context, args: Args) -> Reply:
    ctx.store.config.checked()
    items = [_item(ctx, key) for key in settings.TABLE]
    return reply("listed", _SCHEMA, path=ctx.store.config.path, settings=items)


@Operation(
    "config get",
    "Show one setting.",
    [_KEY],
    example="timer config get retention",
    events=("value",),
    reads_only=True,
    batchable=False,
)
def get(ctx: Context, args: Args) -> Reply:
    ctx.store.config.checked()
    return reply("value", _SCHEMA, **_item(ctx, args.key))


def _changed(ctx: Context, event: str, key: str, value: object) -> Json:
    result = reply(event, _SCHEMA, key=key, value=value)
    switch = key.partition(".")[0] + ".enabled"
    if problem := ctx.store.config.problem():
        result["warning"] = f"the file is still not usable: {problem}"
    elif key == "followups.enabled" and not ctx.settings["followups.enabled"]:
        from timer.commands import followups

        result |= followups.switched_off(ctx)
    elif key.startswith("quiet_hours.") and (warning := quiet.warning(ctx.settings)):
        result["warning"] = "; ".join(warning)
    elif event == "set" and key != switch and not ctx.settings.get(switch, True):
        result["warning"] = (
            f"{switch} is false, so this has no effect until `timer config set {switch} true`"
        )
    return result


@Operation(
    "config set",
    "Change a setting. Lists and objects are written as JSON.",
    [_KEY, Arg("value", value_types.ANYTHING, "Its new value.", POSITIONAL, required=True)],
    example="timer config set quiet_hours.start 22:00",
    events=("set",),
    batchable=False,
)
def set_(ctx: Context, args: Args) -> Reply:
    value = _from_text(args.key, args.value) if isinstance(args.value, str) else args.value
    store_value(ctx, args.key, value)
    return _changed(ctx, "set", args.key, value)


@Operation(
    "config unset",
    "Put a setting back to its default.",
    [_KEY],
    example="timer config unset quiet_hours.start",
    events=("unset",),
    batchable=False,
)
def unset(ctx: Context, args: Args) -> Reply:
    store_value(ctx, args.key, None)
    default = settings.TABLE[args.key][1] if args.key in settings.TABLE else None
    return _changed(ctx, "unset", args.key, default)


@Operation(
    "config path",
    "Show where the config file is.",
    example="timer config path",
    events=("path",),
    reads_only=True,
    batchable=False,
)
def path(ctx: Context, args: Args) -> Reply:
    config = ctx.store.config
    return reply("path", _SCHEMA, path=config.path, exists=config.stamp() is not None)
