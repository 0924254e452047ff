"""Reading an event, finding whom it is for, and wrapping it for the agent."""

from __future__ import annotations

import json
import math
from collections.abc import Collection
from typing import Any, NamedTuple

from timer_supervisor.outcomes import Undelivered

Json = dict[str, Any]

_TIMER_FIELDS = (
    *("id", "key", "timestamp", "due_at", "namespace", "owner"),
    *("scheduled_at", "late_seconds", "reason", "exit_status"),
    *("tick", "missed", "suppressed", "trigger", "run_id"),
    *("kind", "severity", "pause_reason", "pool", "task_id", "redelivery"),
)
_MAX_ID_CHARACTERS = 256


class Route(NamedTuple):
    kind: str
    id: str


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


def read_event(raw: bytes) -> Json:
    try:
        event = json.loads(raw, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise Undelivered("permanent", f"stdin must hold one JSON object: {error}") from None
    if not isinstance(event, dict):
        raise Undelivered("permanent", "stdin must hold one JSON object")
    if event.get("schema") != "timer.event.v1":
        raise Undelivered("permanent", 'the schema of the event must be "timer.event.v1"')
    for field in ("event_id", "event", "message" if event.get("message") else "key"):
        if not (isinstance(event.get(field), str) and event[field]):
            raise Undelivered("permanent", f"the event's {field} must be a non-empty string")
    if not isinstance(event.get("payload") or {}, dict):
        raise Undelivered("permanent", "the event's payload must be a JSON object")
    return event


def find_route(event: Json, kinds: Collection[str]) -> Route:
    payload = event.get("payload") or {}
    for ref in (event.get("ref"), payload.get("route_ref")):
        kind, colon, target = ref.partition(":") if isinstance(ref, str) else ("", "", "")
        if colon and kind in kinds:
            return _checked(kind, target)
    for kind in ("session", "thread"):
        if payload.get(kind) is not None:
            return _checked(kind, payload[kind])
    choices = ", ".join(f"{kind}:ID" for kind in kinds)
    raise Undelivered(
        "skipped", f"the event has no route; its ref or payload.route_ref must be one of {choices}"
    )


def _checked(kind: str, target: object) -> Route:
    if not (isinstance(target, str) and target.strip()):
        raise Undelivered("permanent", "route references must be non-empty strings")
    if len(target) > _MAX_ID_CHARACTERS or not target.isprintable():
        raise Undelivered("permanent", f"{target[:80]!r} is too long or garbled to name a {kind}")
    return Route(kind, target)


def wrap(event: Json, route: Route) -> Json:
    envelope = {
        "schema": "timer.next-turn.v1",
        "source": "timer",
        "event_id": event["event_id"],
        "event": event["event"],
        "route": route._asdict(),
        "ref": event.get("ref"),
        "message": event.get("message") or f'Timer event "{event["key"]}" is ready.',
        "work": event.get("payload") or {},
        "timer": {name: event[name] for name in _TIMER_FIELDS if event.get(name) is not None},
    }
    if isinstance(event.get("items"), list):
        envelope["items"] = event["items"]
    gate = event["gate"] if isinstance(event.get("gate"), dict) else {}
    if gate.get("verdict"):
        envelope["timer"]["gate_verdict"] = gate["verdict"]
    # Whatever a program printed is kept apart from what the timer's author wrote.
    printed = {
        "context": event.get("context"),
        "gate.context": gate.get("context"),
        "gate.error": gate.get("error"),
    }
    if untrusted := {name: str(text) for name, text in printed.items() if text}:
        envelope["untrusted"] = untrusted
    return envelope
