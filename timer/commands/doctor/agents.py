"""The doctor's checks of what lies between a wake-up and the end of its turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer import hosts
from timer.commands.doctor.checks import FAIL, OK, SKIP, WARN, Diagnosis, is_connected
from timer.core.errors import TimerError
from timer.core.turns import attention
from timer.system.connection import skills
from timer.system.connection.servers import Connection

if TYPE_CHECKING:
    from timer.commands.context import Context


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
            if is_connected(ctx, host):  # If not, its files are not our affair.
                troubles.append((f"{title}: {error}", f"put that right; {again}"))
            continue
        if is_connected(ctx, host) and not host.is_installed(ctx.env):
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
