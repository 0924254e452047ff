"""Finding a closed session's folder in its host's record, among seeded and damaged lines."""

import json
import random
import tempfile
import unittest
from pathlib import Path

from turns.test_pi import SESSION
from turns.test_record_properties import FOREIGN, damaged

from timer_supervisor.hosts.claude import sessions as claude
from timer_supervisor.hosts.copilot import sessions as copilot
from timer_supervisor.hosts.gemini import records as gemini
from timer_supervisor.hosts.pi import sessions as pi

SEEDS = 40
FOLDER = '/my "café"'
# The record's path below the host's folder, its first line, and what is read from that.
HOSTS = {
    "claude": (
        f"projects/-my--caf--/{SESSION}.jsonl",
        {"type": "user", "cwd": FOLDER},
        lambda home, path: claude._recorded_folder(path),
    ),
    "copilot": (
        f"session-state/{SESSION}/events.jsonl",
        {"type": "session.start", "data": {"context": {"cwd": FOLDER}}},
        lambda home, path: copilot.folder_of(home, SESSION),
    ),
    "gemini": (
        f"tmp/p/chats/session-1-{SESSION[:8]}.jsonl",
        {"sessionId": SESSION, "startTime": "2026"},
        lambda home, path: gemini.find(home, SESSION) and gemini.project_of(path),
    ),
    "pi": (
        "session.jsonl",
        {"type": "session", "cwd": FOLDER},
        lambda home, path: pi.folder_of(path),
    ),
}


class Folders(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="timer-test-")
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name)
        for name, _, _ in HOSTS.values():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / "tmp/p/.project_root").write_bytes(FOLDER.encode())

    def found(self, change):
        for host, (name, first, read) in HOSTS.items():
            for seed in range(SEEDS):
                rng, path = random.Random(seed), self.home / name
                rest = rng.choices([*FOREIGN, b'{"cwd": 5}', b'{"cwd": "/cut', b'["cwd"]'], k=4)
                path.write_bytes(b"\n".join([json.dumps(change(rng, first)).encode(), *rest]))
                yield read(str(self.home), str(path)), (host, seed)

    def test_other_lines_do_not_hide_it(self):
        for folder, where in self.found(lambda rng, line: line):
            self.assertEqual(folder, FOLDER, where)

    def test_a_damaged_line_gives_no_other_folder(self):
        for folder, where in self.found(damaged):
            self.assertIn(folder, (FOLDER, None), where)
