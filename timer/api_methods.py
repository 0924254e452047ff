"""The client's methods. Generated: run `python3 contrib/generate_client.py`, do not edit."""

# mypy: disable-error-code="no-any-return"

from collections.abc import Sequence
from datetime import timedelta
from os import PathLike
from typing import Any

Reply = dict[str, Any]
Replies = list[Reply]
Duration = str | float | timedelta
Path = str | PathLike[str]
Command = str | Sequence[str]


# fmt: off
class Methods:
    def _call(self, name: str, arguments: Reply) -> Any:
        raise NotImplementedError

    def start(
        self, duration: Duration, *, label: str | None = None, key: str | None = None,
        restart: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a timer."""
        return self._call("start", locals())

    def list(
        self, *, all: bool = False, mine: bool = False, namespace: str | None = None,
        owner: str | None = None,
    ) -> Replies:
        """List live timers and schedules."""
        return self._call("list", locals())

    def status(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Any:
        """Show one timer or schedule."""
        return self._call("status", locals())

    def cancel(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        force: bool = False, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Cancel a timer or schedule."""
        return self._call("cancel", locals())

    def rename(
        self, ident: str | None = None, new: str | None = None, *, id: str | None = None,
        key: str | None = None, new_label: str | None = None, force: bool = False,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Give a live timer another label."""
        return self._call("rename", locals())

    def extend(
        self, ident: str | None = None, duration: Duration | None = None, *, id: str | None = None,
        key: str | None = None, shorten: bool = False, force: bool = False,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Move a timer's deadline, or snooze one that has expired."""
        return self._call("extend", locals())

    def pause(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        force: bool = False, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Pause a stopwatch, timer or schedule."""
        return self._call("pause", locals())

    def resume(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        force: bool = False, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Resume a stopwatch, timer or schedule."""
        return self._call("resume", locals())

    def fire(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        context: str | None = None, force: bool = False, namespace: str | None = None,
        owner: str | None = None,
    ) -> Reply:
        """Expire a timer now, or run a schedule once by hand."""
        return self._call("fire", locals())

    def wait(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        any: str | Sequence[str] | None = None, all: bool = False, key_prefix: str | None = None,
        timeout: Duration | None = None, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Block until a timer expires or is cancelled."""
        return self._call("wait", locals())

    def stopwatch_start(
        self, name: str = "stopwatch", *, label: str | None = None,
    ) -> Reply:
        """Start a stopwatch."""
        return self._call("stopwatch start", locals())

    def stopwatch_list(
        self, *, all: bool = False,
    ) -> Replies:
        """List stopwatches."""
        return self._call("stopwatch list", locals())

    def stopwatch_status(
        self, ident: str | None = None,
    ) -> Reply:
        """Show a stopwatch."""
        return self._call("stopwatch status", locals())

    def stopwatch_lap(
        self, ident: str | None = None,
    ) -> Reply:
        """Record a lap."""
        return self._call("stopwatch lap", locals())

    def stopwatch_pause(
        self, ident: str | None = None,
    ) -> Reply:
        """Pause a stopwatch."""
        return self._call("stopwatch pause", locals())

    def stopwatch_resume(
        self, ident: str | None = None,
    ) -> Reply:
        """Resume a stopwatch."""
        return self._call("stopwatch resume", locals())

    def stopwatch_reset(
        self, ident: str | None = None,
    ) -> Reply:
        """Zero a stopwatch and its laps."""
        return self._call("stopwatch reset", locals())

    def stopwatch_stop(
        self, ident: str | None = None,
    ) -> Reply:
        """Stop a stopwatch for good."""
        return self._call("stopwatch stop", locals())

    def at(
        self, when: str, name: str | None = None, *, tz: str | None = None, dry_run: bool = False,
        label: str | None = None, key: str | None = None, restart: bool = False,
        message: str | None = None, ref: str | None = None, payload: Reply | None = None,
        payload_file: Path | None = None, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a timer that expires at a clock time."""
        return self._call("at", locals())

    def every(
        self, interval: Duration, *, key: str, label: str | None = None,
        until: Duration | None = None, times: int | None = None, max_unacked: int | None = None,
        missed: str | None = None, late_limit: Duration | None = None, gate: Command | None = None,
        gate_timeout: Duration | None = None, critical: bool = False, at_most_once: bool = False,
        replace: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a schedule that ticks at an interval."""
        return self._call("every", locals())

    def cron(
        self, expression: str, *, key: str | None = None, tz: str | None = None,
        dry_run: bool = False, from_: str | None = None, count: int = 5, label: str | None = None,
        until: Duration | None = None, times: int | None = None, max_unacked: int | None = None,
        missed: str | None = None, late_limit: Duration | None = None, gate: Command | None = None,
        gate_timeout: Duration | None = None, critical: bool = False, at_most_once: bool = False,
        replace: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a schedule that ticks by the calendar."""
        return self._call("cron", locals())

    def runs(
        self, *, key: str | None = None, limit: int | None = None, stats: bool = False,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Show what became of each slot of a schedule, newest first."""
        return self._call("runs", locals())

    def when(
        self, command: Command | None = None, *, key: str, every: Duration | None = None,
        timeout: Duration = "1h", while_exit: int | None = None, changed: bool = False,
        file: Path | None = None, pid: int | None = None, label: str | None = None,
        restart: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a timer that expires as soon as a command succeeds, a file appears or a process
        ends."""
        return self._call("when", locals())

    def claim(
        self, *, consumer: str, lease: Duration = "60s", max_leases: int = 1,
        wait: Duration | None = None, from_now: bool = False, event: str | None = None,
        mine: bool = False, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Lease the oldest available event."""
        return self._call("claim", locals())

    def ack(
        self, event_id: str, *, consumer: str, lease_id: str,
    ) -> Reply:
        """Acknowledge a claimed event: its work is done."""
        return self._call("ack", locals())

    def nack(
        self, event_id: str, *, consumer: str, lease_id: str, delay: Duration | None = None,
    ) -> Reply:
        """Give a claimed event back."""
        return self._call("nack", locals())

    def renew(
        self, event_id: str, *, consumer: str, lease_id: str, lease: Duration = "60s",
    ) -> Reply:
        """Keep a lease for longer."""
        return self._call("renew", locals())

    def pending(
        self, *, consumer: str | None = None, event: str | None = None, mine: bool = False,
        namespace: str | None = None, owner: str | None = None,
    ) -> Replies:
        """Show a consumer's available events without taking them."""
        return self._call("pending", locals())

    def drain(
        self, *, consumer: str | None = None, event: str | None = None, mine: bool = False,
        namespace: str | None = None, owner: str | None = None,
    ) -> Replies:
        """Take and acknowledge every available event at once. For scripts only: a crash loses
        them."""
        return self._call("drain", locals())

    def consumers(
        self,
    ) -> Reply:
        """List consumers with their lag, leases and failures."""
        return self._call("consumers", locals())

    def forget(
        self, name: str, *, force: bool = False,
    ) -> Reply:
        """Remove a consumer, so that it no longer pins the log."""
        return self._call("forget", locals())

    def compact(
        self,
    ) -> Reply:
        """Remove the events that every consumer has passed, and their finished records."""
        return self._call("compact", locals())

    def dead_list(
        self, *, consumer: str | None = None,
    ) -> Reply:
        """List the events that could not be delivered."""
        return self._call("dead list", locals())

    def dead_retry(
        self, event_id: str | None = None, *, all: bool = False, consumer: str | None = None,
    ) -> Reply:
        """Give dead letters back to their consumers, with fresh attempts."""
        return self._call("dead retry", locals())

    def dead_drop(
        self, event_id: str | None = None, *, all: bool = False, consumer: str | None = None,
    ) -> Reply:
        """Discard dead letters."""
        return self._call("dead drop", locals())

    def followup_submit(
        self, turn: Reply | None = None, *, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Queue a finished turn, for a model to look for follow-ups in."""
        return self._call("followup submit", locals())

    def followup_extract(
        self, *, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Have the model read the queued turns now."""
        return self._call("followup extract", locals())

    def followup_add(
        self, *, text: str, in_: Duration, ref: str = "auto", confidence: float = 1,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Note something to come back to in a conversation."""
        return self._call("followup add", locals())

    def followup_list(
        self, *, all: bool = False, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """List follow-ups, each with its state and why."""
        return self._call("followup list", locals())

    def followup_cancel(
        self, id: str | None = None, *, all: bool = False, namespace: str | None = None,
        owner: str | None = None,
    ) -> Reply:
        """Cancel a pending follow-up."""
        return self._call("followup cancel", locals())

    def config_list(
        self,
    ) -> Reply:
        """Show every setting."""
        return self._call("config list", locals())

    def config_get(
        self, key: str,
    ) -> Reply:
        """Show one setting."""
        return self._call("config get", locals())

    def config_set(
        self, key: str, value: Any,
    ) -> Reply:
        """Change a setting. Lists and objects are written as JSON."""
        return self._call("config set", locals())

    def config_unset(
        self, key: str,
    ) -> Reply:
        """Put a setting back to its default."""
        return self._call("config unset", locals())

    def config_path(
        self,
    ) -> Reply:
        """Show where the config file is."""
        return self._call("config path", locals())
