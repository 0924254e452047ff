"""Every command in the two skills, as written but for the words in capitals."""

import json
import re
import shutil
from pathlib import Path

from host_suite import WOKEN
from rig import Call, Claude, HostCase

from support.manual import recipe
from support.pools import task
from support.processes import ROOT, eventually


class SkillCase(HostCase):
    skill: str
    not_commands = ()

    def setUp(self):
        super().setUp()
        self.claude = Claude(self)
        self.text = (ROOT / "contrib/skills" / self.skill / "SKILL.md").read_text()
        self.unused = set(re.findall(r"`(timer [^`]+)`", self.text)) - {*self.not_commands}

    def take(self, pattern):
        """The one command in the skill's prose that matches."""
        [line] = {
            each for each in re.findall(r"`timer ([^`]+)`", self.text) if re.match(pattern, each)
        }
        self.unused.discard(f"timer {line}")
        return f"timer {line}"

    def shell(self, line, **words):
        """With `--json`, the reply."""
        line = re.sub(r"\b[A-Z_]{2,}\b", lambda word: words.get(word[0], word[0]), line)
        out = self.command(["env", "TIMER_STRICT_EXIT=1", "sh", "-ec", line]).stdout
        return json.loads(out) if "--json" in line else out

    def do(self, pattern, **words):
        return self.shell(self.take(pattern), **words)


class Timer(SkillCase):
    skill = "timer"
    not_commands = ("timer setup",)  # For the user, and run by each host's suite.

    def woken_for(self):
        said = "".join(turn.text for turn in self.model.turns(WOKEN))
        envelopes = map(json.loads, re.findall(r'^\{"schema".*', said, re.MULTILINE))
        return {each["timer"]["key"]: each["timer"] for each in envelopes}

    def test_an_agent_types_each_and_is_woken(self):
        self.json("connect claude")
        self.daemon(f"--hook {self.supervisor}")
        (self.work / "Makefile").write_text("test:\n\t@echo 12 passed\n")
        lines = [self.take(word) for word in ("run", "start", "at", "every", "list", "cancel")]
        lines += recipe("contrib/skills/timer/SKILL.md", "Wait for a condition").splitlines()
        (self.work / "health").touch()
        self.launch(["python3", "-m", "http.server", "8080", "-b", "127.0.0.1"], cwd=self.work)
        call = self.claude.shell("\n".join(lines))
        ref = self.claude.ref(self.claude.closed(call.prompt(), "--allowedTools", "Bash"))
        replies = self.model.wait_for_result()
        self.assertNotRegex(replies, r'"ok": ?false|"warning"|"trusted": ?false')

        self.assertEqual(self.json("status rice")["status"], "cancelled")
        self.assertEqual({self.json(f"status {key}")["ref"] for key in ("review", "sweep")}, {ref})
        (self.work / "dist").mkdir()
        (self.work / "dist/app.tar").touch()
        eventually(lambda: self.woken_for().keys() == {"tests", "built", "up"}, 120)
        woken = self.woken_for()
        self.assertEqual(woken["tests"]["run"]["outcome"], "succeeded")
        self.assertEqual({woken["built"]["reason"], woken["up"]["reason"]}, {"condition"})

        def claim():
            reply = self.do("claim", NAME="me")
            event_id = reply["delivery"]["event_id"]
            return {"NAME": "me", "EVENT_ID": event_id, "LEASE_ID": reply["lease_id"]}

        first = claim()
        self.shell(self.take("ack").replace("ack", "nack", 1), **first)
        again = claim()
        self.assertEqual(again["EVENT_ID"], first["EVENT_ID"])
        self.do("renew", **again)
        self.do("ack", **again)
        self.assertNotEqual(claim()["EVENT_ID"], first["EVENT_ID"])
        self.assertEqual(self.unused, set())


class Pool(SkillCase):
    skill = "timer-pool"
    not_commands = ("timer task ... --json",)

    def claim(self, expected):
        reply = self.do("task claim", NAME="w1")
        self.assertEqual(reply["task"]["task_id"], expected)
        return {"ID": expected, "LEASE": reply["lease_id"]}

    def shown(self, task_id):
        return self.shell(f"timer task show {task_id} --json")["task"]

    def write_the_file(self, request):
        found = request.is_turn and re.search(r"Task (\w+): ", request.text)
        return Call("Write", {"file_path": found[1], "content": "x"}) if found else None

    def test_a_worker_and_a_lead_type_each(self):
        self.env["PATH"] += f":{Path(shutil.which('node')).resolve().parent}"  # For npm.
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        (self.work / "package.json").write_text('{"scripts": {"test": "echo tests-passed"}}')
        self.shell("git init -q; git add -A; git commit -qm Begin")
        plan = recipe("contrib/skills/timer-pool/SKILL.md", "The plan", "json")
        (self.work / "plan.json").write_text(plan)
        self.do("task plan")
        self.assertIn("quality_gate", self.do("task config$"))
        self.do("task config set")

        held = self.claim("api/schema")
        self.do("task heartbeat", **held)
        self.do("task complete", **held)
        self.assertEqual(self.shown("api/schema")["status"], "completed")
        self.shell(
            recipe("contrib/skills/timer-pool/SKILL.md", "As a worker"), **self.claim("api/routes")
        )
        self.assertIn("too large", self.do("task status"))

        parts = [task(name, write_scopes=[name]) for name in ("get", "post", "put")]
        parts[1]["blocked_by"] = ["put"]
        (self.work / "parts.json").write_text(json.dumps(parts))
        self.do("task split", ID="api/routes")
        self.claim("get")
        self.do("task edit ID --max", ID="get")
        self.do("task escalate ID --force", ID="get", TEXT="Slow")
        self.assertIn("Slow", self.do("task show", ID="get"))
        self.do("task edit ID --set", ID="get", FIELD="title", VALUE="Read")
        self.do("task retry", ID="get", ANSWER="Use-a-cache")
        self.do("task cancel", ID="put")
        self.do("task set-deps", ID="post", BLOCKERS="get")

        def run_the_workers():
            started = self.do("task run", HOST="claude")
            ending = self.json(["wait", "--key", started["key"]])
            self.assertEqual(ending["run"]["outcome"], "succeeded", ending)

        self.model.answer = self.write_the_file
        run_the_workers()
        self.assertIn("Use-a-cache", self.model.wait_for("Task get: Read").text)
        self.assertIn("tests-passed", self.do("task logs", ID="post"))
        self.do("task reopen", ID="post", WHY="Short")
        self.assertEqual(self.shown("post")["status"], "pending")
        self.do("task cancel", ID="post")
        self.do("task archive")
        self.assertEqual(self.unused, set())
