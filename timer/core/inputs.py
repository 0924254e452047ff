"""The limits on what people and agents hand to Timer, and the one reader of their JSON."""

from __future__ import annotations

import json

from timer.core.errors import TimerError, invalid
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.core.records import Json

MAX_NAME_CHARACTERS = 256
MAX_MESSAGE_BYTES = 32 << 10
MAX_PAYLOAD_BYTES = 1 << 20
MAX_DEPTH = 64
MAX_VALUES = 1_500_000
MAX_CONTEXT_CHARACTERS = 4000
_SLIPS = {
    ("//", "/*", "#"): "JSON allows no comments",
    ("```",): "remove the Markdown fence",
    ("'", "\u201c"): 'JSON takes only straight double quotes (")',
}


def check_name(what: str, name: str, most: int = MAX_NAME_CHARACTERS) -> str:
    if not name.strip():
        raise invalid(f"{what} is blank", "is a shell variable unset?")
    if len(name) > most:
        raise invalid(f"{what} has {len(name)} characters; the limit is {most}")
    return name


def check_message(what: str, message: str) -> str:
    size = len(message.encode(errors="replace"))
    if size > MAX_MESSAGE_BYTES:
        raise invalid(
            f"{what} has {size} bytes; the limit is 32 KiB",
            "put long text in a payload or a file",
        )
    return message


def check_ref(what: str, ref: str) -> str:
    """Its form. Whether the config has a host of that name is for `configured_hosts` to say."""
    from timer_supervisor.contract import PLAIN_IDS, REF_KINDS, can_be_configured, is_plain_id

    kind, _, target = check_name(what, ref).partition(":")
    if not (target and (kind in REF_KINDS or can_be_configured(kind))):
        raise no_route(what, ref, REF_KINDS)
    if kind not in REF_KINDS and not is_plain_id(target):
        raise invalid(f"{what} {quoted(ref)} is not a route", PLAIN_IDS)
    return ref


def no_route(what: str, ref: str, kinds: tuple[str, ...], advice: str = "") -> TimerError:
    choices = ", ".join(f"{kind}:ID" for kind in kinds)
    return invalid(f"{what} {quoted(ref)} is not a route", f"use {choices} or auto{advice}")


def check_payload(what: str, payload: object) -> Json:
    if not isinstance(payload, dict):
        raise invalid(f'{what} must be a JSON object, such as {{"step": 2}}')
    check_depth(what, payload)
    try:
        text = json.dumps(payload, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise invalid(f"{what} is not JSON: {error}") from None
    if len(text.encode(errors="replace")) > MAX_PAYLOAD_BYTES:
        raise invalid(f"{what} is larger than 1 MiB", "keep the data in a file and pass its path")
    copy: Json = json.loads(text)  # The caller may go on changing its own object.
    return copy


def check_depth(what: str, value: object) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH + 1):
        # Keyed by identity, so that an object which contains itself cannot multiply.
        containers = {id(item): item for item in level if isinstance(item, (dict, list, tuple))}
        if not containers:
            return
        level = []
        for item in containers.values():
            level.extend(item.values() if isinstance(item, dict) else item)
    raise invalid(f"{what} is nested more than {MAX_DEPTH} levels deep")


def tail(text: str) -> str:
    """The end of a program's output, where its errors usually are."""
    return text.strip()[-MAX_CONTEXT_CHARACTERS:]


def tool_names(denied: set[str]) -> list[str]:
    """Those that a host says it denied, cut down to what is worth storing."""
    return sorted(name[:100] for name in denied)[:20]


def decode(what: str, raw: bytes) -> str:
    """Text as editors save it: UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise invalid(
            f"{what} is not valid {encoding.upper()} at line {line}", "save it as UTF-8"
        ) from None


def finite(number: str) -> float:
    """A JSON number hook that refuses NaN, Infinity and overflow."""
    value = float(number)
    if not abs(value) < float("inf"):
        raise ValueError(f"{number[:40]} is not a finite number")
    return value


def _unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {quoted(key)} appears twice")
        found[key] = value
    return found


def _cause(error: json.JSONDecodeError) -> str:
    """The usual slips by name; the parser's own words for the rest."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not before and not after:
        return "it is empty"
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    if (before.endswith(",") and after.startswith(("}", "]"))) or "trailing comma" in error.msg:
        return "JSON allows no comma before a closing bracket"
    for starts, cause in _SLIPS.items():
        if after.startswith(starts):
            return cause
    return error.msg


def check_size(what: str, text: str) -> None:
    """Refuse JSON with so many values that parsing it would take seconds and gigabytes."""
    if len(text) <= MAX_VALUES:
        return
    import re
    from itertools import islice

    plain = text.replace("\\\\", "").replace('\\"', "")  # So that every quote opens or closes.
    marks = (found for found in re.finditer(r'"[^"]*"|\[]|{}|([\[{,])', plain) if found[1])
    if next(islice(marks, MAX_VALUES, None), None):
        raise invalid(f"{what} has over {MAX_VALUES:,} values", "split it up")


def parse_json(what: str, text: str) -> Any:
    check_size(what, text)
    try:
        return json.loads(
            text, parse_constant=finite, parse_float=finite, object_pairs_hook=_unique_keys
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise invalid(f"{what} is not valid JSON at {place}: {_cause(error)}") from None
    except ValueError as error:
        raise invalid(f"{what} is not valid JSON: {error}") from None
    except RecursionError:
        raise invalid(f"{what} is nested more than {MAX_DEPTH} levels deep") from None


def parse_object(path: str, raw: bytes) -> Json:
    """A file of settings, in which no text stands for no settings."""
    text = decode(path, raw)
    document = parse_json(path, text) if text.strip() else {}
    if not isinstance(document, dict):
        raise invalid(f"{path} must hold a JSON object")
    return document


def last_json_object(output: str) -> Json | None:
    """The JSON object on the last non-empty line of a program's output, if that is one."""
    try:
        value = json.loads(last_line(output), parse_constant=finite, parse_float=finite)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def last_line(output: str) -> str:
    return output.rstrip().rpartition("\n")[2].strip()
