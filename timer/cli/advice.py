"""One-line remarks about something just started: that it will not ring, or is hard to name."""

from __future__ import annotations

from timer.cli import output
from timer.commands.operation import Args
from timer.core.audience import delivers, is_for_agent
from timer.store import presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from timer.commands.context import Context
    from timer.core.records import Json


def shell_word(text: str) -> str:
    is_plain = text and text.isascii() and all(c.isalnum() or c in "-_.:/@+,=" for c in text)
    return text if is_plain else "'" + text.replace("'", "'\\''") + "'"


def typed(words: Sequence[str]) -> str:
    """The command line, in backquotes, that gives `timer` these words."""
    return f"`{' '.join(['timer', *map(shell_word, words)])}`"


def command(ctx: Context, action: str, item: Json) -> str:
    """A command line, in backquotes, that does this to the item."""
    label = item["label"]
    name = item["id"][:8] if label.startswith("-") or not label.isprintable() else label
    return f"`timer {action} {shell_word(name)}{_scope(ctx, item)}`"


def _scope(ctx: Context, item: Json) -> str:
    usual = ctx.namespace(Args(namespace=None))
    namespace = item.get("namespace", usual)
    return "" if namespace == usual else f" --namespace {shell_word(namespace)}"


def warn_if_undelivered(ctx: Context, item: Json, *, is_awaited: bool = False) -> None:
    """Tell a person at a terminal when no running daemon would deliver this."""
    if is_awaited and not is_for_agent(item):
        return
    if item.get("daemon_running", True):
        with ctx.peek(refresh=None):
            cards = presence.daemons(ctx.store, item["namespace"])
        if any(delivers(card, item) for card in cards):
            return
    scope = _scope(ctx, item)
    if "action" in item and "current_run" not in item and not item.get("daemon_running", True):
        problem = "with no daemon it won't run"
        ways = "`timer setup`" if is_for_agent(item) else "`timer setup --notify`"
        ways += f", or {command(ctx, 'wait', item)}" * (item["kind"] == "timer")
    elif is_for_agent(item):
        problem = f"no daemon will wake {item.get('ref', 'its agent')}"
        ways = f'`timer setup`, or `timer daemon --hook "$(command -v timer-supervisor)"{scope}`'
    elif item["kind"] == "timer":
        problem = "it won't ring"
        ways = f"{command(ctx, 'wait', item)} (--wait), or `timer setup --notify`"
    else:
        problem = "it won't ring"
        ways = f"`timer daemon --notify{scope}`, or `timer setup --notify`"
    output.remark(f"timer: {problem}; run {ways}")


def note_shadowed(ctx: Context, item: Json, meaning: str) -> None:
    prefix = "stopwatch " if item["kind"] == "stopwatch" else ""
    short = f"`timer {prefix}{shell_word(item['label'])}`"
    long = command(ctx, f"{prefix}status", item)
    output.remark(f"timer: {short} is read as {meaning}; to see this one, use {long}")
