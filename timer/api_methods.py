"""The client's methods. Generated: run `python3 contrib/generate_client.py`, do not edit."""

# mypy: disable-error-code="no-any-return"

from collections.abc import Sequence
from datetime import datetime, timedelta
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
        ref: str | None = None, force: bool = False, namespace: str | None = None,
        owner: str | None = None,
    ) -> Reply:
        """Cancel a timer or schedule, and its turns that have not started."""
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
        ref: str | None = None, force: bool = False, namespace: str | None = None,
        owner: str | None = None,
    ) -> Reply:
        """Pause a stopwatch, timer or schedule."""
        return self._call("pause", locals())

    def resume(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        ref: str | None = None, host: str | None = None, force: bool = False,
        namespace: str | None = None, owner: str | None = None,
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
        """Block until a timer expires or is cancelled, or until a schedule's next tick or run."""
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

    def report(
        self, *, since: str = "24h",
    ) -> Reply:
        """Show what needs you, what ran and rang, and what comes next, in every namespace."""
        return self._call("report", locals())

    def at(
        self, when: str | datetime, name: str | None = None, *, tz: str | None = None,
        dry_run: bool = False, label: str | None = None, key: str | None = None,
        restart: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a timer that expires at a clock time."""
        return self._call("at", locals())

    def every(
        self, interval: Duration, name: str | None = None, *, key: str | None = None,
        tz: str | None = None, dry_run: bool = False, label: str | None = None,
        from_: str | None = None, until: Duration | None = None, times: int | None = None,
        max_unacked: int | None = None, missed: str | None = None,
        late_limit: Duration | None = None, gate: Command | None = None,
        gate_timeout: Duration | None = None, critical: bool = False, at_most_once: bool = False,
        replace: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a schedule that ticks at an interval, or on days given in words."""
        return self._call("every", locals())

    def cron(
        self, expression: str, name: str | None = None, *, key: str | None = None,
        tz: str | None = None, dry_run: bool = False, count: int = 5, label: str | None = None,
        from_: str | None = None, until: Duration | None = None, times: int | None = None,
        max_unacked: int | None = None, missed: str | None = None,
        late_limit: Duration | None = None, gate: Command | None = None,
        gate_timeout: Duration | None = None, critical: bool = False, at_most_once: bool = False,
        replace: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a schedule that ticks by the calendar."""
        return self._call("cron", locals())

    def when(
        self, command: Command | None = None, name: str | None = None, *, key: str | None = None,
        every: Duration | None = None, timeout: Duration = "1h", while_exit: int | None = None,
        changed: bool = False, file: Path | None = None, match: str | None = None,
        pid: int | None = None, env: Sequence[str] | None = None, label: str | None = None,
        restart: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Start a timer that expires as soon as a command succeeds, a file appears or gains a
        matching line, or a process ends."""
        return self._call("when", locals())

    def run(
        self, command: Command | None = None, name: str | None = None, *, key: str | None = None,
        in_: Duration | None = None, at: str | None = None, every: Duration | None = None,
        cron: str | None = None, tz: str | None = None, agent: str | None = None,
        cwd: Path | None = None, env: Sequence[str] | None = None, timeout: Duration | None = None,
        retries: int | None = None, wake_on: str | None = None, overlap: str | None = None,
        label: str | None = None, from_: str | None = None, until: Duration | None = None,
        times: int | None = None, max_unacked: int | None = None, missed: str | None = None,
        late_limit: Duration | None = None, gate: Command | None = None,
        gate_timeout: Duration | None = None, critical: bool = False, at_most_once: bool = False,
        replace: bool = False, message: str | None = None, ref: str | None = None,
        payload: Reply | None = None, payload_file: Path | None = None,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Run a command or a fresh agent, now, later or on a schedule, and report how it ended."""
        return self._call("run", locals())

    def logs(
        self, ident: str | None = None, *, id: str | None = None, key: str | None = None,
        run: str | None = None, tail: int | None = None, follow: bool = False,
        namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Show what a run has printed."""
        return self._call("logs", locals())

    def runs(
        self, ident: str | None = None, *, key: str | None = None, limit: int | None = None,
        stats: bool = False, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Show what became of each run, and each slot of a schedule, newest first."""
        return self._call("runs", locals())

    def import_crontab(
        self, file: Path, *, dry_run: bool = False, namespace: str | None = None,
        owner: str | None = None,
    ) -> Reply:
        """Make a job of each line of a crontab. It runs nothing now, and leaves the crontab
        alone."""
        return self._call("import crontab", locals())

    def claim(
        self, *, consumer: str, lease: Duration = "60s", max_leases: int = 1,
        wait: Duration | None = None, from_now: bool = False, event: str | None = None,
        mine: bool = False, namespace: str | None = None, owner: str | None = None,
    ) -> Reply:
        """Lease the oldest available event."""
        return self._call("claim", locals())

    def ack(
        self, event_id: str, *, consumer: str, lease_id: str, outcome: str | None = None,
        detail: str | None = None,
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

    def task_plan(
        self, file: Path | None = None, *, tasks: Sequence[Reply] | None = None,
        dry_run: bool = False, ref: str | None = None, force: bool = False,
        namespace: str | None = None, owner: str | None = None, root: Path | None = None,
    ) -> Reply:
        """Add tasks to the pool, all or none. The first to plan is its lead."""
        return self._call("task plan", locals())

    def task_set_deps(
        self, task_id: str, blocked_by: Sequence[str], *, owner: str | None = None,
        force: bool = False, root: Path | None = None,
    ) -> Reply:
        """Replace a task's blockers. Lead only."""
        return self._call("task set-deps", locals())

    def task_cancel(
        self, task_id: str, *, reason: str | None = None, owner: str | None = None,
        force: bool = False, root: Path | None = None,
    ) -> Reply:
        """Drop a task, ending its lease. Lead only."""
        return self._call("task cancel", locals())

    def task_split(
        self, task_id: str, file: Path | None = None, *, tasks: Sequence[Reply] | None = None,
        owner: str | None = None, force: bool = False, root: Path | None = None,
    ) -> Reply:
        """Replace a task with 2 to 4 smaller ones, and rewire its dependants. Lead only."""
        return self._call("task split", locals())

    def task_archive(
        self, *, owner: str | None = None, force: bool = False, root: Path | None = None,
    ) -> Reply:
        """Put a finished pool away, freeing its ids and its lead. Lead only."""
        return self._call("task archive", locals())

    def task_claim(
        self, task_id: str | None = None, *, worker: str, start: bool = False,
        wait: Duration | None = None, block: str | None = None, root: Path | None = None,
    ) -> Reply:
        """Take a task: the one named, or the best that you can do."""
        return self._call("task claim", locals())

    def task_start(
        self, task_id: str, *, lease_id: str, root: Path | None = None,
    ) -> Reply:
        """Begin a task that you have claimed."""
        return self._call("task start", locals())

    def task_heartbeat(
        self, task_id: str, *, lease_id: str, root: Path | None = None,
    ) -> Reply:
        """Renew your lease on a task."""
        return self._call("task heartbeat", locals())

    def task_release(
        self, task_id: str, *, lease_id: str, root: Path | None = None,
    ) -> Reply:
        """Hand a task back without using up an attempt."""
        return self._call("task release", locals())

    def task_complete(
        self, task_id: str, *, lease_id: str, failed: bool = False, result: str | None = None,
        tokens: int | None = None, root: Path | None = None,
    ) -> Reply:
        """Report a task done, or failed. Done must pass the pool's quality gate."""
        return self._call("task complete", locals())

    def task_escalate(
        self, task_id: str, *, lease_id: str | None = None, reason: str, force: bool = False,
        owner: str | None = None, root: Path | None = None,
    ) -> Reply:
        """Give a task up and tell the lead why. Then stop working on it."""
        return self._call("task escalate", locals())

    def task_reap(
        self, *, root: Path | None = None,
    ) -> Reply:
        """Release, flag or fail the tasks of silent workers."""
        return self._call("task reap", locals())

    def task_run(
        self, file: Path | None = None, command: Command | None = None, *,
        tasks: Sequence[Reply] | None = None, agent: Sequence[str] | None = None,
        workers: int | None = None, into: str | None = None, timeout: Duration = "2h",
        detach: bool = False, ref: str | None = None, namespace: str | None = None,
        owner: str | None = None, root: Path | None = None,
    ) -> Reply:
        """Have workers do the tasks, each in a worktree, and merge what passes into one branch."""
        return self._call("task run", locals())

    def task_worker(
        self, worker: str, *, tier: str | None = None, capability: Sequence[str] | None = None,
        context_tokens: int | None = None, cost_per_1k: float | None = None,
        root: Path | None = None,
    ) -> Reply:
        """Declare what a worker can do. What is left out stays as it was."""
        return self._call("task worker", locals())

    def task_config_set(
        self, key: str, value: Any, *, root: Path | None = None,
    ) -> Reply:
        """Change one of the pool's settings, with effect at once."""
        return self._call("task config set", locals())

    def task_config(
        self, *, root: Path | None = None,
    ) -> Reply:
        """Show the pool's settings."""
        return self._call("task config", locals())

    def task_ready(
        self, *, worker: str | None = None, block: str | None = None, root: Path | None = None,
    ) -> Reply:
        """List the tasks that can start now. If none, `reason` says whether to wait."""
        return self._call("task ready", locals())

    def task_status(
        self, *, block: str | None = None, root: Path | None = None,
    ) -> Reply:
        """Show the pool: counts, each task and why it waits, and the workers."""
        return self._call("task status", locals())

    def task_show(
        self, task_id: str, *, root: Path | None = None,
    ) -> Reply:
        """Show one task and its history."""
        return self._call("task show", locals())

    def task_logs(
        self, task_id: str, *, follow: bool = False, root: Path | None = None,
    ) -> Reply:
        """Show what each attempt at a task, and its gate, has printed."""
        return self._call("task logs", locals())

    def task_graph(
        self, *, format: str = "tree", block: str | None = None, root: Path | None = None,
    ) -> Reply:
        """Draw the dependencies, as a tree or for Mermaid."""
        return self._call("task graph", locals())

    def task_edit(
        self, task_id: str, *, set: Sequence[str] | None = None, priority: float | None = None,
        max_duration: Duration | None = None, owner: str | None = None, force: bool = False,
        root: Path | None = None,
    ) -> Reply:
        """Change any planned field of a task. Lead only."""
        return self._call("task edit", locals())

    def task_retry(
        self, task_id: str | None = None, *, all: bool = False, message: str | None = None,
        owner: str | None = None, force: bool = False, root: Path | None = None,
    ) -> Reply:
        """Give a blocked or failed task fresh attempts. Lead only."""
        return self._call("task retry", locals())

    def task_reopen(
        self, task_id: str, *, message: str | None = None, owner: str | None = None,
        force: bool = False, root: Path | None = None,
    ) -> Reply:
        """Have a completed or cancelled task done again. Lead only."""
        return self._call("task reopen", locals())

    def heartbeat_run(
        self,
    ) -> Reply:
        """Check this machine's health now. It counts as a cycle."""
        return self._call("heartbeat run", locals())

    def heartbeat_status(
        self,
    ) -> Reply:
        """Show the last result of each health check."""
        return self._call("heartbeat status", locals())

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
