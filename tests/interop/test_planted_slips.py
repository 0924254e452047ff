"""Plants each kind of slip in a copy of the source, and sees mypy or a static test catch it."""

import ast
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from test_slips import slips

from support.processes import ROOT

# A file for each, with what is right and what takes its place.
FOR_MYPY = {
    "core/quiet.py": ('"quiet_hours.enabled"', '"quiet_hours.enable"'),
    "core/schedules/gates.py": ('run_id=run["run_id"]', 'runid=run["run_id"]'),
    "engine/deliverers.py": ("event['event_id']", "event['eventid']"),
    "core/timers.py": ('timer["status"] = "paused"', 'timer["status"] = "pasued"'),
    "core/consumers.py": ('"consumer_not_found"', '"consumer_missing"'),
    "core/pool/attempts.py": ('move(task, "start")', 'move(task, "begin")'),
    "commands/approval.py": ("ctx.is_confined", "ctx.confined"),
    "commands/edit.py": ("if is_stopwatch(record):", "if is_timer(record):"),
}
FOR_TESTS = [
    ("commands/queue.py", "args.from_now", "args.fromnow"),
    ("commands/queue.py", "leases.renew(lease, tx.now, args.lease)", "print(args.delay)"),
    ("core/quiet.py", 'event.get("critical")', 'event.get("critcal")'),
    ("cli/render/items.py", '("active", "paused")', '("active", "pasued")'),
    ("commands/edit.py", 'error.code != "not_found"', 'error.code != "notfound"'),
]


def planted(file, right, wrong):
    source = (ROOT / "timer" / file).read_text()
    assert right in source, (file, right)
    return source.replace(right, wrong, 1)


class PlantedSlips(unittest.TestCase):
    def test_mypy_catches(self):
        with tempfile.TemporaryDirectory() as copy:
            for package in ("timer", "timer_supervisor"):
                shutil.copytree(ROOT / package, Path(copy, package))
            shutil.copy(ROOT / "pyproject.toml", copy)
            for file, change in FOR_MYPY.items():
                Path(copy, "timer", file).write_text(planted(file, *change))
            mypy = [sys.executable, "-m", "mypy"]
            said = subprocess.run(mypy, cwd=copy, env={}, capture_output=True, text=True).stdout
        flagged = {line.partition(":")[0] for line in said.splitlines() if ": error:" in line}
        self.assertEqual(flagged, {f"timer/{file}" for file in FOR_MYPY}, said)

    def test_the_static_tests_catch(self):
        for file, right, wrong in FOR_TESTS:
            module = "timer." + file.removesuffix(".py").replace("/", ".")
            self.assertTrue(slips(module, ast.parse(planted(file, right, wrong))), wrong)
