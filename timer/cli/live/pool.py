"""`task run` on a terminal: the progress, each worker's task, and the merge queue."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli import summary, table
from timer.cli.live.frames import Pace
from timer.cli.rows import HEADING, Row
from timer.commands.tasks.pool import PoolHandle
from timer.core.pool import rests, views

if TYPE_CHECKING:
    from timer.cli.live.screen import Screen
    from timer.commands.context import Context
    from timer.core.pool.pool import Pool
    from timer.core.pool.records import Task

_WORKERS = Row("WORKERS", HEADING, "FOR", "BY")
_QUEUE = Row("MERGE QUEUE", HEADING)


class PoolView:
    def __init__(self, ctx: Context, root: str | None, screen: Screen) -> None:
        self._handle = PoolHandle(ctx.staying(), root)
        self._screen = screen
        self._pace = Pace(ctx.store, screen)
        self._lines: list[str] = []
        self._title = ""

    def remark(self, text: str) -> None:
        self._screen.remark(text)
        self._screen.draw(self._lines, self._title)

    def draw(self) -> None:
        if not self._pace.is_due():
            return
        with self._handle.ctx.peek(None) as tx:
            pool = self._handle.load(tx)
            progress, sections = _progress(pool), _sections(pool)
            self._pace.note_frame(tx, [])
        look = self._screen.look
        rows = summary.stacked(sections)
        lines = [*table.lay_out([progress], look, bars=True)]
        lines += ["", *table.lay_out(rows, look)] if rows else []
        self._lines = ["", *lines][: max(1, look.height - 1)]
        self._title = f"{progress.amount} {progress.label}"
        self._screen.draw(self._lines, self._title)


def _progress(pool: Pool) -> Row:
    counts = views.counts(pool.record["tasks"])
    done, total = counts["completed"], len(pool.tasks) - counts["cancelled"]
    tokens = sum(task.get("tokens", 0) for task in pool.tasks.values())
    facts = [f"{counts['blocked']} blocked"] * bool(counts["blocked"])
    facts += [f"{tokens:,} tokens"] * bool(tokens)
    status = "paused" if counts["blocked"] else "running"
    name = pool.record.get("branch", "")
    return Row(name, status, f"{done}/{total}", ", ".join(facts), share=done / max(total, 1))


def _sections(pool: Pool) -> dict[Row, list[Row]]:
    def row(task: Task, detail: str) -> Row:
        elapsed = summary.elapsed(max(0, pool.now - task["claimed_at"]))
        return Row(task["task_id"], "running", elapsed, task["claimed_by"], detail)

    staged = [(views.brief(pool, task).get("stage", "working"), task) for task in pool.held()]
    workers = [row(task, task["title"]) for stage, task in staged if stage == "working"]
    for worker in pool.record["workers"]:
        if until := rests.until(pool, worker):
            left = summary.elapsed(until - pool.now)
            workers.append(Row("resting", "paused", "", worker["worker"], f"for another {left}"))
    queue = [row(task, "at the quality gate") for stage, task in staged if stage == "gate"]
    queue += [row(task, "waiting its turn") for stage, task in staged if stage == "queued"]
    return {_WORKERS: workers, _QUEUE: queue}
