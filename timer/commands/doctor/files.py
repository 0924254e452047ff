"""The doctor's checks of the store and the config file."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from timer.commands import find, hints, lookup
from timer.commands.doctor.diagnosis import FAIL, OK, WARN, Diagnosis
from timer.core import quiet
from timer.core.consumers import cursor_of
from timer.core.documents import every_document
from timer.core.wording import counted, some
from timer.store.legacy import format_1, migration
from timer.store.world import LARGE_LOG_BYTES

if TYPE_CHECKING:
    from timer.commands.context import Context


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
