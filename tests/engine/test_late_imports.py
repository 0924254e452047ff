"""An upgrade may remove the daemon's files at any time, so it must have loaded all it needs."""

import ast
import subprocess
import sys

from test_architecture import modules

from support.processes import ROOT, ProcessCase
from support.slow import slow

PROBE = """
import os, sys
from timer import hosts
from timer.engine.upgrades import UpgradeWatch
from timer.store.store import Store

UpgradeWatch(os.environ)
print(*sys.modules)
for host in hosts.every():
    host.record_of("00000000-0000-4000-8000-000000000000", os.environ, Store(os.environ).disk)
print(*sys.modules)
"""
BELOW_COMMANDS = ("timer.core", "timer.store", "timer.system", "timer.hosts", "timer.engine")
ONLY_FOR_COMMANDS = ("timer.store.repair", "timer.system.connection", "timer.system.services")


def imported_by_functions(tree):
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    for node in (inner for function in functions for inner in ast.walk(function)):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


class LateImports(ProcessCase):
    @slow
    def test_nothing_of_timers_is_left_to_load_later(self):
        printed = subprocess.check_output([sys.executable, "-c", PROBE], cwd=ROOT, env=self.env)
        loaded, later = (set(line.split()) for line in printed.decode().splitlines())
        for name, tree in modules().items():
            if name.startswith(BELOW_COMMANDS) and not name.startswith(ONLY_FOR_COMMANDS):
                later.update(imported_by_functions(tree))
        ours = {name.removesuffix(".__init__") for name in modules()}
        late = [name for name in later & ours - loaded if not name.startswith(ONLY_FOR_COMMANDS)]
        self.assertEqual(sorted(late), [])
