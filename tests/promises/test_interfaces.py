"""Commands, MCP calls and client calls, run against both releases. Only additions may differ."""

import json
import shlex
import shutil
import subprocess
import unittest

from comparing import losses
from copies import CopyCase, copy

from support.pools import task

CARGO = """--message Look --ref thread:t --payload '{"a": [1]}'"""
PLAN = shlex.quote(json.dumps([task(name) for name in "abcd"]))
PARTS = shlex.quote(json.dumps([task(name) for name in ("c1", "c2")]))
TURN = shlex.quote(json.dumps({"ref": "thread:t", "user": "Ship it.", "assistant": "Done."}))
# A word in angle brackets is that field of the latest reply which had it.
# ruff: noqa: E501
COMMANDS = f"""
schema; compact
config path; config set followups.enabled true; config set followups.model 'echo {{}}'
config set heartbeat.sources []; config set heartbeat.checks.backup false; config get retention
config set retention 9d; config unset retention; config list; config set retension 1d
start 1ms --key tea {CARGO}; wait tea; 10h rice; 10h rice; start 1h --key rice; start x --key k
rename rice risotto; extend risotto 1m; pause risotto; resume risotto; status risotto; status none
1h gone; cancel gone --owner other; cancel gone; 1h build; fire build --context done
wait risotto --timeout 0; wait --all --key-prefix te; at 2099-01-01T09:00 far --namespace work
at 2099-01-01T09:00 --dry-run; list; list --all; watch
stopwatch start prep; stopwatch lap; stopwatch pause; stopwatch resume; stopwatch reset
stopwatch status; stopwatch stop prep; stopwatch list --all
when --key up -- echo up; trust; trust up; wait --key up; when --key made --file none
every 1h --until 1d --key beat --gate true; every 1h --until 1d --key beat; every 2h --until 1d --key beat
cron @yearly --key new-year --tz UTC; cron '0 9 * * mon' --dry-run; fire beat; runs; runs --stats
daemon --once --wake-dir wake; daemon --once --hook ./bin/refusing --max-hook-failures 1
dead list; dead retry --all; daemon --once --hook ./bin/refusing --max-hook-failures 1; dead drop --all
claim --consumer w --event expired; claim --consumer w --event expired; claim --consumer w
renew <event_id> --consumer w --lease-id <lease_id>; nack <event_id> --consumer w --lease-id <lease_id>
claim --consumer w --event expired; ack <event_id> --consumer w --lease-id wrong
ack <event_id> --consumer w --lease-id <lease_id>; ack <event_id> --consumer w --lease-id <lease_id>
pending --consumer idle; compact; forget idle; drain --event expired; consumers; repair
task worker w1 --capability code; task config set quality_gate true; task config
task plan --tasks {PLAN}; task set-deps d a; task edit a --priority 2; task ready; task claim d --worker w1
task claim a --worker w1; task start a --lease-id <lease_id>; task heartbeat a --lease-id <lease_id>
task complete a --lease-id <lease_id> --result Done
task claim b --worker w1; task release b --lease-id <lease_id>
task claim b --worker w1; task escalate b --lease-id <lease_id> --reason Unclear; task retry b
task split c --tasks {PARTS}; task cancel d; task reap; task status; task show a; task graph
task work --worker w2 -- true; task archive
heartbeat run; heartbeat status; followup submit {TURN}; followup extract
followup add --ref thread:t --text Later --in 1d; followup list; followup cancel --all
setup --dry-run; setup; service status; doctor; service uninstall; connect codex --dry-run
completion bash; mcp
"""
FOR_PEOPLE = """
10m rice; rice; list; list --format '{label} {status}'; cancel rice; wait rice; status none; nonsense words
stopwatch start prep; lap; 1ms tea --wait; pending; consumers
"""
TOOL_CALLS = [
    ("timer_start", {"duration": "1ms", "key": "tea", "message": "Look"}),
    ("timer_wait", {"key": "tea"}),
    ("timer_at", {"when": "2099-01-01T09:00", "key": "far"}),
    ("timer_when", {"key": "up", "command": ["true"]}),
    ("timer_when", {"key": "out", "file": "/etc/passwd"}),
    ("timer_every", {"interval": "1h", "key": "beat", "until": "1d"}),
    ("timer_cron", {"expression": "@yearly", "key": "new-year"}),
    *((f"timer_{verb}", {"key": "beat"}) for verb in ("pause", "resume", "fire", "runs", "cancel")),
    ("timer_list", {"all": True}),
    ("timer_claim", {"consumer": "w", "event": "expired"}),
    ("timer_status", {"kye": "far"}),
    ("followup_add", {"text": "Later", "in": "1d"}),
    ("task_plan", {"tasks": [task("a")]}),
    ("task_claim", {"worker": "w", "start": True}),
    ("task_status", {}),
]
CLIENT = """
import inspect, json, timer
client, seen = timer.Client(namespace="n"), {"names": timer.__all__}
for name, method in inspect.getmembers(timer.Client, inspect.isfunction):
    if name == "__init__" or not name.startswith("_"):
        seen[f"Client.{name}"] = {
            p.name: {"at": index * (p.kind is p.POSITIONAL_OR_KEYWORD), "default": repr(p.default)}
            for index, p in enumerate(inspect.signature(method).parameters.values())
        }
with client.batch():
    seen["batch"] = [client.start(0.001, key="tea"), client.every("1h", key="beat", times=2)]
seen["wait"] = client.wait(key="tea")
with client.lease("w", event="expired") as event:
    seen["lease"] = event
seen["list"] = client.list(all=True)
try:
    client.cancel("none")
except timer.TimerError as error:
    seen["error"] = {"code": error.code, "message": error.message, "hint": error.hint}
print(json.dumps(seen))
"""


def steps(script):
    return [line.strip() for row in script.splitlines() for line in row.split("; ") if line.strip()]


class Interfaces(CopyCase):
    def both(self, run):
        """What `run` returns under the last release, once this one has been seen to match it."""
        self.env.update(TIMER_POOL_ROOT=str(self.home), TIMER_SERVICE_PLATFORM="systemd")
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"
        results = []
        for name in ("released", "current"):
            shutil.rmtree(self.home)
            self.script("bin/refusing", "exit 1")
            self.script("bin/systemctl", "echo active")
            self.script("bin/codex", '[ "$1" = mcp ] || echo "--thread SESSION"')
            self.use(copy(name))
            results.append(run())
        self.assertEqual(losses(*results), [])
        return results[0]

    def run_commands(self):
        printed, latest = {}, {}
        for number, line in enumerate(steps(COMMANDS)):
            words = [latest.get(word, word) for word in shlex.split(line)]
            words.insert(words.index("--") if "--" in words else len(words), "--json")
            done = self.timer(words)
            replies = [json.loads(text) for text in done.stdout.splitlines()]
            printed[f"{number} {line}"] = {"status": done.returncode, "replies": replies}
            if replies and "lease_id" in replies[-1]:
                fields = {**replies[-1], **replies[-1].get("delivery", {})}
                latest |= {f"<{name}>": fields.get(name) for name in ("event_id", "lease_id")}
        return printed

    def test_commands(self):
        printed = self.both(self.run_commands)
        succeeded = [
            line.partition(" ")[2] + " "
            for line, seen in printed.items()
            if not any("error" in reply for reply in seen["replies"])
        ]
        released = printed["0 schema"]["replies"][0]["commands"]
        unused = [n for n in released if not any(line.startswith(f"{n} ") for line in succeeded)]
        self.assertEqual(unused, ["mcp"])

    def test_plain_output_and_exit_statuses(self):
        def run():
            ran = ((line, self.timer(line)) for line in steps(FOR_PEOPLE))
            return [
                {"line": line, "status": done.returncode, "out": done.stdout.split("\n")}
                for line, done in ran
            ]

        self.assertEqual({seen["status"] for seen in self.both(run)}, {0, 2})

    def run_mcp(self):
        server, answers = self.spawn("mcp", stdin=subprocess.PIPE), {}
        meta = {"_meta": {"threadId": "t"}}
        requests = [("initialize", {"protocolVersion": "2025-06-18"}), ("tools/list", {})]
        requests += [("tools/call", {"name": n, "arguments": a, **meta}) for n, a in TOOL_CALLS]
        for number, (method, params) in enumerate(requests):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            result = answers[number] = json.loads(server.stdout.readline())["result"]
            for part in result.get("content", ()):
                part["text"] = json.loads(part["text"])
        server.communicate(timeout=20)
        return answers

    def test_mcp(self):
        answers = self.both(self.run_mcp)
        self.assertEqual(sum(answer.get("isError", 0) for answer in answers.values()), 2)

    def test_the_python_client(self):
        seen = self.both(lambda: json.loads(self.python(CLIENT).stdout))
        self.assertEqual(seen["lease"]["key"], "tea")


class TheComparison(unittest.TestCase):
    def test_it_allows_additions_and_nothing_else(self):
        old = {"key": "k", "late_seconds": 1, "items": [{"status": "active"}], "ok": True}
        more = {**old, "new": 1, "late_seconds": 2.5, "items": [{"status": "x"}, *old["items"]]}
        self.assertEqual(losses(old, more), [])
        for change in (
            {"key": "other"},
            {"late_seconds": "1"},
            {"items": [{}]},
            {"items": []},
            {"ok": 1},
        ):
            self.assertTrue(losses(old, {**old, **change}), change)
        self.assertTrue(losses(old, {"key": "k"}))
