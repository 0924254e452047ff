"""The types of value that arguments and settings take.

A type converts what was typed on a command line, or given as JSON or from Python, into what the
rules work with. Its `schema` describes the JSON form.
"""

from __future__ import annotations

from timer.core import durations, inputs
from timer.core.errors import invalid
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from timer.core.records import Json

_SWITCH_WORDS = {
    **dict.fromkeys(("true", "on", "yes", "1"), True),
    **dict.fromkeys(("false", "off", "no", "0"), False),
}


class ValueType:
    __slots__ = ("name", "schema", "convert")

    def __init__(self, name: str, schema: Json, convert: Callable[[str, Any], Any]) -> None:
        self.name = name
        self.schema = schema
        self.convert = convert  # Takes the name to use in a refusal, and the value.


def text(name: str, check: Callable[[str, str], Any]) -> ValueType:
    def convert(what: str, value: object) -> Any:
        if not isinstance(value, str):
            raise invalid(f"{what} must be text, not {quoted(value)}")
        return check(what, value)

    return ValueType(name, {"type": "string"}, convert)


def choice(*options: str) -> ValueType:
    def convert(what: str, value: object) -> object:
        if value not in options:
            raise invalid(f"{what} cannot be {quoted(value)}", f"use one of {', '.join(options)}")
        return value

    return ValueType("CHOICE", {"type": "string", "enum": list(options)}, convert)


def number(
    low: float, high: float = 1e15, *, whole: bool = False, above: bool = False, name: str = "N"
) -> ValueType:
    """A finite number from `low` (or `above` it) to `high`."""

    def convert(what: str, value: Any) -> float:
        try:
            found = float(value) if not isinstance(value, bool) else float("nan")
        except (TypeError, ValueError, OverflowError):
            found = float("nan")
        if low <= found <= high and not (above and found == low) and not (whole and found % 1):
            return int(found) if whole else found
        if high < 1e15 and not above:
            bounds = f"from {low:g} to {high:g}"
        else:
            bounds = "greater than zero" if above or low == 1 else f"of at least {low:g}"
        noun = "a whole number" if whole else "a finite number"
        raise invalid(f"{what} must be {noun} {bounds}, not {quoted(value)}")

    return ValueType(name, {"type": "integer" if whole else "number"}, convert)


_LIST_HINT = """write it as ["a", "b"], and in a shell put that in single quotes"""


def list_of(item: ValueType) -> ValueType:
    def convert(what: str, value: object) -> list[Any]:
        if not isinstance(value, (list, tuple)):
            raise invalid(f"{what} must be a list, not {quoted(value)}", _LIST_HINT)
        return [item.convert(what, element) for element in value]

    return ValueType(item.name, {"type": "array", "items": item.schema}, convert)


def duration(*, allow_zero: bool = False) -> ValueType:
    def convert(what: str, value: Any) -> durations.Duration:
        if hasattr(value, "total_seconds"):
            value = value.total_seconds()
        if isinstance(value, float):
            value = f"{value:.6f}s"
        return durations.parse(str(value), allow_zero=allow_zero)

    return ValueType("DURATION", {"type": "string"}, convert)


def _flag(what: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise invalid(f"{what} must be true or false, not {quoted(value)}")
    return value


def _switch(what: str, value: object) -> bool:
    """A flag, or a word that people type for one."""
    return _flag(what, _SWITCH_WORDS.get(str(value).lower(), value))


def _payload(what: str, value: object) -> Json:
    parsed = inputs.parse_json(what, value) if isinstance(value, str) else value
    return inputs.check_payload(what, parsed)


def _path(what: str, value: Any) -> str:
    path = value.__fspath__() if hasattr(value, "__fspath__") else value
    if not isinstance(path, str) or not path or not all(map(_can_be_in_a_path, path)):
        raise invalid(f"{what} must be a path, not {quoted(value)}")
    return path


def _can_be_in_a_path(character: str) -> bool:
    """Of the halves of surrogate pairs, only those that stand for a byte can."""
    is_half = "\ud800" <= character <= "\udfff"
    return "\udc80" <= character <= "\udcff" if is_half else character != "\0"


def _command(what: str, value: object) -> list[str]:
    from timer.core.stored_commands import to_argv

    return to_argv(what, value if isinstance(value, (str, list, tuple)) else ())


def _ref(what: str, value: str) -> str:
    return value if value == "auto" else inputs.check_ref(what, value)


FLAG = ValueType("", {"type": "boolean"}, _flag)
SWITCH = ValueType("VALUE", {"type": "boolean"}, _switch)
ANYTHING = ValueType("VALUE", {}, lambda what, value: value)
TEXT = text("TEXT", lambda what, value: value)
NAME = text("NAME", inputs.check_name)
MESSAGE = text("TEXT", inputs.check_message)
REF = text("REF", _ref)
PATH = ValueType("PATH", {"type": "string"}, _path)
PAYLOAD = ValueType("JSON", {"type": "object"}, _payload)
COMMAND = ValueType("COMMAND", {"type": ["string", "array"], "items": {"type": "string"}}, _command)
DURATION = duration()
DELAY = duration(allow_zero=True)
SECONDS = number(0, above=True, name="SECONDS")
COUNT = number(1, whole=True)
AMOUNT = number(0, whole=True)
