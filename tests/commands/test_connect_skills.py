"""The skills that `timer connect` installs."""

import re
import unittest
from pathlib import Path
from unittest import mock

from support.connections import ConnectCase
from timer import hosts
from timer.mcp import instructions
from timer.mcp.tools import EVERY_TOOL
from timer.system import installation


class SharedSkill(ConnectCase):
    def setUp(self):
        super().setUp()
        self.shared = self.home / ".agents/skills/timer"
        patch = mock.patch.object(hosts.named("claude"), "reads_shared_skills", lambda env: True)
        patch.start()
        self.addCleanup(patch.stop)

    def skill(self, words):
        self.server = None
        changes = self.m.json(f"connect {words}")["changes"]
        return [change["action"] for change in changes if change["part"] == "skill"]

    def test_it_goes_with_the_last_host_that_reads_it(self):
        for words, action in (
            ("codex", "add"),
            ("claude --remove", "none"),
            ("claude", "add"),
            ("claude", "none"),
            ("codex --remove", "keep"),
            ("codex --remove", "none"),
        ):
            self.assertEqual(self.skill(words), [action], words)
            self.assertEqual((self.shared / "SKILL.md").read_text(), "one")
        self.assertEqual(self.skill("claude --remove"), ["remove"])
        self.assertFalse(self.shared.exists())

    def test_it_replaces_a_copy_in_the_hosts_folder_unless_that_was_edited(self):
        own = self.write(".codex/skills/timer/SKILL.md", "mine")
        self.assertEqual((self.skill("codex"), self.shared.exists()), (["keep"], False))
        own.write_text("one")
        self.assertEqual((self.skill("codex"), own.exists()), (["remove", "add"], False))

    def test_the_hosts_folder_may_be_a_link_to_it(self):
        self.skill("codex")
        (self.home / ".codex/skills").symlink_to(self.shared.parent)
        self.assertEqual(self.skill("codex"), ["none"])
        self.assertTrue((self.shared / "SKILL.md").exists())


class ShippedSkill(unittest.TestCase):
    def test_it_has_the_tools_of_the_instructions_and_none_outside_the_lean_set(self):
        """Several hosts never show a server's instructions."""
        lean = {tool.name for tool in EVERY_TOOL if tool.core is not None}
        skill = Path(installation.skills_folder(), "timer/SKILL.md").read_text()
        told = "".join(instructions.about(lean, can_be_woken=each) for each in (True, False))
        in_skill, in_told = (set(re.findall(r"\btimer_[a-z]+", text)) for text in (skill, told))
        self.assertLessEqual(in_told, in_skill)
        self.assertLessEqual(in_skill, lean)


class OldSkill(ConnectCase):
    def test_it_is_pointed_out_and_left_alone(self):
        old = self.write(".codex/skills/timer-agent/SKILL.md", "0.8.0's")
        self.assertIn(f"Remove {old.parent}:", self.m.text("connect codex"))
        self.assertTrue(old.exists())
