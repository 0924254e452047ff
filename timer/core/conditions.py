"""`when`: a timer that expires early, once its condition is met. This is what it reports."""

from __future__ import annotations

from timer.core.events import present
from timer.core.record_kinds import LIVE
from timer.core.stored_commands import check_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import EventDetails, Json, Timer
    from timer.core.world import World


def is_trusted(world: World, timer: Timer) -> bool:
    return "command" not in timer["condition"] or world.may_run(check_of(timer))


def view(world: World, timer: Timer) -> Json:
    condition = timer["condition"]
    command = condition.get("command")
    check = condition.get("last_check")
    is_live = timer["status"] in LIVE
    return present(
        condition=present(
            argv=command["argv"] if command else None,
            file=condition.get("file"),
            match=condition.get("match"),
            pid=condition.get("pid"),
            while_exit=condition.get("while_exit"),
            changed=condition.get("changed"),
            every_seconds=condition["every_seconds"],
        ),
        trusted=is_trusted(world, timer) if command and is_live else None,
        last_check={**check, "at": world.iso(check["at"])} if check else None,
    )


def timeout_fields(world: World, timer: Timer) -> EventDetails:
    check = timer["condition"].get("last_check")
    return {
        "reason": "timeout" if is_trusted(world, timer) else "untrusted",
        "context": (check["output"] or None) if check else None,
    }
