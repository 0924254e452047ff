"""What needs the person, each with the line that deals with it.

`report`, `watch` and bare `timer` all show this one list. It covers every namespace.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from timer.commands import hints, lookup
from timer.commands.report import activity
from timer.core import actions, consumers, turns
from timer.core.errors import TimerError
from timer.core.names import fold, key_of
from timer.core.pool.pool import ALL_DONE, NO_TASKS
from timer.core.pool.stored import FINAL
from timer.core.record_kinds import SCHEDULED
from timer.core.schedules import BACKLOG_PAUSE, BREAKER_PAUSE, MANUAL_PAUSE
from timer.core.turns.attention import look_at, obstacles
from timer.core.wording import counted, some
from timer.engine import runs
from timer.hosts import inboxes
from timer.store.documents import pools, trust

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.pool.records import PoolRecord, Task
    from timer.core.queue_records import OpenEvent
    from timer.core.records import Event, Scheduled
    from timer.store.documents.pools import StoredPool
    from timer.store.world import StoreWorld

RECENT_SECONDS = 86400
_MOST_HISTORY = 1000  # `watch` reads this much for each frame.
_MOST_TASKS = 3
_PAUSES = {
    BACKLOG_PAUSE: "its ticks go unacknowledged",
    BREAKER_PAUSE: "its deliveries keep meeting something that is down",
}


class Need(NamedTuple):
    kind: str
    message: str
    command: str
    run_id: str | None = None


def needs(ctx: Context, tx: StoreWorld, since: float | None = None) -> list[Need]:
    """A failed run that will not be repeated counts if it ended after `since`, or within a day."""
    survey = _Survey(ctx, tx, tx.now - RECENT_SECONDS if since is None else since)
    found: list[Need] = []
    for source in (
        survey.failed_runs,
        survey.overdue_runs,
        survey.held_turns,
        survey.failing_turns,
        survey.failing_deliveries,
        survey.pool_troubles,
        survey.approvals,
        survey.paused_schedules,
        survey.dead_letters,
        survey.broken_config,
    ):
        try:
            found += source()
        except TimerError as error:  # A damaged file must not hide the rest.
            found.append(Need("damage", error.message, hints.line("doctor")))
    return list(dict.fromkeys(found))


def _failures(entry: OpenEvent) -> int:
    return entry.get("failures", 0) + entry.get("deferrals", 0)


def _was_taken_from_run(task: Task) -> bool:
    """Whether its last attempt never came to an end of its own."""
    made = task.get("attempts")
    return bool(made and made[-1].get("outcome", "release") == "release")


class _Survey:
    def __init__(self, ctx: Context, tx: StoreWorld, since: float) -> None:
        self._tx = tx
        self._env = ctx.env
        self._since = since
        self._namespace = ctx.namespace()
        self._home = ctx.path("~") + "/"
        self._owner = ctx.owner()
        self._live = lookup.all_scheduled(tx)
        self._cut_off: set[str] = set()  # Pools, by id. `failed_runs` finds them.

    def _scope(self, namespace: str) -> list[str]:
        return hints.scope(namespace, self._namespace)

    def _namesakes(self, record: Scheduled) -> list[Scheduled]:
        """The other live records that its label could mean."""
        name = fold(record["label"])
        return [
            other
            for other in self._live
            if other["namespace"] == record["namespace"]
            and other["id"] != record["id"]
            and name in (fold(other["label"]), fold(key_of(other)))
        ]

    def _do(self, verb: str, record: Scheduled, *flags: str, by_id: bool = False) -> str:
        label = record["label"]
        is_plain = label.isprintable() and len(label) <= 32 and not self._namesakes(record)
        name = label if is_plain and not by_id else record["id"][:8]
        return hints.line(verb, *hints.naming(name, *self._scope(record["namespace"]), *flags))

    def _task(self, pool: PoolRecord, verb: str, *words: str) -> str:
        root = pool["root"]
        short = "~/" * root.startswith(self._home) + shlex.quote(root.removeprefix(self._home))
        return f"{hints.line('task', verb)} --root {short} {shlex.join(words)}".rstrip()

    def _runs_of(self, event: Event) -> str:
        key, namespace = str(event.get("key")), str(event.get("namespace", "default"))
        return hints.line("runs", *hints.flag("key", key), *self._scope(namespace))

    def failed_runs(self) -> Iterator[Need]:
        yield from map(self._failed, actions.failing(self._tx.state))
        yield from self._ended_in_failure()

    def _failed(self, record: Scheduled, *, by_id: bool = False) -> Need:
        message = f"{record['label']} {record['last_run']['summary']}."
        return Need(
            "run", message, self._do("logs", record, by_id=by_id), record["last_run"]["run_id"]
        )

    def _ended_in_failure(self) -> Iterator[Need]:
        """Not those that have been run again, or are about to be, under the same label."""
        seen = set()
        taken = set()  # A name means the last record to finish with it, even a plain timer.
        for record in islice(activity.finished(self._tx, SCHEDULED, self._since), _MOST_HISTORY):
            name = record["namespace"], fold(record["label"])
            if "last_run" in record and name not in seen:
                seen.add(name)
                has_failed = record["last_run"]["outcome"] not in ("succeeded", "cancelled")
                is_open = has_failed and record["status"] != "cancelled"
                is_open = is_open and not any("action" in o for o in self._namesakes(record))
                if is_open and not self._is_left_to_its_pool(record):
                    yield self._failed(record, by_id=name in taken)
            taken |= {name, (record["namespace"], fold(key_of(record)))}

    def _pools(self) -> Iterator[StoredPool]:
        for record in activity.pools(self._tx):
            yield pools.load(self._tx, pools.role_of(record["root"]))

    def _is_left_to_its_pool(self, record: Scheduled) -> bool:
        """Whether it was a detached `task run` whose pool has moved on, or has its own entry."""
        with suppress(TimerError):  # A damaged pool has its own entry.
            for pool in self._pools():
                from timer.commands.tasks import interruptions

                if key_of(record) != interruptions.detached_key(pool.id):
                    continue
                if record["last_run"]["outcome"] == "unknown":
                    self._cut_off.add(pool.id)
                    return True
                is_over = pool.standing() in (ALL_DONE, NO_TASKS)
                return is_over or interruptions.is_going(pool) or bool(self._interruption(pool))
        return False

    def overdue_runs(self) -> Iterator[Need]:
        if labels := [record["label"] for record in runs.overdue(self._tx)]:
            verb, pronoun = ("are", "them") if labels[1:] else ("is", "it")
            message = f"{some(labels)} {verb} due, and no daemon is running to start {pronoun}."
            yield Need("overdue", message, hints.line("setup", "--notify"))

    def held_turns(self) -> Iterator[Need]:
        stuck = dict(self._stuck_in_inboxes())
        yield from stuck.values()
        for obstacle in obstacles(self._tx):
            if obstacle.ref not in stuck:
                yield Need(obstacle.kind, obstacle.message, hints.line(*obstacle.remedy))

    def _stuck_in_inboxes(self) -> Iterator[tuple[str, Need]]:
        for backlog in inboxes.backlogs(self._tx.store):
            if reason := backlog.why_stuck(self._env, self._tx.store):
                message = f"{backlog.describe(reason).rstrip('.')}."
                if backlog.problem:
                    need = Need("turn", f"{message} Once that is mended:", backlog.retry)
                else:
                    need = Need("turn", message, hints.line(*look_at(self._tx, backlog.ref)))
                yield backlog.ref, need

    def failing_turns(self) -> Iterator[Need]:
        """Failed turns that have been sent again. Until then, they are failing deliveries."""
        for turn in turns.book(self._tx)["turns"]:
            for wake in turn["wakes"]:
                if wake["failures"] and not wake["is_cancelled"]:
                    yield self._retried(wake["event"], wake["failures"], wake.get("error"))

    def failing_deliveries(self) -> Iterator[Need]:
        """One for each addressee, however many events are waiting for it."""
        for consumer in filter(consumers.is_deliverer, self._tx.registry["consumers"].values()):
            failing = (e for e in consumer["open"] if _failures(e) and "held_as" not in e)
            for entry in {entry.get("lane"): entry for entry in failing}.values():
                if event := consumers.event_of(self._tx, entry):
                    need = self._retried(event, _failures(entry), entry.get("error"))
                    is_turn = consumer.get("wakes_agents") and turns.to_be_woken(event)
                    yield need if is_turn else need._replace(command=hints.line("consumers"))

    def _retried(self, event: Event, failures: int, error: str | None) -> Need:
        ending = f": {error}" if error else "."
        what = f"The {'turn' if turns.to_be_woken(event) else 'delivery'} for {event.get('label')}"
        message = f"{what} is being tried again after {counted(failures, 'failure')}{ending}"
        return Need("delivery", message, self._runs_of(event))

    def pool_troubles(self) -> Iterator[Need]:
        for stored in self._pools():
            pool = stored.record
            blocked = [task for task in pool["tasks"] if task["status"] == "blocked"]
            yield from (self._blocked(pool, task) for task in blocked[:_MOST_TASKS])
            name, status = activity.pool_name(pool), self._task(pool, "status")
            if more := len(blocked[_MOST_TASKS:]):
                yield Need("task", f"Pool {name} has {counted(more, 'more blocked task')}.", status)
            elif not blocked and pool["announced"] == "stuck":
                yield Need("task", f"Pool {name} is stuck.", status)
            if "branch" in pool:
                yield from filter(None, [self._interruption(stored)])
            elif pool["announced"] == "unattended":
                yield Need("task", f"Pool {name} has tasks that are ready, but no worker.", status)

    def _interruption(self, pool: StoredPool) -> Need | None:
        from timer.commands.tasks import interruptions

        if not interruptions.is_interrupted(pool, was_cut_off=pool.id in self._cut_off):
            return None
        left = sum(task["status"] not in FINAL for task in pool.record["tasks"])
        # It may also have ended in good order, before a task was retried or added.
        is_sure = pool.id in self._cut_off or any(map(_was_taken_from_run, pool.record["tasks"]))
        how = "was interrupted" if is_sure else "has stopped"
        message = (
            f"`task run` in {activity.pool_name(pool.record)} {how}, with"
            f" {counted(left, 'task')} left. Run the same command again to carry on."
        )
        command = self._task(pool.record, "run", *interruptions.workers_again(pool))
        return Need("task", message, command)

    def _blocked(self, pool: PoolRecord, task: Task) -> Need:
        reason = task.get("failure_reason", "")[:200]
        message = f"Task {task['task_id']} of {activity.pool_name(pool)} is blocked"
        verb, flags = "retry", []
        if task.get("needs_split"):
            verb, message = "show", f"{message} until it is split"
        elif pool["lead"] not in (None, self._owner):
            flags.append("--force")
        command = self._task(pool, verb, *hints.naming(task["task_id"], *flags))
        return Need("task", message + (f": {reason}" if reason else "."), command)

    def approvals(self) -> Iterator[Need]:
        # Not `timer trust KEY`, which would approve a command that the person has yet to see.
        waiting = (item for item in trust.inventory(self._tx) if not self._tx.may_run(item))
        for item in waiting:
            yield Need("approval", f"{item.key} waits for your approval.", hints.line("trust"))

    def paused_schedules(self) -> Iterator[Need]:
        for found in self._tx.state["series"]:
            reason = found.get("pause_reason", MANUAL_PAUSE)
            if reason == MANUAL_PAUSE:
                continue
            owner = [] if found["owner"] == self._owner else hints.flag("owner", found["owner"])
            is_braked = reason == BACKLOG_PAUSE  # It goes on by itself once its ticks are taken.
            command = hints.line("doctor") if is_braked else self._do("resume", found, *owner)
            cause = _PAUSES.get(reason, "it met an error")
            yield Need("schedule", f"{found['label']} paused itself, as {cause}.", command)

    def dead_letters(self) -> Iterator[Need]:
        if letters := self._tx.dead_letters:
            registered = self._tx.registry["consumers"]
            can_retry = all(letter["consumer"] in registered for letter in letters)
            command = (
                hints.line("dead", "retry", "--all") if can_retry else hints.line("dead", "list")
            )
            if all(letter.get("is_permanent") for letter in letters):
                which = "--all" if letters[1:] else letters[0]["event"]["event_id"]
                command = hints.line("dead", "drop", which)
            last = f"{letters[-1]['event'].get('label')}: {str(letters[-1].get('error'))[:200]}"
            count = counted(len(letters), "dead letter")
            yield Need("dead_letter", f"{count}, the last for {last}", command)

    def broken_config(self) -> Iterator[Need]:
        config = self._tx.store.config
        if config.stamp() and (warning := config.warning()):
            yield Need("config", f"Timer is {warning}", hints.line("config", "path"))
