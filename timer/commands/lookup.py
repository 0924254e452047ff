"""Finding the record that a person or a script means. The history is read only on a miss."""

from __future__ import annotations

from timer.core import schedules, timers
from timer.core.errors import TimerError, invalid
from timer.core.names import fold, key_of
from timer.core.wording import did_you_mean, quoted, some
from timer.store.documents import history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from timer.commands.operation import Args
    from timer.core.records import Json
    from timer.store.world import StoreWorld

    Found = tuple[str, Any]  # A kind, and a record of that kind.

TIMERS, SCHEDULED, STOPWATCHES = ("timer",), ("timer", "series"), ("stopwatch",)
_FIELDS = {"timer": "timers", "series": "series", "stopwatch": "stopwatches"}
# `cancel 5` is likelier a mistake than the start of an id.
_SHORTEST_RISKY_PREFIX = 4


def view(tx: StoreWorld, found: Found, event: str = "status") -> Json:
    return (timers.view if found[0] == "timer" else schedules.view)(tx, found[1], event)


def live(tx: StoreWorld, kinds: Sequence[str], namespace: str | None) -> list[Found]:
    state: Any = tx.state
    return [
        (kind, record)
        for kind in kinds
        for record in state[_FIELDS[kind]]
        if record.get("namespace") == namespace
    ]


def finished(
    tx: StoreWorld, kinds: Sequence[str], namespace: str | None, needles: Sequence[bytes] = ()
) -> Iterator[Found]:
    for done in history.newest_first(tx, kinds, needles):
        if done["record"].get("namespace") == namespace:
            yield done["kind"], done["record"]


def everything(tx: StoreWorld, kinds: Sequence[str], namespace: str | None) -> list[Found]:
    """Live and finished records: kind by kind, each in the order of creation."""
    found = [*finished(tx, kinds, namespace)][::-1] + live(tx, kinds, namespace)
    return sorted(found, key=lambda item: (kinds.index(item[0]), item[1]["created_at"]))


def _indexed(
    tx: StoreWorld, kinds: Sequence[str], namespace: str | None, fields: Sequence[str], name: str
) -> Found | None:
    for field in fields if "timer" in kinds and namespace else ():
        if timer := tx.names.find(field, namespace or "", name):
            return "timer", timer
    return None


def _first(
    tx: StoreWorld,
    kinds: Sequence[str],
    namespace: str | None,
    needles: Sequence[bytes],
    matches: Callable[[Found], bool],
) -> Found | None:
    candidates = list(filter(matches, live(tx, kinds, namespace)))
    if len(candidates) > 1 and candidates[0][0] == candidates[1][0] == "series":
        raise _ambiguous("multiple schedules match", [key_of(found[1]) for found in candidates])
    if candidates:
        return candidates[0]
    return next(filter(matches, finished(tx, kinds, namespace, needles)), None)


def by_key(tx: StoreWorld, kinds: Sequence[str], namespace: str, key: str) -> Found:
    if timer := _indexed(tx, kinds, namespace, ("key",), key):
        return timer
    name = fold(key)
    found = _first(
        tx, kinds, namespace, [history.named(key)], lambda item: fold(key_of(item[1])) == name
    )
    if found is None:
        raise _not_found(kinds, key, [key_of(item[1]) for item in live(tx, kinds, namespace)])
    return found


def by_ident(
    tx: StoreWorld, kinds: Sequence[str], namespace: str | None, ident: str, *, risky: bool = False
) -> Found:
    """By id, by label (or a schedule's key), or by id prefix, in that order."""
    if timer := _indexed(tx, kinds, namespace, ("id", "label"), ident):
        return timer
    name = fold(ident)

    def is_named(item: Found) -> bool:
        kind, record = item
        by_schedule_key = kind == "series" and fold(key_of(record)) == name
        return record["id"] == ident or fold(record["label"]) == name or by_schedule_key

    id_needle = history.id_starting(ident)
    whole_id = len(ident) == 36 or ident.strip("0123456789abcdef-")
    needles = [history.named(ident), id_needle if whole_id else id_needle + b'"']
    if found := _first(tx, kinds, namespace, needles, is_named):
        return found
    running = live(tx, kinds, namespace)
    matches = []
    if not risky or len(ident) >= _SHORTEST_RISKY_PREFIX:
        for source in (running, finished(tx, kinds, namespace, [id_needle])):
            for item in source:
                if item[1]["id"].startswith(ident):
                    matches.append(item)
                if len(matches) > 1:
                    ids = [match[1]["id"] for match in matches]
                    raise _ambiguous(f"id prefix {quoted(ident)} is ambiguous", ids)
    if not matches:
        raise _not_found(kinds, ident, [item[1]["label"] for item in running])
    return matches[0]


def named(
    tx: StoreWorld, kinds: Sequence[str], namespace: str, args: Args, *, risky: bool = False
) -> Found | None:
    """What --id, --key or IDENT names, or None if none of them was given."""
    if args.id is not None:
        return by_ident(tx, kinds, namespace, args.id)
    if args.key is not None:
        return by_key(tx, kinds, namespace, args.key)
    if args.ident is not None:
        return by_ident(tx, kinds, namespace, args.ident, risky=risky)
    return None


def only(tx: StoreWorld, kinds: Sequence[str], namespace: str | None, action: str) -> Found:
    """The one live record, where none was named."""
    candidates = live(tx, kinds, namespace)
    if not candidates:
        raise invalid(f"no active {kinds[0]} to {action}")
    if len(candidates) > 1:
        labels = [record["label"] for _, record in candidates]
        raise _ambiguous(f"multiple {_FIELDS[kinds[0]]} are active", labels)
    return candidates[0]


def _ambiguous(problem: str, choices: list[str]) -> TimerError:
    return TimerError("ambiguous", f"{problem}; choose one: {some(choices, 20)}")


def _not_found(kinds: Sequence[str], name: str, choices: list[str]) -> TimerError:
    return TimerError("not_found", f"{kinds[0]} not found: {name}", did_you_mean(name, choices))
