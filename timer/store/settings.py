"""The one table of settings: each key with its type, its default and what it does."""

from __future__ import annotations

from timer.core import configured_hosts, value_types
from timer.core.errors import TimerError, invalid
from timer.core.inputs import check_ref
from timer.core.value_types import AMOUNT, COMMAND, COUNT, DELAY, DURATION, FLAG, NAME, ValueType
from timer.core.wording import did_you_mean, quoted
from timer_supervisor.contract import HOSTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from timer.core.records import Json
    from timer.core.vocabulary import Settings

HEARTBEAT_SOURCES = ("disk", "cpu", "memory", "systemd", "updates")


def _minute_of_day(what: str, text: str) -> int:
    hour, _, minute = text.partition(":")
    digits = text.isascii() and hour.isdigit() and minute.isdigit()
    is_time = digits and len(hour) <= 2 and len(minute) == 2 and int(minute) < 60
    if not is_time or (int(hour) > 23 and text != "24:00"):
        raise invalid(f"{what} must be a time like 22:00, not {quoted(text)}")
    return int(hour) * 60 + int(minute)


def _zone(what: str, name: str) -> str:
    from timer.store.clock import Clock

    Clock().zone(NAME.convert(what, name))
    return name


def _url(what: str, value: object) -> object:
    """It is a secret, so the refusal does not repeat it."""
    from urllib.parse import urlsplit

    try:
        if isinstance(value, str) and value.isascii() and value.isprintable() and " " not in value:
            url = urlsplit(value)
            if url.scheme in ("http", "https") and url.hostname and url.port != 0:
                return value
    except ValueError:
        pass
    raise invalid(f"{what} must be a URL like https://SERVER/TOPIC, in ASCII with no spaces")


def _delays(what: str, value: object) -> list[float]:
    delays: list[float] = value_types.list_of(DURATION).convert(what, value)
    if not delays:
        raise invalid(f"{what} needs at least one duration")
    return delays


def _jobs(what: str, value: object) -> list[Json]:
    from timer.core.names import fold
    from timer.core.schedules.options import check_job

    if isinstance(value, dict):
        value = [
            {"key": key, **job} if isinstance(job, dict) else job for key, job in value.items()
        ]
    if not isinstance(value, list):
        raise invalid(f"{what} must be a list of jobs")
    jobs = [check_job(what, job) for job in value]
    if len({(job.get("namespace", "default"), fold(job["key"])) for job in jobs}) < len(jobs):
        raise invalid(f"two jobs in {what} have the same key")
    for job in jobs:
        if "tz" in job:
            _zone(what, job["tz"])
    return jobs


def _checks(what: str, value: object) -> dict[str, list[str]]:
    if not isinstance(value, dict):
        raise invalid(f"{what} must map each check's name to its command")
    return {
        NAME.convert(what, name): COMMAND.convert(f"{what}.{name}", command)
        for name, command in value.items()
    }


def _words(what: str, value: object) -> list[str]:
    from timer.core.stored_commands import to_words

    return to_words(what, value)


def agent_args(settings: Settings, host: str) -> list[str]:
    by_key: Any = settings  # The keys that name a host are not in its type.
    return list(by_key.get(f"agents.{host}.args", ()))


_WORDS = ValueType("WORDS", COMMAND.schema, _words)
_TIME_OF_DAY = value_types.text("HH:MM", _minute_of_day)
_ZONE = value_types.text("ZONE", _zone)
_PERCENT = value_types.number(0, 100)
_LIST, _MAP = {"type": "array"}, {"type": "object"}

# fmt: off
TABLE: dict[str, tuple[ValueType, Any, str]] = {
    "retention": (DURATION, "30d", "Automatic compaction keeps everything younger than this."),
    "lock_timeout": (DURATION, "10s", "How long to wait for the store's lock before `busy`."),

    "delivery.retry_delays": (ValueType("DURATIONS", _LIST, _delays),
        ["1s", "10s", "1m", "10m"],
        "Waits between attempts at a failed delivery or run; the last one repeats."),
    "delivery.max_parallel": (COUNT, 16, "Hook runs at once, each for a different ref."),
    "notify.command": (COMMAND, None, "Program that shows a notification, given title and body."),
    "notify.sound": (FLAG, True, "Play a sound with each desktop notification."),
    "notify.url": (ValueType("URL", NAME.schema, _url), None,
        "Also post notifications here: an ntfy topic or a webhook."),
    "notify.format": (value_types.choice("ntfy", "json"), "ntfy",
        "What `notify.url` takes: `ntfy` or `json`."),

    "commands.allow": (value_types.list_of(COMMAND), [],
        "Prefixes of stored commands that need no trust."),
    "commands.sandbox": (COMMAND, None,
        "Run untrusted stored commands in this: `bubblewrap`, `sandbox-exec` or an argv prefix."),
    "commands.mcp_quality_gates": (FLAG, False, "Let MCP run quality gates with no sandbox."),
    "commands.caller_sandbox": (FLAG, True,
        "Run an agent's commands without approval in its own sandbox, where its host has one."),

    "wakes.max_per_hour": (AMOUNT, 0, "Turns for one conversation in any hour; 0 for no limit."),
    "wakes.max_per_day": (AMOUNT, 0, "All turns and fresh agents in any 24 hours; 0 for no limit."),
    "wakes.stalled_after": (DURATION, "10m", "Report a turn that shows no life for this long."),
    "wakes.keep_bypass": (FLAG, False,
        "Let a resumed session bypass its permissions, if it did so while it was open."),

    "runs.max_parallel": (COUNT, 16, "Runs at once. Others wait their turn."),
    "agents.allow": (value_types.list_of(configured_hosts.HOST), [],
        "Hosts on which a model may start a fresh agent, inside its own workspace."),
    **{f"agents.{name}.args": (_WORDS, [], f"Flags for every fresh run of {host.title}.")
        for name, host in HOSTS.items()},
    "hosts": (configured_hosts.TABLE, {},
        "Other agent hosts: the commands `hosts.NAME.wake` and `hosts.NAME.run`."),

    "schedules.enabled": (FLAG, True, "Whether jobs fire: cron, gated and `run` schedules."),
    "schedules.default_timezone": (_ZONE, None, "Zone for `cron` and `at`; else the machine's."),
    "schedules.max_runs_per_tick": (COUNT, 3, "Runs of jobs started in one pass."),
    "schedules.max_jobs": (COUNT, 100, "Live jobs, declared ones aside."),
    "schedules.max_consecutive_dependency_errors": (AMOUNT, 5,
        "Ticks in a row that meet `dependency` before the schedule pauses; 0 never pauses."),
    "schedules.stagger_window": (DELAY, "0s",
        "Each new schedule is delayed by a fixed share of this."),
    "schedules.wake_gate": (FLAG, True, "Run gates. When false, gated schedules fire ungated."),
    "schedules.jobs": (ValueType("JOBS", _LIST, _jobs), [],
        "Schedules that are declared here."),
    "execution.max_log_bytes": (value_types.number(4096, whole=True), 2_000_000,
        "Size of the run ledger."),
    "execution.retained_executions": (COUNT, 1000, "Runs that the ledger keeps."),

    "quiet_hours.enabled": (FLAG, False, "Hold routine deliveries during the window."),
    "quiet_hours.start": (_TIME_OF_DAY, "22:00", "Start of the window, inclusive."),
    "quiet_hours.end": (_TIME_OF_DAY, "07:00", "End of the window, exclusive."),
    "quiet_hours.timezone": (_ZONE, None, "Zone of the window; else the machine's."),
    "quiet_hours.critical_bypass": (FLAG, True, "Let critical alerts through."),

    "heartbeat.enabled": (FLAG, False, "Have the daemon check this machine's health."),
    "heartbeat.interval": (DURATION, "5m", "Time between cycles."),
    "heartbeat.ref": (value_types.text("REF", check_ref), None, "Whom alerts wake."),
    "heartbeat.namespace": (NAME, "default", "Where alerts go. Its daemon runs the cycles."),
    "heartbeat.sources": (value_types.list_of(value_types.choice(*HEARTBEAT_SOURCES)),
        list(HEARTBEAT_SOURCES), "The built-in sources in use."),
    "heartbeat.checks": (ValueType("CHECKS", _MAP, _checks), {},
        "Your own checks: a command for each name."),
    "heartbeat.alert_threshold": (COUNT, 2, "Failures in a row before a source alerts."),
    "heartbeat.alert_cooldown": (DELAY, "5m", "Least time between alerts for one source."),
    "heartbeat.stale_after": (DURATION, "2m", "A check that runs longer is killed as stuck."),
    "heartbeat.show_ok": (FLAG, False,
        "List healthy sources too, and log a notice for each cycle with no failure."),
    "heartbeat.show_alerts": (FLAG, True, "When false, failures show only in the table."),
    "heartbeat.disk.paths": (value_types.list_of(value_types.PATH), ["/"],
        "File systems to watch."),
    "heartbeat.disk.max_percent": (_PERCENT, 90, "Fullest that a file system may be."),
    "heartbeat.cpu.max_percent": (_PERCENT, 85, "Busiest that the CPU may be over a cycle."),
    "heartbeat.memory.max_percent": (_PERCENT, 90, "Most memory that may be in use."),

    "followups.enabled": (FLAG, False, "Extract follow-ups from submitted turns."),
    "followups.model": (COMMAND, None,
        "`codex`, `claude`, or a command that reads a prompt and prints the answer."),
    "followups.model_timeout": (DURATION, "30s", "Time limit for one answer."),
    "followups.confidence_threshold": (value_types.number(0, 1), 0.8,
        "Least confidence that is admitted."),
    "followups.debounce": (DELAY, "15s", "How long turns gather before an extraction."),
    "followups.batch_max": (COUNT, 8, "Turns in one extraction."),
    "followups.max_per_check": (COUNT, 3, "Follow-ups in one event."),
    "followups.max_per_day_per_conversation": (COUNT, 3,
        "Events for one ref in any 24 hours, failed ones aside."),
    "followups.default_window": (DURATION, "12h",
        "How long after it is due one may still be sent."),
    "followups.pre_acceptance_retry_limit": (AMOUNT, 3, "Retries after a failed delivery."),
}
# fmt: on


def unknown_key(key: str) -> TimerError:
    sections = {known.partition(".")[0] for known in TABLE} - {key}
    hint = did_you_mean(key, [*TABLE, *sections]) or "`timer config list` shows them all"
    if key.startswith("agents.") and key.endswith(".args"):
        hint = f"use one of {', '.join(HOSTS)}; a configured host's flags go in hosts.NAME.run"
    return invalid(f"there is no setting {quoted(key)}", hint)


def flatten(document: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The document's values by dotted key."""
    for name, value in document.items():
        key = prefix + name
        if key in TABLE:
            yield key, value
        elif isinstance(value, dict) and any(known.startswith(key + ".") for known in TABLE):
            yield from flatten(value, key + ".")
        elif key.startswith("hosts."):
            raise invalid(f"{quoted(key)} must be nested", 'write "hosts": {"NAME": {"run": ...}}')
        else:
            raise unknown_key(key)


def _convert(key: str, value: object) -> object:
    value_type, default, _ = TABLE[key]
    return value if value is default and not value else value_type.convert(key, value)


def resolve(document: Json, path: str) -> Settings:
    """Every setting, converted: durations are seconds, times of day minutes, commands argvs."""
    values = {key: default for key, (_, default, _) in TABLE.items()}
    try:
        values.update((key, value) for key, value in flatten(document) if value is not None)
        converted: Any = {key: _convert(key, value) for key, value in values.items()}
        configured_hosts.check_mentions(converted)
    except TimerError as error:
        raise invalid(f"{path}: {error.message}", error.hint) from None
    settings: Settings = converted
    return settings
