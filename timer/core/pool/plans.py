"""Reading a plan: its text into tasks, with every field checked and every path normalised."""

from __future__ import annotations

import math
import posixpath

from timer.core import inputs, value_types
from timer.core.errors import TimerError, invalid
from timer.core.pool import graph
from timer.core.pool.formats import recognition, swarm
from timer.core.pool.formats.conversion import Conversion
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from timer.core.pool.formats.entries import Listing
    from timer.core.pool.records import Checkout, Spec
    from timer.core.records import Json

    # A file as it was typed, its path if it is in the workspace, and the tag that was asked for.
    PlanFile = tuple[str, str | None, str | None]

MAX_TASKS, MAX_BYTES = 10_000, 32 << 20
_MAX_PATH_CHARACTERS, _MAX_LINES = 4096, 1_000_000
_REQUIRED = ("task_id", "big_task_id", "title", "description")
_FORMS = 'give a JSON array of tasks, {"tasks": [...]}, or one task on each line'
_NUMBER = value_types.number(-1e11, 1e11)


def read(what: str, given: object, checkout: Checkout, file: PlanFile | None = None) -> Plan:
    """The checked plan in a text of any known format, or in JSON that is already parsed."""
    typed, path, tag = file or (None, None, None)
    listing = None
    if isinstance(given, str):
        listing = recognition.read_markdown(_rows(what, given), typed)
        given = None if listing else parse(what, given)
    listing = listing or recognition.read_json(given, typed, tag)
    if tag and not (listing and listing.format == "taskmaster"):
        raise invalid(f"{what} has no tags", f"leave out {quoted('#' + tag)}")
    if listing:
        listing.file = path or typed or ""
        return _converted(what, listing, checkout, path)
    tasks = _entries(given)
    if not swarm.recognises(tasks):
        return Plan(tasks, checkout)
    plan = Plan([swarm.as_timers(task) for task in tasks], checkout)
    plan.source.update(format="dsh-swarm", label="dsh-swarm")
    plan.warnings += swarm.warnings(tasks)
    return plan


def _converted(what: str, listing: Listing, checkout: Checkout, path: str | None) -> Plan:
    if not listing.entries:
        raise invalid(f"{what}, read as {listing.label}, has no task", "add one")
    _check_count(sum(entry.state == "open" for entry in listing.entries))
    plan = Plan(Conversion(listing, path).tasks, checkout, listing=listing)
    graph.check(plan.specs, "the file's dependencies")
    return plan


def _rows(what: str, text: str) -> list[str]:
    rows = text.replace("\r\n", "\n").replace("\r", "\n").split("\n", _MAX_LINES)
    if len(rows) > _MAX_LINES:
        raise invalid(f"{what} has over {_MAX_LINES:,} lines", "split it up")
    return rows


def parse(what: str, text: str) -> Any:
    """The JSON in a plan's text. JSON Lines become a list."""
    inputs.check_size(what, text)
    rows = _rows(what, text)
    filled = [index for index, row in enumerate(rows) if row.strip()]
    if len(filled) > 1 and all(rows[filled[end]].lstrip().startswith("```") for end in (0, -1)):
        rows[filled.pop(0)] = rows[filled.pop()] = ""  # Models put JSON in a Markdown fence.
    if not filled:
        raise invalid(f"{what} is empty", _FORMS)
    first = rows[filled[0]].strip()
    if len(filled) > 1 and first.startswith("{") and first.endswith("}"):
        _check_count(len(filled))
        return [_parse_rows(what, rows[index : index + 1], index) for index in filled]
    return _parse_rows(what, rows)


def _parse_rows(what: str, rows: list[str], skipped: int = 0) -> Any:
    try:
        return inputs.parse_json(what, "\n".join(rows))
    except TimerError as error:
        message = error.message.replace(" at line 1, ", f" at line {skipped + 1}, ")
        if skipped and " at line " not in message:
            message += f", at line {skipped + 1}"
        raise invalid(message, error.hint) from None


def _check_count(tasks: int) -> None:
    if tasks > MAX_TASKS:
        raise invalid(f"the plan has {tasks} tasks; the limit is {MAX_TASKS}")


def _entries(plan: Any) -> list[Any]:
    if isinstance(plan, dict) and "tasks" in plan:
        if others := plan.keys() - {"tasks", "$schema"}:
            raise invalid(f'the plan has {quoted(min(others))} beside "tasks"', "remove it")
        plan = plan["tasks"]
    elif isinstance(plan, dict) and plan.keys() & _FIELDS:
        plan = [plan]
    if not isinstance(plan, (list, tuple)) or not plan:
        raise invalid("the plan has no list of tasks", _FORMS)
    _check_count(len(plan))
    return list(plan)


def _is_garbled(text: str) -> bool:
    """Whether it could not be a file name, an argument or an environment variable."""
    return not text.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text)


def _task_id(what: str, value: object) -> str:
    if _is_garbled(name := _name(what, value)):
        raise invalid(f"{what} holds a NUL or a broken character")
    return name


def _name(what: str, value: object) -> str:
    name: str = value_types.NAME.convert(what, str(value) if type(value) is int else value)
    return name.strip()


def _title(what: str, value: object) -> str:
    return "" if value == "" else _name(what, value)


def _path(what: str, value: object) -> str:
    path: str = value_types.TEXT.convert(what, value).strip().replace("\\", "/")
    # A control character is most likely a backslash that JSON took for an escape, as in "a\tests".
    if not path or _is_garbled(path) or min(path) < " " or len(path) > _MAX_PATH_CHARACTERS:
        raise invalid(f"{what} has {quoted(value)}, which is not a path")
    return path


def _list_of(item: Callable[[str, object], str]) -> Callable[[str, object], list[str]]:
    def convert(what: str, value: object) -> list[str]:
        if isinstance(value, str) and "," not in value:  # With a comma it may be one or several.
            value = [value]
        if not isinstance(value, (list, tuple)):
            raise invalid(f"{what} must be a list, not {quoted(value)}", 'write it as ["a", "b"]')
        return list(dict.fromkeys(item(what, element) for element in value if element != ""))

    return convert


def _hashes(what: str, value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise invalid(f"{what} must map each path to its SHA-256, not be {quoted(value)}")
    hashes = {}
    for path, given in value.items():
        digest = value_types.TEXT.convert(what, given).strip().lower().removeprefix("sha256:")
        if len(digest) != 64 or digest.strip("0123456789abcdef"):
            raise invalid(f"{what} has {quoted(given)}, which is not a SHA-256 in hex")
        hashes[_path(what, path)] = digest
    return hashes


def _choice(*options: str) -> Callable[[str, object], str]:
    convert = value_types.choice(*options).convert
    return lambda what, value: convert(what, _name(what, value).lower())


def number(what: str, value: object) -> float:
    found: float = _NUMBER.convert(what, value)
    return found if found % 1 else int(found)


def _limit(what: str, value: object) -> float:
    return max(0, number(what, value))


def _whole_limit(what: str, value: object) -> int:
    return math.ceil(_limit(what, value))


# Each field, with how to read it and what stands for it when it is left out.
_FIELDS: dict[str, tuple[Callable[[str, Any], object], object]] = {
    "task_id": (_task_id, None),
    "big_task_id": (_title, None),
    "title": (_title, None),
    "description": (value_types.MESSAGE.convert, None),
    "blocked_by": (_list_of(_name), ()),
    "write_scopes": (_list_of(_path), ()),
    "required_files": (_list_of(_path), ()),
    "required_hashes": (_hashes, {}),
    "required_capabilities": (_list_of(_name), ()),
    "required_worker_tier": (_choice("any", "standard", "premium"), "any"),
    "complexity": (_choice("low", "medium", "high"), "medium"),
    "priority": (number, 0),
    "estimated_tokens": (_whole_limit, 0),
    "max_cost_tokens": (_limit, 0),
    "max_duration_ms": (_whole_limit, 0),
    "changes_nothing": (value_types.SWITCH.convert, False),
}
_HINTS = {
    "id": 'did you mean "task_id"?',
    **dict.fromkeys(("depends_on", "dependencies", "deps"), 'did you mean "blocked_by"?'),
    "max_retries": "use `timer task config set max_retries N`",
}


def _read_fields(entry: object, inherited: Mapping[str, object]) -> Any:
    if not isinstance(entry, dict):
        raise invalid(f"it must be a JSON object, not {quoted(entry)}")
    for field in entry:
        if field not in _FIELDS:
            hint = _HINTS.get(field) or did_you_mean(str(field), list(_FIELDS))
            raise invalid(f"there is no field {quoted(field)}", hint or f"use {', '.join(_FIELDS)}")
    spec = {}
    for field, (read, default) in _FIELDS.items():
        value = entry.get(field)
        if value is None or (value == "" and field not in _REQUIRED):
            value = inherited.get(field, default)
        if value is None:
            raise invalid(f"{field} is missing", f"every task needs {', '.join(_REQUIRED)}")
        spec[field] = read(field, value)
    return spec


class Plan:
    """The checked tasks of a plan. `inherited` stands in for fields that a task leaves out.

    `listing` is the other tool's file that they were made from, if any. `source` describes it.
    """

    def __init__(
        self,
        plan: Any,
        checkout: Checkout,
        inherited: Mapping[str, object] | None = None,
        listing: Listing | None = None,
    ) -> None:
        self.specs: dict[str, Spec] = {}
        self.repeated: list[str] = []
        self.listing = listing
        self.warnings = list(listing.warnings) if listing else []
        self.checkout = checkout
        for position, entry in enumerate(plan if listing else _entries(plan), 1):
            try:
                self._add(_read_fields(entry, inherited or {}))
            except TimerError as error:
                name = entry.get("task_id") if isinstance(entry, dict) else None
                which = quoted(name) if name else f"number {position}"
                raise invalid(f"task {which}: {error.message}", error.hint) from None
        self.source = self._describe(listing)

    def _describe(self, listing: Listing | None) -> Json:
        left_out: dict[str, list[str]] = {}
        for entry in listing.entries if listing else ():
            if entry.state != "open":
                left_out.setdefault(entry.state, []).append(entry.name)
        return {
            "format": listing.format if listing else "timer",
            "label": listing.label if listing else "Timer",
            "order": listing.order if listing else "by blocked_by",
            "open": len(self.specs),
            "left_out": left_out,
            "changes_nothing": [n for n, spec in self.specs.items() if spec["changes_nothing"]],
        }

    def _add(self, spec: Spec) -> None:
        scopes = [self._scope(spec, scope) for scope in spec["write_scopes"]]
        spec["write_scopes"] = list(dict.fromkeys(scopes))
        spec["required_files"] = list(map(self._file, spec["required_files"]))
        spec["required_hashes"] = {self._file(p): h for p, h in spec["required_hashes"].items()}
        if spec["max_cost_tokens"] and not spec["estimated_tokens"]:
            self._warn(
                spec, "with no estimated_tokens, its cost is that of a worker's whole context"
            )
        earlier = self.specs.setdefault(spec["task_id"], spec)
        if earlier != spec:
            raise invalid("two different tasks have this id", "rename one")
        if earlier is not spec:
            self.repeated.append(spec["task_id"])

    def _warn(self, spec: Spec, text: str) -> None:
        self.warnings.append(f"task {quoted(spec['task_id'])}: {text}")

    def _scope(self, spec: Spec, declared: str) -> str:
        fixed = declared.replace("?", "*").partition("*")[0]
        # Taken as a name, a pattern would protect nothing.
        path = declared if fixed == declared else posixpath.dirname(fixed) or "."
        elsewhere = path.startswith("~/") or path[1:3] == ":/"
        scope = None if elsewhere else self.checkout.locate(path)
        if scope is None:
            raise self._outside("the scope", declared)
        if fixed != declared:
            self._warn(spec, f"the pattern {quoted(declared)} holds all of {quoted(scope)}")
        elif declared.endswith("/"):
            self._warn(spec, f"{quoted(declared)} holds a whole folder; name files where you can")
        return scope

    def _file(self, path: str) -> str:
        if not self.checkout.may_read(path):
            raise self._outside("the file", path)
        # Made relative, so that each worker looks in its own checkout.
        return (self.checkout.locate(path) or path) if path.startswith("/") else path

    def _outside(self, what: str, path: str) -> TimerError:
        hint = f"give a path within {self.checkout.folder}"
        return invalid(f"{what} {quoted(path)} is outside the workspace", hint)


def revise(task: Spec, changes: Json, checkout: Checkout) -> tuple[Json, list[str]]:
    """New values for some fields of a task, checked as a plan's are. Returns them and warnings."""
    if "task_id" in changes:
        raise invalid("a task's id cannot be changed", "cancel it, and plan another")
    entry = {field: dict(task)[field] for field in (*_REQUIRED, "estimated_tokens")}
    plan = Plan([entry | {f: _as_typed(f, value) for f, value in changes.items()}], checkout)
    spec = dict(plan.specs[task["task_id"]])
    return {field: spec[field] for field in changes}, plan.warnings


def _as_typed(field: str, value: object) -> object:
    """On a command line, a list has commas or is JSON."""
    _, default = _FIELDS.get(field, (None, None))
    if not isinstance(value, str) or not isinstance(default, (tuple, dict)):
        return value
    if value.lstrip().startswith(("[", "{")):
        return inputs.parse_json(field, value)
    return [part.strip() for part in value.split(",")] if default == () else value
