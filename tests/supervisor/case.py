"""The supervisor run in this process, on a scratch home, against hosts that are shell scripts."""

import contextlib
import io
import json
import os
import sys
from unittest import mock

from support.processes import ROOT, ProcessCase
from timer_supervisor.main import main

SUPERVISOR = [sys.executable, "-S", str(ROOT / "contrib/bin/timer-supervisor")]
HEADING = "Timer continuation envelope:\n"


def event(**fields):
    usual = {"schema": "timer.event.v1", "event_id": "e1", "event": "expired", "key": "rice"}
    merged = {**usual, "ref": "thread:T", **fields}
    return {name: value for name, value in merged.items() if value is not None}


def envelope_in(text):
    return json.loads(text.rpartition(HEADING)[2].partition("\n")[0])


class SupervisorCase(ProcessCase):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{self.home}/bin:/usr/bin:/bin"

    def supervise(self, given, *flags, **env):
        """Returns the answer, and keeps `status` and `stderr`."""
        raw = given if isinstance(given, bytes) else json.dumps(given).encode()
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, {**self.env, **env}, clear=True),
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(raw))),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            self.status = main(list(flags))
        self.stderr = err.getvalue()
        return json.loads(out.getvalue())

    def start_supervisor(self, given):
        path = self.home / "event.json"
        if not path.exists():
            path.write_text(json.dumps(given))
        with path.open() as stdin:
            return self.launch(SUPERVISOR, stdin=stdin)

    def codex(self, then="", usage="--thread --message --resume"):
        self.script(
            "bin/codex",
            f'[ "$2" = --help ] && {{ echo "{usage}"; exit; }}\n'
            f"printf '%s\\0' \"$@\" END >> ~/calls\n{then}",
        )

    def calls(self):
        log = self.home / "calls"
        text = log.read_text(encoding="utf-8") if log.exists() else ""
        return [call.split("\0") for call in text.split("\0END\0")[:-1]]
