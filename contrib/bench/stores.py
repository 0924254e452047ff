"""Large stores for the benchmarks, multiplied from records that the real commands wrote."""

from __future__ import annotations

import json
import subprocess
import uuid
from collections.abc import Mapping
from pathlib import Path

from harness import Bench


def folder(env: Mapping[str, str]) -> Path:
    return Path(env["HOME"]) / ".local/share/timer"


def with_past(bench: Bench, finished: int, events: int) -> dict[str, str]:
    """A user with so many finished timers and logged events, and nothing live."""
    env = bench.home()
    bench.run(env, "start", "1ms", "--key", "KEY", "--message", "Check whether the rice is done.")
    expired = json.loads(bench.run(env, "wait", "KEY", "--json"))
    for name, count in (("history.jsonl", finished), ("events.jsonl", events // 2)):
        path = folder(env) / name
        template = path.read_text().replace('"key"]', '"KEY"]')
        with path.open("w") as file:
            for number in range(count):
                text = template.replace(expired["id"], str(uuid.UUID(int=number << 96, version=4)))
                text = text.replace(expired["event_id"], str(uuid.UUID(int=number, version=4)))
                file.write(text.replace("KEY", f"old-{number}"))
    return env


def with_live_timers(bench: Bench, count: int) -> dict[str, str]:
    env = bench.home()
    program = (
        "from timer import Client\n"
        "client = Client()\n"
        "with client.batch():\n"
        f"    for n in range({count}): client.start('10h', key=f'live-{{n}}')"
    )
    subprocess.run([bench.python, "-c", program], env=env, cwd=env["HOME"], check=True)
    return env
