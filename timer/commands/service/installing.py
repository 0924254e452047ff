"""Putting a plan into effect: stop, hand the cursors over, start; and all of it back on failure."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from timer import hosts
from timer.commands.service.planning import Flags
from timer.core import delivery, handover
from timer.core.audience import is_supervisor
from timer.core.errors import TimerError
from timer.store import presence
from timer.store.legacy import migration

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.service.planning import ServicePlan
    from timer.core.records import Json
    from timer.store.store import Store
    from timer.store.world import StoreWorld
    from timer.system.services.manager import Manager, Service

_HOST_START_SECONDS = 60  # At its first start, a daemon may unpack a copy of itself.


def refuse_rival(tx: StoreWorld, namespace: str) -> None:
    """Call it while the service is stopped, when any daemon is one that was started by hand."""
    migration.refuse_if_old_daemon_runs(tx.store)
    if cards := presence.daemons(tx.store, namespace):
        raise TimerError(
            "busy",
            f"daemon already running outside the service (pid {cards[0].get('pid')})",
            "stop it first",
        )


@contextmanager
def between_old_writes(store: Store) -> Iterator[None]:
    """Stop the service within this. 0.8.0's daemon rewrites the state file in place on every
    pass, and a signal then cuts it short. It cannot while we hold the lock on that file."""
    path = store.paths.state
    lock = store.disk.open_lock(path) if migration.old_daemon_pid(store) else None
    if lock is None:
        yield
        return
    with closing(store.hold(lock, path)):
        yield


class Installation:
    """A `with` block whose steps are undone, last first, if it fails."""

    def __init__(self, ctx: Context, plan: ServicePlan) -> None:
        self._ctx = ctx
        self._plan = plan
        self._undo: list[Callable[[], None]] = []
        self.created: list[str] = []  # Consumers that start at the log's end.
        self.inherited: dict[str, str] = {}  # The former name of each consumer that was renamed.
        self._failures: dict[str, Json] = {}  # What the previous hook or release had run up.

    def __enter__(self) -> Installation:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            return
        setbacks = []
        for undo in reversed(self._undo):
            try:
                undo()
            except (TimerError, OSError) as setback:
                setbacks.append(setback)
        if setbacks and isinstance(error, TimerError):
            message = f"{error.message}; putting things back failed too: {setbacks[0]}"
            raise TimerError(error.code, message, error.hint) from error

    def daemon(self, manager: Manager) -> bool:
        """Have the service run the plan, and say whether that took a start."""
        raw = manager.render(self._plan.service)
        if manager.read() == raw and manager.is_running() and self._is_current():
            return False
        self._stop(manager)
        self._register()
        self._start(manager, raw)
        return True

    def host_daemon(self, name: str, manager: Manager, service: Service) -> None:
        raw = manager.render(service)
        if manager.read() != raw or not manager.is_running():
            self._stop(manager)
            self._start(manager, raw)
        daemon, env = hosts.named(name).daemon, {**self._ctx.env, **service.env}
        assert daemon
        is_running = partial(daemon.is_running, manager.runner, self._plan.hosts[name], env)
        if not manager.within(_HOST_START_SECONDS, is_running):
            raise TimerError(
                "service_failed",
                f"`{daemon.start_command}` left no daemon running",
                f"see {manager.where_to_look()}",
            )

    def _stop(self, manager: Manager) -> None:
        self._undo.append(manager.checkpoint())
        with between_old_writes(self._ctx.store):
            manager.stop()

    def _start(self, manager: Manager, raw: bytes) -> None:
        self._undo.append(manager.stop)
        manager.write(raw)
        manager.start()

    def _is_current(self) -> bool:
        """False for a daemon of another release, or if a consumer is missing."""
        with self._ctx.peek(refresh=None) as tx:
            if any(map(presence.is_outdated, presence.daemons(tx.store))):
                return False
            return all(
                delivery.consumers_of(tx, base) for base in self._plan.flags.bases(tx).values()
            )

    def _register(self) -> None:
        flags = self._plan.flags
        with self._ctx.write(refresh=None) as tx:
            refuse_rival(tx, flags.namespace)
            for kind, base in flags.bases(tx).items():
                self.inherited |= handover.inherit(tx, base, self._predecessors(tx, kind))
                self.created += handover.start_at_end(tx, base, flags.namespace)
                for name, consumer in delivery.consumers_of(tx, base).items():
                    if tx.migrating or name in self.inherited:
                        self._failures[name] = handover.clear_failures(consumer)
            trial = migration.commit_on_trial(tx)
        self._undo.append(lambda: self._unregister(trial))

    def _predecessors(self, tx: StoreWorld, kind: str) -> list[str]:
        previous, flags = self._plan.previous, self._plan.flags
        found = [previous.bases(tx)[kind]] if previous and kind in previous.bases(tx) else []
        if kind == delivery.HOOK and flags.wakes_agents:
            # After a reinstall, the link that the old service ran no longer leads to the old path.
            found += [
                base
                for base in handover.bases(tx)
                if base.startswith(delivery.HOOK) and is_supervisor(base)
            ]
        in_use = (Flags.of_card(card) for card in presence.daemons(tx.store))
        taken = {other.bases(tx).get(delivery.HOOK) for other in in_use}
        taken.update(flags.bases(tx).values())  # A hook that stays keeps its own cursor.
        return [base for base in found if base not in taken]

    def _unregister(self, trial: migration.Trial | None) -> None:
        with self._ctx.write(refresh=None) as tx:
            if trial and trial.take_back(tx):
                return
            registered: Json = tx.registry["consumers"]
            for name in self._failures.keys() & registered:
                registered[name].update(self._failures[name])
            for name in self.created:
                registered.pop(name, None)
            for new, old in self.inherited.items():
                if new in registered:
                    handover.rename(tx, new, old)
