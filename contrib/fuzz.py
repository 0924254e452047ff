"""Coverage-guided fuzzing of every parser: `python3 contrib/fuzz.py -max_total_time=300`.

Needs atheris. Whatever the input, a parser must return or raise TimerError.
"""

import contextlib
import functools
import importlib
import json
import pkgutil
import sys
import tempfile
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

with atheris.instrument_imports(include=["timer"]):
    from mcp_server.wire import Wire
    from turns import test_record_properties as records

    from support import plan_files
    from support.machine import FakeClock, Machine, exited
    from timer import commands
    from timer.core import (
        clock_times,
        cron,
        cron_words,
        crontab,
        durations,
        inputs,
        past_times,
        recurrence,
        usage_limits,
        value_types,
    )
    from timer.core.errors import TimerError
    from timer.core.followups import extraction
    from timer.core.pool import plans
    from timer.core.schedules import gates
    from timer.hosts.fresh_runs import FreshRun
    from timer.store import journal, journal_files, patches, settings
    from timer.system.connection.commented_json import CommentedJson
    from timer.system.launch import Launch

    commands.everything()
    # What Timer imports only when it is needed would otherwise give no coverage.
    for package in ("timer.cli", "timer.core", "timer.hosts"):
        for module in pkgutil.walk_packages([str(ROOT / package.replace(".", "/"))], f"{package}."):
            importlib.import_module(module.name)

CLOCK = FakeClock()
STORE_FILES = ("state", "registry", "log", "history", "ledger", "dead")


def populated() -> Machine:
    machine = Machine(TIMER_POOL_ROOT="/usr")
    for line in ("1s a", "1h b", "every 1s --times 9 --key e", "cron @daily --key c --gate x"):
        machine.text(line)
    machine.clock.advance(2)
    machine.text("claim --consumer w")
    return machine


BASE = populated()


def fresh() -> Machine:
    return Machine(BASE.disk.copy(), TIMER_POOL_ROOT="/usr")


def read_cron(text: str) -> None:
    parsed = cron.parse(text)
    cron_words.describe(parsed)
    following = parsed.next_after(CLOCK.wall, CLOCK.zone("Europe/Berlin"))
    assert following is None or following > CLOCK.wall


def read_mcp_line(text: str) -> None:
    wire = Wire(fresh().context())
    wire.send(text.encode())
    assert '"internal"' not in json.dumps(wire.rest())


def read_store(role: str, text: str) -> None:
    machine = fresh()
    machine.disk.put(machine.paths.of(role), text)
    machine.clock.advance(100_000)
    for line in ("list --all", "claim --consumer w", "runs --stats", "dead list", "compact"):
        machine.run(line)


def read_config(text: str) -> None:
    if isinstance(document := inputs.parse_json("it", text), dict):
        settings.resolve(document, "it")


def read_typed_line(text: str) -> None:
    for verb in ("start", "at", "every"):
        fresh().run([verb, *(word for word in text.split(" ") if not word.startswith("-"))])


def read_limit(text: str) -> None:
    usage_limits.is_limit(text)
    assert (usage_limits.reset_at(text, CLOCK.wall, CLOCK.zone) or CLOCK.wall) >= CLOCK.wall


def edit_commented_json(text: str) -> None:
    file = CommentedJson("it", text.encode())
    wanted = dict(list(file.object.items())[1:]) | {"mcp": {"timer": "new"}}
    assert CommentedJson("it", file.becoming(wanted)).object == wanted


def read_commit(text: str) -> None:
    """Past its checksum, which no fuzzer would get right."""
    with contextlib.suppress(ValueError):
        journal_files.parse(text.encode(), journal.VERSION)


def read_patch(text: str) -> None:
    with contextlib.suppress(ValueError):
        patch = patches.decode(text.encode())
        patches.touched(patches.applied({"list": [1, 2], "map": {"a": 1}}, patch), patch)


def read_fresh_run(host: str, text: str) -> None:
    store = fresh().context().store
    run = FreshRun(
        host, Launch("approved", [], "/project", BASE.env), store.config.checked(), store
    )
    run.hear(text.encode())
    run.judge(exited(), {"outcome": "succeeded", "summary": ""})


def read_record(host: str, text: str) -> None:
    case = records.Records()
    case.setUp()
    try:
        case.follow(host, [text.encode()])
    finally:
        case.doCleanups()


def as_lines(lines: list[object]) -> str:
    return "".join(json.dumps(line) + "\n" for line in lines)


COMMIT = journal.entry(journal.Commit("0123abcd", {"log": journal.Change("append", b"{}", 2)}))
PLAN = '[{"task_id":"a","big_task_id":"b","title":"c","description":"d","write_scopes":["s/../t"]}]'
CALL = (
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"timer_list","arguments":{}}}'
)
ANSWER = '{"candidates":[{"itemId":"t1","text":"x","dueInSecondsEarliest":900,"confidence":0.9}]}'
# Each parser, with an input to start from.
TARGETS = [
    (durations.parse, "1h 30 minutes"),
    (durations.parse, "two and a half hours"),
    (recurrence.timing, "30m on mon-fri from 9am to 5pm"),
    (recurrence.timing, "month on the 1st and 15th at 9:30pm"),
    (lambda text: durations.leading_words(text.split(" ")), "in 2 hours and 5m tea"),
    (lambda text: clock_times.resolve(text, CLOCK.wall, CLOCK.zone, None), "Aug 3, 7am (UTC)"),
    (read_cron, "CRON_TZ=UTC */5 1-3 L jan fri#2"),
    (lambda text: fresh().call("task plan", tasks=plans.parse("it", text)), PLAN),
    (gates.read_verdict, '{"wake":false,"deliver":"x","cost":1,"state":[1]}'),
    (lambda text: value_types.COMMAND.convert("it", text), "a 'b c' && d"),
    (lambda text: extraction.read(text, 2), ANSWER),
    (
        read_config,
        '{"quiet_hours":{"start":"22:00"},"schedules":{"jobs":[{"key":"k","every":"1m"}]}}',
    ),
    (read_mcp_line, CALL),
    (lambda text: past_times.resolve(text, CLOCK.wall, CLOCK.zone, None), "yesterday 6pm"),
    (read_cron, "cron(0 9 ? * 2#1 *)"),
    (read_typed_line, "the twenty first of may at half past six pm pay rent"),
    (crontab.read, 'MAILTO="me"\n30 2 * * mon cd /srv && date +\\%F%input\n@reboot serve'),
    (read_limit, "Usage limit reached. Try again at 23 juil. 2026, 16:15 (Europe/Paris)."),
    (edit_commented_json, '{"a": [1,], // One.\n "mcp": {/* Two. */ "timer": "old"},}'),
    (read_commit, COMMIT.decode().partition("\n")[2]),
    (read_patch, '{"patch":[[["list"],0,1,[3]],[["map"],"a"],[[],"b",2]]}'),
    *((plan_files.read, plan_files.sample(p.name)) for p in sorted(plan_files.SAMPLES.iterdir())),
    *(
        (functools.partial(read_fresh_run, host), as_lines(lines))
        for host, lines in records.printed("Done.", 7).items()
    ),
    *(
        (functools.partial(read_record, host), as_lines([prompt, *step(1), *endings["limited"]]))
        for host, (_, prompt, (step, _), endings) in records.RECORDS.items()
    ),
    *(
        (
            functools.partial(read_store, role),
            (BASE.disk.get(BASE.paths.of(role)) or b"{}").decode(),
        )
        for role in STORE_FILES
    ),
]


def one_input(data: bytes) -> None:
    if data:
        with contextlib.suppress(TimerError):
            TARGETS[data[0] % len(TARGETS)][0](data[1:].decode(errors="replace"))


if __name__ == "__main__":
    corpus = Path(tempfile.mkdtemp(prefix="timer-fuzz-"))
    for number, (_, seed) in enumerate(TARGETS):
        (corpus / str(number)).write_bytes(bytes([number]) + seed.encode())
    atheris.Setup([*sys.argv, f"-artifact_prefix={corpus}/", str(corpus)], one_input)
    atheris.Fuzz()
