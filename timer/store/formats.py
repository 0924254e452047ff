"""Format version 1 of the store's JSON documents: reading them, and the shapes they must have."""

from __future__ import annotations

import json

from timer.core.errors import TimerError
from timer.core.inputs import finite
from timer.store.failures import damaged
from timer.store.shapes import ABSENT, COUNT, NULL, OBJECT, TEXT, TIME, check

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json
    from timer.store.shapes import Shape

VERSION = 1
_MAYBE_TEXT, _MAYBE_TIME = (str, ABSENT), (*TIME, ABSENT)
_MAYBE_COUNT, _MAYBE_FLAG = (int, ABSENT), (bool, ABSENT)

STORED_COMMAND: Shape = {"argv": ([str],), "cwd": TEXT, "path": TEXT}
LEASE: Shape = {"lease_id": TEXT, "lease_started_at": TIME, "lease_until": TIME}
_EVENT: Shape = {"event_id": TEXT, "event": TEXT}
_RECORD: Shape = {"id": TEXT, "label": TEXT, "status": TEXT, "created_at": TIME}
_ADDRESSED: Shape = {
    **_RECORD,
    "key": (str, NULL),
    "namespace": TEXT,
    "owner": TEXT,
    "message": (str, NULL),
    "ref": (str, NULL),
    "payload": (dict, NULL),
    "emitted_events": OBJECT,
}
_CONDITION: Shape = {
    "every_seconds": TIME,
    "command": (STORED_COMMAND, ABSENT),
    "file": _MAYBE_TEXT,
    "pid": _MAYBE_COUNT,
    "last_check": ({"at": TIME, "exit_status": (int, NULL), "output": TEXT}, ABSENT),
}
TIMER: Shape = {
    **_ADDRESSED,
    "due_at": TIME,
    "duration_seconds": TIME,
    "display_unit": TEXT,
    "extended_to_seconds": _MAYBE_TIME,
    "paused_at": _MAYBE_TIME,
    "cancelled_at": _MAYBE_TIME,
    "condition": (_CONDITION, ABSENT),
}
_RUN: Shape = {"run_id": TEXT, "trigger": TEXT, "scheduled_at": TIME, "give_up_at": _MAYBE_TIME}
SCHEDULE: Shape = {
    **_ADDRESSED,
    "next_at": TIME,
    "until_at": (*TIME, NULL),
    "interval_seconds": (*TIME, NULL),
    "window_seconds": (*TIME, NULL),
    "tick_count": COUNT,
    "max_unacknowledged_ticks": (int, NULL),
    "gate": (STORED_COMMAND, ABSENT),
    "run": (_RUN, ABSENT),
    **dict.fromkeys(("cron", "timezone", "declared_in", "pause_reason"), _MAYBE_TEXT),
    **dict.fromkeys(("late_limit_seconds", "gate_timeout_seconds", "stagger_seconds"), _MAYBE_TIME),
    **dict.fromkeys(
        ("times", "fires", "missed", "gate_runs", "gate_wakes", "dependency_errors"), _MAYBE_COUNT
    ),
}
STOPWATCH: Shape = {
    **_RECORD,
    "started_at": TIME,
    "accumulated_seconds": TIME,
    "uptime_at_start": _MAYBE_TIME,
    "laps": ([{"number": COUNT, "elapsed_seconds": TIME, "total_seconds": TIME}],),
}
STATE: Shape = {
    "timers": ([TIMER],),
    "series": ([SCHEDULE],),
    "stopwatches": ([STOPWATCH],),
    "ledger_runs": _MAYBE_COUNT,
    "tidy_at": _MAYBE_TIME,
}
_OPEN_EVENT: Shape = {
    "event_id": TEXT,
    "offset": (int, NULL),
    "attempts": COUNT,
    "event": (_EVENT, ABSENT),
    "lease": (LEASE, ABSENT),
    **dict.fromkeys(("lane", "held_as"), _MAYBE_TEXT),
    **dict.fromkeys(("not_before", "deferred_since"), _MAYBE_TIME),
    **dict.fromkeys(("failures", "deferrals", "suppressed"), _MAYBE_COUNT),
}
CONSUMER: Shape = {
    "cursor": COUNT,
    "scan": COUNT,
    "open": ([_OPEN_EVENT],),
    "filters": ({"namespace": TEXT, "owner": (str, NULL), "event_type": (str, NULL)},),
    "recent_acks": ([list],),
    "legacy_skip_event_ids": ([str],),
    "skipped_events": COUNT,
    "consecutive_failures": COUNT,
    "last_error": ({"at": TIME, "code": TEXT, "message": TEXT}, NULL),
    "last_delivery": ({"at": TIME, "outcome": TEXT}, ABSENT),
    "last_progress_at": (*TIME, NULL),
    "last_used_at": _MAYBE_TIME,
    "max_leases": _MAYBE_COUNT,
}
REGISTRY: Shape = {
    "generation": COUNT,
    "compacted_bytes": COUNT,
    **dict.fromkeys(("consumers", "backlog", "legacy_ids"), OBJECT),
}
DEAD: Shape = {
    "events": ([{"consumer": TEXT, "event": (_EVENT,), "attempts": COUNT, "at": TIME}],),
}
FINISHED = {"timer": TIMER, "series": SCHEDULE, "stopwatch": STOPWATCH}


def new_state() -> Json:
    return {"format_version": VERSION, "timers": [], "series": [], "stopwatches": []}


def new_registry() -> Json:
    return {
        "format_version": VERSION,
        "version": 1,
        "generation": 0,
        "compacted_bytes": 0,
        "consumers": {},
        "backlog": {},
        "legacy_ids": {},
    }


def parse(path: str, raw: bytes) -> Json | None:
    """A document in this format or 0.8.0's, which has no version. None for an empty file."""
    if not raw or raw.isspace():
        return None
    try:
        # 0.8.0 let NaN into payloads; it opens as null.
        hook = finite if raw.startswith(b'{"format_version"') else lambda _: None
        document = json.loads(raw, parse_constant=hook)
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from None
    if not isinstance(document, dict):
        raise damaged(path, "it does not hold a JSON object")
    for field in ("format_version", "version"):
        version = document.get(field, VERSION)
        if type(version) is not int or version < 1:
            raise damaged(path, f'it has no valid "{field}"')
        if version > VERSION:
            raise TimerError(
                "newer_format",
                f"{path} has format version {version}; this release reads up to {VERSION}",
                "upgrade Timer",
            )
    return document


def require(path: str, document: Json, shape: Shape) -> None:
    try:
        check([document], shape, "the file")
        if shape is STATE:
            _check_state(document)
        elif shape is REGISTRY:
            _check_registry(document)
    except ValueError as error:
        raise damaged(path, error) from None


def _check_state(state: Json) -> None:
    for schedule in state["series"]:
        if not schedule["interval_seconds"] and not {"cron", "timezone"} <= schedule.keys():
            raise ValueError("a schedule has neither an interval nor a cron expression")
    statuses = {record["status"] for record in state["timers"] + state["series"]}
    if not statuses <= {"active", "paused"}:
        raise ValueError("it lists a finished record as live")


def _check_registry(registry: Json) -> None:
    consumers = list(registry["consumers"].values())
    check(consumers, CONSUMER, "a consumer")
    check([{"ticks": t} for t in registry["backlog"].values()], {"ticks": ([int],)}, "a backlog")
    check([{"ids": ids} for ids in registry["legacy_ids"].values()], {"ids": ([str],)}, "a list")
    for consumer in consumers:
        offsets = [entry["offset"] or 0 for entry in consumer["open"]]
        if min(consumer["cursor"], consumer["scan"], *offsets) < 0:
            raise ValueError("a consumer has a negative offset")
