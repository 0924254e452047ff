"""`task run` on a real repository: workers, the gate, merges, and the run after a crash."""

import os
import tempfile
import threading
from pathlib import Path
from unittest import mock

from simulation.merges_model import BAD, MAX_RETRIES, MergesModel
from simulation.repository import BRANCH, Repository, is_move, lines_in
from simulation.runs import said_by_codex
from simulation.verdicts import require
from simulation.world import World
from support import outside
from support.machine import exited

_MOST_OPEN = 4


class Merges(World):
    name = "merges"
    steps = 200
    seconds = (0.1, 1, 5, 30)
    fault_within = 500
    fault_weight = 1.5

    def set_up(self):
        home = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
        for name in ("worker", "codex"):  # Timer looks for them, but the computer runs them.
            (home / name).touch(0o700)
        path = f"{home}{os.pathsep}{os.path.dirname(outside.program('git'))}"
        self.cleanup.enter_context(mock.patch.object(threading.Event, "wait", self._waiting()))
        self.make_computer(HOME=str(home), PATH=path)
        self.repository = Repository(home, self.m)
        self.model = MergesModel(self.tally, self.repository)
        self.m.cwd = str(self.repository.folder)
        self.m.programs.update(git=self._git, gate=self._gate)
        self.m.programs.update(worker=self._command, codex=self._agent)
        self.m.call("task config set", key="quality_gate", value="gate")
        self.m.call("task config set", key="max_retries", value=str(MAX_RETRIES))
        self.plan()
        return {
            self.plan: 2,
            self.start_run: 8,
            self.interrupt: 0.4,
            self.steer: 1,
            self.commit_meanwhile: 0.5,
        }

    def _waiting(self, real=threading.Event.wait):
        """The merge queue's line. A wait with no limit is for a thread to start."""
        return lambda event, timeout=None: (
            self.clock.wait(event.is_set, timeout) if timeout else real(event)
        )

    # People

    def plan(self):
        if len(unfinished := self.model.unfinished()) < _MOST_OPEN:
            blockers = self.rng.sample(unfinished, min(len(unfinished), self.rng.choice([0, 0, 1])))
            task_id = self.model.plan(blockers)
            task = dict.fromkeys(("big_task_id", "title", "description"), "work")
            task |= {"task_id": task_id, "blocked_by": blockers}
            self.command("task plan", lambda reply: self.model.confirm(task_id), tasks=[task])

    def start_run(self):
        """Now and then beside one that is at work."""
        if not self.scheduler.processes("task run") or self.rng.random() < 0.03:
            who = {"agent": ["codex"]} if self.seed % 4 > 1 else {"command": ["worker"]}
            workers = self.rng.choice([1, 2, 3])
            self.command("task run", self.model.run_ended, workers=workers, timeout=60, **who)

    def interrupt(self):
        for process in self.scheduler.processes("task run"):
            self.note("Ctrl-C")
            process.is_told_to_stop = True

    def steer(self):
        if self.rng.random() < 0.6:
            self.command("task retry", all=True)
        elif unfinished := self.model.unfinished():
            task_id = self.rng.choice(unfinished)
            self.command("task cancel", self.model.cancelling(task_id), task_id=task_id)

    def commit_meanwhile(self):
        if (tip := self.repository.tip()) and not self.repository.is_branch_locked():
            self.note("somebody commits on the branch")
            self.repository.commit_on(BRANCH, tip, f"by-hand-{len(self.trail)}")
            self.model.look(is_by_hand=True)

    # Programs

    def _git(self, call):
        if is_move(call):
            self.ambush(1)
        result = self.repository.as_program(call)
        if result.status not in (0, 1):
            self.note(f"git {call['argv'][1]}: {result.stderr.strip()}")
        if landed := self.model.look():
            self.note(f"{landed} is on the branch")
        return result

    def _gate(self, call):
        lines = lines_in(call["cwd"])
        if not self.m.work_for(0 if self.is_morning else self.rng.choice([0, 0, 3])):
            return exited(-15)
        if not self.is_morning and self.rng.random() < 0.15:
            self.commit_meanwhile()
        is_green = self.model.gated(lines)
        self.ambush(45, chance=0.3)
        self.note(f"the gate is {'green' if is_green else 'red'}")
        return exited(0 if is_green else 1)

    def _work(self, call, *, is_turn):
        """Returns what kind of attempt it was. Each writes a line that no other does."""
        rng, folder, task_id = self.rng, Path(call["cwd"]), call["env"]["TIMER_TASK_ID"]
        kinds = ["plain"] * 4 + ["committed", "shared", "shared", "rival", "limited", *BAD]
        kind = "plain" if self.is_morning else rng.choice(kinds)
        line = self.model.started(task_id, kind, lines_in(folder), self.scheduler.process, is_turn)
        self.note(f"{line} starts: {kind}")
        if kind in ("limited", "idle"):
            return kind
        self._append(folder / task_id, line)
        seconds = 600 if kind == "hung" else 0 if self.is_morning else rng.choice([0, 0, 3, 20])
        if not self.m.work_for(seconds):
            return "failed"
        if kind in ("shared", "rival", "broken"):
            self._append(folder / (kind if kind == "shared" else f"{kind}-{task_id}"), line)
        if kind == "committed":
            self.repository.git("add", "-A", cwd=folder)
            self.repository.git("commit", "-qm", line, cwd=folder)
        self.note(f"{line} ends")
        self.ambush(60, chance=0.1)
        if kind not in ("failed", "hung"):
            self.model.finished(line)
        return "failed" if kind == "hung" else kind

    @staticmethod
    def _append(path, line):
        with path.open("a") as file:
            file.write(f"{line}\n")

    def _command(self, call):
        return exited({"failed": 1, "limited": 75}.get(self._work(call, is_turn=False), 0))

    def _agent(self, call):
        errors = {"failed": "stream closed", "limited": "You've hit your usage limit."}
        return said_by_codex(errors.get(self._work(call, is_turn=True)))

    def morning(self):
        for gap in (0.1, *[5] * 10, *[60] * 10, *[3600] * 10):
            self.pass_time(gap)
            self.settle()
            if not self.scheduler.processes():
                tasks = self.m.call("task status")["tasks"]
                if all(task["status"] in ("completed", "cancelled") for task in tasks):
                    break
                self._free(tasks)
                self.settle()
                self.start_run()
        self.model.judge(tasks, self.rows("log"))
        require(not self.scheduler.processes(), "a run never ends")

    def _free(self, tasks):
        """What a lead does about tasks that are blocked, or wait for one that was cancelled."""
        cancelled = {task["task_id"] for task in tasks if task["status"] == "cancelled"}
        for task in (task for task in tasks if task["status"] not in ("completed", "cancelled")):
            task_id = task["task_id"]
            if cancelled & set(self.model.blockers[task_id]):
                self.command("task cancel", self.model.cancelling(task_id), task_id=task_id)
            elif task["status"] == "blocked":
                self.command("task retry", task_id=task_id)
