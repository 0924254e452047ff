"""Reading a user's crontab into the jobs that it holds, as cron would read it."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from timer.core import cron
from timer.core.actions.labels import PREAMBLES, label_for
from timer.core.errors import TimerError, invalid
from timer.core.inputs import check_message
from timer.core.wording import quoted

MAX_LINES = 10_000
MAX_VARIABLES = 200
_BLANKS = " \t"
_SETTING = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s="']+)[ \t]*=[ \t]*(.*)""", re.DOTALL)
_ACCOUNT = re.compile(r"[a-z_][a-z0-9_-]*")
# Accounts that run jobs on many systems, and that share their name with no common program.
_SYSTEM_USERS = ("root", "nobody", "www-data", "www", "apache", "munin", "ubuntu", "ec2-user")
_NO_MAIL = "sends no mail: each run's output is kept for `timer logs`, and a failure is reported"
_REMARKS = {
    "MAILTO": f"the jobs see MAILTO, but Timer {_NO_MAIL}",
    "TZ": "the jobs see TZ, but only CRON_TZ sets the zone of their times",
    "RANDOM_DELAY": "RANDOM_DELAY delays nothing here; schedules.stagger_window spreads jobs out",
    "LOGNAME": "LOGNAME is left out, as cron lets no crontab set it",
}


class CrontabEntry(NamedTuple):
    line_number: int
    expression: str | None  # None if it runs `at_boot`.
    at_boot: bool
    zone: str | None  # As written: only the caller can tell whether this machine knows it.
    argv: list[str]
    stdin: str | None
    variables: dict[str, str]
    label: str  # No other entry of the file has it.
    key: str


class RefusedLine(NamedTuple):
    line_number: int
    line: str
    cause: str
    hint: str


class CrontabNote(NamedTuple):
    """Something about a line that was taken, which its author may not expect."""

    line_number: int
    text: str


class Crontab(NamedTuple):
    entries: list[CrontabEntry]
    refused: list[RefusedLine]
    notes: list[CrontabNote]


def read(text: str, users: Container[str] = ()) -> Crontab:
    """`users` are accounts of this machine that are not programs too. They mark a user column."""
    lines = [line.strip(_BLANKS + "\r") for line in text.split("\n" if "\n" in text else "\r")]
    wanted = [(n, line) for n, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]
    if len(wanted) > MAX_LINES:
        raise invalid(f"the crontab has over {MAX_LINES:,} lines", "split it up")
    commands = [_split_job(line)[1] for _, line in wanted if _is_job(line)]
    is_system = any(_names_user(command, users) for command in commands) and all(
        map(_may_name_user, commands)
    )
    found = Crontab([], [], [])
    variables: dict[str, str] = {}
    for number, line in wanted:
        try:
            check_message("the line", line)
            if "\0" in line:
                raise invalid("the line holds a NUL character", "save the file as UTF-8 text")
            if _is_job(line):
                timing, command = _split_job(line)
                if is_system or _names_user(command, users):
                    raise _user_column(timing, command)
                found.entries.append(_entry(number, timing, command, variables))
                remark = _percent_remark(found.entries[-1])
            else:
                remark = _assign(line, variables)
        except TimerError as error:
            hint = error.hint or "shorten or correct the line"
            found.refused.append(RefusedLine(number, line, error.message, hint))
        else:
            if remark:
                found.notes.append(CrontabNote(number, remark))
    return found._replace(entries=_told_apart(found.entries))


def is_key(key: str) -> bool:
    """Whether it is the key of a job that came from a crontab."""
    return bool(re.fullmatch(r"cron-[0-9a-f]{12}(-\d+)?", key))


def _is_job(line: str) -> bool:
    return line[0] in "0123456789*@~-?" and not _SETTING.fullmatch(line)


def _assign(line: str, variables: dict[str, str]) -> str | None:
    """Nothing in a value is expanded, and a # in it starts no comment."""
    setting = _SETTING.fullmatch(line)
    if setting is None:
        if line.split()[0] == "export":
            raise invalid("cron has no `export`", "write NAME=VALUE by itself")
        raise invalid(
            "it is neither a job nor a variable",
            "write five time fields and a command, or NAME=VALUE, or put # before it",
        )
    name, value = setting[1].strip("\"'"), setting[2]
    if value[:1] in ("'", '"'):
        if value.find(value[0], 1) != len(value) - 1:
            raise invalid(
                f"the value of {quoted(name)} does not end at its closing quote",
                "quote all of it or none, and put a comment on a line of its own",
            )
        value = value[1:-1]
    if name not in variables and len(variables) >= MAX_VARIABLES:
        raise invalid(f"the crontab sets over {MAX_VARIABLES} variables", "set them in a script")
    if name != "LOGNAME":
        variables[name] = value
    if name in ("PATH", "HOME", "SHELL") and re.search(r"\$|(^|:)~", value):
        return f"$ and ~ in {name} are not expanded, as they are not by cron"
    return _REMARKS.get(name) if value else None


def _split_job(line: str) -> tuple[str, str]:
    fields = 1 if line[0] == "@" else 5
    words = re.split(r"[ \t]+", line, maxsplit=fields)
    return " ".join(words[:fields]).lower(), "".join(words[fields:])


def _may_name_user(command: str) -> bool:
    words = command.split(None, 1)
    return len(words) == 2 and bool(_ACCOUNT.fullmatch(words[0])) and words[0] not in PREAMBLES


def _names_user(command: str, users: Container[str]) -> bool:
    if not _may_name_user(command):
        return False
    first, second = command.split()[:2]
    is_before_cd = second == "cd" and first not in ("echo", "time", "builtin", "eval", "if")
    return first in _SYSTEM_USERS or first in users or is_before_cd


def _user_column(timing: str, command: str) -> TimerError:
    user, rest = command.split(None, 1)
    return invalid(
        f"{quoted(user)} is a user's name, as in a system crontab, and Timer runs jobs only as you",
        f"to run it as yourself, write: {timing} {rest}",
    )


def _entry(number: int, timing: str, written: str, variables: dict[str, str]) -> CrontabEntry:
    at_boot = timing == "@reboot"
    if odd := re.search(r"[^\S ]", timing):
        raise invalid(
            f"its time has a special space (U+{ord(odd[0]):04X}), as text copied from a page may",
            "put plain spaces between the fields",
        )
    if "~" in timing:
        raise invalid(f"~ in {quoted(timing)} picks a random time", "write a number in its place")
    command, stdin = _split_input(written)
    argv = [variables.get("SHELL") or "/bin/sh", "-c", command]
    if not at_boot:
        _check_timing(timing, argv)
    if not command.strip():
        raise invalid("the job has no command", "write one after its time")
    first = command.split()[0]
    if re.fullmatch(r"[\d*?][\d*?,/#-]*|(mon|tue|wed|thu|fri|sat|sun)([,-]\w{3})*", first.lower()):
        raise invalid(
            f"{quoted(first)} is a time field, where the command should be",
            "cron has five fields, with none for seconds or a year",
        )
    if re.fullmatch(r"-[nqs]+", first):
        raise invalid(
            f"{quoted(first)} is an option that only some crons have",
            "remove it: Timer reports only failures, and skips a run while the last goes on",
        )
    digest = hashlib.sha256(f"{timing}\n{written}".encode(errors="surrogatepass")).hexdigest()
    return CrontabEntry(
        line_number=number,
        expression=None if at_boot else timing,
        at_boot=at_boot,
        zone=variables.get("CRON_TZ") or None,
        argv=argv,
        stdin=stdin,
        variables=dict(variables),
        label=label_for(command),
        key=f"cron-{digest[:12]}",
    )


def _check_timing(timing: str, argv: list[str]) -> None:
    """Where an interval is advised, `timer every` would only ring."""
    try:
        cron.parse(timing)
    except TimerError as error:
        hint = re.sub(
            r"`timer every (\w+)`",
            lambda line: f"`timer run --every {line[1]} -- {shlex.join(argv)}`",
            error.hint or "",
        )
        raise invalid(error.message, hint) from None


def _split_input(written: str) -> tuple[str, str | None]:
    """The first bare % ends the command. The rest is its input, in which each % ends a line."""
    parts = [""]
    for piece in re.findall(r"\\.?|%|[^\\%]+", written, re.DOTALL):
        if piece == "%":
            parts.append("")
        else:
            parts[-1] += "%" if piece == "\\%" else piece
    stdin = "\n".join(parts[1:])
    return parts[0], stdin.removesuffix("\n") + "\n" if stdin else None


def _percent_remark(entry: CrontabEntry) -> str | None:
    if entry.stdin and entry.argv[2].rstrip("\"'").endswith("+"):
        return "as in cron, the command ends at its first %; write \\% in a date's format"
    return None


def _told_apart(entries: list[CrontabEntry]) -> list[CrontabEntry]:
    """Cron runs a repeated line twice. Twins are numbered in an order that is not the file's."""
    seen: Counter[str] = Counter()
    labels: set[str] = set()
    keys = {}
    for entry in sorted(entries, key=lambda e: (e.zone or "", sorted(e.variables.items()))):
        seen[entry.key] += 1
        keys[entry.line_number] = _numbered(entry.key, seen[entry.key])
    seen.clear()
    distinct = []
    for entry in entries:
        label = entry.label
        while label.casefold() in labels:
            seen[entry.label] += 1
            label = _numbered(entry.label, seen[entry.label] + 1)
        labels.add(label.casefold())
        distinct.append(entry._replace(key=keys[entry.line_number], label=label))
    return distinct


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name}-{number}"
