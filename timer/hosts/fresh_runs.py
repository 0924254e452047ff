"""A fresh conversation with no terminal: starting it, and judging it by what its host reports."""

from __future__ import annotations

import uuid
from contextlib import suppress

from timer import hosts
from timer.core import inputs, usage_limits
from timer.core.durations import taken
from timer.core.errors import TimerError
from timer.store import lines
from timer.store.documents import delegated, trust
from timer.store.settings import agent_args
from timer_supervisor.contract import AGENT_VARIABLES, Misaddressed, Route
from timer_supervisor.delegated import LAST_LINE
from timer_supervisor.turn import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.core.command_records import RunReport
    from timer.core.records import Execution
    from timer.core.vocabulary import Settings
    from timer.store.store import Store
    from timer.system.launch import Launch
    from timer.system.process import Result

_MAX_LINE_BYTES, _CHUNK_BYTES = 4 << 20, 64 << 10


class RunSoFar:
    """What a host has said of a run so far. It has `ended` once it has given its verdict."""

    def __init__(self) -> None:
        self.conversation: object = None
        self.answer = ""
        self.ended = False
        self.error: str | None = None
        self.is_limited = False
        self.tokens: int | None = None
        self.cost: float | None = None
        self.denied: set[str] = set()
        self.tools: dict[str, str] = {}  # Their names by call, where a denial gives only that.

    def fail(self, error: str, *, is_limited: bool = False) -> None:
        self.error, self.is_limited = error, is_limited or usage_limits.is_limit(error)


def prompt(message: str, execution: Execution) -> str:
    given = {
        "gate.context": execution.get("verdict", {}).get("context"),
        "context": execution.get("context"),
    }
    return "\n\n".join([message, *(fence(name, str(text)) for name, text in given.items() if text)])


class FreshRun:
    """Makes `child`, whose argv holds only the author's flags, into a run of the host."""

    def __init__(self, name: str, child: Launch, settings: Settings, store: Store) -> None:
        self._host = host = hosts.named(name, settings)
        self._so_far = RunSoFar()
        self._line = bytearray()
        self._env = child.env
        self._store = store
        self._is_delegated = is_delegated = child.grounds == trust.DELEGATED
        self._listed: set[str] = set()
        given_id, naming = (is_delegated and host.name_run(str(uuid.uuid4()))) or (None, [])
        flags = [*naming, *agent_args(settings, name), *child.argv]
        child.argv = [
            host.program(child.env),
            *host.fresh_run(flags, child.cwd, is_delegated=is_delegated),
        ]
        child.as_input = host.as_prompt
        if is_delegated and host.facts.takes_names:
            child.as_input = lambda text: host.as_prompt(text) + f"\n\n{LAST_LINE}".encode()
        if is_delegated:
            child.objection = lambda: (
                host.why_not_delegated(child.cwd, child.env) or self._note_delegated(given_id)
            )
        for variable in AGENT_VARIABLES:  # Or it would take itself for the agent that started it.
            child.env.pop(variable, None)

    def _note_delegated(self, conversation: object) -> str | None:
        """List a model's conversation as delegated. Returns what went wrong, if anything."""
        if self._is_delegated and isinstance(conversation, str):
            try:
                if conversation not in self._listed:
                    delegated.add(self._store, Route(self._host.facts.ref_kinds[0], conversation))
            except (OSError, TimerError, Misaddressed) as error:
                return f"cannot note its conversation in {delegated.path_of(self._store)}: {error}"
            self._listed.add(conversation)
        return None

    def hear(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            if event := lines.parse(bytes(self._line + end)):
                try:
                    self._host.read_run(event, self._so_far)
                except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
                    pass  # Its output is no documented interface.
            self._line.clear()
        if len(self._line) < _MAX_LINE_BYTES:
            self._line += rest
        self._note_delegated(self._so_far.conversation)

    def _read_its_record(self, conversation: str) -> None:
        """Neither that file nor an upgrade of Timer meanwhile may cost the run its ending."""
        with suppress(Exception):
            if path := self._host.record_of(conversation, self._env, self._store.disk):
                offset = 0
                while data := self._store.disk.read(path, offset, _CHUNK_BYTES):
                    self.hear(data)
                    offset += len(data)

    def judge(self, result: Result, report: RunReport) -> str:
        """Amend the report that its exit status alone would give, and return the context."""
        self.hear(b"\n")
        run, title, took = self._so_far, self._host.facts.title, taken(result.seconds)
        self._host.read_exit(result, run)
        if problem := self._note_delegated(run.conversation):
            run.fail(problem)
        elif isinstance(run.conversation, str):
            report["ref"] = self._host.facts.ref(run.conversation[:200])
            if not self._host.prints_all_of_a_run:
                self._read_its_record(run.conversation)
        if run.tokens is not None:
            report["tokens"] = run.tokens
        if run.cost is not None and 0 <= run.cost < 1e9:
            report["cost"] = run.cost
        if run.is_limited:
            report["outcome"], report["summary"] = "limited", f"met {title}'s usage limit"
        elif run.error is not None:
            report["outcome"], report["summary"] = "failed", f"failed in {title} after {took}"
        elif run.ended:
            report["outcome"], report["summary"] = "succeeded", f"succeeded in {took}"
        elif result.ok:
            report["outcome"], report["summary"] = "unknown", f"ended with no result from {title}"
        if run.denied:
            report["denied"] = inputs.tool_names(run.denied)
            report["summary"] += ", but was denied some tools" * (report["outcome"] == "succeeded")
        if report["outcome"] == "succeeded":
            return run.answer
        return run.error or result.stderr or run.answer
