"""A durable start without a process per call, beside pueue (no fsync) and huey (with fsync)."""

from __future__ import annotations

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import Action, Bench, Figure
from huey import SqliteHuey

from timer import Client

LIVE = 100


def measure(bench: Bench) -> Iterator[Figure]:
    yield from beside_huey(bench)
    yield from beside_pueue(bench)
    yield from batches(bench)


def fill(env: dict[str, str], count: int) -> Client:
    client = Client(env=env)
    with client.batch():
        for number in range(count):
            client.start("1h", key=f"live-{number}")
    return client


def huey_queue(bench: Bench) -> Action:
    """An action that enqueues one delayed task."""
    huey = SqliteHuey(filename=f"{bench.home()['HOME']}/huey.db", fsync=True)
    task = huey.task(name="wake")(lambda: None)
    return lambda: task.schedule(delay=3600)


@contextmanager
def mcp_start(bench: Bench, env: dict[str, str]) -> Iterator[Action]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([bench.timer, "mcp"], env=env, **pipes) as server:
        ids = itertools.count()

        def start() -> None:
            params = {"name": "timer_start", "arguments": {"duration": "1h", "key": "new"}}
            request = {"jsonrpc": "2.0", "id": next(ids), "method": "tools/call", "params": params}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            reply = json.loads(server.stdout.readline())["result"]["structuredContent"]
            assert reply["event"] == "started", reply

        yield start


@contextmanager
def pueue(bench: Bench) -> Iterator[tuple[Action, Action]]:
    """A daemon of our own holding as many delayed tasks: adding one, and removing it again."""
    env = bench.home()
    home = Path(env["HOME"])
    shared = {"pueue_directory": home, "runtime_directory": home, "unix_socket_path": home / "s"}
    (home / "pueue.yml").write_text(json.dumps({"shared": shared}, default=str))
    config = ["--config", str(home / "pueue.yml")]
    added = []

    def run(*words: str) -> bytes:
        return subprocess.check_output(["pueue", *config, *words], env=env)

    def add() -> None:
        added.append(run("add", "--print-task-id", "--delay", "3600", "true").decode().strip())

    with subprocess.Popen(["pueued", *config], env=env) as daemon:
        try:
            while not (home / "s").exists():
                assert daemon.poll() is None, "pueued did not start"
                time.sleep(0.05)
            for _ in range(LIVE):
                add()
            yield add, lambda: run("remove", added.pop())
        finally:
            daemon.terminate()


def beside_huey(bench: Bench) -> Iterator[Figure]:
    for live in (LIVE, 10 * LIVE):
        client = fill(bench.home(), live)
        seconds = bench.medians(
            {"huey": huey_queue(bench), "ours": partial(client.start, "1h", key="new")},
            {"ours": partial(client.cancel, key="new")},
            rounds=5 * bench.rounds,
        )
        note = f"{seconds['ours'] * 1e3:.2f} ms against {seconds['huey'] * 1e3:.2f} ms"
        name = f"`Client.start` with {live:,} live, over huey's synced enqueue"
        yield Figure(name, seconds["ours"] / seconds["huey"], "x", 2.5, note)


def beside_pueue(bench: Bench) -> Iterator[Figure]:
    """Another process cancels each timer, so the server finds the state file changed every time."""
    env = bench.home()
    client = fill(env, LIVE)
    with pueue(bench) as (add, remove), mcp_start(bench, env) as over_mcp:
        seconds = bench.medians(
            {"pueue": add, "ours": over_mcp},
            {"pueue": remove, "ours": partial(client.cancel, key="new")},
        )
    limit, note = round(seconds["pueue"] * 1e3, 2), f"{LIVE} live; target: `pueue add`, no fsync"
    yield Figure("`timer_start` over MCP", seconds["ours"] * 1e3, " ms", limit, note)


def batches(bench: Bench) -> Iterator[Figure]:
    def enqueue_all() -> None:
        enqueue = huey_queue(bench)
        for _ in range(10_000):
            enqueue()

    seconds = bench.medians(
        {
            "huey": enqueue_all,
            "large": lambda: fill(bench.home(), 10_000),
            "small": lambda: fill(bench.home(), 1_000),
        },
        rounds=min(bench.rounds, 3),
    )
    huey = round(seconds["huey"], 2)
    yield Figure("10,000 huey enqueues", huey, " s", note="a commit each")
    yield Figure("10,000 starts in one batch", seconds["large"], " s", huey, "target: huey")
    growth = seconds["large"] / seconds["small"]
    yield Figure("Batch of 10,000 against 1,000", growth, "x", 12, "linear is 10x")
