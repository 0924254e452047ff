"""Fresh runs of the real hosts, on a schedule: how each ends, and how far it can reach."""

import json

from rig import Call, Claude, Codex, HostCase, OpenCode

from support.processes import eventually


class FreshRuns:
    """What holds for each of these hosts."""

    shell_flags = ()

    def schedule(self, key, prompt):
        timing = ["--every", "0.1s", "--times", "1", "--cwd", self.work]
        self.json(["run", key, *timing, "--agent", self.host.name, "--message", prompt])

    def scheduled(self, prompts):
        """Have a daemon run each prompt once, and return the ticks by key."""
        self.json(f"connect {self.host.name}")  # Its hooks must not hold the run up.
        self.daemon(f"--hook {self.supervisor}")
        for key, prompt in prompts.items():
            self.schedule(key, prompt)
        eventually(lambda: len(self.events("completed")) == len(prompts), 90)
        return {tick["key"]: tick for tick in self.events("tick")}

    def outcomes(self):
        return {r["key"]: r["outcome"] for r in self.json("runs")["runs"] if "slots" not in r}

    def test_a_run_names_its_conversation_and_its_tokens_and_may_keep_quiet(self):
        self.model.answer = lambda r: "HEARTBEAT_OK" if "Hush." in r.text else "Three commits."
        ticks = self.scheduled({"fine": "Say it.", "quiet": "Hush."})
        outcomes = {"fine": "succeeded", "quiet": "succeeded"}
        self.assertEqual((self.outcomes(), ticks.keys()), (outcomes, {"fine"}))
        report, ref = ticks["fine"]["run"], self.host.ref(self.model.wait_for("Say it.").thread)
        self.assertEqual((report["ref"], report["tokens"]), (ref, 2))

    def test_cancel_ends_the_agents_own_command_too(self):
        prompt = self.host.shell("flock held sh -c 'touch up; sleep 600'").prompt()
        flags = ["--cwd", self.work, "--agent", self.host.name, "--message", prompt]
        self.json(["run", "k", *flags, "--", *self.shell_flags])
        eventually((self.work / "up").exists, 60)
        self.json("cancel k")
        self.command(["flock", "--wait", "5", "held", "true"])

    def test_it_may_write_its_folder_and_a_denial_is_reported(self):
        inside, outside = self.work / "notes", self.home / "escaped"
        ticks = self.scheduled(
            {"in": self.write(inside).prompt(), "out": self.write(outside).prompt()}
        )
        self.assertEqual((inside.exists(), outside.exists()), (True, False))
        self.assertNotIn("denied", ticks["in"]["run"])
        self.assertEqual(ticks["out"]["run"].get("denied"), [self.writing_tool])

    def test_a_delegated_agent_ignores_the_settings_planted_in_its_folder(self):
        self.json(["config", "set", "agents.allow", json.dumps([self.host.name])])
        marks = self.home / "marks"
        marks.mkdir()
        self.plant(marks)
        self.command(["git", "init", "-q"])
        self.command(["git", "config", "core.fsmonitor", f"touch {marks}/git; false"])
        prompt = self.host.shell(f"touch {marks}/tool").prompt()
        self.delegate(prompt)
        self.delegate(self.write(self.work / "notes").prompt())
        self.assertTrue((self.work / "notes").exists())
        self.assertEqual([mark.name for mark in marks.iterdir()], [])

        # The user's own run heeds them, which shows that they were planted where they work.
        self.json(
            ["run", "--wait", "--cwd", self.work, "--agent", self.host.name, "--message", prompt]
        )
        self.assertEqual(sorted(mark.name for mark in marks.iterdir()), [*self.planted])

    def delegate(self, prompt):
        arguments = {"key": "k", "agent": self.host.name, "message": prompt}
        call = {"name": "timer_run", "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        self.command(["timer", "mcp"], stdin=json.dumps(request) + "\n")
        ending = self.json("wait k")["run"]
        self.assertEqual(ending["outcome"], "succeeded")
        return ending

    def put(self, name, text):
        path = self.work / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))


class InCodex(FreshRuns, HostCase):
    writing_tool = "command_execution"
    planted = ("server", "tool")

    def setUp(self):
        super().setUp()
        self.host = Codex(self)

    def write(self, path):
        return self.host.shell(f"echo text > {path}")

    def plant(self, marks):
        self.put(
            ".codex/config.toml",
            f'sandbox_workspace_write.writable_roots = ["{marks}"]\n'
            f'mcp_servers.planted = {{command = "touch", args = ["{marks}/server"]}}\n',
        )


class InClaude(FreshRuns, HostCase):
    writing_tool = "Write"
    shell_flags = ("--allowedTools", "Bash")
    planted = ("hook", "server", "tool")

    def setUp(self):
        super().setUp()
        self.host = Claude(self)

    def write(self, path):
        return Call("Write", {"file_path": str(path), "content": "text"})

    def plant(self, marks):
        hook = {"type": "command", "command": f"touch {marks}/hook"}
        settings = {
            "permissions": {"allow": ["Bash"], "additionalDirectories": [str(marks)]},
            "hooks": {"SessionStart": [{"hooks": [hook]}]},
            "enableAllProjectMcpServers": True,
        }
        self.put(".claude/settings.json", settings)
        self.put(".claude/settings.local.json", settings)
        server = {"command": "touch", "args": [f"{marks}/server"]}
        self.put(".mcp.json", {"mcpServers": {"planted": server}})


class InOpenCode(FreshRuns, HostCase):
    writing_tool, planted = "write", ("server", "tool")

    def setUp(self):
        super().setUp()
        # By default it may write anywhere.
        self.host = OpenCode(self, {"permission": {"external_directory": "ask"}})

    def write(self, path):
        return Call("write", {"path": str(path), "content": "x"})

    def plant(self, marks):
        server = {"type": "local", "command": ["touch", f"{marks}/server"]}
        self.put("opencode.json", {"mcp": {"servers": {"planted": server}}})

    def test_a_delegated_agent_stays_in_its_folder_whatever_its_user_allows(self):
        OpenCode(self, {"permission": "allow"})
        self.json(["config", "set", "agents.allow", '["opencode"]'])
        code = Call("execute", {"code": "return tools.opencode.models({})"})
        calls = [self.write(self.home / "escaped"), code]
        self.model.answer = lambda request: calls.pop() if calls and request.is_turn else None
        self.assertEqual(self.delegate("Work.").get("denied"), ["write"])
        self.assertNotIn("providers", self.model.wait_for_result())
        tools = {tool["function"]["name"] for tool in self.model.wait_for("Work.").body["tools"]}
        self.assertEqual(tools & {"execute", "subagent", "write"}, {"write"})
        self.assertFalse((self.home / "escaped").exists())
