"""The daemon: an engine that is stepped at each deadline, nudge and finished errand."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping, Set
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from timer.core.audience import hooks_of
from timer.core.errors import TimerError
from timer.engine.deliverers import Deliverer
from timer.engine.engine import Duty, Engine, describe
from timer.engine.gates import Gates
from timer.engine.presence import Presence, refuse_rival, tell_systemd_ready
from timer.engine.threads import Threads
from timer.engine.upgrades import UpgradeWatch
from timer.store.failures import is_shortage
from timer.store.locks import Patience
from timer.store.session import Session
from timer.store.store import Store
from timer.store.transaction import MOST_AHEAD_SECONDS
from timer.store.world import StoreWorld
from timer.system.signals import STOPPING, trap

if TYPE_CHECKING:
    from timer.store.presence import Card

T = TypeVar("T")

# Monotonic clocks stop while the machine sleeps, so the wall clock is read at least this often.
LONGEST_SLEEP_SECONDS = 1.0
# Python's usual one. A command's is far higher, and would leave old passes in memory for hours.
_GARBAGE_THRESHOLD = 700
_WIND_DOWN_SECONDS = 330  # Longer than any gate may take.


def serve(
    store: Store,
    card: Card,
    duties: list[Duty],
    env: Mapping[str, str],
    say: Callable[[str], None],
    upgrade: UpgradeWatch | None,
) -> bool:
    """Run until SIGINT, SIGTERM or an upgrade, and say whether it was an upgrade.

    With no `upgrade` to watch for, do only what is due now.
    """
    executor = Threads()
    engine = Engine(store, duties, executor, say)
    deliverers = [duty for duty in duties if isinstance(duty, Deliverer)]
    signals: list[int] = []

    def on_signal(number: int) -> None:
        signals.append(number)
        executor.interrupt_wait()

    gc.set_threshold(_GARBAGE_THRESHOLD)
    with ExitStack() as cleanup:
        cleanup.callback(trap(on_signal, *STOPPING))
        store.patience = Patience(goes_on=lambda: bool(upgrade and not signals), say=say)
        announce = partial(_announce, store, card, deliverers, cleanup)
        while (presence := _unless_short(engine, announce, once=not upgrade)) is None:
            executor.wait(LONGEST_SLEEP_SECONDS)
            if signals:
                return False
        executor.also_watch.append(presence.nudges)
        # What cannot be recorded is left to the next daemon, as after a crash.
        cleanup.callback(_unless_short, engine, engine.stop, once=not upgrade)
        tell_systemd_ready(env)
        if upgrade is None:
            engine.run_once([*deliverers], lambda: bool(signals))
            return False

        def is_upgraded() -> bool:
            has_successor = upgrade.look(hooks_of(card))
            if upgrade.trouble and upgrade.trouble != card["trouble"]:
                say(f"timer: {upgrade.trouble}")
                presence.note_trouble(upgrade.trouble)
            return has_successor

        _run(engine, presence, until=lambda: bool(signals) or is_upgraded())
        _wind_down(engine, presence, signals)
    if not signals:
        say("timer: restarting into the new version")
    return not signals


def _unless_short(engine: Engine, act: Callable[[], T], *, once: bool) -> T | None:
    """A full disk or a want of descriptors is only reported, unless the daemon is to run once."""
    try:
        return act()
    except TimerError as error:
        if once or not is_shortage(error):
            raise
        engine.report([describe(error)])
        return None


def _announce(
    store: Store, card: Card, deliverers: list[Deliverer], cleanup: ExitStack
) -> Presence:
    """If it fails, nothing stays held."""
    with ExitStack() as held:
        with Session(store, StoreWorld, "write", None) as tx:
            refuse_rival(tx, card["namespace"])
            for deliverer in deliverers:
                deliverer.consumers(tx)  # A conflict refuses the start.
            tx.prune_approvals()  # A crash may have left an approval behind.
            tx.commit(force=True)  # Migrates 0.8.0's files, unless its daemon is still running.
            presence = Presence(tx, card, held)
        cleanup.push(held.pop_all())
    return presence


def _wind_down(engine: Engine, presence: Presence, signals: list[int]) -> None:
    """Let gates and deliveries end by themselves, as one that is cut off can cost a turn."""
    clock = engine.store.clock

    def see_through(is_running: Callable[[Set[str]], bool]) -> None:
        give_up_at = clock.monotonic() + _WIND_DOWN_SECONDS

        def is_over() -> bool:
            is_idle = not is_running(engine.running.keys())
            return is_idle or bool(signals) or clock.monotonic() > give_up_at

        _run(engine, presence, until=is_over)

    see_through(Gates.is_running)  # All else goes on meanwhile, so a lull costs nothing.
    for duty in engine.duties:
        if isinstance(duty, Gates):
            duty.start_no_more()
    see_through(Gates.is_running)  # In case no lull came.
    engine.duties = [duty for duty in engine.duties if not isinstance(duty, Deliverer)]
    see_through(Deliverer.is_running)


def _run(engine: Engine, presence: Presence, until: Callable[[], bool]) -> None:
    store, next_at = engine.store, 0.0
    while not until():
        if presence.is_gone():
            # Another daemon could now start unawares, and each would take the other for dead.
            folder = store.paths.log_folder
            raise TimerError("io_error", f"{folder} was removed under the daemon", "start it again")
        read_by_step = _users_files(store)  # Before the step, as a change to these sends no nudge.
        try:
            next_at = engine.step(at=next_at)
        except Exception as error:  # A full disk or a damaged file: hold on until it is mended.
            engine.report([describe(error)])
            next_at = store.clock.now() + LONGEST_SLEEP_SECONDS
        left_by_step, stepped_at = _stamps(store), store.clock.now()
        wake_at = next_at - MOST_AHEAD_SECONDS  # So that at a deadline only the writing is left.
        while not until() and stepped_at <= (now := store.clock.now()) < wake_at:
            woken = engine.executor.wait(min(wake_at - now, LONGEST_SLEEP_SECONDS))
            # A nudge is only a shortcut: a commit is noticed here even if its nudge never comes.
            changed = _stamps(store) != left_by_step or _users_files(store) != read_by_step
            if woken or changed or presence.is_gone():
                break


def _stamps(store: Store) -> object:
    try:
        return store.stamps()
    except OSError:  # The next step will meet it too, and say what it is.
        return None


def _users_files(store: Store) -> object:
    try:
        return store.config.version(), store.disk.stamp(store.paths.trusted)
    except OSError:
        return None
