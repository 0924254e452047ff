"""Output of `followup`."""

from __future__ import annotations

from timer.cli import output
from timer.core.wording import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.cli.render import Renderer, Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json

_OFF = "Follow-ups are off."


def _entries(items: list[Json]) -> list[str]:
    lines = []
    for item in items:
        lines.append(f"{item['id'][:8]}  {item['text']}")
        lines.append(f"  {item['state']}: {item['reason']}  (due {item['due_at']}, {item['ref']})")
    return lines


def _submit(operation: Operation, ctx: Context, args: Args) -> int:
    """Always 0, and nothing on stdout: a host takes either as an order from its hook."""
    try:
        result = operation.handler(ctx, args)
    except Exception as error:  # Not even a bug of ours may break the host's turn.
        output.remark(f"timer: the turn was not queued: {error}")
        return 0
    assert isinstance(result, dict)
    said = {
        "queued": f"Queued the turn for {result.get('ref')}.",
        "ignored": "Ignored: this is not a reply in a conversation.",
        "disabled": f"{_OFF} Nothing was stored.",
    }
    output.remark(said[result["event"]])
    if "warning" in result:
        output.remark(f"timer: {result['warning']}")
    return 0


def _summary(turns: int, outcomes: list[str]) -> str:
    counts = [f"{outcomes.count(name)} {name.replace('_', ' ')}" for name in sorted({*outcomes})]
    return f"{counted(turns, 'turn')}: {', '.join(counts) or 'no follow-ups'}"


def _extract(result: Json, args: Args) -> list[str]:
    if result["event"] == "disabled":
        return [_OFF]
    if not result["turns"]:
        busy = result["queued_turns"]
        return ["Another process is reading the queued turns." if busy else "No turns are queued."]
    return [
        f"Read {_summary(result['turns'], result['outcomes'])}.",
        *(f"  unusable even after a repair: {error}" for error in result["errors"]),
        *_entries(result["followups"]),
    ]


def _add(result: Json, args: Args) -> list[str]:
    if result["event"] == "below_threshold":
        return [f"Not added: confidence {result['confidence']:g} is below {result['threshold']:g}."]
    return ["Added:" if result["event"] == "created" else "Already noted:", *_entries([result])]


def _list(result: Json, args: Args) -> list[str]:
    lines = _entries(result["followups"]) or ["No follow-ups." if result["enabled"] else _OFF]
    if result["queued_turns"]:
        lines.append(f"{counted(result['queued_turns'], 'turn')} queued for the model.")
    last = result["last_extraction"]
    if last and (args.all or "error" in last):
        outcome = last.get("error") or _summary(last["turns"], last["outcomes"])
        lines.append(f"Last extraction, at {last['at']}: {outcome}")
    return lines


def _cancel(result: Json, args: Args) -> list[str]:
    lines = [f"{item['id'][:8]}  cancelled: {item['text']}" for item in result["followups"]]
    if result["dropped_turns"]:
        lines.append(f"Deleted {counted(result['dropped_turns'], 'queued turn')}.")
    return lines or ["No follow-ups are pending."]


RUNNERS: dict[str, Runner] = {"followup submit": _submit}
RENDERERS: dict[str, Renderer] = {
    "followup extract": _extract,
    "followup add": _add,
    "followup list": _list,
    "followup cancel": _cancel,
}
