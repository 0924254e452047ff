"""The options that make an action, as `run`, `import crontab` and `schedules.jobs` take them."""

from __future__ import annotations

from timer.core import configured_hosts, inputs, value_types
from timer.core.errors import invalid
from timer.core.events import present
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from timer.core.command_records import Action, StoredCommand

AGENT = configured_hosts.HOST
RETRIES = value_types.number(0, 100, whole=True)
WAKE_ON = value_types.choice("always", "failure", "output", "never")
OVERLAP = value_types.choice("skip", "queue")


def check_variables(what: str, variables: object) -> dict[str, str]:
    """No refusal quotes a value, which may be a secret."""
    if not isinstance(variables, dict):
        raise invalid(f"{what} must map each variable's name to its value")
    for name, value in variables.items():
        if not name or "=" in name or not name.isprintable():
            raise invalid(f"{quoted(name)} in {what} is not the name of a variable")
        if not isinstance(value, str) or "\0" in value:
            raise invalid(f"the value of {name} in {what} must be text")
    inputs.check_message(what, "".join([*variables, *variables.values()]))
    return variables


JOB_FIELDS = {
    "command": value_types.COMMAND,
    "agent": AGENT,
    "cwd": value_types.PATH,
    "env": value_types.ValueType("VARIABLES", {"type": "object"}, check_variables),
    "timeout": value_types.DURATION,
    "retries": RETRIES,
    "wake_on": WAKE_ON,
    "overlap": OVERLAP,
}


def build(options: Mapping[str, Any], command: StoredCommand, *, repeats: bool) -> Action:
    """An action from converted options named as in JOB_FIELDS, plus `message` and `stdin`."""
    get = options.get
    agent = get("agent")
    if agent and not (get("message") or "").strip():
        raise invalid("an agent needs a prompt", "put it in --message")
    if get("overlap") and not repeats:
        raise invalid("--overlap is for a run that repeats", "add --every or --cron")
    usual = "output" if agent else "failure" if repeats else "always"
    action: Any = present(
        **command,
        agent=agent,
        stdin=get("message") if agent else get("stdin"),
        timeout_seconds=get("timeout") and float(options["timeout"]),
        retries=get("retries") or None,
        overlap="queue" if get("overlap") == "queue" else None,
        wake_on=get("wake_on") or usual,
    )
    built: Action = action
    return built


def of_job(job: Mapping[str, Any], what: str = "the job") -> Action | None:
    """The action of a job in the config file. Its folder is as written, and it has no PATH."""
    if not job.keys() & JOB_FIELDS.keys():
        return None
    if ("command" in job) == ("agent" in job):
        raise invalid(f'{what} needs either "command" or "agent" to run')
    command: StoredCommand = {
        "argv": job.get("command", []),
        "cwd": job.get("cwd", "."),
        "path": "",
    }
    if job.get("env"):
        command["variables"] = sorted(job["env"])
    return build(job, command, repeats=True)
