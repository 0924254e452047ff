"""The doctor's checks of the daemon, its service and the desktop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer import __version__
from timer.commands import lookup
from timer.commands.doctor.diagnosis import FAIL, OK, SKIP, WARN, Diagnosis
from timer.commands.service import LONGEST_LEASE_SECONDS, healths, planning
from timer.commands.service.planning import Flags
from timer.core import audience
from timer.core.consumers import EVERY_NAMESPACE, is_deliverer
from timer.core.errors import TimerError
from timer.core.wording import some
from timer.store import presence
from timer.store.legacy import migration
from timer.system import notifications, programs

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.records import Json
    from timer.store.world import StoreWorld

_SETUP = "run `timer setup --notify` to be told yourself, or `timer setup` to wake agents"


def _daemons(tx: StoreWorld) -> list[Flags]:
    return [Flags.of_card(card) for card in presence.daemons(tx.store)]


def daemons_in_use(ctx: Context) -> tuple[list[Flags], dict[str, str]]:
    """What is running or installed, and the environment in which it would find programs."""
    installed = planning.manager(ctx).installed()
    with ctx.peek(refresh=None) as tx:
        flags = [*_daemons(tx), *filter(None, [Flags.of(installed)])]
    return flags, {**ctx.env, **(installed.env if installed else {})}


def _reaches(flags: Flags, item: Json) -> bool:
    is_served = flags.namespace in (EVERY_NAMESPACE, item["namespace"])
    return is_served and audience.delivers(vars(flags), item)


def _stall(found: Json) -> str:
    cause = found.get("last_error", {}).get("message")
    return f"{found['consumer']}: {cause or ', '.join(found['stall_reasons'])}"


def daemon(ctx: Context) -> Diagnosis:
    with ctx.peek() as tx:
        if tx.migrating:
            migration.refuse_if_old_daemon_runs(ctx.store)
        running = _daemons(tx)
        # Whoever claims or drains a namespace needs no daemon.
        polled = {
            consumer["filters"]["namespace"]
            for consumer in tx.registry["consumers"].values()
            if not is_deliverer(consumer) and consumer["last_progress_at"]
        }
        items: list[Json] = [
            {**r, "ref": audience.conversation_of(tx, r)} for r in lookup.all_scheduled(tx)
        ]
        unheard = [i for i in items if not any(_reaches(flags, i) for flags in running)]
        stalled = [
            found
            for flags in running
            if flags.delivers
            for found in healths(tx, flags, running=True, longest_lease=LONGEST_LEASE_SECONDS)
            if not found["delivering"] and "reason" not in found
        ]
    if behind := [found for found in stalled if found["lag_bytes"]]:
        fix = "mend the cause; `timer consumers` shows each delivery's state"
        return Diagnosis(FAIL, _stall(behind[0]), fix)
    missed = [item for item in unheard if item["namespace"] not in polled]
    if running and not missed and any(flags.delivers for flags in running):
        if stalled:  # Nothing is waiting; what was given up on is among the dead letters.
            fix = "mend the cause, if it remains; the next success clears this"
            return Diagnosis(WARN, _stall(stalled[0]), fix)
        served = (
            "every namespace" if f.namespace == EVERY_NAMESPACE else f.namespace for f in running
        )
        return Diagnosis(OK, f"running for {', '.join(served)}")
    if not missed:
        detail = "none that delivers is running" if running else "none is running"
        return Diagnosis(WARN if polled else FAIL, detail, _SETUP)
    setups = {
        "`timer setup`" if audience.is_for_agent(i) else "`timer setup --notify`" for i in missed
    }
    detail = "none that is running would deliver" if running else "none is running to deliver"
    if running and all("action" in item for item in missed):
        detail = "none that is running would tell you the result of"
    names = some([item["label"] for item in missed])
    return Diagnosis(FAIL, f"{detail} {names}", f"run {' and '.join(sorted(setups))}")


def daemon_version(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        cards = presence.daemons(tx.store)
    restart = "restart it; for the service, run `timer setup` with the flags that you gave it"
    for card in cards:
        if trouble := card.get("trouble"):
            return Diagnosis(WARN, trouble, f"mend that, and it tries again; or {restart}")
        if presence.is_outdated(card):
            return Diagnosis(
                WARN, f"the daemon (pid {card.get('pid')}) is of another release", restart
            )
    return Diagnosis(OK, __version__) if cards else Diagnosis(SKIP, "no daemon is running")


def service(ctx: Context) -> Diagnosis:
    manager = planning.manager(ctx)
    installed = manager.installed()
    if installed is None:
        return Diagnosis(WARN, "not installed, so no daemon starts at login", _SETUP)
    flags, again = Flags.of(installed), "run `timer setup` again"
    if flags is None:
        return Diagnosis(FAIL, f"{manager.path} does not run `timer daemon`", again)
    if elsewhere := planning.other_state(ctx, installed):
        return Diagnosis(FAIL, f"it watches {elsewhere}, not {ctx.store.paths.state}", again)
    for program in (installed.argv[0], *flags.hooks):
        if not programs.which(ctx.env, program):
            return Diagnosis(FAIL, f"it runs {program}, which is gone", again)
    if not manager.is_running():
        return Diagnosis(
            FAIL, "installed, but not running", f"see {manager.where_to_look()}; {again}"
        )
    if installed.env.get("TIMER_SERVICE_VERSION") != __version__:
        return Diagnosis(WARN, f"this release's `timer setup` did not write {manager.path}", again)
    return Diagnosis(OK, f"running under {manager.platform}")


def notifier(ctx: Context) -> Diagnosis:
    in_use, env = daemons_in_use(ctx)
    is_wanted = any(flags.notify for flags in in_use)
    settings = ctx.store.config.last_good()
    try:
        found = notifications.notifier(env, settings)
    except TimerError as error:
        if is_wanted and settings["notify.url"] and not settings[notifications.CUSTOM]:
            return Diagnosis(OK, "notify.url, with no desktop")
        return Diagnosis(
            FAIL if is_wanted else SKIP, error.message, error.hint if is_wanted else None
        )
    if not is_wanted:
        return Diagnosis(SKIP, "no daemon notifies")
    if settings["notify.sound"] and not notifications.players(env):
        return Diagnosis(
            WARN,
            f"found {found.name}, but no program to play a sound",
            "install canberra-gtk-play, pw-play or paplay,"
            " or run `timer config set notify.sound false`",
        )
    if advice := notifications.PERMISSION_ADVICE.get(found.name):
        return Diagnosis(OK, f"{found.name}; macOS does not say if it shows them. If not, {advice}")
    return Diagnosis(OK, f"found {found.name}")
