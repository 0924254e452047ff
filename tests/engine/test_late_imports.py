"""An upgrade may remove the daemon's files at any time, so it must have loaded all it needs."""

import subprocess
import sys

from support.processes import ROOT, ProcessCase

PROBE = """
import os, sys
from timer import hosts
from timer.engine.upgrades import UpgradeWatch
from timer.store.store import Store

UpgradeWatch(os.environ)
before = set(sys.modules)
for host in hosts.every():
    host.record_of("00000000-0000-4000-8000-000000000000", os.environ, Store(os.environ).disk)
print(*sorted(name for name in sys.modules.keys() - before if name.startswith("timer")))
"""


class LateImports(ProcessCase):
    def test_looking_for_a_hosts_record_loads_no_more_of_timer(self):
        argv = [sys.executable, "-c", PROBE]
        late = subprocess.check_output(argv, cwd=ROOT, env=self.env, text=True)
        self.assertEqual(late.split(), [])
