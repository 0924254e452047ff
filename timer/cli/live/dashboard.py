"""`timer watch` on a terminal: what needs you, and all that is live, on one read-only screen."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from timer.cli import cells, output, rows, summary, table
from timer.cli.live import frames
from timer.cli.live.screen import Screen
from timer.cli.rows import HEADING, Row
from timer.commands import lookup
from timer.commands.report.needs import Need, needs
from timer.core.durations import NEVER
from timer.core.record_kinds import LIVE, SCHEDULE, TIMER
from timer.engine import refresh
from timer.engine.blocking import POLL_SECONDS

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.record_kinds import RecordKind
    from timer.core.records import Scheduled, Timer
    from timer.store.world import StoreWorld

    S = TypeVar("S", bound=Scheduled)

MOST_EXPIRED = 3
_TIMERS = Row("TIMERS", HEADING, "LEFT", "ENDS")
_SCHEDULES = Row("SCHEDULES", HEADING, "NEXT IN", "AT")


def run(ctx: Context, args: Args) -> int:
    """Show the dashboard until nothing on it is live any more, or the person leaves."""
    dashboard = Dashboard(ctx, ctx.namespace(args), ctx.owner(args) if args.mine else None)
    with ctx.peek(refresh.everything) as tx:
        dashboard.read(tx)
    if dashboard.is_live and not args.once:
        with Screen(ctx.env, full=True) as screen:
            if not _show(ctx, dashboard, screen, args.interval):
                return 0
    lines = dashboard.lines(cells.Look(ctx.env), height=None)
    output.decorated(lines if dashboard.is_live else [*lines, "No active timers."])
    return 0


def _show(ctx: Context, dashboard: Dashboard, screen: Screen, interval: float) -> bool:
    """Says whether it ran to the end."""
    pace = frames.Pace(ctx.store, screen, interval)
    while dashboard.is_live:
        if pace.is_due():
            with ctx.peek(refresh.everything) as tx:
                has_rung = dashboard.read(tx)
                pace.note_frame(tx, dashboard.timers)
                clock = tx.iso(tx.now)[11:16]
            look = screen.look
            footer = look.line(f"{clock}   {'q' if screen.has_keys else 'Ctrl-C'} quits", cells.DIM)
            lines = [*dashboard.lines(look, look.height - 2), "", footer]
            screen.draw(lines, frames.title(dashboard.sections[_TIMERS]))
            if has_rung:
                output.bell()
        if screen.keys("q"):
            return False
        ctx.store.clock.sleep(POLL_SECONDS)
    return True


class Dashboard:
    def __init__(self, ctx: Context, namespace: str, owner: str | None) -> None:
        self._ctx = ctx
        self._needs: list[Need] = []
        self._namespace = namespace
        self._owner = owner
        self.timers: list[Timer] = []
        self._expired: list[Timer] = []  # While we were watching, newest first.
        self.sections: dict[Row, list[Row]] = {}
        self.is_live = False

    def _live(self, tx: StoreWorld, kind: RecordKind[S]) -> list[S]:
        found = lookup.live(tx, (kind,), self._namespace)
        ours = [item for item in found if self._owner in (None, item["owner"])]
        return sorted(ours, key=lambda item: rows.next_at(item) or NEVER)

    def read(self, tx: StoreWorld) -> bool:
        """Bring it up to date, and say whether a timer has expired since the last time."""
        ended = [t for t in frames.follow(tx, self.timers) if t["status"] not in LIVE]
        expired = [timer for timer in ended if timer["status"] == "expired"]
        self._expired = [*expired, *self._expired][:MOST_EXPIRED]
        self.timers = self._live(tx, TIMER)
        schedules, under_way = self._live(tx, SCHEDULE), summary.under_way(tx, self._namespace)
        self.is_live = bool(self.timers or schedules or any(under_way.values()))
        self._needs = needs(self._ctx, tx)
        self.sections = {
            _TIMERS: [frames.row(tx, timer) for timer in (*self._expired, *self.timers)],
            **under_way,
            _SCHEDULES: [_schedule_row(tx, found) for found in schedules],
        }
        return bool(expired)

    def lines(self, look: cells.Look, height: int | None) -> list[str]:
        sections = {heading: found for heading, found in self.sections.items() if found}
        # What needs the person gets half of the window, and what the rest leave over.
        wanted = len(summary.stacked(sections)) + 1
        room = None if height is None else max(height // 2, height - wanted)
        lines = summary.needs_you(self._needs, look, self._ctx.store.clock, room)
        lines += [""] if lines and sections else []
        if height is not None:
            sections = _shortened(sections, height - len(lines) - 2 * len(sections) + 1)
        shown = summary.stacked(sections)
        return lines + (table.lay_out(shown, look, bars=True) if shown else [])


def _shortened(sections: dict[Row, list[Row]], room: int) -> dict[Row, list[Row]]:
    """Laps go first; then the sections share the room, and say how much each leaves out."""
    if sum(map(len, sections.values())) <= room:
        return sections
    sections = {
        h: [row for row in found if row.status != summary.LAP] for h, found in sections.items()
    }
    for index, heading in enumerate(sorted(sections, key=lambda heading: len(sections[heading]))):
        found, most = sections[heading], max(1, room // (len(sections) - index))
        if len(found) > most:
            sections[heading] = [*found[: most - 1], Row(f"+{len(found) - most + 1} more", "")]
        room -= len(sections[heading])
    return sections


def _schedule_row(tx: StoreWorld, found: Scheduled) -> Row:
    row = rows.row_of(tx, found)
    row.amount = row.amount or row.status
    return row
