"""The doctor's checks. `fail` means that a wake-up is being missed or would be; `warn`, not yet."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from timer import __version__
from timer.commands import find, hints, lookup
from timer.commands.service import LONGEST_LEASE_SECONDS, healths, planning
from timer.commands.service.planning import Flags
from timer.core import audience, configured_hosts, quiet
from timer.core.consumers import EVERY_NAMESPACE, cursor_of, is_deliverer
from timer.core.documents import every_document
from timer.core.errors import TimerError
from timer.core.names import key_of
from timer.core.schedules import BACKLOG_PAUSE, MANUAL_PAUSE, is_job, ledger
from timer.core.wording import counted, some
from timer.hosts import inboxes, named, preflight
from timer.hosts.configured import missing_programs
from timer.store import presence
from timer.store.documents import trust
from timer.store.documents.ledger import runs as ledger_runs
from timer.store.legacy import format_1, migration
from timer.store.world import LARGE_LOG_BYTES
from timer.system import notifications, programs
from timer.system.connection import skills
from timer.system.connection.servers import Connection
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.records import Json
    from timer.hosts.host import Host
    from timer.store.world import StoreWorld

OK, WARN, FAIL, SKIP = "ok", "warn", "fail", "skip"
_SKIPS_BEFORE_DOUBT = 10
_SETUP = "run `timer setup --notify` to be told yourself, or `timer setup` to wake agents"


class Diagnosis(NamedTuple):
    status: str
    detail: str
    fix: str | None = None


def _daemons(tx: StoreWorld) -> list[Flags]:
    return [Flags.of_card(card) for card in presence.daemons(tx.store)]


def _in_use(ctx: Context) -> tuple[list[Flags], dict[str, str]]:
    """What is running or installed, and the environment in which it would find programs."""
    installed = planning.manager(ctx).installed()
    with ctx.peek(refresh=None) as tx:
        flags = [*_daemons(tx), *filter(None, [Flags.of(installed)])]
    return flags, {**ctx.env, **(installed.env if installed else {})}


def store(ctx: Context) -> Diagnosis:
    paths = ctx.store.paths
    with ctx.peek(refresh=None) as tx:
        for document in every_document():
            for role in ctx.store.roles(document):
                tx.document(document, role)
        consumers = tx.registry["consumers"]
        if tx.migrating:
            migration.refuse_if_old_daemon_runs(ctx.store)
        format_1.old_daemons(ctx.store)
        for record in lookup.all_scheduled(tx):
            tx.payload(record)
        if tx.files.blocked:
            raise tx.files.blocked
        is_blank = tx.log.size and not ctx.store.disk.read(paths.state, 0, 1)
    for folder in (paths.state_folder, paths.log_folder):
        if os.path.isdir(folder) and not os.access(folder, os.W_OK):
            return Diagnosis(FAIL, f"{folder} cannot be written from here", "allow writing to it")
    # A state file that is new to a shared log is blank too, with nothing to recover.
    damaged = find("repair").call(ctx, dry_run=True)["files"] if is_blank else []
    if any(file["recovered"] for file in damaged):
        detail = f"{paths.state} is empty or missing, but the log has live timers"
        return Diagnosis(FAIL, detail, "run `timer repair`")
    counts = f"{len(lookup.all_scheduled(tx))} live, {counted(len(consumers), 'consumer')}"
    older = "; in 0.8.0's format until the first write" if tx.migrating else ""
    return Diagnosis(OK, f"{paths.state}: {counts}{older}")


def config(ctx: Context) -> Diagnosis:
    file = ctx.store.config
    if problem := file.problem():
        return Diagnosis(FAIL, problem.message, problem.hint or "correct the file")
    if warning := quiet.warning(file.checked()):
        return Diagnosis(WARN, *warning)
    return Diagnosis(OK, file.path if file.stamp() else "no file, so the defaults")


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


def is_connected(ctx: Context, host: Host) -> bool:
    """Its skills tell."""
    connection = Connection(host.facts, ctx.env, ctx.store, ctx.runner(), None)
    try:
        parts = skills.plan(connection, is_shared=host.reads_shared_skills(ctx.env), remove=False)
    except (TimerError, OSError):
        return False
    return any(part.action in ("none", "update", "remove") for part in parts)


def hosts(ctx: Context) -> Diagnosis:
    in_use, env = _in_use(ctx)
    waking = [flags for flags in in_use if flags.wakes_agents]
    if not waking:
        return Diagnosis(SKIP, "no daemon wakes agents")
    found, runner = preflight.find_hosts(env), ctx.runner()
    with ctx.peek() as tx:
        needed = {
            route.host.name for route in map(audience.route, lookup.all_scheduled(tx)) if route
        }
        lately = [h for f in waking for h in healths(tx, f, running=True, longest_lease=0)]
    needed &= HOSTS.keys()
    others = configured_hosts.having(ctx.store.config.last_good(), configured_hosts.WAKE)
    if others and not (found or needed):
        return Diagnosis(SKIP, "no built-in host is installed")
    if not found or needed - found.keys():
        names = sorted(needed - found.keys()) or [n for n in HOSTS if is_connected(ctx, named(n))]
        lacking = " or ".join(names) or "any agent host"
        return Diagnosis(FAIL, f"the daemon cannot find {lacking}", "install it; run `timer setup`")
    for name, path in found.items():
        try:
            preflight.check_host(runner, name, path, env)
        except TimerError as error:
            return Diagnosis(
                FAIL if name in needed or len(found) == 1 else WARN, error.message, error.hint
            )
    for name, path in found.items():
        host = named(name)
        if host.daemon and not host.daemon.is_running(runner, path, env):
            if unwoken := planning.left_unwoken(lately, [host]):
                return Diagnosis(FAIL, unwoken.problem, unwoken.fix)
            title = host.facts.title
            detail = f"no {title} daemon runs, so only open {title} threads wake"
            return Diagnosis(WARN, detail, f"run `timer setup --{name}-daemon`")
    return Diagnosis(OK, ", ".join(found.values()))


def other_hosts(ctx: Context) -> Diagnosis:
    settings, (in_use, env) = ctx.store.config.last_good(), _in_use(ctx)
    with ctx.peek() as tx:
        for record in lookup.all_scheduled(tx):
            route, agent = audience.route(record), record.get("action", {}).get("agent")
            for use, name in (("wake", route and route.host.name), ("run", agent)):
                if name and name not in HOSTS and not configured_hosts.command(settings, name, use):
                    cancel = hints.for_record("cancel", record, ctx.namespace())
                    detail = f"{record['label']} needs hosts.{name}.{use}, which is not set"
                    return Diagnosis(FAIL, detail, f"set it, or run {cancel}")
    if missing := list(missing_programs(settings, env)):
        return Diagnosis(FAIL, "; ".join(missing), "install it, or give its whole path")
    if not settings["hosts"]:
        return Diagnosis(SKIP, "the config has none")
    waking = configured_hosts.having(settings, configured_hosts.WAKE)
    if waking and not any(flags.wakes_agents for flags in in_use):
        return Diagnosis(WARN, f"no daemon wakes agents of {some(waking)}", "run `timer setup`")
    return Diagnosis(OK, ", ".join(settings["hosts"]))


def notifier(ctx: Context) -> Diagnosis:
    in_use, env = _in_use(ctx)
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
            f"{found.name} shows notifications, but nothing here can play their sound",
            "install canberra-gtk-play, pw-play or paplay,"
            " or run `timer config set notify.sound false`",
        )
    if advice := notifications.PERMISSION_ADVICE.get(found.name):
        return Diagnosis(OK, f"{found.name}; macOS does not say if it shows them. If not, {advice}")
    return Diagnosis(OK, found.name)


def pinned_log(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        size = tx.log.size
        cursors = {name: cursor_of(tx.registry, name) for name in tx.registry["consumers"]}
    behind = sorted(
        (n for n in cursors if size - cursors[n] > LARGE_LOG_BYTES), key=cursors.__getitem__
    )
    if not behind:
        return Diagnosis(OK, f"the log is {size >> 10} KiB, and no consumer is far behind")
    detail = f"{(size - cursors[behind[0]]) >> 10} KiB of the log is kept for {some(behind)}"
    forget = hints.typed("forget", *hints.naming(behind[0]))
    return Diagnosis(WARN, detail, f"if it is unused, run {forget}")


def dead_letters(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        letters = tx.dead_letters
    if not letters:
        return Diagnosis(OK, "none")
    return Diagnosis(
        FAIL,
        f"{counted(len(letters), 'event')} never delivered; the last: {letters[-1].get('error')}",
        "see `timer dead list`, then run `timer dead retry --all` or `timer dead drop --all`",
    )


def waiting_turns(ctx: Context) -> Diagnosis:
    waiting = inboxes.backlogs(ctx.store)
    if not waiting:
        return Diagnosis(OK, "none")
    details, fixes = [], []
    for backlog in waiting:
        reason = backlog.why_stuck(ctx.env, ctx.store)
        details.append(backlog.describe(reason))
        if backlog.problem:
            fixes.append(f"mend the cause, then run `{backlog.retry}`")
        elif reason:
            fixes.append(f"release the turn in {backlog.host.title} as described, or close it")
        else:
            again = f"run `timer connect {backlog.host.name}`"
            fixes.append(f"if it is open and idle, {again}; else run `{backlog.retry}`")
    status = FAIL if waiting[0].problem else WARN
    return Diagnosis(status, ". ".join(details), "; ".join(dict.fromkeys(fixes)))


def paused_schedules(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        live, enabled = tx.state["series"], tx.settings["schedules.enabled"]
    paused = [schedule for schedule in live if schedule["status"] == "paused"]
    if tripped := [schedule for schedule in paused if schedule.get("pause_reason") != MANUAL_PAUSE]:
        first = tripped[0]
        names = some(
            [f"{key_of(schedule)} ({schedule.get('pause_reason')})" for schedule in tripped]
        )
        cure = (
            "take its ticks, or"
            if first.get("pause_reason") == BACKLOG_PAUSE
            else "mend the cause, then"
        )
        resume = hints.for_record("resume", first, ctx.namespace(), by="key")
        return Diagnosis(FAIL, f"paused without being asked: {names}", f"{cure} run {resume}")
    if not enabled and (jobs := [key_of(schedule) for schedule in live if is_job(schedule)]):
        detail = f"schedules.enabled is false, which stops {some(jobs)}"
        return Diagnosis(WARN, detail, "run `timer config set schedules.enabled true`")
    return Diagnosis(OK, f"paused by hand: {some([*map(key_of, paused)])}" if paused else "none")


def untrusted_commands(ctx: Context) -> Diagnosis:
    with ctx.peek() as tx:
        items = [i for i in trust.inventory(tx) if not tx.may_run(i)]
    if not items:
        return Diagnosis(OK, "none")
    approve = hints.to_approve(items[0].key, items[0].namespace)
    detail = f"not run until approved: {some([item.key for item in items])}"
    return Diagnosis(FAIL, detail, f"review them with `timer trust`, then run {approve}")


def gates(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        gated = [schedule for schedule in tx.state["series"] if "gate" in schedule]
        figures = ledger.figures_by("id", ledger_runs(tx)) if gated else {}
    for schedule in gated:
        runs, name = schedule.get("gate_runs", 0), key_of(schedule)
        where = hints.scope(schedule["namespace"], ctx.namespace())
        look = hints.typed("runs", f"--key={name}", *where)
        seen = figures.get(schedule["id"], {})
        if runs >= _SKIPS_BEFORE_DOUBT and not (schedule.get("gate_wakes") or seen.get("fires")):
            detail = f"the gate of {name} has run {runs} times and never woken anybody"
            return Diagnosis(WARN, detail, f"check that it can; see {look}")
        if seen.get("fail_opens", 0) > 1 and seen["fail_opens"] == seen["fires"] + seen["skipped"]:
            return Diagnosis(
                WARN, f"the gate of {name} always fails, so it wakes each time", f"see {look}"
            )
    return Diagnosis(OK, f"{len(gated)} in use" if gated else "none")
