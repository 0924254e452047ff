"""Wake gates: reading a gate's verdict, and ending its run accordingly.

Only a gate that ends well and clearly says "skip" saves a turn. Everything else wakes.
"""

from __future__ import annotations

from timer.core import events, inputs
from timer.core.errors import TimerError
from timer.core.events import present
from timer.core.schedules import firing, runs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.records import Json, Schedule
    from timer.core.world import World

MAX_OUTPUT_BYTES = 4 << 20
MAX_STATE_CHARACTERS = 64 << 10
_SKIP_WORDS = ("HEARTBEAT_OK", "NO_REPLY")
_SILENT = "[SILENT]"
_WRAPPING = " \t\r\n*_`\"'"


class Verdict:
    __slots__ = ("name", "context", "deliver", "error", "cost", "state")

    def __init__(self, name: str, *, context: str = "", deliver: str = "", error: str = "") -> None:
        self.name = name  # wake, skip or failed_open
        self.context = inputs.tail(context) or None
        self.deliver = inputs.tail(deliver) or None
        self.error = error[:500] or None
        self.cost: float | None = None
        self.state: Json = {}  # Holds "state" if the gate gave one, which may be null.


def failed_open(error: str) -> Verdict:
    return Verdict("failed_open", error=error)


def says_nothing(text: str) -> bool:
    """Whether all of `text` is NO_REPLY or HEARTBEAT_OK, in any case and any Markdown wrapping."""
    opening, _, rest = text.strip().partition("\n")
    is_fenced = opening.rstrip() in ("```text", "```txt", "```plaintext", "```markdown", "```md")
    word = (rest if is_fenced else text).lstrip(_WRAPPING + "#>").rstrip(_WRAPPING + ".!")
    return word.upper().replace("\\_", "_") in _SKIP_WORDS


def read_verdict(stdout: str) -> Verdict:
    """The verdict of a gate that exited 0."""
    line = inputs.last_line(stdout)
    answer = inputs.last_json_object(line)
    if answer is not None and "wakeAgent" in answer:  # As gates written for Hermes say it.
        answer.setdefault("wake", answer["wakeAgent"])
        if answer["wake"] is False and not isinstance(answer.get("context"), str):
            answer.pop("context", None)  # Theirs may be an object, which a skip has no use for.
    if answer is not None and _is_verdict(answer):
        return _from_json(answer)
    if says_nothing(line) or says_nothing(stdout):
        return Verdict("skip")
    if line.startswith(_SILENT):
        return Verdict("skip", deliver=line[len(_SILENT) :])
    return Verdict("wake", context=stdout)


def _is_verdict(answer: Json) -> bool:
    texts = (answer.get("context"), answer.get("deliver"))
    return isinstance(answer.get("wake"), bool) and all(isinstance(t, str | None) for t in texts)


def _from_json(answer: Json) -> Verdict:
    if answer["wake"]:
        verdict = Verdict("wake", context=answer.get("context") or "")
    else:
        verdict = Verdict("skip", deliver=answer.get("deliver") or "")
    cost = answer.get("cost")
    if isinstance(cost, int | float) and not isinstance(cost, bool) and 0 <= cost < 1e15:
        verdict.cost = cost
    if "state" in answer:
        try:
            inputs.check_depth("its state", answer["state"])
        except TimerError as error:
            return failed_open(error.message)
        if len(str(answer["state"])) > MAX_STATE_CHARACTERS:
            return failed_open("its state is larger than 64 KiB")
        verdict.state = {"state": answer["state"]}
    return verdict


def finish(world: World, schedule: Schedule, verdict: Verdict, seconds: float) -> None:
    """End the schedule's current run with its gate's verdict."""
    run = schedule.pop("run")
    if verdict.state:
        schedule["gate_state"] = verdict.state["state"]
    schedule["gate_runs"] = schedule.get("gate_runs", 0) + 1
    summary = present(verdict=verdict.name, error=verdict.error)
    for_ledger = {**summary, **present(seconds=round(seconds, 3), cost=verdict.cost)}
    if verdict.name != "skip":
        schedule["gate_wakes"] = schedule.get("gate_wakes", 0) + 1
        for_event = {**summary, **present(context=verdict.context)}
        runs.fire(world, schedule, run, verdict=for_event, gate=for_ledger)
    else:
        if verdict.deliver:
            events.emit(
                world,
                "notice",
                {**schedule, "payload": None},
                run["scheduled_at"],
                message=verdict.deliver,
                kind="series",
                run_id=run["run_id"],
                critical=schedule.get("critical"),
            )
        runs.end(world, run, "skipped", reason="gate", gate=for_ledger)
    firing.settle(world, schedule)
