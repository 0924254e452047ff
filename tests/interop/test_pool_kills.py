"""`task run` killed at random moments, over and over, while its workers misbehave."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from support.pools import RunCase, task
from support.processes import eventually

SEEDS = range(int(os.environ.get("POOL_KILL_SEEDS", 2)))
TASKS = [f"t{number}" for number in range(12)]
# `count` must match the files, so two tasks that ran side by side pass alone and fail together.
GATE = 'test "$(ls | grep -c "txt$")" = "$(cat count 2>/dev/null || echo 0)"'
WORKER = """git log --format='%(trailers:key=Timer-Task,valueonly)' timer/tasks |
      grep -x "$TIMER_TASK_ID" >> ~/done-again
    case "$n $TIMER_TASK_ID" in
      "1 t1") kill -9 $$ ;;
      "1 t2") touch stray ;;
      "1 t3") sleep 600 ;;
      "1 t4") exit 75 ;;
    esac
    touch "$TIMER_TASK_ID.txt"; ls | grep -c "txt$" > count
    [ "$TIMER_TASK_ID" != t5 ] || { git add -A; git commit -qm "Its own"; }"""


class Kills(RunCase):
    def strays(self):
        """The processes that have this test's home."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"HOME={self.home}\0".encode() in (process / "environ").read_bytes():
                    found.append((process / "cmdline").read_bytes())
        return found

    def kill_until_done(self, seed):
        chance, kills = random.Random(seed), 0
        while True:
            running = self.start(WORKER, "--timeout 3s", start_new_session=True)
            try:
                running.wait(chance.uniform(0.1, 1.2 + kills / 20))
            except subprocess.TimeoutExpired:
                chance.choice((os.kill, os.killpg))(running.pid, signal.SIGKILL)
                running.wait()
                kills += 1
                time.sleep(chance.choice((0, 0, 0.2)))
            else:
                self.assertEqual(self.ending(running).get("reason"), "all_done")
                return kills

    def test_each_task_is_on_a_green_branch_exactly_once(self):
        kills = 0
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.setUp()
                plan = [task(name, write_scopes=[f"{name}.txt"]) for name in TASKS]
                self.plan(*plan, quality_gate=GATE, shared_paths="count", max_retries=50)
                kills += self.kill_until_done(seed)
                self.assertEqual(sorted(self.landed()), sorted(TASKS))
                self.assertEqual((self.home / "done-again").read_text(), "")
                self.assertEqual(self.files(), sorted(["count", *(f"{n}.txt" for n in TASKS)]))
                self.assert_nothing_left()
                eventually(lambda: not self.strays(), 5)
                self.git("fsck", "--no-dangling", "--no-progress")
                for commit in self.git("rev-list", "--first-parent", self.BRANCH).split():
                    self.git("checkout", "-q", commit)
                    subprocess.run(["sh", "-c", GATE], cwd=self.repo, env=self.env, check=True)
        print(f"{kills} kills in {len(SEEDS)} plans")
        self.assertGreater(kills, 2 * len(SEEDS))
