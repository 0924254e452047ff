"""The doctor's checks of agent hosts, and of what lies between a wake-up and its turn's end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer import hosts
from timer.commands import hints, lookup
from timer.commands.doctor.delivery import daemons_in_use
from timer.commands.doctor.diagnosis import FAIL, OK, SKIP, WARN, Diagnosis
from timer.commands.service import healths, planning
from timer.core import audience, configured_hosts
from timer.core.errors import TimerError
from timer.core.turns import attention
from timer.core.wording import some
from timer.hosts import inboxes, preflight
from timer.hosts.configured import missing_programs
from timer.system.connection import skills
from timer.system.connection.servers import Connection
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.hosts.host import Host


def _is_connected(ctx: Context, host: Host) -> bool:
    """Whether Timer's skills are installed for it."""
    connection = Connection(host.facts, ctx.env, ctx.store, ctx.runner(), None)
    try:
        parts = skills.plan(connection, is_shared=host.reads_shared_skills(ctx.env), remove=False)
    except (TimerError, OSError):
        return False
    return any(part.action in ("none", "update", "remove") for part in parts)


def built_in_hosts(ctx: Context) -> Diagnosis:
    in_use, env = daemons_in_use(ctx)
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
        names = sorted(needed - found.keys()) or [
            n for n in HOSTS if _is_connected(ctx, hosts.named(n))
        ]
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
        host = hosts.named(name)
        if host.daemon and not host.daemon.is_running(runner, path, env):
            if unwoken := planning.left_unwoken(lately, [host]):
                return Diagnosis(FAIL, unwoken.problem, unwoken.fix)
            title = host.facts.title
            detail = f"no {title} daemon runs, so only open {title} threads wake"
            return Diagnosis(WARN, detail, f"run `timer setup --{name}-daemon`")
    return Diagnosis(OK, ", ".join(found.values()))


def other_hosts(ctx: Context) -> Diagnosis:
    settings, (in_use, env) = ctx.store.config.last_good(), daemons_in_use(ctx)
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


def connections(ctx: Context) -> Diagnosis:
    """Judged by the files that `connect` has written, as asking a host takes seconds."""
    connected, troubles = [], []
    for host in hosts.every():
        connection = Connection(host.facts, ctx.env, ctx.store, ctx.runner(), None)
        title, again = host.facts.title, f"run `timer connect {host.name}`"
        parts = []
        try:
            is_shared = host.reads_shared_skills(ctx.env)
            parts += skills.plan(connection, is_shared=is_shared, remove=False)
            parts += host.adjustments(connection, remove=False)
        except (TimerError, OSError) as error:
            if _is_connected(ctx, host):  # If not, its files are not our affair.
                troubles.append((f"{title}: {error}", f"put that right; {again}"))
            continue
        if _is_connected(ctx, host) and not host.is_installed(ctx.env):
            way_out = f"install it, or run `timer connect {host.name} --remove`"
            troubles.append((f"{title} is connected, but {host.name} is not on PATH", way_out))
        elif outdated := [part for part in parts if part.action in ("update", "remove")]:
            names = " and ".join(dict.fromkeys(part.part.replace("_", " ") for part in outdated))
            troubles.append((f"{title} has the {names} of another version or copy of Timer", again))
        elif any(part.action == "none" for part in parts):
            connected.append(title)
    if troubles:
        return Diagnosis(WARN, *("; ".join(each) for each in zip(*troubles, strict=True)))
    return Diagnosis(OK, ", ".join(connected)) if connected else Diagnosis(SKIP, "none")


def turns(ctx: Context) -> Diagnosis:
    with ctx.peek(refresh=None) as tx:
        found = attention.obstacles(tx)
    if not found:
        return Diagnosis(OK, "none is stalled or held")
    status = FAIL if any(each.kind in ("turn", "logged_out") for each in found) else WARN
    return Diagnosis(status, " ".join(each.message for each in found), "see `timer runs`")
