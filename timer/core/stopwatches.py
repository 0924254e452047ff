"""Stopwatches: running or paused, with laps, until they are stopped."""

from __future__ import annotations

from timer.core import events
from timer.core.durations import rounded
from timer.core.errors import TimerError, invalid
from timer.core.names import fold
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json, Lap, Stopwatch
    from timer.core.world import World

ALLOWED_FROM = {
    "pause": ("running",),
    "lap": ("running",),
    "resume": ("paused",),
    "reset": ("running", "paused"),
    "stop": ("running", "paused"),
}


def elapsed(world: World, stopwatch: Stopwatch) -> float:
    """Seconds counted so far. The machine's uptime vouches for them if the clock is set back."""
    if stopwatch["status"] != "running":
        return stopwatch["accumulated_seconds"]
    run = max(0.0, world.now - stopwatch["started_at"])
    boot_id, uptime = world.uptime()
    if stopwatch.get("boot_id") == boot_id:
        run = max(run, uptime - stopwatch.get("uptime_at_start", uptime))
    return max(stopwatch["accumulated_seconds"] + run, _last_lap_total(stopwatch))


def _last_lap_total(stopwatch: Stopwatch) -> float:
    return stopwatch["laps"][-1]["total_seconds"] if stopwatch["laps"] else 0.0


def view(world: World, stopwatch: Stopwatch, event: str = "status") -> Json:
    return {
        "ok": True,
        "schema": "timer.v1",
        "event": event,
        "kind": "stopwatch",
        "id": stopwatch["id"],
        "label": stopwatch["label"],
        "status": stopwatch["status"],
        "elapsed_seconds": rounded(elapsed(world, stopwatch)),
        "laps": list(stopwatch["laps"]),
    }


def start(world: World, label: str) -> Stopwatch:
    taken = {fold(stopwatch["label"]) for stopwatch in world.state["stopwatches"]}
    if fold(label) in taken:
        free = next(n for n in range(2, len(taken) + 3) if fold(f"{label}-{n}") not in taken)
        raise TimerError(
            "conflict",
            f"stopwatch {quoted(label)} is already active; try {quoted(f'{label}-{free}')}",
        )
    stopwatch: Stopwatch = {
        "id": world.new_id(),
        "label": label,
        "status": "running",
        "created_at": world.now,
        "started_at": world.now,
        "accumulated_seconds": 0.0,
        "laps": [],
    }
    _begin_run(world, stopwatch)
    world.state["stopwatches"].append(stopwatch)
    return stopwatch


def _begin_run(world: World, stopwatch: Stopwatch) -> None:
    stopwatch["started_at"] = world.now
    stopwatch["boot_id"], stopwatch["uptime_at_start"] = world.uptime()


def apply(world: World, stopwatch: Stopwatch, action: str) -> None:
    if stopwatch["status"] not in ALLOWED_FROM[action]:
        raise invalid(
            f"cannot {action} stopwatch {quoted(stopwatch['label'])}: it is {stopwatch['status']}"
        )
    total = elapsed(world, stopwatch)
    if action == "lap":
        _lap(world, stopwatch, total)
    elif action == "reset":
        stopwatch["accumulated_seconds"], stopwatch["laps"] = 0.0, []
        _begin_run(world, stopwatch)
    elif action == "resume":
        stopwatch["status"] = "running"
        stopwatch.pop("paused_at", None)
        _begin_run(world, stopwatch)
    elif action == "pause":
        stopwatch["status"], stopwatch["paused_at"] = "paused", world.now
        stopwatch["accumulated_seconds"] = total
    else:
        stopwatch["status"], stopwatch["stopped_at"] = "stopped", world.now
        stopwatch["accumulated_seconds"] = total
        world.state["stopwatches"].remove(stopwatch)
        world.archive(stopwatch, None)


def _lap(world: World, stopwatch: Stopwatch, total: float) -> None:
    lap: Lap = {
        "number": len(stopwatch["laps"]) + 1,
        "elapsed_seconds": rounded(total - _last_lap_total(stopwatch)),
        "total_seconds": rounded(total),
        "recorded_at": world.iso(world.now),
    }
    stopwatch["laps"].append(lap)
    events.emit(world, "lap", stopwatch, world.now, status="running", kind="stopwatch", lap=lap)
