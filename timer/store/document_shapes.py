"""The shape of each document and record.

Generated: run `python3 contrib/generate_types.py`, do not edit.
"""

from __future__ import annotations

from timer.store.shapes import ABSENT, NULL, SIGNED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.store.shapes import Shape

# ruff: noqa: E501
# fmt: off
EXECUTION: Shape = {
    "context": (str, ABSENT),
    "runner": (str, ABSENT),
    "give_up_at": (float, int, ABSENT),
    "run_id": (str,),
    "trigger": (str,),
    "scheduled_at": (float, int),
    "verdict": (dict, ABSENT),
    "called_at": (float, int, ABSENT),
    "calls": (int, ABSENT),
    "started_at": (float, int, ABSENT),
    "overlaps": (int, ABSENT),
    "held_for": (str, ABSENT),
    "excused": (int, ABSENT),
    "is_limited": (bool, ABSENT),
    "attempts": (int,),
    "not_before": (float, int),
}
RUN_REPORT: Shape = {
    "attempts": (int, ABSENT),
    "failures": (int, ABSENT),
    "ref": (str, ABSENT),
    "tokens": (int, ABSENT),
    "cost": (float, int, ABSENT),
    "denied": ([(str,)], ABSENT),
    "run_id": (str,),
    "outcome": (frozenset(["succeeded", "failed", "timed_out", "cancelled", "limited", "unknown"]),),
    "exit_status": (int, NULL),
    "seconds": (float, int),
    "summary": (str,),
}
ACTION: Shape = {
    "variables": ([(str,)], ABSENT),
    "argv": ([(str,)],),
    "cwd": (str,),
    "path": (str,),
    "agent": (str, ABSENT),
    "delegates": ([(str,)], ABSENT),
    "stdin": (str, ABSENT),
    "timeout_seconds": (float, int, ABSENT),
    "retries": (int, ABSENT),
    "overlap": (frozenset(["queue"]), ABSENT),
    "wake_on": (frozenset(["always", "failure", "output", "never"]),),
}
STORED_COMMAND: Shape = {
    "variables": ([(str,)], ABSENT),
    "argv": ([(str,)],),
    "cwd": (str,),
    "path": (str,),
}
BOOKMARK: Shape = {
    "old_text": (str, ABSENT),
    "cut_off": (str, ABSENT),
    "inode": (str,),
    "stamp": (str,),
    "offset": (int,),
    "head": (str,),
    "tail": (str,),
}
CHECK: Shape = {
    "at": (float, int),
    "exit_status": (int, NULL),
    "output": (str,),
}
CONDITION: Shape = {
    "command": (STORED_COMMAND, ABSENT),
    "file": (str, ABSENT),
    "match": (str, ABSENT),
    "since": (float, int, ABSENT),
    "bookmarks": ([(BOOKMARK,)], ABSENT),
    "within": (str, ABSENT),
    "pid": (int, ABSENT),
    "pid_namespace": (str, ABSENT),
    "while_exit": (int, ABSENT),
    "changed": (bool, ABSENT),
    "baseline": (str, ABSENT),
    "last_check": (CHECK, ABSENT),
    "every_seconds": (float, int),
}
TIMER: Shape = {
    "key": (str, NULL),
    "label": (str,),
    "namespace": (str,),
    "owner": (str,),
    "message": (str, NULL),
    "ref": (str, NULL),
    "payload": (dict, str, NULL),
    "execution": (EXECUTION, ABSENT),
    "last_run": (RUN_REPORT, ABSENT),
    "action": (ACTION, ABSENT),
    "condition": (CONDITION, ABSENT),
    "extended_to_seconds": (float, int, ABSENT),
    "paused_at": (float, int, ABSENT),
    "expired_at": (float, int, ABSENT),
    "cancelled_at": (float, int, ABSENT),
    "id": (str,),
    "status": (frozenset(["active", "paused", "expired", "cancelled"]),),
    "created_at": (float, int),
    "due_at": (float, int),
    "duration_seconds": (float, int),
    "display_unit": (str,),
    "emitted_events": ({str: (str,)},),
}
FAILING: Shape = {
    "since": (float, int),
    "count": (int,),
    "told_at": (float, int),
    "is_told": (bool,),
}
SETBACK: Shape = {
    "planned_at": (float, int),
    "next_at": (float, int),
}
RUN: Shape = {
    "context": (str, ABSENT),
    "runner": (str, ABSENT),
    "give_up_at": (float, int, ABSENT),
    "run_id": (str,),
    "trigger": (str,),
    "scheduled_at": (float, int),
}
SCHEDULE: Shape = {
    "key": (str, NULL),
    "label": (str,),
    "namespace": (str,),
    "owner": (str,),
    "message": (str, NULL),
    "ref": (str, NULL),
    "payload": (dict, str, NULL),
    "action": (ACTION, ABSENT),
    "cron": (str, ABSENT),
    "timezone": (str, ABSENT),
    "starts_at": (float, int, ABSENT),
    "missed_policy": (str, ABSENT),
    "late_limit_seconds": (float, int, ABSENT),
    "times": (int, ABSENT),
    "gate": (STORED_COMMAND, ABSENT),
    "gate_timeout_seconds": (float, int, ABSENT),
    "critical": (bool, ABSENT),
    "at_most_once": (bool, ABSENT),
    "interval_seconds": (float, int, NULL),
    "window_seconds": (float, int, NULL),
    "max_unacknowledged_ticks": (int, NULL),
    "execution": (EXECUTION, ABSENT),
    "last_run": (RUN_REPORT, ABSENT),
    "failing": (FAILING, ABSENT),
    "braked_at": (float, int, ABSENT),
    "brake_told_at": (float, int, ABSENT),
    "boot_id": (str, ABSENT),
    "planned_at": (float, int, ABSENT),
    "setbacks": ([(SETBACK,)], ABSENT),
    "stagger_seconds": (float, int, ABSENT),
    "fires": (int, ABSENT),
    "missed": (int, ABSENT),
    "run": (RUN, ABSENT),
    "gate_runs": (int, ABSENT),
    "gate_wakes": (int, ABSENT),
    "dependency_errors": (int, ABSENT),
    "declared_in": (str, ABSENT),
    "declaration": (dict, ABSENT),
    "pause_reason": (str, ABSENT),
    "last_event_id": (str, ABSENT),
    "cancelled_at": (float, int, ABSENT),
    "id": (str,),
    "status": (frozenset(["active", "paused", "completed", "cancelled"]),),
    "created_at": (float, int),
    "next_at": (float, int),
    "until_at": (float, int, NULL),
    "tick_count": (int,),
    "emitted_events": ({str: (str,)},),
}
LAP: Shape = {
    "recorded_at": (str, ABSENT),
    "number": (int,),
    "elapsed_seconds": (float, int),
    "total_seconds": (float, int),
}
STOPWATCH: Shape = {
    "uptime_at_start": (float, int, ABSENT),
    "boot_id": (str, ABSENT),
    "paused_at": (float, int, ABSENT),
    "stopped_at": (float, int, ABSENT),
    "id": (str,),
    "label": (str,),
    "status": (frozenset(["running", "paused", "stopped"]),),
    "created_at": (float, int),
    "started_at": (float, int),
    "accumulated_seconds": (float, int),
    "laps": ([(LAP,)],),
}
STATE: Shape = {
    "ledger_runs": (int, ABSENT),
    "payload_files": ([(str,)], ABSENT),
    "tidy_at": (float, int, ABSENT),
    "timers": ([(TIMER,)],),
    "series": ([(SCHEDULE,)],),
    "stopwatches": ([(STOPWATCH,)],),
}
LAST_DELIVERY: Shape = {
    "reason": (str, ABSENT),
    "host": (str, ABSENT),
    "event_id": (str,),
    "outcome": (str,),
    "detail": (str, NULL),
    "at": (float, int),
}
LEASE: Shape = {
    "holder": (str, ABSENT),
    "lease_id": (str,),
    "lease_started_at": (float, int),
    "lease_until": (float, int),
}
OPEN_EVENT: Shape = {
    "event": ({"event_id": (str,), "event": (str,)}, ABSENT),
    "lane": (str, ABSENT),
    "lease": (LEASE, ABSENT),
    "not_before": (float, int, ABSENT),
    "failures": (int, ABSENT),
    "deferrals": (int, ABSENT),
    "deferred_since": (float, int, ABSENT),
    "error": (str, ABSENT),
    "redelivery": (bool, ABSENT),
    "held_as": (str, ABSENT),
    "held_for": (str, ABSENT),
    "folded_context": (str, ABSENT),
    "is_cut_off": (bool, ABSENT),
    "is_cancelled": (bool, ABSENT),
    "suppressed": (int, ABSENT),
    "given_up": (str, ABSENT),
    "event_id": (str,),
    "offset": (int, NULL),
    "attempts": (int,),
}
FILTERS: Shape = {
    "namespace": (str,),
    "owner": (str, NULL),
    "event_type": (str, NULL),
}
FAILURE: Shape = {
    "event_id": (str, NULL, ABSENT),
    "code": (str,),
    "message": (str,),
    "at": (float, int),
}
CONSUMER: Shape = {
    "lanes": ({str: (int,)}, ABSENT),
    "clear_from": (int, ABSENT),
    "wakes_agents": (bool, ABSENT),
    "max_leases": (int, ABSENT),
    "last_used_at": (float, int, ABSENT),
    "last_delivery": (LAST_DELIVERY, ABSENT),
    "health_last_lag_bytes": (int, ABSENT),
    "cursor": (int,),
    "scan": (int,),
    "open": ([(OPEN_EVENT,)],),
    "filters": (FILTERS,),
    "recent_acks": ([([(str, NULL)],)],),
    "legacy_skip_event_ids": ([(str,)],),
    "skipped_events": (int,),
    "consecutive_failures": (int,),
    "last_error": (FAILURE, NULL),
    "last_progress_at": (float, int, NULL),
}
REGISTRY: Shape = {
    "version": (int, ABSENT),
    "links": ({str: (str,)}, ABSENT),
    "cancelled": ({str: (int,)}, ABSENT),
    "retired_scouts": ({str: (int,)}, ABSENT),
    "generation": (int,),
    "compacted_bytes": (int,),
    "consumers": ({str: (CONSUMER,)},),
    "backlog": ({str: ([(int,)],)},),
    "legacy_ids": ({str: ([(str,)],)},),
}
DEAD_LETTER: Shape = {
    "size": (int, ABSENT),
    "is_permanent": (bool, ABSENT),
    "consumer": (str,),
    "event": ({"event_id": (str,), "event": (str,)},),
    "attempts": (int,),
    "error": (str,),
    "at": (float, int),
}
DEAD_LETTERS: Shape = {
    "discarded": (int, ABSENT),
    "events": ([(DEAD_LETTER,)],),
}
SOURCE: Shape = {
    "name": (str,),
    "status": (str,),
    "detail": (str,),
    "percent": (float, int, NULL),
    "checked_at": (float, int),
    "failures": (int,),
    "is_fresh": (bool,),
    "alerted_at": (float, int, NULL),
    "alerted_as": (str, NULL),
}
CPU_SAMPLE: Shape = {
    "busy": (int,),
    "total": (int,),
    "at": (float, int),
    "boot_id": (str,),
}
MONITOR: Shape = {
    "sources": ([(SOURCE,)],),
    "cycle_at": (float, int, NULL),
    "awaited": ([(str,)],),
    "cpu": (CPU_SAMPLE, NULL),
}
ORIGIN: Shape = {
    "ref": (str,),
    "namespace": (str,),
    "owner": (str,),
}
FINISHED_TURN: Shape = {
    "origin": (ORIGIN,),
    "user": (str,),
    "assistant": (str,),
    "submitted_at": (float, int),
    "attempts": (int,),
    "not_before": (float, int),
    "lease": (LEASE, NULL),
}
FOLLOWUP: Shape = {
    "id": (str,),
    "origin": (ORIGIN,),
    "source": (str,),
    "text": (str,),
    "confidence": (float, int),
    "created_at": (float, int),
    "due_at": (float, int),
    "latest_at": (float, int),
    "state": (frozenset(["pending", "delivering", "delivered", "failed", "expired", "cancelled"]),),
    "reason": (str, NULL),
    "event_id": (str, NULL),
    "closed_at": (float, int, NULL),
}
EXTRACTION: Shape = {
    "at": (float, int),
    "turns": (int,),
    "outcomes": ([(str,)],),
    "error": (str, NULL),
}
FOLLOWUP_QUEUE: Shape = {
    "turns": ([(FINISHED_TURN,)],),
    "items": ([(FOLLOWUP,)],),
    "last_extraction": (EXTRACTION, NULL),
}
WAKE: Shape = {
    "error": (str, ABSENT),
    "event": ({"event_id": (str,), "event": (str,)},),
    "failures": (int,),
    "is_cancelled": (bool,),
}
TURN: Shape = {
    "asks": (int, ABSENT),
    "asked_at": (float, int, ABSENT),
    "doubt": (frozenset(["gone", "unasked"]), ABSENT),
    "doubted_at": (float, int, ABSENT),
    "hindrance": (str, ABSENT),
    "lacks_host": (bool, ABSENT),
    "key": (str,),
    "ref": (str,),
    "consumer": (str,),
    "wakes": ([(WAKE,)],),
    "sent_at": (float, int),
    "outcome": (frozenset(["waiting", "running"]),),
}
DELAY: Shape = {
    "since": (float, int),
    "replacements": (int,),
}
HOST_LIMIT: Shape = {
    "since": (float, int),
    "met_at": (float, int),
    "until": (float, int),
    "guesses": (int,),
    "cause": (frozenset(["usage_limit", "logged_out"]),),
}
SPENDING: Shape = {
    "id": (str,),
    "ref": (str, NULL),
    "at": (float, int),
}
TURN_BOOK: Shape = {
    "turns": ([(TURN,)],),
    "delays": ({str: (DELAY,)},),
    "paused": ({str: (float, int)},),
    "limits": ({str: (HOST_LIMIT,)},),
    "spent": ([(SPENDING,)],),
    "told": ({str: (float, int)},),
    "stalled": ({str: (str,)},),
}
POOL_SETTINGS: Shape = {
    "setup": (STORED_COMMAND, NULL, ABSENT),
    "shared_paths": ([(str,)], ABSENT),
    "max_workers": (int,),
    "stale_after": (float, int),
    "auto_reap": (bool,),
    "max_retries": (int,),
    "quality_gate": (STORED_COMMAND, NULL),
    "gate_timeout": (float, int),
}
SPELL: Shape = {
    "since": (float, int),
    "met_at": (float, int),
    "until": (float, int),
    "guesses": (int,),
}
WORKER: Shape = {
    "rest": (SPELL, ABSENT),
    "worker": (str,),
    "registered": (bool,),
    "tier": (str,),
    "capabilities": ([(str,)],),
    "max_context_tokens": (int,),
    "cost_per_1k_tokens": (float, int),
    "successes": (int,),
    "failures": (int,),
    "total_tokens": (int,),
    "token_samples": (int,),
    "total_duration_ms": (int,),
}
TASK_ORIGIN: Shape = {
    "plan": (str,),
    "title": (str,),
    "text": (str,),
}
TASK_LEASE: Shape = {
    "holder": (str, ABSENT),
    "lease_id": (str,),
    "lease_started_at": (float, int),
    "lease_until": (float, int),
    "stale_at": (float, int, ABSENT),
    "overdue_at": (float, int, ABSENT),
    "is_tracked": (bool, ABSENT),
    "is_merged": (bool, ABSENT),
    "scopes": ([(str,)],),
    "clock_origin": (float, int),
}
KEPT_WORK: Shape = {
    "base": (str,),
    "commit": (str,),
    "has_commits": (bool,),
}
TASK_ATTEMPT: Shape = {
    "outcome": (str, ABSENT),
    "seconds": (float, int, ABSENT),
    "tokens": (int, ABSENT),
    "ref": (str, ABSENT),
    "denied": ([(str,)], ABSENT),
    "work": (KEPT_WORK, ABSENT),
    "landing": (str, ABSENT),
    "id": (str,),
    "number": (int,),
    "worker": (str,),
    "started_at": (float, int),
    "stage": (frozenset(["working", "queued", "gate"]),),
}
STEP: Shape = {
    "at": (float, int),
    "action": (str,),
    "status": (str,),
    "worker": (str,),
    "note": (str,),
}
TASK: Shape = {
    "changes_nothing": (bool, ABSENT),
    "origin": (TASK_ORIGIN, ABSENT),
    "task_id": (str,),
    "big_task_id": (str,),
    "title": (str,),
    "description": (str,),
    "blocked_by": ([(str,)],),
    "write_scopes": ([(str,)],),
    "required_files": ([(str,)],),
    "required_hashes": ({str: (str,)},),
    "required_capabilities": ([(str,)],),
    "required_worker_tier": (str,),
    "complexity": (str,),
    "priority": (float, int, SIGNED),
    "estimated_tokens": (int,),
    "max_cost_tokens": (float, int),
    "max_duration_ms": (int,),
    "lease": (TASK_LEASE, ABSENT),
    "claimed_by": (str, ABSENT),
    "claimed_at": (float, int, ABSENT),
    "started_at": (float, int, ABSENT),
    "heartbeat_at": (float, int, ABSENT),
    "completed_at": (float, int, ABSENT),
    "result": (str, ABSENT),
    "failure_reason": (str, ABSENT),
    "needs_split": (bool, ABSENT),
    "split_into": ([(str,)], ABSENT),
    "checkout": (str, ABSENT),
    "commit": (str, ABSENT),
    "attempts": ([(TASK_ATTEMPT,)], ABSENT),
    "seconds": (float, int, ABSENT),
    "tokens": (int, ABSENT),
    "contested": ([(str,)], ABSENT),
    "guidance": (str, ABSENT),
    "status": (frozenset(["pending", "claimed", "running", "completed", "failed", "blocked", "cancelled"]),),
    "created_at": (float, int),
    "retry_count": (int,),
    "history": ([(STEP,)],),
}
POOL_RECORD: Shape = {
    "branch": (str, ABSENT),
    "stopped_by": (str, ABSENT),
    "planned_in": (str, ABSENT),
    "unattended_since": (float, int, ABSENT),
    "root": (str,),
    "lead": (str, NULL),
    "ref": (str, NULL),
    "namespace": (str,),
    "idle_since": (float, int, NULL),
    "announced": (str, NULL),
    "settings": (POOL_SETTINGS,),
    "workers": ([(WORKER,)],),
    "tasks": ([(TASK,)],),
}
BY_ROLE: dict[str, Shape] = {
    "state": STATE,
    "registry": REGISTRY,
    "dead": DEAD_LETTERS,
    "heartbeat": MONITOR,
    "followups": FOLLOWUP_QUEUE,
    "turns": TURN_BOOK,
    "pool": POOL_RECORD,
}
BY_KIND: dict[str, Shape] = {
    "timer": TIMER,
    "series": SCHEDULE,
    "stopwatch": STOPWATCH,
}
