"""`task run` when git has no room for a worker's work."""

import os
import shlex

from support.pools import RunCase


class FullDisk(RunCase):
    def test_it_stops_the_run_and_uses_no_attempt(self):
        self.plan("a", max_retries=1)
        (self.home / "bin").mkdir(exist_ok=True)
        words = "[ $LC_ALL = C ] && echo No space left on device || echo Kein Speicherplatz"
        refusal = f"({words}) >&2; exit 128"
        real = f'exec {shlex.quote(str(self._git))} "$@"'
        self.script("bin/git", f'[ "$1" = write-tree ] && {{ {refusal}; }}; {real}')
        env = {**self.env, "PATH": f"{self.home}/bin{os.pathsep}{self.env['PATH']}"}
        reply = self.ending(self.start(env=env | {"LC_ALL": "de_DE.UTF-8"}))
        self.assertEqual(reply.get("error", {}).get("code"), "io_error", reply)
        self.assertEqual((self.shown("a")["status"], self.failures("a")), ("pending", []))
