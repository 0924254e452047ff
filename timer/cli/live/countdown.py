"""`timer wait` on a terminal: bars and keys around the `wait` operation, which does the waiting."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer import commands
from timer.cli import cells, table
from timer.cli.live import frames
from timer.cli.live.screen import Screen
from timer.core.errors import TimerError
from timer.core.record_kinds import LIVE

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation, Reply
    from timer.core.records import Json, Timer

_KEYS = "p +=-_cq"


def run(operation: Operation, ctx: Context, args: Args, waited: list[Json]) -> Reply:
    with Screen(ctx.env, full=False) as screen:
        countdown = _Countdown(ctx, args, screen, waited)
        ctx.while_waiting, ctx.is_cancelled = countdown.update, lambda: countdown.is_left
        ctx.say = screen.remark
        return operation.handler(ctx, args)


class _Countdown:
    def __init__(self, ctx: Context, args: Args, screen: Screen, waited: list[Json]) -> None:
        self._ctx = ctx
        self._scope = {"namespace": args.namespace, "owner": args.owner}
        self._screen = screen
        self._pace = frames.Pace(ctx.store, screen)
        self._ids = {timer["id"] for timer in waited}
        self._timers: list[Timer] = []
        self._refusal = ""
        self.is_left = False

    def update(self) -> None:
        """Draw, and act on the keys."""
        if self._pace.is_due():
            self._draw()
        for key in self._screen.keys(_KEYS):
            if key == "q":
                self.is_left = True
            elif timer := self._only_timer():
                self._press(key, timer)
                self._draw()

    def _only_timer(self) -> Timer | None:
        going = [timer for timer in self._timers if timer["status"] in LIVE]
        return going[0] if len(going) == 1 else None

    def _press(self, key: str, timer: Timer) -> None:
        more: Json = {}
        if key == "c":
            name = "cancel"
        elif key in "p ":
            name = "resume" if timer["status"] == "paused" else "pause"
        else:
            name, more = "extend", {"duration": "1m", "shorten": key in "-_"}
        try:
            commands.find(name).call(self._ctx, id=timer["id"], **self._scope, **more)
            self._refusal = ""
        except TimerError as error:
            self._refusal = error.message

    def _draw(self) -> None:
        look = self._screen.look
        with self._ctx.peek() as tx:
            known = self._timers or [t for t in tx.state["timers"] if t["id"] in self._ids]
            self._timers = sorted(frames.follow(tx, known), key=_urgency)
            shown = [frames.row(tx, timer) for timer in self._timers[: max(1, look.height - 2)]]
            self._pace.note_frame(tx, self._timers)
        for row in shown:
            if row.status == "active":
                row.when = f"ends {row.when}"
        lines = table.lay_out(shown, look, bars=True) if shown else []
        footer = self._footer(len(self._timers) - len(shown))
        lines.append(look.line(footer, cells.RED if self._refusal else cells.DIM))
        self._screen.draw(lines, frames.title(shown))

    def _footer(self, hidden: int) -> str:
        if self._refusal:
            return self._refusal
        timer = self._only_timer()
        if timer is None or not self._screen.has_keys:
            more = f"and {hidden} more; " if hidden else ""
            return f"{more}Ctrl-C leaves {'it' if timer else 'them'} running"
        toggle = "resume" if timer["status"] == "paused" else "pause"
        if self._screen.look.width < 64:
            return f"p {toggle}  +/- 1m  c cancel  q leave"
        return f"p {toggle}   + - add or take a minute   c cancel   q leave it running"


def _urgency(timer: Timer) -> tuple[bool, float]:
    return timer["status"] not in LIVE, timer["due_at"]
