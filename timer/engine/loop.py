"""The daemon: an engine that is stepped at each deadline, nudge and finished errand."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import ExitStack
from typing import TYPE_CHECKING

from timer.core.delivery import EVERY_NAMESPACE
from timer.core.errors import TimerError
from timer.engine import refresh
from timer.engine.deliverers import Deliverer
from timer.engine.engine import Duty, Engine, Errand, describe
from timer.engine.threads import Threads
from timer.store import lines, presence
from timer.store.legacy import migration
from timer.store.locks import Patience
from timer.store.session import Session
from timer.store.store import Store
from timer.store.world import LARGE_LOG_BYTES, StoreWorld
from timer.system.signals import STOPPING, trap

if TYPE_CHECKING:
    from timer.store.presence import Card

# Monotonic clocks stop while the machine sleeps, so the wall clock is read at least this often.
LONGEST_SLEEP_SECONDS = 1.0


class Housekeeping:
    """Wakes the loop for deadlines, compacts now and then, and mentions a broken config file."""

    def plan(self, tx: StoreWorld, running: Set[str]) -> Iterable[Errand]:
        tx.schedule_tidying()
        if problem := tx.store.config.problem():
            tx.messages.append(f"keeping the last good settings: {problem}")
        return ()

    def next_at(self, tx: StoreWorld) -> float:
        due = refresh.next_due(tx)
        return min(due, tx.state.get("tidy_at", due)) if tx.log.size > LARGE_LOG_BYTES else due


def serve(
    store: Store,
    card: Card,
    duties: list[Duty],
    env: Mapping[str, str],
    say: Callable[[str], None],
    *,
    once: bool,
    check: Callable[[StoreWorld], object],
) -> None:
    """Run until SIGINT or SIGTERM. `check` may refuse the start; it runs under the lock."""
    executor = Threads()
    engine = Engine(store, duties, executor, say)
    with ExitStack() as cleanup:
        signals: list[int] = []

        def on_signal(number: int) -> None:
            signals.append(number)
            executor.interrupt_wait()

        cleanup.callback(trap(on_signal, *STOPPING))
        store.patience = Patience(goes_on=lambda: not (once or signals), say=say)
        _announce(store, card, executor, cleanup, check)
        cleanup.callback(engine.stop)
        _tell_systemd_ready(env)
        if once:
            engine.run_once([d for d in duties if isinstance(d, Deliverer)], lambda: bool(signals))
        else:
            _loop(engine, signals)


def _loop(engine: Engine, signals: list[int]) -> None:
    store = engine.store

    def is_announced() -> bool:
        return bool(store.own_fifo and store.disk.stamp(store.own_fifo))

    def users_files() -> object:
        return store.config.stamp(), store.disk.stamp(store.paths.trusted)

    while not signals:
        if not is_announced():
            # Another daemon could now start unawares, and each would take the other for dead.
            folder = store.paths.log_folder
            raise TimerError("io_error", f"{folder} was removed under the daemon", "start it again")
        read_by_step = users_files()  # Before the step, as a change to these sends no nudge.
        try:
            next_at = engine.step()
        except Exception as error:  # A full disk or a damaged file: hold on until it is mended.
            engine.report([describe(error)])
            next_at = store.clock.now() + LONGEST_SLEEP_SECONDS
        left_by_step, stepped_at = store.stamps(), store.clock.now()
        while not signals and stepped_at <= (now := store.clock.now()) < next_at:
            woken = engine.executor.wait(min(next_at - now, LONGEST_SLEEP_SECONDS))
            # A nudge is only a shortcut: a commit is noticed here even if its nudge never comes.
            changed = store.stamps() != left_by_step or users_files() != read_by_step
            if woken or changed or not is_announced():
                break


def _announce(
    store: Store,
    card: Card,
    executor: Threads,
    cleanup: ExitStack,
    check: Callable[[StoreWorld], object],
) -> None:
    """Become the daemon for this state and namespace, or refuse with `busy`."""
    disk, namespace = store.disk, card["namespace"]
    with Session(store, StoreWorld, "write", None) as tx:
        if others := presence.daemons(store, namespace):
            raise _already_running(others[0].get("namespace"), others[0].get("pid"))
        check(tx)
        tx.withdraw_command()  # A crash may have left an approval behind.
        tx.commit(force=True)  # Migrates 0.8.0's files, unless its daemon is still running.
        # Holding 0.8.0's lock too keeps its daemon off the migrated folder.
        old_lock = migration.old_daemon_lock(
            store, "default" if namespace == EVERY_NAMESPACE else namespace
        )
        stem = store.paths.beside_log(f"daemon-{tx.new_id()[:8]}")
        for path in presence.listed(store, ".card"):
            if not presence.is_held(store, path):
                disk.remove(path.removesuffix(".card") + ".fifo")
                disk.remove(path)
        disk.make_folder(store.paths.state_folder)
        _hold(store, stem + ".card", lines.encode(card), cleanup)
        cleanup.callback(disk.remove, stem + ".card")
        # Another state file in this folder may have it; that one's daemon is no rival of ours.
        _hold(store, old_lock, b"%d\n" % card["pid"], cleanup)
        store.own_fifo = stem + ".fifo"
        os.mkfifo(store.own_fifo, 0o600)
        cleanup.callback(disk.remove, store.own_fifo)
        # Opened for writing too, so that it never reads as ended when a writer leaves.
        executor.also_watch.append(
            os.open(store.own_fifo, os.O_RDWR | os.O_NONBLOCK | os.O_NOFOLLOW)
        )
        cleanup.callback(os.close, executor.also_watch[-1])


def _hold(store: Store, path: str, contents: bytes, cleanup: ExitStack) -> None:
    lock = store.disk.open_lock(path, create=True)
    assert lock is not None
    cleanup.callback(lock.close)
    if lock.acquire():
        store.disk.write(path, contents)


def _already_running(namespace: object, pid: object) -> TimerError:
    scope = "every namespace" if namespace == EVERY_NAMESPACE else f"namespace {namespace}"
    return TimerError("busy", f"daemon already running for {scope} (pid {pid})", "stop it first")


def _tell_systemd_ready(env: Mapping[str, str]) -> None:
    if address := env.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            try:
                manager.sendto(b"READY=1", "\0" + address[1:] if address[0] == "@" else address)
            except OSError:
                pass
