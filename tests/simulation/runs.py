"""Commands and fresh agents, once and on schedules, with their keepers as processes."""

import json
import math
from datetime import datetime, timezone
from unittest import mock

from simulation.runs_model import MOST_PARALLEL, RunsModel
from simulation.verdicts import require
from simulation.world import World
from support.machine import exited
from timer.engine.keeper import Keeper
from timer.system import installation

SETTINGS = {
    "execution": {"max_log_bytes": 10**9, "retained_executions": 10**6},
    "delivery.retry_delays": ["1s", "10s"],
    "runs.max_parallel": MOST_PARALLEL,
}
_MOST_LIVE = 6


def said_by_codex(error=None):
    ending = {"type": "turn.completed", "usage": {"input_tokens": 30, "output_tokens": 12}}
    lines = [
        {"type": "thread.started", "thread_id": "T"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
        {"type": "turn.failed", "error": {"message": error}} if error else ending,
    ]
    return exited(int(bool(error)), "".join(json.dumps(line) + "\n" for line in lines))


class Runs(World):
    name = "runs"
    seconds = (0.1, 1, 2, 5, 20)
    daemon_flags = {"hook": "/hook"}  # noqa: RUF012

    def set_up(self):
        self.make_computer()
        self.cleanup.enter_context(mock.patch("gc.collect"))  # A keeper's would sweep all of ours.
        self.m.configure(SETTINGS)
        self.model = RunsModel(self.tally, self.clock)
        self.limited_until = 0
        self.run_of = {}  # By keeper.
        self.m.programs.update(work=self._command, codex=self._agent)
        self.m.programs.update({"/hook": self._hook, installation.keeper()[0]: self._detach})
        self.start_daemon()
        return {
            self.once: 6,
            self.repeat: 1,
            self.steer: 2,
            self.cancel: 1.5,
            self.look: 1,
            self.second_keeper: 2,
            self.signal: 1,
            self.limit: 1.2,
        }

    # People

    def _ask(self, **when):
        rng = self.rng
        if len(self.model.live()) >= _MOST_LIVE:
            return
        order = self.model.order(rng.choice([0, 0, 1, 2]), when)
        what = {"command": ["work", order.key]}
        if rng.random() < 0.4:
            what = {"agent": "codex", "message": order.key}
        self.command(
            "run",
            order.confirm,
            key=order.key,
            retries=order.retries,
            timeout=rng.choice([None, 30]),
            wake_on="always",
            **what,
            **when,
        )

    def once(self):
        self._ask(**self.rng.choice([{}, {"in": self.rng.randint(1, 30)}]))

    def repeat(self):
        self._ask(
            every=self.rng.choice(["20s", "60s"]),
            times=self.rng.choice([2, 5]),
            overlap=self.rng.choice(["skip", "queue"]),
            missed=self.rng.choice(["once", "all"]),
        )

    def steer(self):
        if live := self.model.live():
            verb = self.rng.choice(["fire", "pause", "resume", "resume"])
            self.command(verb, key=self.rng.choice(live).key)

    def cancel(self):
        if live := self.model.live():
            order = self.rng.choice(live)
            self.command("cancel", self.model.cancelling(order), key=order.key)

    def look(self):
        self.command(self.rng.choice(["list", "runs"]))

    def signal(self):
        """SIGTERM to a keeper, as at a shutdown, or SIGKILL to a command."""
        keepers, commands = map(self.scheduler.processes, ("keeper", "work"))
        if victims := keepers + [each for each in commands if each.works_since]:
            victim = self.rng.choice(victims)
            self.note(f"a signal for {victim.name} of {self.run_of.get(victim)}")
            if victim in keepers:
                victim.is_told_to_stop = True
                victim.runner.stop()
            else:
                self.scheduler.kill(victim)

    def limit(self):
        self.limited_until = math.ceil(self.clock.wall / 60 + self.rng.choice([0, 2])) * 60

    # Programs

    def _detach(self, call):
        self.ambush(40, chance=0.08)
        self._start_keeper(call["argv"][len(installation.keeper())], call["env"])
        return exited()

    def second_keeper(self):
        if self.run_of:
            self._start_keeper(self.rng.choice([*self.run_of.values()][-3:]), self.m.env)

    def _start_keeper(self, run_id, env):
        ctx = self.m.context()
        runner = ctx.runner()
        keeper = self.scheduler.spawn("keeper", Keeper(ctx.store, env, runner, run_id).keep)
        keeper.runner, self.run_of[keeper] = runner, run_id
        self.model.keepers.setdefault(run_id, []).append(keeper)
        self.note(f"a keeper for {run_id}")

    def _begin(self, key, *, is_turn):
        process = self.scheduler.process
        self.note(f"{key} starts, for {self.run_of[process.parent]}")
        return self.model.started(key, self.run_of[process.parent], process, is_turn=is_turn)

    def _work(self, child):
        """Says whether it succeeded."""
        rng = self.rng
        if self.m.work_for(0 if self.is_morning else rng.choice([0, 0, 3, 15, 70])):
            child.outcome = "succeeded" if rng.random() < 0.7 else "failed"
        self.ambush(25)
        self.note(f"{child.order.key} ends: {child.outcome}")
        return child.outcome == "succeeded"

    def _command(self, call):
        return exited(0 if self._work(self._begin(call["argv"][1], is_turn=False)) else 3)

    def _agent(self, call):
        is_limited = self.clock.wall < self.limited_until
        child = self._begin(call["stdin"].decode(), is_turn=not is_limited)
        if not is_limited:
            return said_by_codex(None if self._work(child) else "stream closed")
        child.outcome = "limited"
        self.ambush(30, chance=0.3)
        advice = ""
        if self.rng.random() < 0.5:
            child.told_to_wait_until = self.limited_until
            reset = datetime.fromtimestamp(self.limited_until, timezone.utc)
            advice = f" Try again at {reset:%b %d, %Y %I:%M %p}."
        self.note(f"{child.order.key} is limited.{advice}")
        return said_by_codex(f"You've hit your usage limit.{advice}")

    def _hook(self, call):
        self.model.told(json.loads(call["stdin"]))
        return exited()

    def after_power_cut(self):
        self.model.lose_power()

    def morning(self):
        self.start_daemon()
        for gap in (*[15] * 4, *[70] * 40, *[3600] * 10):
            self.pass_time(gap)
            self.settle()
            if gap > 15:
                if not (live := self.m.call("list")) and len(self.scheduler.processes()) == 1:
                    break
                for record in (record for record in live if record["status"] == "paused"):
                    self.command("resume", id=record["id"])
        else:
            require(False, "it never ends:", live, [p.name for p in self.scheduler.processes()])
        self.model.judge(self.rows("log"), self.rows("ledger"))
