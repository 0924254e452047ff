from __future__ import annotations

from timer.cli.render import items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer
    from timer.commands.declare import Args
    from timer.core.records import Json

_HINT = "No active timers or recurring schedules. Start one: timer 10m rice"


def _list(found: list[Json], args: Args) -> list[str]:
    return items.listing(found) or [_HINT if args.hint_if_empty else "No timers."]


def _status(found: Json | list[Json], args: Args) -> list[str]:
    if isinstance(found, list):
        return items.listing(found) or [_HINT]
    lines = [items.line(found)]
    if found.get("trusted") is False:
        lines.append("  its command waits for approval: see `timer trust`")
    if check := found.get("last_check"):
        ending = "no result" if check["exit_status"] is None else f"exit {check['exit_status']}"
        lines.append(f"  last check at {check['at']}: {ending}")
        lines += [f"  | {text}" for text in check["output"].splitlines()[-10:]]
    return lines


RENDERERS: dict[str, Renderer] = {
    "start": lambda timer, args: [items.line(timer)],
    "list": _list,
    "status": _status,
}
