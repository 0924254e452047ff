"""Gemini CLI trusts a worktree only if its user trusts the checkout."""

import json
import tempfile
import unittest
from pathlib import Path

from timer.hosts import gemini
from timer.store.disk import Disk


class Trust(unittest.TestCase):
    def test_the_longest_rule_that_covers_the_checkout_decides(self):
        for rules, is_trusted in (
            ({}, False),
            ({"/code/shop": "TRUST_FOLDER"}, True),
            ({"/code/sho": "TRUST_FOLDER"}, False),
            ({"/code/other": "TRUST_PARENT"}, True),
            ({"/code": "TRUST_FOLDER", "/code/shop": "DO_NOT_TRUST"}, False),
            ({"/code/shop": "TRUST_FOLDER", "/code": "DO_NOT_TRUST"}, True),
        ):
            with self.subTest(rules), tempfile.TemporaryDirectory() as home:
                Path(home, ".gemini").mkdir()
                Path(home, ".gemini/trustedFolders.json").write_text(json.dumps(rules))
                flags = gemini.HOST.flags_for_worktree("/code/shop", {"HOME": home}, Disk())
                self.assertEqual(flags, ["--skip-trust"] * is_trusted)
