"""Usage limits: while a host takes no work, nothing is sent to it."""

from __future__ import annotations

from timer.core import backoff, turns
from timer.core.durations import is_set_back
from timer_supervisor.contract import facts_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    from timer.core.turn_records import HostLimit, Spell
    from timer.core.world import World

_FIRST_GUESS_SECONDS, _LONGEST_GUESS_SECONDS = 60, 3600
_PATIENCE_SECONDS = 8 * 86400  # A weekly limit has ended by then.
_LONGEST_HOLD_SECONDS = 32 * 86400
_MARGIN_SECONDS = 2
_MINUTE = 60


def ends_at(world: World, host: str) -> float | None:
    limit = turns.book(world)["limits"].get(host)
    if limit is None or limit["until"] <= world.now or is_set_back(world.now, limit["met_at"]):
        return None
    is_stale_guess = limit["guesses"] and limit["until"] > world.now + _LONGEST_GUESS_SECONDS
    return None if is_stale_guess else limit["until"]


def reset_in_words(world: World, message: str, said_at: float | None = None) -> float | None:
    """A message gives the minute at best, and the limit may last to the end of that."""
    from timer.core import usage_limits

    reset_at = usage_limits.reset_at(message, min(said_at or world.now, world.now), world.zone)
    return reset_at + _MINUTE if reset_at and reset_at > world.now else None


def hold(
    world: World,
    host: str,
    source: Mapping[str, Any],
    *,
    sent_at: float,
    reset_at: float | None,
    cause: Literal["usage_limit", "logged_out"] = "usage_limit",
) -> bool:
    """Hold the host, as it has refused work. Says false if that has gone on too long to excuse."""
    limits, now = turns.book(world)["limits"], world.now
    limit = limits.get(host)
    is_new = limit is None or now < limit["met_at"] or now - limit["until"] > 86400
    if limit is None or is_new or limit["cause"] != cause:
        is_new = True
        limit = {"cause": cause, "since": now, "met_at": now, "until": now, "guesses": 0}
        limits[host] = limit
    is_excused = prolong(limit, now, now if is_new else sent_at, reset_at, _FIRST_GUESS_SECONDS)
    if is_new:
        label = facts_of(host).title
        turns.tell(
            world, {**source, "label": label}, describe(world, host, limit), kind=cause, host=host
        )
    return is_excused


def prolong(
    spell: Spell, now: float, sent_at: float, reset_at: float | None, first_guess: float
) -> bool:
    """Make it last until the reset, or else twice the last guess. Says if it is still excused."""
    if reset_at and reset_at > now:
        spell["until"] = min(reset_at + _MARGIN_SECONDS, now + _LONGEST_HOLD_SECONDS)
        spell["met_at"], spell["guesses"] = now, 0
    elif sent_at >= spell["met_at"]:  # Else it was on its way when the hold began.
        guess = backoff.doubled(first_guess, spell["guesses"], _LONGEST_GUESS_SECONDS)
        spell["until"] = now + guess
        spell["met_at"], spell["guesses"] = now, spell["guesses"] + 1
    return not spell["guesses"] or now - spell["since"] < _PATIENCE_SECONDS


def _clock_time(world: World, instant: float) -> str:
    """With its date, and not as "today": an alert may be read much later."""
    from datetime import datetime

    then = datetime.fromisoformat(world.iso(instant))
    return f"{then:%H:%M} on {then:%a} {then.day} {then:%b}"


def describe(world: World, host: str, limit: HostLimit) -> str:
    state = "is logged out" if limit["cause"] == "logged_out" else "has reached its usage limit"
    end = _clock_time(world, limit["until"])
    until = "and tried now and then" if limit["guesses"] else f"until {end}"
    return (
        f"{facts_of(host).title} {state}. Its wake-ups and runs are held {until};"
        f" `timer resume --host {host}` sends them at once."
    )


def note_sending(world: World, host: str) -> None:
    """Work is being sent. If the end of a hold was only guessed, the rest wait for its answer."""
    limit = turns.book(world)["limits"].get(host)
    if limit and limit["guesses"]:
        limit["until"] = world.now + _FIRST_GUESS_SECONDS
        limit["met_at"] = min(limit["met_at"], world.now - 1)  # The clock may have been set back.


def is_held_since(world: World, host: str, sent_at: float) -> bool:
    limit = turns.book(world)["limits"].get(host)
    return bool(limit and ends_at(world, host) and limit["met_at"] >= sent_at)


def lift(world: World, host: str, sent_at: float) -> None:
    """The host has done work that it was sent after its last refusal, so the spell is over."""
    limits = turns.book(world)["limits"]
    if ends_at(world, host) and not limits[host]["guesses"]:
        return  # Nothing is sent before a known reset, so that work was only recorded late.
    if host in limits and sent_at > limits[host]["met_at"]:
        del limits[host]
