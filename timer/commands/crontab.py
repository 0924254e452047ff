"""`timer import crontab`: a job for each line."""

from __future__ import annotations

import os
import pwd
from contextlib import suppress
from itertools import chain, count
from typing import TYPE_CHECKING

from timer.commands import approval, common
from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.core import crontab, timers, value_types
from timer.core.actions import options as action_options
from timer.core.errors import TimerError
from timer.core.names import key_of
from timer.core.schedules import lifecycle, options, slots
from timer.core.stored_commands import action_of
from timer.store import presence
from timer.store.documents import trust
from timer.system import programs

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.command_records import StoredCommand
    from timer.core.records import Address, Json, Schedule, ScheduleSpec
    from timer.store.world import StoreWorld

_MAX_BYTES = 4 << 20
_PATH_UNDER_CRON = "/usr/bin:/bin"


def _spec(ctx: Context, tx: StoreWorld, entry: crontab.CrontabEntry) -> ScheduleSpec:
    variables = _variables(entry)
    command: StoredCommand = {
        "argv": entry.argv,
        "cwd": os.path.join(ctx.path("~"), variables.get("HOME", "")).rstrip("/") or "/",
        "path": variables.get("PATH", _PATH_UNDER_CRON),
        "variables": sorted(variables),
    }
    action = action_options.build({"stdin": entry.stdin}, command, repeats=True)
    given = {"cron": entry.expression or slots.AT_BOOT, "tz": entry.zone, "action": action}
    # Cron goes by the machine's zone, whatever Timer's default is.
    return options.build(given, tx.store.clock.zone_name, None)


def _variables(entry: crontab.CrontabEntry) -> dict[str, str]:
    usual = {"SHELL": "/bin/sh"}
    with suppress(KeyError):  # In a container, the user may have no name.
        usual["LOGNAME"] = pwd.getpwuid(os.getuid()).pw_name
    return action_options.check_variables("the crontab", usual | entry.variables)


def _label(tx: StoreWorld, namespace: str, entry: crontab.CrontabEntry) -> str:
    """One that no other schedule has, such as the job that an edited line used to be."""
    others = [s for s in tx.state["series"] if s["namespace"] == namespace]
    taken = {
        name.casefold() for schedule in others for name in (schedule["label"], key_of(schedule))
    }
    labels = chain([entry.label], (f"{entry.label}-{number}" for number in count(2)))
    return next(label for label in labels if label.casefold() not in taken)


def _is_as_stored(tx: StoreWorld, old: Schedule, spec: ScheduleSpec, variables: Json) -> bool:
    is_same = (old.get("action"), old.get("timezone")) == (spec["action"], spec["timezone"])
    return is_same and trust.grounds(tx, action_of(old)) == (
        trust.APPROVED,
        {"variables": variables},
    )


def _take(ctx: Context, tx: StoreWorld, args: Args, entry: crontab.CrontabEntry) -> Json:
    namespace, spec, variables = ctx.namespace(args), _spec(ctx, tx, entry), _variables(entry)
    old = timers.schedule_with_key(tx, namespace, entry.key)
    address: Address = {
        "key": entry.key,
        "label": old["label"] if old else _label(tx, namespace, entry),
        "namespace": namespace,
        "owner": ctx.owner(args),
        "message": None,
        "ref": None,
        "payload": None,
    }
    if old and _is_as_stored(tx, old, spec, variables):
        job, happened = old, "existing"
    else:
        job, happened = lifecycle.start(tx, address, spec, replace=True)
        if not args.dry_run:
            approval.approve_if_possible(ctx, tx, action_of(job), spec["action"], variables)
    return {
        "line_number": entry.line_number,
        "change": happened,
        "key": entry.key,
        "label": job["label"],
        "cron": job["cron"],
        "timezone": job["timezone"],
        "next_at": None if entry.at_boot else tx.iso(job["next_at"]),
        "command": entry.argv[-1],
    }


@Operation(
    "import crontab",
    "Make a job of each line of a crontab. It runs nothing now, and leaves the crontab alone.",
    [
        Arg("file", value_types.PATH, "The crontab, or - for stdin.", POSITIONAL, required=True),
        Arg("dry_run", value_types.FLAG, "Show what it would do, and store nothing."),
        *common.SCOPE,
    ],
    example="crontab -l | timer import crontab - --dry-run",
    events=("imported", "preview"),
    batchable=False,
)
def import_crontab(ctx: Context, args: Args) -> Reply:
    ctx.store.config.checked()
    # Not those that cannot log in, such as `mail` and `backup`: programs have such names too.
    accounts = {entry.pw_name for entry in pwd.getpwall() if entry.pw_shell.endswith("sh")}
    users = {name for name in accounts if not programs.which(ctx.env, name)}
    found = crontab.read(ctx.read_file(args.file, _MAX_BYTES), users)
    namespace = ctx.namespace(args)
    jobs, refused = [], [line._asdict() for line in found.refused]
    with (ctx.peek if args.dry_run else ctx.write)() as tx:
        for entry in found.entries:
            try:
                jobs.append(_take(ctx, tx, args, entry))
            except TimerError as error:
                if error.code not in ("invalid", "conflict", "owner_mismatch"):
                    raise
                line = f"{entry.expression or slots.AT_BOOT} {entry.argv[-1]}"
                refusal = crontab.RefusedLine(
                    entry.line_number, line, error.message, error.hint or ""
                )
                refused.append(refusal._asdict())
        keys = {entry.key for entry in found.entries}
        others = [
            {"key": key_of(job), "label": job["label"]}
            for job in tx.state["series"]
            if job["namespace"] == namespace
            and crontab.is_key(key_of(job))
            and job["key"] not in keys
        ]
        is_served = bool(presence.daemons(tx.store, namespace))
    return reply(
        "preview" if args.dry_run else "imported",
        "timer.runs.v1",
        jobs=jobs,
        refused=sorted(refused, key=lambda line: line["line_number"]),
        notes=[note._asdict() for note in found.notes],
        not_in_file=others,
        daemon_running=is_served,
    )
