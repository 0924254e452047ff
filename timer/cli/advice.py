"""One-line remarks about something just started: that it will not ring, or is hard to name."""

from __future__ import annotations

from timer.cli import output
from timer.commands import hints
from timer.core.audience import delivers, is_for_agent
from timer.store import presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.records import Json


def is_delivered(ctx: Context, item: Json) -> bool:
    if not item.get("daemon_running", True):
        return False
    with ctx.peek(refresh=None):
        cards = presence.daemons(ctx.store, item["namespace"])
    return any(delivers(card, item) for card in cards)


def warn_if_undelivered(
    ctx: Context, item: Json, *, is_awaited: bool = False, what: str = "it"
) -> None:
    """Tell a person when no running daemon would deliver this."""
    if (is_awaited and not is_for_agent(item)) or is_delivered(ctx, item):
        return
    scope = hints.scope(item["namespace"], ctx.namespace())
    wait = hints.for_record("wait", item, ctx.namespace()) if item.get("kind") == "timer" else ""
    if "action" in item and "current_run" not in item and not item.get("daemon_running", True):
        problem = f"with no daemon {what} won't run"
        ways = "`timer setup`" if is_for_agent(item) else "`timer setup --notify`"
        ways += f", or {wait}" * bool(wait)
    elif is_for_agent(item):
        problem = f"no daemon will wake {item.get('ref', 'its agent')}"
        hook = '--hook "$(command -v timer-supervisor)"'
        ways = f"`timer setup`, or `{hints.line('daemon', *scope)} {hook}`"
    elif wait:
        problem = f"{what} won't ring"
        ways = f"{wait} (--wait), or `timer setup --notify`"
    else:
        problem = f"{what} won't ring"
        ways = f"{hints.typed('daemon', '--notify', *scope)}, or `timer setup --notify`"
    output.remark(f"timer: {problem}; run {ways}")


def note_shadowed(ctx: Context, item: Json, meaning: str) -> None:
    prefix = "stopwatch " if item["kind"] == "stopwatch" else ""
    short = hints.typed(*prefix.split(), item["label"])
    long = hints.for_record(f"{prefix}status", item, ctx.namespace())
    output.remark(f"timer: {short} is read as {meaning}; to see this one, use {long}")
