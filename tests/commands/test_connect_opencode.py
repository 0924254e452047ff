"""Connecting OpenCode, whose config Timer has to read and edit itself."""

import json

from support.connections import ConnectCase
from support.machine import exited

CONFIG = ".config/opencode/opencode.jsonc"
OURS = '"timer": {"type": "local", "command": ["/old/timer", "mcp"], "timeout": {"startup": 9}}'


class OpenCode(ConnectCase):
    def setUp(self):
        super().setUp()
        self.version = "opencode v2.2.5\n"
        path = self.write("bin/opencode", "")
        path.chmod(0o755)
        self.m.programs[str(path)] = lambda call: exited(0, self.version)

    def test_version_1_is_refused_before_anything_changes_but_can_be_disconnected(self):
        self.version = "1.19.5\n"
        config = self.write(CONFIG, f'{{"mcp": {{{OURS}}}}}')
        error = self.m.json("connect opencode")["error"]
        self.assertIn("OpenCode 1.19.5, and Timer works only with OpenCode 2", error["message"])
        self.assertIn(OURS, config.read_text())
        self.assertFalse((self.home / ".agents").exists())
        self.m.json("connect opencode --remove")
        self.assertEqual(json.loads(config.read_text()), {})

    def test_an_update_keeps_comments_and_the_users_keys(self):
        head = '\ufeff// Mine.\n{"url": "http://é/*,}", "mcp": {"servers": {\n  /* "timer": 1 */ '
        config = self.write(CONFIG, f"{head}{OURS}, // Why.\n}}}}}}")
        self.assertTrue(self.m.json("connect opencode")["changed"])
        self.assertFalse(self.m.json("connect opencode")["changed"])
        text = config.read_text(encoding="utf-8")
        self.assertTrue(text.startswith(head) and text.endswith(", // Why.\n}}}"), text)
        self.assertIn('"startup": 9', text)
        self.assertNotIn("/old/timer", text)

    def test_removal_leaves_all_else_as_it_was(self):
        head = '// Mine.\n{"mcp": {"servers": '
        for before, after in (
            ('{"a": {}, OURS,}', '{"a": {},}'),
            ('{\n  OURS,\n  "b": {}\n}', '{\n  "b": {}\n}'),
            ('{\n  "a": {}, // A.\n  OURS\n}', '{\n  "a": {} // A.\n}'),
            ('{"a": {"timer": 1}, OURS /* , */, "b": {}}', '{"a": {"timer": 1}, /* , */ "b": {}}'),
        ):
            config = self.write(CONFIG, head + before.replace("OURS", OURS) + "}}")
            self.m.json("connect opencode --remove")
            self.assertEqual(config.read_text(), head + after + "}}")

    def test_what_held_only_our_server_goes_with_it_and_its_comments_stay(self):
        servers = f'"mcp": {{"servers": {{ // Mine.\n{OURS},}}}}'
        config = self.write(CONFIG, f'{{\n  {servers},\n  "a": 1\n}}')
        self.m.json("connect opencode --remove")
        self.assertEqual(config.read_text(), '{\n  // Mine.\n  "a": 1\n}')

    def test_a_broken_config_or_another_server_of_that_name_is_left_alone(self):
        remote = '{"mcp": {"servers": {"timer": {"type": "remote"}}}}'
        for text, code in (('{"mcp": /* {', "invalid"), (remote, "conflict")):
            config = self.write(CONFIG, text)
            self.assertEqual((self.m.error("connect opencode"), config.read_text()), (code, text))

    def test_an_old_skill_is_found_under_xdg_config_home(self):
        self.write("x/opencode/opencode.json", f'{{"mcp": {{{OURS}}}}}')
        old = self.write("x/opencode/skills/timer-agent/SKILL.md", "").parent
        reply = self.m.json("connect opencode", XDG_CONFIG_HOME=f"{self.home}/x")
        self.assertIn(f"Remove {old}:", json.dumps(reply))

    def test_the_config_is_found_where_variables_have_moved_it(self):
        for variable, path in (("XDG_CONFIG_HOME", "x/opencode"), ("OPENCODE_CONFIG_DIR", "x")):
            config = self.write(f"{path}/opencode.json", f'{{"mcp": {{{OURS}}}}}')
            self.m.json("connect opencode --remove", **{variable: f"{self.home}/x"})
            self.assertNotIn("timer", config.read_text())
