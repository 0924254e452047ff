"""Countdowns: active, perhaps paused for a while, then expired or cancelled."""

from __future__ import annotations

from timer.core import events
from timer.core.durations import MAX_SECONDS, Duration, rounded
from timer.core.errors import TimerError, invalid
from timer.core.names import fold, key_of
from timer.core.record_kinds import LIVE
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from typing_extensions import Unpack

    from timer.core.command_records import Action
    from timer.core.condition_records import Condition
    from timer.core.records import Address, Event, EventDetails, Json, Schedule, Scheduled, Timer
    from timer.core.vocabulary import EventKind
    from timer.core.world import World


def remaining(timer: Timer, now: float) -> float:
    """Seconds left. The count stands still once the timer is paused or cancelled."""
    if timer["status"] == "expired":
        return 0
    return rounded(timer["due_at"] - timer.get("paused_at", timer.get("cancelled_at", now)))


def view(world: World, timer: Timer, event: str = "status") -> Json:
    left = remaining(timer, world.now)
    reply: Json = {
        "ok": True,
        "schema": "timer.v1",
        "event": event,
        "kind": "timer",
        "id": timer["id"],
        "key": timer["key"] or timer["label"],
        "label": timer["label"],
        "status": timer["status"],
        "remaining_seconds": left,
        "display_unit": timer["display_unit"],
        "due_at": world.iso(world.now + left if timer["status"] == "paused" else timer["due_at"]),
        "namespace": timer["namespace"],
        "owner": timer["owner"],
    }
    add_attachments(world, reply, timer)
    if "condition" in timer:
        from timer.core import conditions

        reply.update(conditions.view(world, timer))
    if "action" in timer:
        from timer.core import actions

        reply.update(actions.view(world, timer))
    return reply


def add_attachments(world: World, reply: Json, record: Address) -> None:
    for field in ("message", "ref", "payload"):
        if record[field] is not None:
            reply[field] = world.payload(record) if field == "payload" else record[field]


def check_owner(record: Address, owner: str, *, force: bool = False, hint: str = "") -> None:
    if record["owner"] != owner and not force:
        raise TimerError(
            "owner_mismatch",
            f"{quoted(key_of(record))} is owned by {quoted(record['owner'])}, not {quoted(owner)}",
            hint or "pass the right --owner, or --force",
        )


def schedule_with_key(world: World, namespace: str, key: str) -> Schedule | None:
    key = fold(key)
    for schedule in world.state["series"]:
        if schedule["namespace"] == namespace and fold(key_of(schedule)) == key:
            return schedule
    return None


def _holder_of_key(world: World, address: Address) -> Timer | None:
    """The caller's own live timer with this key, if there is one."""
    key, namespace = key_of(address), address["namespace"]
    timer = world.names.find("key", namespace, key)
    if address["key"] is None:  # Its label is then its key too.
        if timer is not None or schedule_with_key(world, namespace, key):
            raise _label_taken(world, namespace, key)
    elif schedule_with_key(world, namespace, key):
        raise TimerError(
            "conflict", f"key {quoted(key)} belongs to a recurring schedule", "use another key"
        )
    elif timer is not None:
        check_owner(timer, address["owner"], hint="use another key or namespace")
    return timer


def start(
    world: World,
    address: Address,
    duration: Duration,
    *,
    restart: bool = False,
    by_deadline: bool = False,
    condition: Condition | None = None,
    action: Action | None = None,
) -> tuple[Timer, str]:
    """Start a timer, or find the one that its key already names. Says which happened."""
    timer = _holder_of_key(world, address)
    if timer is None:
        return _create(world, address, duration, condition, action), "started"
    require_same_sort(timer, action)
    if restart:
        require_idle(timer, "restart")
        if action:
            timer["action"] = action
            world.prune_approvals()
        _restart(world, timer, address, duration, condition)
        return timer, "restarted"
    wanted = world.now + duration if by_deadline else duration
    if comparable_action(timer.get("action")) != comparable_action(action):
        difference = "command"
    elif abs((timer["due_at"] if by_deadline else timer["duration_seconds"]) - wanted) > 0.001:
        difference = "deadline" if by_deadline else "duration"
    elif _watched(timer.get("condition")) != _watched(condition):
        difference = "condition"
    else:
        return timer, "existing"
    raise TimerError(
        "conflict",
        f"key {quoted(key_of(timer))} is already active with a different {difference}",
        f"pass {'--replace' if action else '--restart to replace it'}, or cancel it first",
    )


def comparable_action(action: Action | None) -> Json | None:
    """For telling whether a repeated key has the same action. PATH differs between shells."""
    return {**action, "path": None} if action else None


def require_same_sort(record: Scheduled, action: Action | None) -> None:
    """Reusing a key must neither drop a command unnoticed, nor hang one on a reminder."""
    if ("action" in record) != bool(action):
        holder = "a reminder" if action else "a `timer run`"
        raise TimerError(
            "conflict",
            f"key {quoted(key_of(record))} belongs to {holder}",
            "use another key, or cancel it first",
        )


def _watched(condition: Condition | None) -> list[object] | None:
    if condition is None:
        return None
    argv = condition["command"]["argv"] if "command" in condition else None
    fields = ("file", "match", "pid", "while_exit", "changed", "every_seconds")
    return [argv, *map(condition.get, fields)]


def _create(
    world: World,
    address: Address,
    duration: Duration,
    condition: Condition | None,
    action: Action | None,
) -> Timer:
    if world.names.find("label", address["namespace"], address["label"]):
        raise _label_taken(world, address["namespace"], address["label"])
    timer: Timer = {
        "id": world.new_id(),
        **address,  # type: ignore[typeddict-item]
        "status": "active",
        "created_at": world.now,
        "due_at": world.now + duration,
        "duration_seconds": float(duration),
        "display_unit": duration.unit,
        "emitted_events": {},
    }
    if condition is not None:
        timer["condition"] = condition
    if action is not None:
        timer["action"] = action
    world.state["timers"].append(timer)
    world.names.add(timer)
    marks: EventDetails = {"conditional": bool(condition) or None, "acts": bool(action) or None}
    _log(world, timer, "started", world.now, **marks)
    return timer


def _restart(
    world: World, timer: Timer, address: Address, duration: Duration, condition: Condition | None
) -> None:
    for field in ("message", "ref", "payload"):
        if address[field] is not None:
            timer[field] = address[field]
    timer.pop("paused_at", None)
    timer.pop("extended_to_seconds", None)
    if condition is not None:
        _prune_approvals(world, timer)
        timer["condition"] = condition
    timer["status"] = "active"
    timer["due_at"] = world.now + duration
    timer["duration_seconds"] = float(duration)
    timer["display_unit"] = duration.unit
    _log(world, timer, "restarted", world.now, conditional=True if condition else None)


def _label_taken(world: World, namespace: str, label: str) -> TimerError:
    def holder(name: str) -> str | None:
        if world.names.find("label", namespace, name) or world.names.find("key", namespace, name):
            return "timer"
        return "schedule" if schedule_with_key(world, namespace, name) else None

    number = 2
    while holder(f"{label}-{number}"):
        number += 1
    free = quoted(f"{label}-{number}")
    return TimerError("conflict", f"{holder(label)} {quoted(label)} is already active; try {free}")


def _log(
    world: World, timer: Timer, happened: EventKind, at: float, **fields: Unpack[EventDetails]
) -> Event:
    standing: EventDetails = {
        "due_at": world.iso(timer["due_at"]),
        "remaining_seconds": remaining(timer, world.now),
        "status": timer["status"],
    }
    event = events.emit(world, happened, timer, at, **(standing | fields))
    timer["emitted_events"][happened] = event["event_id"]
    return event


def _end(
    world: World,
    timer: Timer,
    ending: Literal["expired", "cancelled"],
    at: float,
    **fields: Unpack[EventDetails],
) -> None:
    """Log its last event and archive it. The caller takes it off the live list."""
    timer["status"] = ending
    timer["expired_at" if ending == "expired" else "cancelled_at"] = at
    world.archive(timer, _log(world, timer, ending, at, **fields))
    world.names.remove(timer)
    _prune_approvals(world, timer)


def _prune_approvals(world: World, timer: Timer) -> None:
    if "action" in timer or "command" in timer.get("condition", ()):
        world.prune_approvals()


def expire_due(world: World) -> bool:
    """Expire every timer whose deadline has come, in creation order. Says whether any had.

    One with an action expires when its run ends.
    """
    now = world.now
    passed = [t for t in world.state["timers"] if t["due_at"] <= now and t["status"] == "active"]
    due = [timer for timer in passed if "action" not in timer]
    for timer in due:
        fields: EventDetails = {}
        if "condition" in timer:
            from timer.core import conditions

            fields = conditions.timeout_fields(world, timer)
        _end(world, timer, "expired", timer["due_at"], **fields)
    if len(due) == 1:  # The usual case, in which the store need not look at the others again.
        world.state["timers"].remove(due[0])
    elif due:
        world.state["timers"][:] = [t for t in world.state["timers"] if t["status"] in LIVE]
    return bool(due)


def expire_now(world: World, timer: Timer, **fields: Unpack[EventDetails]) -> None:
    _require_live(timer, "fire")
    _end(world, timer, "expired", world.now, **fields)
    world.state["timers"].remove(timer)


def cancel(world: World, timer: Timer) -> None:
    _end(world, timer, "cancelled", world.now)
    world.state["timers"].remove(timer)


def rename(world: World, timer: Timer, label: str) -> None:
    _require_live(timer, "rename")
    for field in ("label",) if timer["key"] else ("label", "key"):
        holder = world.names.find(field, timer["namespace"], label)
        if holder is not None and holder is not timer:
            raise _label_taken(world, timer["namespace"], label)
    if not timer["key"] and schedule_with_key(world, timer["namespace"], label):
        raise _label_taken(world, timer["namespace"], label)
    world.names.remove(timer)
    timer["label"] = label
    world.names.add(timer)


def extend(world: World, timer: Timer, seconds: float) -> None:
    """Move the deadline; a negative amount brings it closer, though never into the past."""
    _require_live(timer, "extend")
    require_idle(timer, "extend")
    left = remaining(timer, world.now)
    if left + seconds > MAX_SECONDS:
        raise invalid("the deadline would be more than 100 years away")
    seconds = max(seconds, -left)
    timer["due_at"] += seconds
    # Its duration stays the one that it began with, so that repeating its key still finds it.
    whole = timer.get("extended_to_seconds", timer["duration_seconds"])
    timer["extended_to_seconds"] = max(0.0, whole + seconds)
    _log(world, timer, "extended", world.now)


def pause(world: World, timer: Timer) -> None:
    if timer["status"] != "active":
        raise invalid(f"cannot pause {quoted(timer['label'])}: it is {timer['status']}")
    if "started_at" in timer.get("execution", ()):
        require_idle(timer, "pause")
    timer["status"] = "paused"
    timer["paused_at"] = world.now
    _log(world, timer, "paused", world.now)


def resume(world: World, timer: Timer) -> None:
    if timer["status"] != "paused":
        raise invalid(f"cannot resume {quoted(timer['label'])}: it is {timer['status']}")
    timer["status"] = "active"
    timer["due_at"] += world.now - timer.pop("paused_at", world.now)
    _log(world, timer, "resumed", world.now)


def require_idle(record: Scheduled, action: str) -> None:
    if "execution" in record:
        raise invalid(
            f"cannot {action} {quoted(record['label'])}: its run has begun",
            "wait for it, or cancel it",
        )


def _require_live(timer: Timer, action: str) -> None:
    if timer["status"] not in LIVE:
        raise invalid(
            f"cannot {action} {quoted(timer['label'])}: it is {timer['status']}",
            f"{action} works on active timers",
        )
