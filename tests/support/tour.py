"""Every command, run once or more on the fake machine, with what it printed."""

import json
import shlex

from support.machine import exited
from support.service_managers import ServiceCase
from timer.cli import short_forms

WORKSPACE = "/usr"  # Any real folder outside a repository; nothing is written there.
ANSWER = {"itemId": "t1", "text": "Check the deploy", "dueInSecondsEarliest": 9000, "confidence": 1}


def plan(*names, **fields):
    tasks = [
        {"task_id": n, "big_task_id": "b", "title": n, "description": n, **fields} for n in names
    ]
    return f"--tasks {shlex.quote(json.dumps(tasks))}"


def with_crontab(ctx):
    ctx.read_file = lambda path, max_bytes: "@reboot ok\n@often no\n"
    return ctx


class Tour(ServiceCase):
    def setUp(self):
        super().setUp()
        self.m.env["TIMER_POOL_ROOT"] = WORKSPACE
        self.replies = []  # (operation, reply)
        self.m.programs.update(
            ok=exited(),
            no=exited(1, "not yet"),
            gate=exited(0, '{"wake": false, "deliver": "fine", "state": 1, "cost": 1}'),
            model=exited(0, json.dumps({"candidates": [ANSWER]})),
        )

    @property
    def fields(self):
        return {f"{name}: prints {field}" for name, reply in self.replies for field in reply}

    def do(self, *lines):
        for line in lines:
            argv = shlex.split(line)
            name = short_forms.resolve(argv)[0].name
            argv.insert(argv.index("--") if "--" in argv else len(argv), "--json")
            for printed in map(json.loads, self.m.run(argv)[1].splitlines()):
                self.replies += [
                    (name, r) for r in (printed if type(printed) is list else [printed])
                ]
        return self.replies[-1][1]

    def take(self):
        self.fill()
        self.do("report")
        self.empty()

    def fill(self):
        """Leave something of every feature in the store."""
        for part in (
            self._settings,
            self._timers,
            self._schedules,
            self._runs,
            self._queue,
            self._pool,
            self._rest,
        ):
            part()

    def _settings(self):
        self.do(
            "config set followups.enabled true",
            "config set followups.model model",
            "config set heartbeat.sources []",
            "config set heartbeat.checks.backup no",
            "config set heartbeat.enabled true",
            """config set schedules.jobs.declared '{"cron": "@weekly"}'""",
            "config set retention 9d",
            "config unset retention",
            "config get retention",
            "config list",
            "config path",
        )

    def _timers(self):
        cargo = """--message Look --ref thread:t --payload '{"a": [1]}'"""
        self.do(
            f"start 1s --key tea {cargo}", "10h rice", "rename rice risotto", "extend risotto 1m"
        )
        self.do("10h held", "pause held", "resume held", "pause held", "1h gone", "cancel gone")
        self.do("1h build", "fire build --context done", "wait tea", "wait held --timeout 0")
        self.do("wait --all --key-prefix te", "at 'tomorrow 9am' standup --namespace work")
        self.do("stopwatch start old", "stopwatch stop old", "stopwatch start prep", "reset", "lap")
        self.do("stopwatch pause", "stopwatch resume", "stopwatch prep", "stopwatch list --all")

    def _schedules(self):
        self.do("when --key up --every 10m --timeout 9h -- no", "when --key made --file /none")
        self.do("every 1m --until forever --key beat", "every 1m --times 1 --key once --critical")
        self.do("cron '*/30 * * * *' --key gated --gate gate --tz Europe/Berlin", "cancel made")
        self.do("cron @daily --dry-run", "at 17:30 --dry-run", "trust", "trust up")
        self.m.hook(lambda event: exited(event["key"] in ("tea", "build")))
        daemon = self.m.daemon(hook="/hook", max_hook_failures=1, all_namespaces=True)
        daemon.run_for(1800)
        daemon.stop()
        self.clock.advance(600)
        self.do("list --all", "status up", "status beat", "runs", "runs --stats", "watch")

    def _runs(self):
        self.m.context = lambda usual=self.m.context, **env: with_crontab(usual(**env))
        self.do("run made --env MODE=fast -- ok", "run nightly --cron @daily --retries 1 -- no")
        self.do("fire nightly", "status nightly", "run later --in 9h --agent codex --message Hi")
        self.m.keep()
        self.do("logs nightly --tail 5", "status made", "runs", "import crontab jobs")

    def _queue(self):
        for verbs in (["renew", "ack"], ["nack --delay 1h"], []):
            claim = self.do("claim --consumer w --max-leases 2 --lease 1d")
            ids = f"{claim['delivery']['event_id']} --consumer w --lease-id {claim['lease_id']}"
            self.do(*(f"{verb} {ids}" for verb in verbs))
        self.do("claim --consumer w", "pending --consumer idle", "forget idle", "consumers")
        self.do("drain --event expired", "dead list", "compact")

    def _pool(self):
        self.do(f"task plan {plan('first')}", "task work --worker w0 -- ok")
        self.do("task logs first", "task reopen first", "task cancel first", "task archive")
        self.do(
            "task worker w1 --capability code", "task config set quality_gate ok", "task config"
        )
        self.do(f"task plan {plan(*'abcde')} --ref thread:lead", "task set-deps e a", "task ready")
        self.do("task edit a --priority 2")
        for task, verbs in (
            ("a", ["start", "heartbeat", "complete --result Done"]),
            ("b", ["release"]),
            ("b", ["escalate --reason Unclear"]),
            ("c", ["escalate --reason 'Task too large, needs decomposition'"]),
            ("e", ["start"]),
        ):
            lease_id = self.do(f"task claim {task} --worker w1")["lease_id"]
            self.do(*(f"task {verb} {task} --lease-id {lease_id}" for verb in verbs))
        self.do("task retry b", f"task split c {plan('c1', 'c2')}", "task cancel d", "task reap")
        self.do("task status", "task show a", "task graph")

    def _rest(self):
        turn = shlex.quote(
            json.dumps({"ref": "thread:t", "user": "Ship it.", "assistant": "Done."})
        )
        self.do("heartbeat run", "heartbeat status", f"followup submit {turn}", "followup extract")
        added = self.do("followup add --ref thread:t --text Later --in 1d")
        self.do("pause --ref thread:x", "cancel --ref thread:x", "resume --host codex")
        self.do(f"followup cancel {added['id']}", "followup list --all", f"followup submit {turn}")

    def empty(self):
        first, *_ = self.do("dead list")["events"]
        self.do(f"dead retry {first['event_id']}", "dead drop --all", "repair", "schema")
        self.do("setup --dry-run", "setup", "service status", "doctor", "service uninstall")
        self.m.programs[self.codex] = exited(1, stderr="No MCP server named 'timer' found.")
        self.do("connect codex --dry-run", "completion zsh")
