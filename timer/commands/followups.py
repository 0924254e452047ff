"""`timer followup`. `submit` runs after every turn of an agent, so it imports little."""

from __future__ import annotations

import os

from timer import hosts
from timer.commands import common
from timer.commands.operation import POSITIONAL, Arg, Operation, reply
from timer.core import inputs, value_types
from timer.core.documents import FOLLOWUPS
from timer.core.errors import TimerError, invalid
from timer.core.events import present
from timer.core.followups import host_turns, turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.followups.records import FinishedTurn, Origin
    from timer.core.records import Json
    from timer.store.world import StoreWorld

_SCHEMA = "timer.followup.v1"
_MAX_TURN_BYTES = 32 << 20
_TRANSCRIPT_TAIL_BYTES = 2 << 20
_SWITCH_ON = "run `timer config set followups.enabled true`"
_CHOOSE_A_MODEL = "run `timer config set followups.model codex`, or name `claude` or a command"
# Read by the handler and not here, so that a bad turn is an error that a hook can swallow.
_TURN = value_types.ValueType("JSON", {"type": "object"}, lambda what, value: value)


def _origin(ctx: Context, args: Args, ref: str) -> Origin:
    return {"ref": str(ctx.ref(ref)), "namespace": ctx.namespace(args), "owner": ctx.owner(args)}


def _queued(tx: StoreWorld, namespace: str) -> list[FinishedTurn]:
    return [
        turn for turn in tx.document(FOLLOWUPS)["turns"] if turn["origin"]["namespace"] == namespace
    ]


def switched_off(ctx: Context) -> Json:
    """Delete the turns that no model will now read. Returns what to add to the reply."""
    if ctx.store.disk.stamp(ctx.store.paths.of("followups")) is None:
        return {}
    try:
        with ctx.write(refresh=None) as tx:
            return {"dropped_turns": turns.drop(tx, lambda namespace: True)}
    except TimerError as error:
        return {"warning": f"queued turns were not deleted: {error}"}


def _transcript_tail(path: str) -> str:
    """The end of a host's transcript. Without it, the assistant's text still serves."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TRANSCRIPT_TAIL_BYTES))
            return file.read(_TRANSCRIPT_TAIL_BYTES).decode(errors="replace")
    except (OSError, ValueError):
        return ""


def _read_turn(given: Json) -> host_turns.Said | None:
    """None if there is nothing to learn from it."""
    host = next((host for host in hosts.every() if host.has_written(given)), None)
    said = host.read_turn(given, _transcript_tail) if host else host_turns.from_own_form(given)
    return said if said and host_turns.is_worth_reading(said) else None


@Operation(
    "followup submit",
    "Queue a finished turn, for a model to look for follow-ups in.",
    [
        Arg("turn", _TURN, "{ref, user, assistant} or a host hook's JSON; else stdin.", POSITIONAL),
        *common.SCOPE,
    ],
    example="timer followup submit < turn.json",
    events=("queued", "ignored", "disabled"),
)
def submit(ctx: Context, args: Args) -> Reply:
    given = args.turn
    if given in (None, "-") and ctx.owns_process:
        given = ctx.read_file("-", _MAX_TURN_BYTES)  # Even if unwanted: the host is writing it.
    if not ctx.settings["followups.enabled"]:
        return reply("disabled", _SCHEMA)
    if isinstance(given, str):
        given = inputs.parse_json("the turn", given)
    if not isinstance(given, dict):
        raise invalid("the turn must be a JSON object with ref, user and assistant")
    turn = _read_turn(given)
    if turn is None or ctx.env.get(host_turns.EXTRACTING_VARIABLE):
        return reply("ignored", _SCHEMA)
    ref, user, assistant = turn
    origin = _origin(ctx, args, value_types.REF.convert("the turn's ref", ref))
    with ctx.write(refresh=None) as tx:
        dropped = turns.add(tx, tx.document(FOLLOWUPS)["turns"], origin, user, assistant)
        count = len(_queued(tx, origin["namespace"]))
    result = reply("queued", _SCHEMA, ref=origin["ref"], queued_turns=count, dropped_turns=dropped)
    if not ctx.settings["followups.model"]:
        result["warning"] = f"followups.model is not set; {_CHOOSE_A_MODEL}"
    return result


@Operation(
    "followup extract",
    "Have the model read the queued turns now.",
    common.SCOPE,
    example="timer followup extract",
    events=("extracted", "disabled"),
    errors=("missing_dependency",),
    batchable=False,
)
def extract(ctx: Context, args: Args) -> Reply:
    from timer.core.followups import lifecycle

    if not ctx.settings["followups.enabled"]:
        return reply("disabled", _SCHEMA, hint=_SWITCH_ON)
    if not ctx.settings["followups.model"]:
        raise invalid("followups.model is not set", _CHOOSE_A_MODEL)
    with ctx.read() as tx:
        known = {item["id"] for item in tx.document(FOLLOWUPS)["items"]}
    result = reply("extracted", _SCHEMA, turns=0, outcomes=[], errors=[])
    while _extract_batch(ctx, ctx.namespace(args), result):
        pass
    with ctx.read() as tx:
        items = tx.document(FOLLOWUPS)["items"]
        new = [i for i in items if i["id"] not in known]
        ours = [i for i in new if i["origin"]["namespace"] == ctx.namespace(args)]
        result["followups"] = [lifecycle.view(tx, items, item) for item in ours]
        result["queued_turns"] = len(_queued(tx, ctx.namespace(args)))
    return result


def _extract_batch(ctx: Context, namespace: str, totals: Json) -> bool:
    """Put one batch through the model and add it to `totals`. Says whether there was one."""
    from timer.engine.extraction import INTERRUPTED, Consultation, Unanswered

    with ctx.write() as tx:
        waiting = [turn for turn in _queued(tx, namespace) if turns.is_free(tx, turn)]
        if not waiting:
            return False
        consultation = Consultation(tx, ctx.env, waiting)
    answer = None
    try:
        answer = consultation.work(ctx.runner())
    finally:
        with ctx.write() as tx:
            report = consultation.conclude(tx, answer or INTERRUPTED)
            left = len(_queued(tx, namespace))
    if isinstance(answer, Unanswered):
        hint = f"check followups.model; turns still queued: {left}"
        raise TimerError("missing_dependency", str(report["error"]), hint)
    totals["turns"] += report["turns"]
    totals["outcomes"] += report["outcomes"]
    totals["errors"] += answer.errors
    return True


@Operation(
    "followup add",
    "Note something to come back to in a conversation.",
    [
        Arg("text", value_types.MESSAGE, "What to do then.", required=True),
        Arg("in", value_types.DURATION, "When it is due, such as 2h or 1d.", required=True),
        Arg("ref", value_types.REF, "The conversation; else the calling one.", default="auto"),
        Arg("confidence", value_types.number(0, 1), "From 0 to 1.", default=1),
        *common.SCOPE,
    ],
    example='timer followup add --ref thread:ID --text "See whether the deploy held" --in 1d',
    events=("created", "duplicate", "below_threshold"),
)
def add(ctx: Context, args: Args) -> Reply:
    from timer.core.followups import lifecycle

    seconds = getattr(args, "in")
    if not args.text.strip() or len(args.text.encode(errors="replace")) > lifecycle.MAX_TEXT_BYTES:
        raise invalid("a follow-up needs a text, of at most 4 KiB")
    if seconds > lifecycle.HORIZON_SECONDS:
        raise invalid("a follow-up must be due within 30 days", "use `timer start` or `timer at`")
    origin, settings = _origin(ctx, args, args.ref), ctx.settings
    candidate = lifecycle.Candidate(args.text, seconds, None, args.confidence)
    with ctx.write() as tx:
        items = tx.document(FOLLOWUPS)["items"]
        lifecycle.tidy(tx, items)
        outcome, item = lifecycle.admit(tx, items, origin, candidate, "agent", tx.now)
        if outcome == "unsafe_content":
            raise invalid("the text holds a destructive command", "describe the work in words")
        if outcome == "store_full":
            message = f"{lifecycle.MAX_PENDING} follow-ups are pending, which is the limit"
            raise invalid(message, "`timer followup cancel` makes room")
        if item is None:
            threshold = settings["followups.confidence_threshold"]
            return reply(outcome, _SCHEMA, confidence=args.confidence, threshold=threshold)
        result = reply(outcome, _SCHEMA, **lifecycle.view(tx, items, item))
        result = common.created(ctx, tx, result, origin["ref"])
    if not settings["followups.enabled"]:
        result["warning"] = f"follow-ups are off, so it will not be sent unless you {_SWITCH_ON}"
    return result


@Operation(
    "followup list",
    "List follow-ups, each with its state and why.",
    [Arg("all", value_types.FLAG, "Include those finished in the last week."), *common.SCOPE],
    example="timer followup list --all",
    events=("listed",),
    reads_only=True,
)
def list_(ctx: Context, args: Args) -> Reply:
    from timer.core.followups import lifecycle

    namespace, enabled = ctx.namespace(args), ctx.settings["followups.enabled"]
    with ctx.read() as tx:
        items, last = tx.document(FOLLOWUPS)["items"], tx.document(FOLLOWUPS)["last_extraction"]
        lifecycle.tidy(tx, items)
        shown = [
            lifecycle.view(tx, items, item)
            for item in sorted(items, key=lambda item: item["due_at"])
            if item["origin"]["namespace"] == namespace
            and (args.all or item["state"] in lifecycle.LIVE_STATES)
        ]
        return reply(
            "listed",
            _SCHEMA,
            enabled=enabled,
            followups=shown,
            queued_turns=len(_queued(tx, namespace)),
            last_extraction=last and {**present(**last), "at": tx.iso(last["at"])},
        )


@Operation(
    "followup cancel",
    "Cancel a pending follow-up.",
    [
        Arg("id", value_types.NAME, "Its id, or a unique prefix.", POSITIONAL),
        Arg("all", value_types.FLAG, "Cancel every one, and delete the queued turns."),
        *common.SCOPE,
    ],
    example="timer followup cancel 3f2a",
    events=("cancelled",),
    errors=("not_found", "ambiguous", "conflict"),
)
def cancel(ctx: Context, args: Args) -> Reply:
    from timer.core.followups import lifecycle

    if args.all == bool(args.id):
        raise invalid("give the id of a follow-up, or --all", "`timer followup list` shows them")
    namespace = ctx.namespace(args)
    with ctx.write() as tx:
        items = tx.document(FOLLOWUPS)["items"]
        lifecycle.tidy(tx, items)
        ours = [item for item in items if item["origin"]["namespace"] == namespace]
        pending = [item for item in ours if item["state"] == "pending"]
        chosen = pending if args.all else [lifecycle.find(ours, args.id)]
        for item in chosen:
            lifecycle.cancel(tx, item)
        dropped = turns.drop(tx, lambda found: args.all and found == namespace)
        views = [lifecycle.view(tx, items, item) for item in chosen]
    return reply("cancelled", _SCHEMA, followups=views, dropped_turns=dropped)
