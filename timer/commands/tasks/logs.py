"""`task logs`: what the attempts at a task, and their gates, have printed."""

from __future__ import annotations

import codecs
from typing import TYPE_CHECKING

from timer.commands.logs import MOST_FOR_A_MODEL
from timer.commands.tasks.pool import answer
from timer.core.errors import TimerError
from timer.core.pool.stored import FINAL
from timer.core.wording import quoted
from timer.engine.blocking import wait_for
from timer.store.run_logs import RunLog

if TYPE_CHECKING:
    from timer.commands.tasks.pool import PoolHandle
    from timer.core.pool.records import TaskAttempt
    from timer.core.records import Json
    from timer.store.store import Store
    from timer.store.world import StoreWorld


def log_of(store: Store, attempt: TaskAttempt) -> RunLog:
    return RunLog(store, f"task-{attempt['id'][:8]}", attempt["id"])


class _TaskLog:
    """The attempts' logs one after the other, each under a heading."""

    def __init__(self, handle: PoolHandle, task_id: str) -> None:
        self._handle = handle
        self._task_id = task_id
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._logs: dict[str, RunLog] = {}
        self._headings: dict[str, str] = {}  # Those not yet shown.
        self._is_mid_line = False

    def look(self, tx: StoreWorld) -> bool | None:
        """True once no further attempt will come by itself."""
        task = self._handle.load(tx).get(self._task_id)
        for attempt in task.get("attempts", ()):
            if attempt["id"] not in self._logs:
                self._logs[attempt["id"]] = log_of(tx.store, attempt)
                who = f"by {attempt['worker']}, at {tx.iso(attempt['started_at'])}"
                self._headings[attempt["id"]] = f"[timer: attempt {attempt['number']}, {who}]\n"
        return task["status"] in (*FINAL, "blocked") or None

    def news(self) -> str:
        text = ""
        for name, log in self._logs.items():
            if heading := self._headings.pop(name, None):
                text += "\n" * self._is_mid_line + heading
            text += self._decoder.decode(b"".join(log.read()))
            self._is_mid_line = not text.endswith("\n") if text else self._is_mid_line
        return text

    @property
    def left_out(self) -> int:
        return sum(log.left_out for log in self._logs.values())


def show(handle: PoolHandle, task_id: str, *, follow: bool) -> Json:
    ctx, task_log = handle.ctx, _TaskLog(handle, task_id)
    with ctx.read(refresh=None) as tx:
        has_ended = task_log.look(tx)
    if follow and not has_ended:
        ctx = ctx.staying()

        def stream() -> None:
            if text := task_log.news():
                ctx.stream(answer("output", task_id=task_id, output=text))

        if ctx.owns_process:
            ctx.while_waiting = stream
        has_ended = wait_for(ctx, task_log.look, None, roles=[handle.role])
    if not (text := task_log.news()) and not follow:
        hint = "only `task run` and `task work` keep one" if has_ended else "--follow waits for one"
        raise TimerError("not_found", f"task {quoted(task_id)} has no log", hint)
    result = answer("logs", task_id=task_id, ended=bool(has_ended), output=text)
    if task_log.left_out:
        result["left_out_bytes"] = task_log.left_out
    if ctx.is_confined and len(text) > MOST_FOR_A_MODEL:
        result["output"] = text[-MOST_FOR_A_MODEL:]
        result["hint"] = "this is its end; run it in a shell for all of it"
    return result
