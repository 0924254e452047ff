"""Turns: what becomes of a wake-up once a built-in host has accepted it.

waiting -> running -> completed | failed | limited        or: withdrawn, unknown
"""

from __future__ import annotations

import json

from timer.core import audience, events
from timer.core.documents import LEDGER, TURNS
from timer.core.errors import TimerError
from timer.core.events import present
from timer_supervisor.contract import host_of_kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from typing_extensions import Unpack

    from timer.core.records import Event, EventDetails
    from timer.core.turn_records import Turn, TurnBook, TurnOutcome
    from timer.core.world import World
    from timer_supervisor.contract import HostFacts

MOST_MERGED_BYTES = 40_000  # Of the events of one turn, so that each fits whole in any host.


def book(world: World) -> TurnBook:
    """The contents of `turns.json`.

    While that is damaged they read as empty and are not saved, so wake-ups go on, unfollowed.
    """
    try:
        return world.document(TURNS)
    except TimerError as error:
        if error.code != "corrupt_state":
            raise
        world.messages.append(str(error))
        return TURNS.new()


def host_of(ref: str) -> HostFacts:
    return host_of_kind(ref.partition(":")[0])


def to_be_woken(event: Mapping[str, Any]) -> str | None:
    """The conversation for which an event is to become a turn."""
    return audience.conversation(event) if audience.is_for_agent(event) else None


def size_in_turn(event: Event, folded_context: str | None) -> int:
    """How much of MOST_MERGED_BYTES the event takes, with what its folded ticks had to say."""
    return len(json.dumps(event)) + len(folded_context or "")


def is_queued(turn: Turn) -> bool:
    """Whether its host may still give it back."""
    return turn["outcome"] == "waiting" and turn.get("doubt") != "gone"


def record(
    world: World, event: Event, outcome: TurnOutcome, *, is_first: bool = False, **facts: object
) -> None:
    """List a turn in the ledger, under its event's run.

    An event with no run, such as an expiry, is given one if this may be its first row: `is_first`.
    """
    run_id, now = event.get("run_id") or event["event_id"], world.iso(world.now)
    if "run_id" not in event and is_first:
        start = present(
            id=event.get("id"),
            key=event.get("key"),
            namespace=event.get("namespace", "default"),
            owner=event.get("owner", "local"),
            conversation=audience.conversation(event),
            trigger=event["event"],
            scheduled_at=event.get("due_at") or event.get("timestamp"),
        )
        world.append(LEDGER, {"row": "start", "run_id": run_id, **start, "started_at": now})
        end = {"outcome": "fired", "ended_at": now, "event_id": run_id}
        world.append(LEDGER, {"row": "end", "run_id": run_id, **end})
    row = {"row": "turn", "run_id": run_id, "turn_of": event.get("id"), "outcome": outcome}
    world.append(LEDGER, {**row, **present(**facts), "at": now})


def tell(
    world: World, source: Mapping[str, Any], text: str, /, **fields: Unpack[EventDetails]
) -> None:
    """An alert for the person. It has no ref, as the agent is the one that cannot be reached."""
    plain = {field: source[field] for field in ("id", "label", "namespace") if field in source}
    details: EventDetails = {"message": text, "severity": "warning"}
    details.update(fields)
    events.emit(world, "alert", {"id": "turns", "label": "Timer", **plain}, world.now, **details)
