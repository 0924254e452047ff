"""`timer list --format`: a line for each item, for status bars and prompts. It writes no file."""

from __future__ import annotations

from timer.cli import output, rows
from timer.commands.timers import selected
from timer.core.errors import invalid
from timer.core.names import key_of
from timer.core.record_kinds import is_timer, kind_of
from timer.core.wording import did_you_mean, quoted
from timer.engine import refresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.records import Scheduled
    from timer.store.world import StoreWorld

_STORED = ("label", "id", "status", "message", "ref", "owner", "namespace")
_BLANK: dict[str, str | int] = {
    **dict.fromkeys((*_STORED, "key", "kind", "remaining", "clock", "end", "due_at"), ""),
    **dict.fromkeys(("seconds", "percent"), 0),
}


def print_list(ctx: Context, args: Args, template: str, *, as_json: bool) -> int:
    if as_json:
        raise invalid("give --format or --json, not both")
    template = template.replace("\\t", "\t").replace("\\n", "\n") + "\n"
    _fill(template, _BLANK)  # A mistake must show at once, not with the first timer.
    with ctx.peek(refresh.everything) as tx:
        values = [_fields(tx, found) for found in selected(ctx, tx, args)]
    output.write("".join([_fill(template, fields) for fields in values]))
    return 0


def _fields(tx: StoreWorld, found: Scheduled) -> dict[str, str | int]:
    record: Mapping[str, Any] = found
    fields = _BLANK | {name: output.escape(record[name] or "") for name in _STORED}
    fields.update(key=output.escape(key_of(found)), kind=kind_of(found).name)
    if (left := rows.seconds_left(tx, found)) is not None:
        whole = int(-(-left // 1))
        hours, minutes, seconds = whole // 3600, whole // 60 % 60, whole % 60
        clock = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
        fields.update(remaining=rows.span(left), seconds=whole, clock=clock)
    if (due := rows.next_at(found)) is not None:
        fields.update(end=rows.clock_time(tx, due), due_at=tx.iso(due))
    if is_timer(found):
        fields["percent"] = int(round(100 * rows.share(found, tx.now), 6))
    return fields


def _fill(template: str, fields: dict[str, str | int]) -> str:
    try:
        return template.format_map(fields)
    except KeyError as error:
        name = str(error.args[0])
        hint = did_you_mean(name, list(_BLANK)) or f"use one of {', '.join(_BLANK)}"
        raise invalid(f"--format has no field {quoted(name)}", hint) from None
    except (ValueError, LookupError, AttributeError, TypeError, MemoryError) as error:
        raise invalid(
            f"--format cannot use {quoted(template.rstrip())}: {error}",
            "write fields like {label} or {label:.12}, and a brace as {{ or }}",
        ) from None
