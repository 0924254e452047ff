"""What bare `timer` adds on a terminal: things that may have happened with nobody looking."""

from __future__ import annotations

from itertools import islice

from timer.cli import rows
from timer.cli.render import items
from timer.core.errors import TimerError
from timer.core.names import key_of
from timer.core.record_kinds import TIMERS
from timer.core.schedules import MANUAL_PAUSE
from timer.store.documents import history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.store.world import StoreWorld

RECENT_SECONDS = 12 * 3600
MOST_RECENT = 5
_MOST_HISTORY = 200


def lines(ctx: Context, namespace: str) -> list[str]:
    with ctx.peek() as tx:
        sections = {
            "Recently expired": _recently_expired(tx, namespace),
            "Needs attention": [
                *_self_paused(tx, namespace),
                *_dead_letters(tx, namespace),
                *_broken_config(tx),
            ],
        }
    return [
        line
        for title, found in sections.items()
        if found
        for line in ("", f"{title}:", *(f"  {text}" for text in found))
    ]


def _recently_expired(tx: StoreWorld, namespace: str) -> list[str]:
    notes: list[str] = []
    for done in islice(history.newest_first(tx, TIMERS), _MOST_HISTORY):
        if done["finished_at"] < tx.now - RECENT_SECONDS or len(notes) == MOST_RECENT:
            break
        timer = done["record"]
        if timer["namespace"] == namespace and timer["status"] == "expired":
            at = timer.get("expired_at", timer["due_at"])
            ago = rows.span(tx.now - at, round_up=False)
            notes.append(f"{timer['label']}, {ago} ago ({rows.clock_time(tx, at)})")
    return notes


def _self_paused(tx: StoreWorld, namespace: str) -> list[str]:
    notes = []
    for found in tx.state["series"]:
        reason = found.get("pause_reason", MANUAL_PAUSE)
        if found["namespace"] == namespace and reason != MANUAL_PAUSE:
            cause = items.why_idle(reason)
            notes.append(f"{key_of(found)} paused itself, as {cause}; see `timer doctor`")
    return notes


def _broken_config(tx: StoreWorld) -> list[str]:
    config = tx.store.config
    is_untold = config.stamp() and not config.has_fallen_back
    return [warning] if is_untold and (warning := config.warning()) else []


def _dead_letters(tx: StoreWorld, namespace: str) -> list[str]:
    try:
        events = [letter["event"] for letter in tx.dead_letters]
    except TimerError as error:  # A damaged file must not hide the timers.
        return [str(error)]
    count = sum(event.get("namespace", "default") == namespace for event in events)
    noun = "dead letter was" if count == 1 else "dead letters were"
    return [f"{count} {noun} never delivered; see `timer dead list`"] if count else []
