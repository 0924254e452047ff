"""Codex and the supervisor on the fake machine: queues, rollouts and a model that can be counted.

It writes the lines that the real Codex writes, and renders turns as the real supervisor does.
"""

import json
import re
import uuid
from datetime import datetime, timezone

from support.machine import exited
from timer_supervisor import contract, envelope, turn

HOME = "/home/user/.codex"
SUPERVISOR = "/bin/timer-supervisor"
KILLED = exited(-9)
UNSURE = exited(2, '{"outcome": "dependency", "reason": "may_have_arrived"}')


class Thread:
    def __init__(self, codex, number):
        self._codex, self._disk = codex, codex.machine.disk
        self.id = str(uuid.UUID(int=number))
        self.ref = f"thread:{self.id}"
        self.path = f"{HOME}/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{self.id}.jsonl"
        self.queue = []  # Texts.
        self.running = None
        self.history = []  # Each turn that has started: [text, when, how it ended].
        self._total = 0
        self._lock = None
        self._disk.put(self.path, "{}\n")
        self.load()

    @property
    def is_loaded(self):
        return self._lock is not None

    def load(self):
        if not self.is_loaded:
            self._lock = self._disk.open_lock(
                f"{HOME}/thread-writer-locks/{self.id}.lock", create=True
            )
            self._lock.acquire()

    def crash(self):
        self._lock.close()
        self._lock = self.running = None

    def write(self, **payload):
        at = datetime.fromtimestamp(self._codex.machine.clock.wall, timezone.utc)
        stamp = f"{at:%Y-%m-%dT%H:%M:%S}.000Z"
        line = json.dumps({"timestamp": stamp, "type": "event_msg", "payload": payload}) + "\n"
        self._disk.put(self.path, self._disk.get(self.path) + line.encode())

    def start(self):
        self.load()
        self.running = self.queue.pop(0)
        self.history.append([self.running, self._codex.machine.clock.wall, None])
        self.write(type="task_started")
        content = [{"type": "text", "text": self.running}]
        self.write(type="item_completed", item={"type": "UserMessage", "content": content})
        return self.running

    def _count(self, tokens, **limits):
        self._total += tokens
        info = {"total_token_usage": self._total, "last_token_usage": {"total_tokens": tokens or 7}}
        self.write(type="token_count", info=info, rate_limits=limits)

    def end(self, how="completed", reset_at=None):
        """`how` is completed, failed, limited or interrupted."""
        if how == "completed":
            self._count(10)
            self.write(type="task_complete")
        elif how == "interrupted":
            self.write(type="turn_aborted", duration_ms=9000)
        else:
            self._count(0, primary={"used_percent": 100, "resets_at": reset_at and int(reset_at)})
            code = "usage_limit_exceeded" if how == "limited" else "other"
            self.write(type="task_complete", error={"message": "No.", "codex_error_info": code})
        self.history[-1][2], self.running = how, None

    def take_turn(self, how="completed", reset_at=None):
        text = self.start()
        self.end(how, reset_at)
        return text


def event_ids(text):
    return re.findall(r'"event_id":"([^"]+)"', text)


class FakeCodex:
    def __init__(self, machine):
        self.machine = machine
        self.threads = {}
        self.sent = set()  # The supervisor's notes.
        self.cut_off = set()  # Those that say only `sending`.
        self.sent_at = {}  # By text.
        self.is_down = False
        self.mishap = lambda: None  # KILLED or UNSURE, for one after the turn has been queued.
        self.has_app_server = self.has_daemon = True
        machine.programs.update({SUPERVISOR: self._supervise, "codex": self._app_server})

    def thread(self):
        made = Thread(self, len(self.threads) + 1)
        self.threads[made.id] = made
        return made

    def _supervise(self, call):
        first = envelope.read_event(call["stdin"])
        events, route = [first, *first.get("also", ())], contract.route_of(first)
        if route is None or first["event"] == "notice":
            return exited(2, '{"outcome": "skipped"}')
        if self.is_down:
            return exited(2, '{"outcome": "dependency"}')
        if (key := contract.key_of(events)) not in self.sent:
            self.sent.add(key)
            if key in self.cut_off:
                events = [event | {"redelivery": True} for event in events]
            text = turn.render([envelope.wrap(event, route) for event in events], 128_000)
            self.threads[route.id].queue.append(text.decode())
            self.sent_at[text.decode()] = self.machine.clock.wall
            if mishap := self.mishap():
                self.sent.remove(key)
                self.cut_off.add(key)
                return mishap
        if not self.has_daemon:
            return exited(0, '{"outcome": "queued", "reason": "host_not_running"}')
        return exited(0, '{"outcome": "woke"}')

    def _app_server(self, call):
        requests = call["stdin"] if self.has_app_server else None
        while requests:
            request = json.loads(requests.splitlines()[-1])
            result = self._answer(request["method"], **request["params"])
            requests = call["answer"](json.dumps({"id": request["id"], "result": result}).encode())
        return exited()

    def _answer(self, method, threadId=None, queuedSubmissionId=None, **rest):
        if method == "initialize":
            return {}
        queue = self.threads[threadId].queue
        if method == "thread/queue/list":
            return {"data": [{"id": text, "input": [{"text": text}]} for text in queue]}
        if queuedSubmissionId not in queue:
            return {"deleted": False}
        queue.remove(queuedSubmissionId)
        return {"deleted": True}
