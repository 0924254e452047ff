"""Hosts that the config declares as two commands: `hosts.NAME.wake` and `hosts.NAME.run`."""

from __future__ import annotations

from timer.core import inputs, value_types
from timer.core.errors import invalid
from timer.core.wording import did_you_mean, quoted
from timer_supervisor.contract import HOSTS, REF_KINDS, can_be_configured

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from timer.core.vocabulary import Settings

WAKE, RUN = "wake", "run"
_SHELLS = ("sh", "ash", "bash", "dash", "ksh", "mksh", "yash", "zsh")
CHOICES = f"{', '.join(HOSTS)} or a configured host"


def _name(what: str, name: str) -> str:
    if name not in HOSTS and not can_be_configured(name):
        raise invalid(f"{what} cannot be {quoted(name)}", f"use {CHOICES}")
    return name


def _ends_in_shell_line(argv: list[str]) -> bool:
    """As `sh -c LINE` does, and `env A=1 bash -o pipefail -lc LINE`."""
    has_shell = has_flag = False
    for word in argv[:-1]:
        if not word.startswith("-"):
            has_shell, has_flag = has_shell or word.rpartition("/")[2] in _SHELLS, False
        elif has_shell and word[1:].isalpha() and "c" in word:
            has_flag = True
    return has_flag


def _command(what: str, value: object, *, needs_id: bool) -> list[str]:
    argv: list[str] = value_types.COMMAND.convert(what, value)
    if not argv[0].isprintable():  # Pasted text may have no-break spaces between its words.
        raise invalid(f"{what} has an invisible character in {argv[0][:80]!a}", "type it again")
    if "/" in argv[0] and not argv[0].startswith(("/", "~/")):  # It would be an agent's file.
        raise invalid(f"{what} names {quoted(argv[0])} by a relative path", "give the whole path")
    if not _ends_in_shell_line(argv):
        if any("{id}" in word.lower() and " " not in word for word in argv):
            hint = 'leave it out, as the id is added last, or put "$1" where the id belongs'
            raise invalid(f"{what} has {{id}}, which nothing replaces", hint)
        return argv
    if needs_id and not any(mark in argv[-1] for mark in ("$1", "${1", "$@", "${@", "$*")):
        raise invalid(f"{what} is a shell line that drops the id", 'put "$1" where the id belongs')
    return [*argv, what]  # A shell takes the word after its line as $0, and the id is to be $1.


def _commands(what: str, value: object) -> dict[str, list[str]]:
    hint = f"set {what}.wake, {what}.run or both"
    if not isinstance(value, dict):
        raise invalid(f"{what} has two commands, and is not one itself", hint)
    if unknown := value.keys() - {WAKE, RUN}:
        raise invalid(f"{what} has no {quoted(min(unknown))}", hint)
    return {
        use: _command(f"{what}.{use}", line, needs_id=use == WAKE)
        for use, line in value.items()
        if line is not None
    }


def _table(what: str, value: object) -> dict[str, dict[str, list[str]]]:
    if not isinstance(value, dict):
        raise invalid(f'{what} must map each host\'s name to its "wake" and "run" commands')
    for name in value:
        if name in HOSTS or name in REF_KINDS:
            raise invalid(f"{what}.{name}: Timer has a {quoted(name)} of its own", "rename it")
        if not can_be_configured(name):
            hint = "use up to 32 small letters, digits, - and _, beginning with a letter"
            raise invalid(f"{quoted(name)} in {what} cannot be a host's name", hint)
    return {name: _commands(f"{what}.{name}", commands) for name, commands in value.items()}


HOST = value_types.text("HOST", _name)  # Its form. Whether there is such a host is asked later.
TABLE = value_types.ValueType("HOSTS", {"type": "object"}, _table)


def command(settings: Settings, name: str, use: str) -> list[str]:
    """Empty if there is none."""
    return list(settings["hosts"].get(name, {}).get(use, ()))


def having(settings: Settings, use: str) -> list[str]:
    return [name for name, commands in settings["hosts"].items() if use in commands]


def require_runs(what: str, name: str, settings: Settings) -> None:
    """Refuse a host on which no fresh agent can be started."""
    if name not in (able := [*HOSTS, *having(settings, RUN)]):
        hint = f"use one of {', '.join(able)}, or have the user set hosts.{name}.run"
        raise invalid(f"{what} cannot be {quoted(name)}", did_you_mean(name, able) or hint)


def require_wakes(what: str, ref: str, settings: Settings) -> None:
    """Refuse a ref whose host is neither built in nor has a command that wakes it."""
    if (kind := ref.partition(":")[0]) not in (kinds := (*REF_KINDS, *having(settings, WAKE))):
        raise inputs.no_route(what, ref, kinds, f"; for another host, set hosts.{kind}.wake")


def check_mentions(settings: Settings) -> None:
    """Refuse settings that name a host which they do not declare."""
    for what, name in _mentions(settings, "agent"):
        require_runs(what, name, settings)
    for name in settings["agents.allow"]:
        require_runs("agents.allow", name, settings)
    for what, ref in [*_mentions(settings, "ref"), ("heartbeat.ref", settings["heartbeat.ref"])]:
        if ref:
            require_wakes(what, ref, settings)


def _mentions(settings: Settings, field: str) -> Iterator[tuple[str, str]]:
    for job in settings["schedules.jobs"]:
        if job.get(field):
            yield f"schedules.jobs.{job['key']}.{field}", job[field]
