"""Who does a task, a command or a fresh agent, and what its ending amounts to."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from timer.core import configured_hosts, inputs, usage_limits
from timer.core.errors import TimerError
from timer.core.pool import prompts
from timer.store.documents import trust
from timer.system import programs
from timer.system.launch import Launch
from timer.system.process import UNSTARTABLE, Result
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.command_records import RunReport
    from timer.core.records import Json

    # Runs a child with that input, and shows its stdout to the listener.
    Run = Callable[[Launch, str, Callable[[bytes], None] | None], Result]

_TRY_LATER = 75  # EX_TEMPFAIL
# Further back, a command's output is about its work, which may well speak of limits.
_LAST_LINES = 3


@dataclass
class WorkResult:
    """`text` is the result, or else why there is none. `unable` stops the whole run."""

    outcome: Literal["done", "failed", "limited", "escalated", "unable"]
    text: str
    seconds: float
    tokens: int | None = None
    ref: str | None = None
    denied: list[str] = field(default_factory=list)


class CommandPerformer:
    """It gets the task as JSON, and is judged by its exit status."""

    host: str | None = None

    def __init__(self, ctx: Context, worker: str, argv: list[str]) -> None:
        self.worker = worker
        program, *words = argv
        self._argv = [ctx.path(program) if "/" in program else program, *words]
        self.program = self._argv[0]

    def perform(self, run: Run, claimed: Json, folder: str, env: dict[str, str]) -> WorkResult:
        brief = {**claimed["task"], **{n: claimed[n] for n in ("lease_id", "needs_merge")}}
        result = run(
            Launch(trust.APPROVED, self._argv, folder, env), json.dumps(brief) + "\n", None
        )
        if result.ending == UNSTARTABLE:
            return WorkResult("unable", f"{result.describe()}; check the words after --", 0)
        if result.ok:
            return WorkResult("done", inputs.tail(result.stdout or result.stderr), result.seconds)
        streams = (
            text.strip().split("\n")[-_LAST_LINES:] for text in (result.stdout, result.stderr)
        )
        ending = "\n".join(line for lines in streams for line in lines) if result.status else ""
        if usage_limits.is_logged_out(ending):
            return WorkResult("unable", _logged_out("its agent", ending), result.seconds)
        is_limited = result.status == _TRY_LATER or usage_limits.is_limit(ending)
        summary = inputs.tail(f"{result.output}\n({result.describe()})")
        return WorkResult("limited" if is_limited else "failed", summary, result.seconds)


class AgentPerformer:
    """It gets a prompt, and is judged by what its host reports. Its worker has the host's name."""

    def __init__(self, ctx: Context, host: str, flags: list[str]) -> None:
        from timer import hosts

        configured_hosts.require_runs("--agent", host, ctx.settings)
        self.host = self.worker = host
        self._store = ctx.store
        self._settings = ctx.settings
        self._grounds = trust.DELEGATED if ctx.is_confined else trust.APPROVED
        found = hosts.named(host, ctx.settings)
        self._title, self.program = found.facts.title, found.program(ctx.env)
        self._flags = [*found.flags_for_worktree(ctx.path("."), ctx.env, ctx.store.disk), *flags]

    def perform(self, run: Run, claimed: Json, folder: str, env: dict[str, str]) -> WorkResult:
        from timer.hosts.fresh_runs import FreshRun

        child = Launch(self._grounds, list(self._flags), folder, env)
        fresh = FreshRun(self.worker, child, self._settings, self._store)
        result = run(child, claimed["prompt"], fresh.hear)
        if result.ending == UNSTARTABLE:
            return WorkResult("unable", result.describe(), 0)
        report: RunReport = {
            "run_id": "",
            "outcome": "failed",
            "exit_status": result.status,
            "seconds": result.seconds,
            "summary": f"did not finish: {result.describe()}",
        }
        text = inputs.tail(fresh.judge(result, report))
        done = WorkResult("done", text, result.seconds, report.get("tokens"), report.get("ref"))
        done.denied = report.get("denied", [])
        if report["outcome"] == "succeeded":
            if reason := prompts.escalation(text):
                done.outcome, done.text = "escalated", reason
        elif report["outcome"] == "limited":
            done.outcome = "limited"
        elif usage_limits.is_logged_out(text, is_hosts=result.status is not None):
            done.outcome, done.text = "unable", _logged_out(self._title, text)
        elif self.host in HOSTS and result.status and not done.ref:  # No task is to blame.
            done.outcome, done.text = "unable", f"{self._title} began no conversation: {text}"
        else:
            done.outcome, done.text = "failed", inputs.tail(f"{text}\n(it {report['summary']})")
        return done


Performer = CommandPerformer | AgentPerformer


def require_installed(ctx: Context, performer: Performer) -> None:
    if not programs.which(ctx.env, performer.program):
        where = "an executable file" if "/" in performer.program else "on the PATH"
        raise TimerError("missing_dependency", f"{performer.program} is not {where}")


def _logged_out(who: str, said: str) -> str:
    return f"{who} is logged out ({' '.join(said.split())[-300:]}); log in, and run this again"
