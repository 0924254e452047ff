"""Following a turn from its host's acceptance to its end, and acting on how it ended."""

from __future__ import annotations

from timer.core import backoff, consumers, delivery, holds, lanes, turns
from timer.core.durations import NEVER, exactly
from timer.core.inputs import tool_names
from timer.core.schedules import breaker
from timer.core.turns import budgets, limits
from timer_supervisor import contract

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.core.queue_records import OpenEvent
    from timer.core.records import Event
    from timer.core.turn_records import Turn, TurnOutcome, Wake
    from timer.core.world import World

    MaxFailures = Callable[[Event], int]

_ASK_AGAIN_SECONDS = 30
_MOST_EARLIER = 20
_SET_BACK_SECONDS = 60  # Any less is waited out.
_FIRST_MERGE_SECONDS, _LONGEST_MERGE_SECONDS = 2, 60
_FIRST_REFRESH_SECONDS = 600
_HOST_STARTING_SECONDS = 15  # After a reboot, the host's daemon may be just behind ours.
_APPEARING_SECONDS = 20  # From leaving a host's queue to showing in its record, at the most.
_ASKING_SECONDS = 60  # A person who is at the desk has answered by then.
_LONGEST_SILENCE_SECONDS, _LONGEST_WAIT_SECONDS = 86400, 30 * 86400


class Sighting:
    """What a host's own records say of a turn."""

    def __init__(self) -> None:
        self.outcome: TurnOutcome = "waiting"
        self.tokens: int | None = None
        self.denied: set[str] = set()
        self.detail: str | None = None
        self.earlier_failures: list[str] = []  # Of tries that the supervisor has itself repeated.
        self.reset_at: float | None = None  # Of a usage limit.
        self.failed_at: float | None = None  # The times in `detail` count from then.
        self.is_logged_out = False
        self.asks_approval = False
        self.active_at = 0.0  # When the conversation last showed life.
        self.was_asked_for = False  # The host was asked to give it back.
        self.is_taken_back: bool | None = None  # Its answer, if it gave one.


def find(world: World, key: str) -> Turn | None:
    return next((turn for turn in turns.book(world)["turns"] if turn["key"] == key), None)


def begin(world: World, consumer: str, ref: str, wakes: list[Wake], reason: str | None) -> None:
    """`reason` is the supervisor's, if it knows why the turn will not start."""
    book, key = turns.book(world), contract.key_of([wake["event"] for wake in wakes])
    if find(world, key) is None:
        turn: Turn = {
            "key": key,
            "ref": ref,
            "consumer": consumer,
            "wakes": wakes,
            "sent_at": world.now,
            "outcome": "waiting",
        }
        if reason == contract.HOST_NOT_RUNNING:
            turn["lacks_host"] = True
        book["turns"].append(turn)
        book["delays"].setdefault(ref, {"since": world.now, "replacements": 0})
        for wake in wakes:
            turns.record(world, wake["event"], "waiting", is_first="attempt" not in wake["event"])


def follow_clock(world: World, turn: Turn) -> None:
    """Once the clock has been set back, the turn's waits count from now."""
    latest = world.now + _SET_BACK_SECONDS
    if turn["sent_at"] > latest:
        turn["sent_at"] = world.now
        turns.book(world)["delays"][turn["ref"]] = {"since": world.now, "replacements": 0}
    for field in ("asked_at", "doubted_at"):
        if field in turn and turn[field] > latest:
            turn[field] = world.now


def forget_delays(world: World) -> None:
    """Forget the waits of conversations that have no turn, and none about to be sent again."""
    book = turns.book(world)
    idle = {*book["delays"], *book["stalled"]} - {turn["ref"] for turn in book["turns"]}
    for consumer in world.registry["consumers"].values() if idle else ():
        if consumer.get("wakes_agents"):
            idle -= {entry.get("lane") for entry in consumer["open"] if "held_as" not in entry}
    for ref in idle:
        book["delays"].pop(ref, None)
        book["stalled"].pop(ref, None)


def _is_unwanted(world: World, turn: Turn) -> bool:
    is_limited = limits.is_held_since(world, turns.host_of(turn["ref"]).name, turn["sent_at"])
    is_paused = turn["ref"] in turns.book(world)["paused"]
    return is_limited or is_paused or any(wake["is_cancelled"] for wake in turn["wakes"])


def ask_back_at(world: World, turn: Turn) -> float:
    """When to withdraw it: for good, to merge it with later wake-ups, or to send it anew."""
    if not turns.is_queued(turn):
        return NEVER
    earliest = turn.get("asked_at", -_ASK_AGAIN_SECONDS) + _ASK_AGAIN_SECONDS
    if _is_unwanted(world, turn) or "asked_at" in turn:
        return earliest
    delay = turns.book(world)["delays"].get(turn["ref"], {"since": world.now, "replacements": 0})
    least = _HOST_STARTING_SECONDS if turn.get("lacks_host") else _FIRST_REFRESH_SECONDS
    gap = max(least, (turn["sent_at"] - delay["since"]) / 2)
    if _can_take_more(world, turn):
        gap = backoff.doubled(_FIRST_MERGE_SECONDS, delay["replacements"], _LONGEST_MERGE_SECONDS)
    return turn["sent_at"] + gap


def _can_take_more(world: World, turn: Turn) -> bool:
    """Whether a wake-up that is held behind the turn would be part of it, if it were sent anew."""
    consumer = world.registry["consumers"].get(turn["consumer"])
    entries = consumer["open"] if consumer and len(turn["wakes"]) < contract.MOST_MERGED else ()
    held = [e for e in entries if (e.get("held_for"), e.get("lane")) == (holds.BEHIND, turn["ref"])]
    carried = [wake["event"] for wake in turn["wakes"]]
    if {entry.get("held_as") for entry in held}.intersection(map(holds.group_of, carried)):
        return True  # It would take the place of an earlier tick.
    if not held or (oldest := consumers.event_of(world, held[0])) is None:
        return False
    used = sum(turns.size_in_turn(event, event.get("folded_context")) for event in carried)
    needed = turns.size_in_turn(oldest, held[0].get("folded_context"))
    return used + needed <= turns.MOST_MERGED_BYTES


def note_asking(world: World, turn: Turn) -> None:
    """Committed beforehand, so that a turn which then vanishes is known to be ours to resend."""
    turn["asks"], turn["asked_at"] = turn.get("asks", 0) + 1, world.now


def observe(world: World, turn: Turn, seen: Sighting, max_failures: MaxFailures) -> None:
    if seen.outcome not in ("waiting", "running"):
        _end(world, turn, seen, max_failures)
    elif seen.outcome == "running":
        _go_on(world, turn, seen, max_failures)
    elif seen.is_taken_back:
        _take_back(world, turn)
    else:
        _wait(world, turn, seen, max_failures)


def _go_on(world: World, turn: Turn, seen: Sighting, max_failures: MaxFailures) -> None:
    if turn["outcome"] == "waiting":
        turn["outcome"] = "running"
        _stop_waiting(world, turn)
        for wake in turn["wakes"]:
            turns.record(world, wake["event"], "running")
    if seen.tokens:
        limits.lift(world, turns.host_of(turn["ref"]).name, turn["sent_at"])
    silence = world.now - max(seen.active_at, turn["sent_at"])
    patience = world.settings["wakes.stalled_after"]
    if silence >= _LONGEST_SILENCE_SECONDS:
        seen.outcome, seen.detail = "unknown", "it showed no life for a day"
        _end(world, turn, seen, max_failures)
    elif seen.asks_approval and silence >= min(patience, _ASKING_SECONDS):
        _report(world, turn, "is waiting for your approval. Open it and answer")
    elif silence >= patience:
        trouble = f"has shown no life for {exactly(patience)}. It may be waiting for your approval"
        _report(world, turn, trouble)


def _wait(world: World, turn: Turn, seen: Sighting, max_failures: MaxFailures) -> None:
    if seen.was_asked_for:
        turn.setdefault("asks", 1)
        if seen.is_taken_back is False:
            turn["asks"] -= 1  # This one was answered, so it did not remove the turn.
            turn["doubt"], turn["doubted_at"] = "gone", world.now
        elif "doubt" not in turn:
            turn["doubt"], turn["doubted_at"] = "unasked", world.now
    if turn.get("hindrance", "") != (seen.detail or ""):
        turn["hindrance"] = seen.detail or ""
        for wake in turn["wakes"]:
            turns.record(world, wake["event"], "waiting", detail=seen.detail)
    patience, now = world.settings["wakes.stalled_after"], world.now
    since = turns.book(world)["delays"].get(turn["ref"], {"since": now})["since"]
    in_doubt = now - turn.get("doubted_at", now)
    if turn.get("doubt") == "gone" and turn.get("asks") and in_doubt >= _APPEARING_SECONDS:
        _take_back(world, turn, may_have_run=True)
    elif min(in_doubt, now - seen.active_at) >= patience or now - since >= _LONGEST_WAIT_SECONDS:
        seen.outcome, seen.detail = "unknown", "it was never seen to start"
        _tell(world, _first(turn), "was never seen to start, and is no longer followed")
        _end(world, turn, seen, max_failures)
    elif now - max(since, seen.active_at) >= patience and not _running_beside(world, turn):
        advice = "Open the conversation; if you interrupted it, type something there"
        _report(
            world, turn, f"has not started{f': {seen.detail}' if seen.detail else ''}. {advice}"
        )


def _report(world: World, turn: Turn, trouble: str) -> None:
    """Once for a conversation, until one of its turns has ended."""
    stalled = turns.book(world)["stalled"]
    if turn["ref"] not in stalled:
        stalled[turn["ref"]] = _tell(world, _first(turn), trouble)


def _first(turn: Turn) -> Event:
    return turn["wakes"][0]["event"]


def _tell(world: World, event: Event, trouble: str) -> str:
    ref = str(turns.to_be_woken(event))
    message = f"The turn for {event.get('label')} in {turns.host_of(ref).title} ({ref}) {trouble}."
    turns.tell(world, event, message, kind="turn", conversation=ref)
    return message


def _stop_waiting(world: World, turn: Turn) -> None:
    book = turns.book(world)
    book["delays"].pop(turn["ref"], None)
    if not _running_beside(world, turn):
        book["stalled"].pop(turn["ref"], None)


def _running_beside(world: World, turn: Turn) -> list[Turn]:
    running = (other for other in turns.book(world)["turns"] if other["outcome"] == "running")
    return [other for other in running if other is not turn and other["ref"] == turn["ref"]]


def _take_back(world: World, turn: Turn, *, may_have_run: bool = False) -> None:
    book = turns.book(world)
    if delay := book["delays"].get(turn["ref"]):
        delay["replacements"] += 1
    if _is_unwanted(world, turn):
        _stop_waiting(world, turn)
    book["turns"].remove(turn)
    budgets.refund(world, turn["key"])
    for wake in turn["wakes"]:
        if wake["is_cancelled"]:
            turns.record(world, wake["event"], "withdrawn", detail="cancelled")
        elif may_have_run:
            _reopen(world, turn, wake)["event"]["redelivery"] = True
        else:
            _reopen(world, turn, wake)


def _reopen(world: World, turn: Turn, wake: Wake) -> OpenEvent:
    """Put the event back in its consumer's queue."""
    event = wake["event"].copy()
    event["attempt"] = event.get("attempt", 1) + 1
    entry = consumers.reopen(world.registry["consumers"][turn["consumer"]], event)
    entry["lane"] = lanes.lane_of(event)
    entry["attempts"] = entry["failures"] = wake["failures"]
    if "error" in wake:
        entry["error"] = wake["error"]
    if "suppressed" in event:
        entry["suppressed"] = event["suppressed"]
    if "folded_context" in event:
        entry["folded_context"] = event["folded_context"]
    return entry


def _end(world: World, turn: Turn, seen: Sighting, max_failures: MaxFailures) -> None:
    book, host = turns.book(world), turns.host_of(turn["ref"]).name
    if turn["outcome"] == "waiting":
        _stop_waiting(world, turn)
    book["turns"].remove(turn)
    book["stalled"].pop(turn["ref"], None)
    first, *others = (wake["event"] for wake in turn["wakes"])
    detail = seen.detail and seen.detail[:300]
    denied = tool_names(seen.denied) or None

    def record(outcome: TurnOutcome, detail: str | None, **costs: object) -> None:
        turns.record(world, first, outcome, is_first=False, **costs, detail=detail)
        for event in others:
            turns.record(world, event, outcome, detail=detail, together_with=first["event_id"])

    for cause in seen.earlier_failures[-_MOST_EARLIER:]:
        record("failed", cause[:300])
    record(seen.outcome, detail, tokens=seen.tokens, denied=denied)
    if seen.outcome in ("failed", "limited"):
        _repeat(world, turn, seen, max_failures)
        return
    if seen.outcome == "completed":
        limits.lift(world, host, turn["sent_at"])
    for wake in turn["wakes"]:
        breaker.reset(world, wake["event"])


def _is_excused(world: World, turn: Turn, seen: Sighting) -> bool:
    """Whether the host takes no work at all just now, so that the turn is not to blame."""
    if seen.outcome != "limited" and not seen.is_logged_out:
        return False
    if not seen.tokens:
        budgets.refund(world, turn["key"])
    return limits.hold(
        world,
        turns.host_of(turn["ref"]).name,
        _first(turn),
        sent_at=turn["sent_at"],
        reset_at=seen.reset_at or limits.reset_in_words(world, seen.detail or "", seen.failed_at),
        cause="logged_out" if seen.is_logged_out else "usage_limit",
    )


def _repeat(world: World, turn: Turn, seen: Sighting, max_failures: MaxFailures) -> None:
    is_excused, name, is_dead = _is_excused(world, turn, seen), turn["consumer"], False
    cause = f"its turn {'failed' if seen.outcome == 'failed' else 'met a limit'}: {seen.detail}"
    for wake in turn["wakes"]:
        if wake["is_cancelled"]:
            continue
        entry = _reopen(world, turn, wake)
        event, consumer = entry["event"], world.registry["consumers"][name]
        event["redelivery"], event["after"] = True, seen.outcome
        is_final = bool(event.get("at_most_once")) and (bool(seen.tokens) or not is_excused)
        if is_final or not is_excused:
            entry["attempts"] += 1
            if not wake["failures"]:
                breaker.count_failure(world, event)
            attempt = delivery.Attempt("permanent" if is_final else "failed", cause)
            is_dead |= delivery.fail(
                world, name, consumer, entry, event, attempt, max_failures(event)
            )
    if is_dead:
        _tell_of_dead_letter(world, _first(turn), seen.detail or "")


def put_off(world: World, event: Event, cause: str) -> None:
    """Record that its host has refused the event, which is to be tried again."""
    detail = f"to be tried again: {cause[:300]}"
    turns.record(world, event, "waiting", is_first="attempt" not in event, detail=detail)


def give_up(world: World, events: list[Event], cause: str) -> None:
    """Their host never accepted them, and they have become dead letters."""
    for event in events:
        turns.record(world, event, "failed", is_first="attempt" not in event, detail=cause[:300])
    _tell_of_dead_letter(world, events[0], cause)


def _tell_of_dead_letter(world: World, event: Event, cause: str) -> None:
    _tell(world, event, f"has failed for good: {cause[:200]}; see `timer dead list`")
