"""The bubblewrap preset, and Timer itself inside a read-only sandbox."""

import json
import socket
import subprocess
import sys

from support import outside
from support.processes import TIMER, ProcessCase


class Bubblewrap(ProcessCase):
    def setUp(self):
        super().setUp()
        self.bwrap = outside.program("bwrap")

    def inside(self, *words, writable=()):
        binds = [word for folder in writable for word in ("--bind", folder, folder)]
        jail = [self.bwrap, "--ro-bind", "/", "/", *binds, "--unshare-pid", "--proc", "/proc"]
        argv = [*jail, "--dev", "/dev", *TIMER, words[0], "--json", *words[1:]]
        return json.loads(subprocess.check_output(argv, env=self.env, cwd=self.home))

    def test_a_read_only_folder_can_be_read_and_says_how_to_write(self):
        self.json("start 1ms --key tea")
        self.assertNotIn("event_id", self.inside("wait", "tea"))
        self.assertEqual(self.inside("start", "1m", "--key", "k")["error"]["code"], "read_only")

    def test_a_process_inside_a_sandbox_cannot_be_watched_from_outside(self):
        self.daemon()
        result = self.inside("when", "--key", "p", "--pid", "1", writable=[self.data])
        self.assertIn("another PID namespace", result["error"]["message"])

    def test_a_program_that_the_preset_cannot_start_has_no_exit_status(self):
        self.json("start 1h --key first")
        self.json("config set commands.sandbox bubblewrap")
        self.inside("when", "--key", "w", "--while-exit", "8", "--", "absent", writable=[self.data])
        self.assertEqual(self.json("wait w")["reason"], "error")

    def test_the_preset_lets_an_untrusted_command_read_and_nothing_else(self):
        self.json("start 1h --key first")
        self.json("config set commands.sandbox bubblewrap")
        (self.home / "readable").write_text("seen\n")
        with socket.create_server(("127.0.0.1", 0)) as server:
            connect = f"import socket; socket.create_connection({server.getsockname()})"
            script = "cat readable; touch made || echo no-write; "
            script += f'{sys.executable} -c "{connect}" || echo no-net'
            self.inside("when", "--key", "w", "--", "sh", "-c", script, writable=[self.data])
            self.assertTrue(self.json("wait w")["context"].startswith("seen\nno-write\nno-net"))
        self.assertFalse((self.home / "made").exists())
