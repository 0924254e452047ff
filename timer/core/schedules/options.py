"""The options that make a schedule, as `every`, `cron` and `schedules.jobs` all take them."""

from __future__ import annotations

from timer.core import value_types
from timer.core.actions import options as action_options
from timer.core.errors import TimerError, invalid
from timer.core.events import present
from timer.core.inputs import check_ref
from timer.core.schedules.slots import AT_BOOT
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from timer.core.command_records import StoredCommand
    from timer.core.records import Json, ScheduleSpec

DEFAULT_GATE_TIMEOUT_SECONDS = 30.0
MAX_GATE_TIMEOUT_SECONDS = 300
MISSED = value_types.choice("once", "skip", "all")
JOB_FIELDS = {
    "key": value_types.NAME,
    "label": value_types.NAME,
    "namespace": value_types.NAME,
    "owner": value_types.NAME,
    "message": value_types.MESSAGE,
    "ref": value_types.text("REF", check_ref),
    "payload": value_types.PAYLOAD,
    "cron": value_types.TEXT,
    "every": value_types.DURATION,
    "tz": value_types.NAME,
    "missed": MISSED,
    "late_limit": value_types.DURATION,
    "max_unacked": value_types.COUNT,
    "gate": value_types.COMMAND,
    "gate_timeout": value_types.DURATION,
    "critical": value_types.FLAG,
    "at_most_once": value_types.FLAG,
    **action_options.JOB_FIELDS,
}


def check_job(what: str, job: object) -> Json:
    """One entry of `schedules.jobs`, with its values converted."""
    if not isinstance(job, dict) or "key" not in job or ("cron" in job) == ("every" in job):
        raise invalid(f'each job in {what} needs a "key" and either "cron" or "every"')
    what = f"job {quoted(job['key'])}"
    if unknown := job.keys() - JOB_FIELDS.keys():
        field = min(unknown)
        hint = did_you_mean(field, list(JOB_FIELDS)) or f"it takes {', '.join(JOB_FIELDS)}"
        raise invalid(f"{what} has the unknown field {quoted(field)}", hint)
    job = _with_recurrence_read(what, job)
    options = {
        field: JOB_FIELDS[field].convert(f"{field} of {what}", value)
        for field, value in job.items()
    }
    action = action_options.of_job(options, what)
    if "cron" in options and not (action and options["cron"] == AT_BOOT):
        from timer.core import cron

        cron.parse(options["cron"])
    return options


def _with_recurrence_read(what: str, job: Json) -> Json:
    """The job, with the `cron` or the interval that an `every` in words stands for."""
    try:
        JOB_FIELDS["every"].convert(what, job.get("every", 1))
        return job
    except TimerError:
        if not isinstance(job["every"], str):
            return job
    from timer.core import recurrence

    try:
        timing = recurrence.timing(job["every"])
    except TimerError as error:
        raise invalid(f"every of {what}: {error.message}", error.hint) from None
    if timing.keys() - JOB_FIELDS.keys():
        problem = f"{what} can have no start or end, and {quoted(job['every'])} has one"
        raise invalid(problem, "start it with `timer every` or `timer run --every` instead")
    if "tz" in timing and job.get("tz", timing["tz"]) != timing["tz"]:
        raise invalid(f"{what} names the zone {timing['tz']}, but its tz is {job['tz']}")
    return {field: value for field, value in job.items() if field != "every"} | timing


def build(
    options: Mapping[str, Any], default_zone: Callable[[], str], gate: StoredCommand | None
) -> ScheduleSpec:
    """A schedule from converted JOB_FIELDS, plus `until`, `times` and `action`."""
    get = options.get
    action = get("action")
    gate_timeout = get("gate_timeout")
    if gate_timeout is not None and gate is None:
        raise invalid("--gate-timeout needs --gate")
    if gate_timeout is not None and gate_timeout > MAX_GATE_TIMEOUT_SECONDS:
        raise invalid("a gate's time limit is at most 5m")
    if get("every") is not None and options["every"] < 0.001:
        raise invalid("the interval must be at least 1ms")
    expression = zone = None
    if get("cron") == AT_BOOT and action:
        expression, zone = AT_BOOT, "UTC"
    elif get("cron") is not None:
        from timer.core import cron

        parsed = cron.parse(options["cron"])
        if parsed.zone and get("tz") and parsed.zone != get("tz"):
            raise invalid(f"the expression names the zone {parsed.zone}, but --tz is {get('tz')}")
        expression, zone = parsed.text, parsed.zone or get("tz") or default_zone()
    # A gate looks at the present, so asking it about each slot of a lost night would be waste.
    missed = get("missed") or ("once" if expression or gate or action else None)
    extras: Any = present(
        action=action,
        cron=expression,
        timezone=zone,
        missed_policy=None if missed == "all" else missed,
        late_limit_seconds=get("late_limit"),
        times=get("times"),
        gate=gate,
        gate_timeout_seconds=gate and (gate_timeout or DEFAULT_GATE_TIMEOUT_SECONDS),
        critical=get("critical") or None,
        at_most_once=get("at_most_once") or None,
    )
    spec: ScheduleSpec = {
        "interval_seconds": get("every"),
        "window_seconds": get("until"),
        "max_unacknowledged_ticks": get("max_unacked") or (None if expression or action else 3),
    }
    spec.update(extras)
    return spec
