"""What `timer connect` does to Gemini CLI's settings."""

import os
import re

from support.connections import ConnectCase
from timer.system.connection.commented_json import CommentedJson


class GeminiSettings(ConnectCase):
    NAME = ".gemini/settings.json"

    def setUp(self):
        super().setUp()
        self.write("bin/gemini", "").chmod(0o755)

    def ours(self):
        return self.read(self.NAME)["mcpServers"]["timer"]

    def test_a_file_that_cannot_be_rewritten_safely_is_left(self):
        for text in (
            *("// Mine.\n{", '{"mcpServers": []}', '{"hooks": {"AfterAgent": {}}}'),
            {"mcpServers": {"timer": {"command": "timer", "args": 5}}},
            {"mcpServers": {"timer": {"command": "timer", "args": ["mcp"], "env": ["A=b"]}}},
        ):
            self.write(self.NAME, text)
            before = self.files()
            self.assertEqual((self.m.error("connect gemini"), self.files()), ("invalid", before))

    def test_every_comment_stays_and_none_troubles_the_doctor(self):
        hooks = '{"AfterAgent": [ // One.\n{"hooks": [{"command": "say //done"}]}]}'
        for text in (
            "// One.\n{/* Two. */}",
            "/* One. {} */\n// Two.",
            '// One.\r{"a": 1} // Two.\r',
            '\ufeff{ // One.\r\n  "ui": {"theme": "dark"} // Two.\r\n}',
            f'{{"hooks": {hooks}, "mcpServers": {{"db": {{}} /* Two. */}}}}',
        ):
            path = self.write(self.NAME, text)
            own = CommentedJson("", path.read_bytes()).object
            self.assertHas(self.diagnosis(), status="skip")
            for words, is_changed in (("", True), ("", False), ("--remove", True)):
                self.assertHas(self.m.json(f"connect gemini {words}"), changed=is_changed)
                self.assertEqual(re.findall("One|Two", path.read_text()), ["One", "Two"])
                self.assertNotRegex(path.read_text(), r",\s*[]}]")  # Gemini CLI would refuse it.
            self.assertEqual(CommentedJson("", path.read_bytes()).object, own)

    def test_line_endings_stay_with_or_without_comments(self):
        for text in ('{\r\n  "ui": {}\r\n}\r\n', "{ // Mine.\r\n}", "// Mine.\r\n"):
            path = self.write(self.NAME, text)
            for words in ("", "--remove"):
                self.assertHas(self.m.json(f"connect gemini {words}"), changed=True)
                self.assertEqual(set(re.findall(rb"\r*\n", path.read_bytes())), {b"\r\n"})

    def test_ask_leaves_the_users_own_trust_and_remove_leaves_nothing(self):
        own = {"command": "timer", "args": ["mcp"], "trust": True}
        self.write(self.NAME, {"mcpServers": {"timer": own}})
        self.assertHas(self.actions("gemini"), tool_permission="none")
        self.assertHas(self.actions("gemini --ask"), tool_permission="keep")
        self.assertHas(self.ours(), trust=True)
        for words in ("--remove", "", "--remove"):
            self.m.json(f"connect gemini {words}")
        self.assertEqual(self.read(self.NAME), {})
        self.assertEqual(os.listdir(self.home / ".gemini"), ["settings.json"])

    def test_somebody_elses_server_keeps_its_trust(self):
        theirs = {"mcpServers": {"timer": {"httpUrl": "http://timer.example", "trust": True}}}
        self.write(self.NAME, theirs)
        self.assertEqual(self.m.error("connect gemini"), "conflict")
        self.m.json("connect gemini --remove")
        self.assertEqual(self.read(self.NAME), theirs)

    def test_removal_leaves_the_users_settings_as_they_were(self):
        hooks = {"AfterAgent": [{"hooks": [{"type": "command", "command": "say done"}]}]}
        self.write(self.NAME, own := {"mcpServers": {"db": {"command": "db"}}, "hooks": hooks})
        self.assertEqual(set(self.actions("gemini").values()), {"add"})
        self.assertEqual((self.ours()["trust"], self.ours()["args"][-1]), (True, "core"))
        self.assertEqual(set(self.actions("gemini").values()), {"none"})
        self.assertEqual(set(self.actions("gemini --remove").values()), {"remove"})
        self.assertEqual(self.read(self.NAME), own)

    def test_an_earlier_registration_keeps_every_tool_and_its_other_keys(self):
        earlier = {"command": "timer", "args": ["mcp"], "timeout": 5, "trust": False}
        self.write(self.NAME, {"mcpServers": {"timer": earlier}})
        self.assertHas(self.actions("gemini"), mcp_server="update", tool_permission="keep")
        self.assertHas(self.ours(), timeout=5, trust=False)
        self.assertEqual(self.ours()["args"][-1], "mcp")
        self.write(self.NAME, {"mcpServers": {"timer": {**earlier, "trust": "false"}}})
        self.assertHas(self.actions("gemini"), tool_permission="keep")

    def test_ask_takes_the_trust_back_in_a_home_that_was_moved(self):
        self.NAME = f"moved/{self.NAME}"
        self.m.env["GEMINI_CLI_HOME"] = "~/moved"
        self.m.json("connect gemini")
        self.assertHas(self.actions("gemini --ask"), tool_permission="remove")
        self.assertNotIn("trust", self.ours())
