"""Ten times the work: the bytes written and the CPU used, without the cost of starting up."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import usage
from bench_pool import chains
from harness import Bench, Figure
from usage import Usage

from timer import Client

SMALL, LARGE, AT_MOST = 100, 1000, 15
RUNS = 3


class Hooked:
    """A user whose hook counts its calls, and gives the answer that it was last told to."""

    def __init__(self, bench: Bench) -> None:
        self.env = bench.home()
        self.client = Client(env=self.env)
        self.hook, self._calls = (Path(self.env["HOME"], name) for name in ("hook", "calls"))
        self._calls.touch()
        bench.run(self.env, "config", "set", "delivery.retry_delays", '["1h"]')

    def answer(self, script: str) -> None:
        self.hook.write_text(f"#!/bin/sh\necho >> {self._calls}\n{script}\n")
        self.hook.chmod(0o755)

    def expire(self, count: int, fields: Callable[[int], dict[str, str]]) -> None:
        with self.client.batch():
            for number in range(count):
                self.client.start("1ms", key=f"k{number}", **fields(number))

    def await_calls(self, count: int) -> None:
        usage.until(lambda: self._calls.stat().st_size >= count)


def through_hook(
    script: str,
    fields: Callable[[int], dict[str, str]],
    bench: Bench,
    count: int,
    *,
    retries: bool = False,
) -> Usage:
    user = Hooked(bench)
    user.answer(script)
    with usage.daemon(bench, user.env, "--hook", str(user.hook), "--all-namespaces") as pid:
        before = usage.at_rest(pid)
        user.expire(count, fields)
        user.await_calls(count)
        if not retries:
            return usage.at_rest(pid).since(before)
        usage.at_rest(pid)
        user.answer("")
        idle = usage.of_command(bench, user.env, "dead", "list", "--consumer", "nobody")
        retry = usage.of_command(bench, user.env, "dead", "retry", "--all").since(idle)
        user.await_calls(2 * count)
        return usage.at_rest(pid).since(before).plus(retry)


def pool_worked(bench: Bench, count: int) -> Usage:
    env = bench.home()
    env["TIMER_POOL_ROOT"] = env["HOME"]
    work = partial(usage.of_command, bench, env, "task", "work", "--worker", "w", "--", "true")
    bench.run(env, "task", "plan", "-", stdin=json.dumps(chains(count, 4)).encode())
    used = work()
    counts = json.loads(bench.run(env, "task", "status", "--json"))["counts"]
    assert counts["completed"] == count, counts
    bench.run(env, "task", "archive")
    bench.run(env, "task", "plan", "-", stdin=json.dumps(chains(1, 1)).encode())
    return used.since(work())


def _failing(outcome: str) -> str:
    return f"""echo '{{"outcome": "{outcome}"}}'; exit 1"""


WORK: dict[str, Callable[[Bench, int], Usage]] = {
    "A burst through a hook": partial(through_hook, "", lambda n: {}),
    "The same, each for its own ref": partial(through_hook, "", lambda n: {"ref": f"thread:r{n}"}),
    "A hook that is down": partial(through_hook, _failing("dependency"), lambda n: {}),
    "Dead letters and their retry": partial(
        through_hook, _failing("permanent"), lambda n: {}, retries=True
    ),
    "A namespace for each event": partial(through_hook, "", lambda n: {"namespace": f"n{n}"}),
    "A pool worked to its end": pool_worked,
}


def growth(bench: Bench, name: str) -> Iterator[Figure]:
    runs = [[WORK[name](bench, count) for count in (SMALL, LARGE)] for _ in range(RUNS)]
    small, large = (sorted(each)[RUNS // 2] for each in zip(*runs, strict=True))
    note = f"{large.written / 1e6:.3g} MB against {small.written / 1e6:.3g} MB"
    yield Figure(f"{name}: bytes", large.written / small.written, "x", AT_MOST, note)
    note = f"{large.cpu_seconds:.2f} s against {small.cpu_seconds:.2f} s"
    yield Figure(f"{name}: CPU", large.cpu_seconds / small.cpu_seconds, "x", AT_MOST, note)


def behind_a_slow_ref(bench: Bench) -> Figure:
    user = Hooked(bench)
    user.answer("""case $(cat) in *'"thread:slow"'*) exec sleep 25 ;; esac""")
    with usage.daemon(bench, user.env, "--hook", str(user.hook)) as pid:
        user.expire(3000, lambda n: {"ref": "thread:slow"})
        user.await_calls(1)
        usage.at_rest(pid)
        began = time.perf_counter()
        user.client.start("1ms", key="other", ref="thread:other")
        user.await_calls(2)
        seconds = time.perf_counter() - began
    return Figure("An event behind 3,000 for a ref that takes 25 s each", seconds, " s", 1)


def measure(bench: Bench) -> Iterator[Figure]:
    for name in WORK:
        yield from growth(bench, name)
    yield behind_a_slow_ref(bench)
    began = time.perf_counter()
    used = pool_worked(bench, 10_000)
    note = f"{used.cpu_seconds:.0f} s of CPU, and {used.written / 1e6:.0f} MB written"
    yield Figure(
        "A pool of 10,000, planned and worked", time.perf_counter() - began, " s", note=note
    )
