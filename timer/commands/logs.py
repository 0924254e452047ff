"""`timer logs`: what a run has printed."""

from __future__ import annotations

import codecs
from typing import TYPE_CHECKING

from timer.commands import common, hints, lookup
from timer.commands.operation import Arg, Operation, reply
from timer.core import value_types
from timer.core.actions import attempts
from timer.core.errors import TimerError, invalid
from timer.core.names import fold, key_of
from timer.core.record_kinds import LIVE, SCHEDULED
from timer.core.wording import quoted
from timer.engine.blocking import wait_for
from timer.store.documents import ledger
from timer.store.run_logs import RunLog

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.records import Json, Scheduled
    from timer.store.world import StoreWorld

MOST_FOR_A_MODEL = 20_000  # Characters.


def _by_run_id(tx: StoreWorld, namespace: str, prefix: str, record: Scheduled | None) -> Json:
    """A key may have been used by several records, so the run is looked for under the key."""
    runs = [
        {field: run.get(field) for field in ("id", "key", "run_id")}
        for run in ledger.runs(tx)
        if str(run["run_id"]).startswith(prefix)
        and run.get("namespace") == namespace
        and (record is None or fold(str(run.get("key"))) == fold(key_of(record)))
    ]
    if len(runs) > 1:
        raise TimerError(
            "ambiguous", f"{len(runs)} runs begin with {prefix}", "give more of its id"
        )
    if not runs:
        raise TimerError("not_found", f"run not found: {prefix}", "`timer runs` lists them")
    return runs[0]


def _newest(record: Scheduled, *, follow: bool) -> Json | None:
    """The run to show, or None if there is to be one that can be waited for."""
    if "action" not in record:
        raise invalid(f"{quoted(record['label'])} runs nothing, so it has no log")
    execution, last = record.get("execution"), record.get("last_run")
    if execution and (follow or execution["attempts"] or not last):
        run_id = execution["run_id"]
    elif last:
        run_id = last["run_id"]
    elif follow and record["status"] in LIVE:
        return None
    else:
        hint = "--follow waits for it" if record["status"] in LIVE else None
        raise TimerError("not_found", f"{quoted(record['label'])} has not run", hint)
    return {"id": record["id"], "key": key_of(record), "run_id": run_id}


class _Shown:
    """The run that was asked for, once it exists, and the text of its log so far."""

    def __init__(self, ctx: Context, args: Args) -> None:
        self._ctx = ctx
        self._args = args
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._log: RunLog | None = None
        self._tail = args.tail
        self.record_id: str | None = None
        self.run: Json = {}

    def look(self, tx: StoreWorld) -> bool | None:
        """True once the run has ended."""
        if not self._log and (run := self._find(tx)):
            self.run, self.record_id = run, run["id"]
            self._log = RunLog(tx.store, str(run["id"]), run["run_id"])
        return bool(self._log and not attempts.find(tx, self.run["run_id"])) or None

    def _find(self, tx: StoreWorld) -> Json | None:
        args, namespace = self._args, self._ctx.namespace(self._args)
        if self.record_id:
            record: Scheduled | None = lookup.by_ident(tx, SCHEDULED, namespace, self.record_id)
        else:
            record = lookup.named(tx, SCHEDULED, namespace, args)
        if args.run:
            return _by_run_id(tx, namespace, args.run, record)
        if record is None:
            raise invalid("logs needs a label, or --run", "`timer runs` lists them")
        self.record_id = record["id"]
        return _newest(record, follow=args.follow)

    @property
    def left_out(self) -> int:
        return self._log.left_out if self._log else 0

    def news(self, *, is_last: bool = False) -> str:
        if self._log is None:
            return ""
        text = self._decoder.decode(b"".join(self._log.read()), is_last)
        if (lines := self._tail) is not None:
            self._tail, body = None, text.removesuffix("\n")
            text = "\n".join(body.split("\n")[-lines:]) + text[len(body) :] if lines else ""
        return text


@Operation(
    "logs",
    "Show what a run has printed.",
    [
        *common.LOOKUP,
        Arg("run", value_types.NAME, "An id from `timer runs`, or its start; else the newest run."),
        Arg("tail", value_types.AMOUNT, "Only the last so many lines."),
        Arg("follow", value_types.FLAG, "Go on until the run has ended."),
        *common.SCOPE,
    ],
    example="timer logs backup --tail 20",
    events=("logs", "output"),
    errors=("not_found", "ambiguous", "cancelled"),
    reads_only=True,
    batchable=False,
)
def logs(ctx: Context, args: Args) -> Reply:
    shown = _Shown(ctx, args)
    with ctx.read() as tx:
        has_ended = shown.look(tx)
    if args.follow and not has_ended:
        ctx = ctx.staying()

        def stream() -> None:
            if text := shown.news():
                ctx.stream(reply("output", "timer.runs.v1", **shown.run, output=text))

        if ctx.owns_process:
            ctx.while_waiting = stream
        namespace = ctx.namespace(args)
        has_ended = wait_for(
            ctx, shown.look, None, namespace=namespace, checks=lambda r: r["id"] == shown.record_id
        )
    text = shown.news(is_last=True)
    result = reply("logs", "timer.runs.v1", **shown.run, ended=bool(has_ended), output=text)
    if shown.left_out:
        result["left_out_bytes"] = shown.left_out
    if ctx.is_confined and len(text) > MOST_FOR_A_MODEL:
        result["output"] = text[-MOST_FOR_A_MODEL:]
        line = hints.typed("logs", "--run", result["run_id"][:8], *hints.scope(ctx.namespace(args)))
        result["hint"] = f"this is its end; {line} in a shell has it all"
    return result
