"""Finding the record that a person or a script means. The history is read only on a miss."""

from __future__ import annotations

from timer.core import schedules, timers
from timer.core.errors import TimerError, invalid
from timer.core.names import fold, key_of
from timer.core.record_kinds import TIMER, is_schedule, is_stopwatch, is_timer, kind_of
from timer.core.wording import did_you_mean, quoted, some
from timer.store.documents import history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, TypeVar

    from timer.commands.operation import Args
    from timer.core.record_kinds import RecordKind
    from timer.core.records import Json, Record, Scheduled
    from timer.store.world import StoreWorld

    R = TypeVar("R", bound=Record)
    Kinds = Sequence[RecordKind[R]]

# `cancel 5` is likelier a mistake than the start of an id.
_SHORTEST_RISKY_PREFIX = 4


def view(tx: StoreWorld, found: Scheduled, event: str = "status") -> Json:
    return timers.view(tx, found, event) if is_timer(found) else schedules.view(tx, found, event)


def live(tx: StoreWorld, kinds: Kinds[R], namespace: str | None) -> list[R]:
    every = (record for kind in kinds for record in kind.live(tx.state))
    return [record for record in every if record.get("namespace") == namespace]


def all_scheduled(tx: StoreWorld) -> list[Scheduled]:
    """The live timers and schedules of every namespace."""
    return [*tx.state["timers"], *tx.state["series"]]


def finished(
    tx: StoreWorld, kinds: Kinds[R], namespace: str | None, needles: Sequence[bytes] = ()
) -> Iterator[R]:
    for done in history.newest_first(tx, kinds, needles):
        if done["record"].get("namespace") == namespace:
            yield done["record"]


def everything(tx: StoreWorld, kinds: Kinds[R], namespace: str | None) -> list[R]:
    """Live and finished records: kind by kind, each in the order of creation."""
    found = [*finished(tx, kinds, namespace)][::-1] + live(tx, kinds, namespace)
    return sorted(found, key=lambda record: (kinds.index(kind_of(record)), record["created_at"]))


def _key(record: Record) -> str:
    return record["label"] if is_stopwatch(record) else key_of(record)


def _indexed(
    tx: StoreWorld, kinds: Kinds[R], namespace: str | None, fields: Sequence[str], name: str
) -> R | None:
    if TIMER not in kinds or not namespace:
        return None
    timers_found: Iterator[Any] = (tx.names.find(field, namespace, name) for field in fields)
    return next(filter(None, timers_found), None)


def _first(
    tx: StoreWorld,
    kinds: Kinds[R],
    namespace: str | None,
    needles: Sequence[bytes],
    matches: Callable[[R], bool],
) -> R | None:
    candidates = list(filter(matches, live(tx, kinds, namespace)))
    if len(candidates) > 1 and is_schedule(candidates[0]):
        raise _ambiguous("multiple schedules match", list(map(_key, candidates)))
    if candidates:
        return candidates[0]
    return next(filter(matches, finished(tx, kinds, namespace, needles)), None)


def by_key(tx: StoreWorld, kinds: Kinds[R], namespace: str, key: str) -> R:
    name, needles = fold(key), history.named(key)
    # A schedule comes first: 0.9.0 let a timer with no key of its own take one's key as its label.
    others = live(tx, [kind for kind in kinds if kind is not TIMER], namespace)
    found = (
        next((record for record in others if fold(_key(record)) == name), None)
        or _indexed(tx, kinds, namespace, ("key",), key)
        or _first(tx, kinds, namespace, needles, lambda record: fold(_key(record)) == name)
    )
    if found is None:
        raise _not_found(kinds, key, list(map(_key, live(tx, kinds, namespace))))
    return found


def by_ident(
    tx: StoreWorld, kinds: Kinds[R], namespace: str | None, ident: str, *, risky: bool = False
) -> R:
    """By id, by label (or a schedule's key), or by id prefix, in that order."""
    if timer := _indexed(tx, kinds, namespace, ("id", "label"), ident):
        return timer
    name = fold(ident)

    def is_named(record: Record) -> bool:
        by_schedule_key = is_schedule(record) and fold(key_of(record)) == name
        return record["id"] == ident or fold(record["label"]) == name or by_schedule_key

    id_needle = history.id_starting(ident)
    whole_id = len(ident) == 36 or ident.strip("0123456789abcdef-")
    needles = [*history.named(ident), id_needle if whole_id else id_needle + b'"']
    if found := _first(tx, kinds, namespace, needles, is_named):
        return found
    running = live(tx, kinds, namespace)
    matches = []
    if not risky or len(ident) >= _SHORTEST_RISKY_PREFIX:
        for source in (running, finished(tx, kinds, namespace, [id_needle])):
            for record in source:
                if record["id"].startswith(ident):
                    matches.append(record)
                if len(matches) > 1:
                    ids = [match["id"] for match in matches]
                    raise _ambiguous(f"id prefix {quoted(ident)} is ambiguous", ids)
    if not matches:
        raise _not_found(kinds, ident, [record["label"] for record in running])
    return matches[0]


def named(
    tx: StoreWorld, kinds: Kinds[R], namespace: str, args: Args, *, risky: bool = False
) -> R | None:
    """What --id, --key or IDENT names, or None if none of them was given."""
    if args.id is not None:
        return by_ident(tx, kinds, namespace, args.id)
    if args.key is not None:
        return by_key(tx, kinds, namespace, args.key)
    if args.ident is not None:
        return by_ident(tx, kinds, namespace, args.ident, risky=risky)
    return None


def only(tx: StoreWorld, kinds: Kinds[R], namespace: str | None, action: str) -> R:
    """The one live record, where none was named."""
    candidates = live(tx, kinds, namespace)
    if not candidates:
        raise invalid(f"no active {kinds[0].name} to {action}")
    if len(candidates) > 1:
        labels = [record["label"] for record in candidates]
        raise _ambiguous(f"multiple {kinds[0].field} are active", labels)
    return candidates[0]


def _ambiguous(problem: str, choices: list[str]) -> TimerError:
    return TimerError("ambiguous", f"{problem}; choose one: {some(choices, 20)}")


def _not_found(kinds: Kinds[R], name: str, choices: list[str]) -> TimerError:
    return TimerError(
        "not_found", f"{kinds[0].name} not found: {name}", did_you_mean(name, choices)
    )
