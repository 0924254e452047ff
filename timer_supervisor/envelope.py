"""Reading an event, finding whom it is for, and wrapping it for the agent."""

from __future__ import annotations

import json
import math
from typing import Any

from timer_supervisor import contract
from timer_supervisor.contract import Route
from timer_supervisor.outcomes import Undelivered

Json = dict[str, Any]

_TIMER_FIELDS = (
    *("id", "key", "timestamp", "due_at", "namespace", "owner"),
    *("scheduled_at", "late_seconds", "reason", "exit_status"),
    *("tick", "missed", "suppressed", "trigger", "run_id", "run"),
    *("kind", "severity", "pause_reason", "pool", "task_id", "redelivery", "attempt", "after"),
)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


def read_event(raw: bytes) -> Json:
    try:
        event = json.loads(raw, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise Undelivered("permanent", f"stdin must hold one JSON object: {error}") from None
    event = _checked(event)
    others = event.get("also", [])
    if not isinstance(others, list) or len(others) >= contract.MOST_MERGED:
        raise Undelivered("permanent", "the event's `also` must be a short list of events")
    for other in others:
        _checked(other)
    return event


def _checked(event: object) -> Json:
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


def find_route(event: Json) -> Route:
    try:
        route = contract.route_of(event)
    except contract.Misaddressed as error:
        raise Undelivered("permanent", str(error)) from None
    if route is None:
        cause = f"its ref or payload.route_ref must be one of {contract.choices()}"
        raise Undelivered("skipped", f"the event has no route; {cause}")
    return route


def wrap(event: Json, route: Route) -> Json:
    envelope = {
        "schema": "timer.next-turn.v1",
        "source": "timer",
        "event_id": event["event_id"],
        "event": event["event"],
        "route": {"kind": route.kind, "id": route.id},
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
        "earlier": event.get("folded_context"),
    }
    if untrusted := {name: str(text) for name, text in printed.items() if text}:
        envelope["untrusted"] = untrusted
    return envelope
