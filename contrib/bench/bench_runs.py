"""A command that is run in the background, beside pueue; and the memory of its keeper."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness import Action, Bench, Figure

from timer import Client

_KEEPER_MEGABYTES = 15
# Each is the command of a run, and ends by printing its keeper's resident size in KiB.
_SIZE = "sleep 1; ps -o rss= -p $PPID"
_FLOOD = f"yes | head -c 2000000000; echo; {_SIZE}"


def until(condition: Callable[[], object]) -> None:
    give_up_at = time.monotonic() + 30
    while not condition():
        if time.monotonic() > give_up_at:
            raise TimeoutError("a run never ended, or a daemon never started")
        time.sleep(0.003)  # More often would take a core from what is being timed.


@contextmanager
def serving(argv: Sequence[str], env: Mapping[str, str]) -> Iterator[None]:
    with subprocess.Popen(argv, env=env, stderr=subprocess.DEVNULL) as daemon:
        try:
            yield
        finally:
            daemon.terminate()


def round_trip(argv: Sequence[str], env: Mapping[str, str], folder: Path) -> Action:
    """Run `argv`, and wait for a new file in the folder."""

    def count() -> int:
        return sum(name.endswith(".json") for name in os.listdir(folder))

    def action() -> None:
        before = count()
        with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL):
            until(lambda: count() > before)

    folder.mkdir()
    return action


def to_the_ending(bench: Bench) -> Iterator[Figure]:
    env = bench.home()
    home = Path(env["HOME"])
    shared = {"pueue_directory": home, "runtime_directory": home, "unix_socket_path": home / "s"}
    settings = {"shared": shared, "daemon": {"callback": f": > {home}/called/{{{{id}}}}.json"}}
    (home / "pueue.yml").write_text(json.dumps(settings, default=str))
    config = ["--config", str(home / "pueue.yml")]
    actions = {
        "pueue": round_trip(["pueue", *config, "add", "true"], env, home / "called"),
        "timer": round_trip([bench.timer, "run", "--", "true"], env, home / "wake"),
    }
    with (
        serving(["pueued", *config], env),
        serving([bench.timer, "daemon", "--wake-dir", str(home / "wake")], env),
    ):
        until(lambda: (home / "s").exists() and any(home.rglob("daemon-*.fifo")))
        seconds = bench.medians(actions)
    theirs = round(seconds["pueue"] * 1e3)
    yield Figure("`pueue add true` to its callback", theirs, " ms")
    name = "`timer run -- true` to its wake file"
    yield Figure(name, seconds["timer"] * 1e3, " ms", theirs, "target: pueue")


def keeper_megabytes(bench: Bench, env: Mapping[str, str], command: str) -> float:
    ending = json.loads(bench.run(env, "run", "--wait", "--json", "--", command))
    return int(ending["context"].split()[-1]) * 1024 / 1e6


def memory(bench: Bench) -> Iterator[Figure]:
    env = bench.home()
    for name, command in (("A keeper's memory", _SIZE), ("After 2 GB of output", _FLOOD)):
        yield Figure(name, keeper_megabytes(bench, env, command), " MB", _KEEPER_MEGABYTES)
    client = Client(env=env)
    with client.batch():
        for number in range(10_000):
            client.start("100h", key=f"live-{number}")
    size = keeper_megabytes(bench, env, _SIZE)
    yield Figure("Beside 10,000 live timers", size, " MB", _KEEPER_MEGABYTES)


def measure(bench: Bench) -> Iterator[Figure]:
    yield from to_the_ending(bench)
    yield from memory(bench)
