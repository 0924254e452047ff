"""The wake hooks that `connect` writes, run by a shell as their hosts would."""

import json
import subprocess
from unittest import mock

from support.processes import ProcessCase
from timer.hosts.claude import settings_file as claude
from timer.hosts.gemini import settings_file as gemini
from timer.store.store import Store
from timer.system import installation
from timer.system.connection.servers import Connection
from timer_supervisor.contract import HOSTS

HOOKS = {"claude": claude.HOOK, "gemini": gemini.HOOK}


class WakeHookTest(ProcessCase):
    def connect(self, host):
        """Returns the lines that run at the start of a session."""
        connection = Connection(HOSTS[host], self.env, Store(self.env), None, None)
        with mock.patch.object(installation, "command", lambda _: [f"{self.home}/my bin/sup"]):
            if apply := HOOKS[host].plan(connection, remove=False).apply:
                apply()
        groups = json.loads((self.home / f".{host}/settings.json").read_text())["hooks"]
        return [hook["command"] for group in groups["SessionStart"] for hook in group["hooks"]]

    def hook(self, host):
        argv = ["/bin/sh", "-c", *self.connect(host)]
        done = subprocess.run(argv, env=self.env, input="{}", capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def test_a_timer_that_is_missing_broken_or_too_old_says_nothing_to_the_host(self):
        too_old = '[ "$1" = --help ] && exec echo --dry-run; echo unknown flag >&2; exit 2'
        for script in (None, "echo cannot open >&2; exit 2", too_old):
            if script:
                self.script("my bin/sup", script)
            self.assertEqual([self.hook(host) for host in HOOKS], [(0, "")] * 2)

    def test_a_sound_one_gets_the_input_and_gives_its_status(self):
        self.script("my bin/sup", '[ "$1" = --help ] && exec echo --claude-waiter; cat; exit 2')
        self.assertEqual(self.hook("claude"), (2, "{}"))

    def test_the_hook_of_0_9_is_replaced(self):
        old = {"type": "command", "command": "export TIMER_STATE=/s; exec /sup --claude-waiter"}
        (self.home / ".claude").mkdir()
        settings = {"hooks": {"SessionStart": [{"hooks": [old]}]}}
        (self.home / ".claude/settings.json").write_text(json.dumps(settings))
        [line] = self.connect("claude")
        self.assertIn("my bin/sup", line)
