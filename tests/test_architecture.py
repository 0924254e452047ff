"""The rules of docs/architecture.md that a test can hold the code to."""

import ast
import subprocess
import sys
import unittest

from support.processes import ROOT, ProcessCase

LAYERS = [
    ("timer.cli", "timer.mcp", "timer.api", "timer.batch"),
    ("timer.commands",),
    ("timer.engine",),
    ("timer.system",),
    ("timer.store",),
    ("timer.core",),
    ("timer_supervisor",),
]
PURE = {
    *("__future__", "binascii", "bisect", "calendar", "collections", "datetime", "difflib"),
    *("functools", "heapq", "itertools", "json", "math", "posixpath", "re", "shlex", "types"),
    *("typing", "unicodedata", "hashlib", "operator"),
}
IMPURE_CALLS = {"open", "print", "input", "now", "today", "utcnow", "localtime"}
SLOW_TO_IMPORT = {
    *("contextlib", "dataclasses", "datetime", "hashlib", "logging", "pathlib", "shutil"),
    *("subprocess", "tempfile", "threading", "typing", "uuid", "zoneinfo", "timer.core.cron"),
}


def modules():
    for package in ("timer", "timer_supervisor"):
        for path in (ROOT / package).rglob("*.py"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            yield name, ast.parse(path.read_text())


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def depth(module):
    within = (
        n for n, layer in enumerate(LAYERS) for top in layer if f"{module}.".startswith(f"{top}.")
    )
    return next(within, None)


class Layout(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.modules = dict(modules())

    def test_imports_point_down(self):
        upward = [
            (name, imported)
            for name, tree in self.modules.items()
            for imported in imports(tree)
            if None not in (depth(name), depth(imported)) and depth(imported) < depth(name)
        ]
        self.assertEqual(upward, [])

    def test_only_the_standard_library_is_imported(self):
        tops = {name.partition(".")[0] for tree in self.modules.values() for name in imports(tree)}
        self.assertEqual(tops - sys.stdlib_module_names, {"timer", "timer_supervisor"})

    def test_core_touches_no_clock_file_environment_or_process(self):
        for name, tree in self.modules.items():
            if name.startswith("timer.core"):
                tops = {imported.partition(".")[0] for imported in imports(tree)}
                calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
                called = {getattr(call, "id", getattr(call, "attr", "")) for call in calls}
                self.assertEqual(
                    (tops - PURE - {"timer"}, called & IMPURE_CALLS), (set(), set()), name
                )

    def test_children_start_in_one_place(self):
        starters = [n for n, tree in self.modules.items() if "subprocess" in set(imports(tree))]
        self.assertEqual([n for n in starters if n.startswith("timer.")], ["timer.system.process"])


class StartUp(ProcessCase):
    def test_everyday_commands_import_nothing_slow(self):
        self.json("cron @yearly --key far")
        probe = (
            "import os, sys; from timer.cli import main\n"
            "from timer.commands.context import Context\n"
            "for line in sys.argv[1:]: main.main(line.split(), Context(os.environ))\n"
            "print(*sys.modules, file=sys.stderr)"
        )
        lines = ["10m rice", "start 1m --key k --json", "list", "status rice", "claim --consumer w"]
        argv = [sys.executable, "-S", "-c", probe, *lines, "ack x --consumer w --lease-id y --json"]
        done = subprocess.run(argv, cwd=ROOT, env=self.env, capture_output=True, text=True)
        floor = "import argparse, json, sys; print(*sys.modules)"
        unavoidable = subprocess.check_output(
            [sys.executable, "-S", "-c", floor], text=True
        ).split()
        self.assertIn("claimed started far", done.stdout)
        self.assertEqual(SLOW_TO_IMPORT.intersection(done.stderr.split()) - set(unavoidable), set())
