"""Events that a consumer has given up on. They are kept, within bounds, to be tried again."""

from __future__ import annotations

import json

from timer.core import closed_events, consumers
from timer.core.documents import DEAD_LETTERS
from timer.core.schedules import runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.queue_records import Consumer, OpenEvent
    from timer.core.records import Event
    from timer.core.world import World

MOST_DEAD_LETTERS, MOST_DEAD_LETTER_BYTES = 10_000, 64 << 20


def bury(
    world: World,
    name: str,
    consumer: Consumer,
    entry: OpenEvent,
    event: Event,
    error: str,
    *,
    is_permanent: bool = False,
) -> None:
    world.dead_letters.append(
        {
            "consumer": name,
            "event": consumers.as_delivered(entry, event),
            "attempts": entry["attempts"],
            "error": error,
            "at": world.now,
            "size": len(json.dumps(event)),
        }
    )
    if is_permanent:
        world.dead_letters[-1]["is_permanent"] = True
    _discard_excess_letters(world)
    consumers.close(consumer, entry)
    consumer["skipped_events"] += 1
    runs.note_delivery(world, name, event, "dead_letter")
    closed_events.react(world, event, "dead", error)


def _discard_excess_letters(world: World) -> None:
    document = world.document(DEAD_LETTERS)
    letters = document["events"]
    size = sum([letter.get("size", 0) for letter in letters])
    while len(letters) > MOST_DEAD_LETTERS or size > MOST_DEAD_LETTER_BYTES:
        oldest = letters.pop(0)
        size -= oldest.get("size", 0)
        document["discarded"] = document.get("discarded", 0) + 1
        closed_events.react(world, oldest["event"], "dropped")
        world.messages.append(
            f"discarded the dead letter {oldest['event']['event_id']}: there is no room for more"
        )
