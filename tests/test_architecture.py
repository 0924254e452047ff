"""The rules of docs/architecture.md that a test can hold the code to."""

import ast
import functools
import graphlib
import re
import subprocess
import sys
import unittest
from collections import Counter

from support.processes import ROOT, ProcessCase
from timer_supervisor.contract import HOSTS

LAYERS = [
    ("timer.cli", "timer.mcp", "timer.api", "timer.batch"),
    ("timer.commands",),
    ("timer.engine",),
    ("timer.hosts",),
    ("timer.system",),
    ("timer.store",),
    ("timer.core",),
    ("timer_supervisor",),
]
KERNEL = (
    *("disk", "failures", "files", "formats", "journal", "lines", "locks", "lock_holders"),
    *("journal_files", "open_documents", "patches", "paths", "presence", "recovery", "tracking"),
    *("session", "shapes", "store", "transaction"),
)
KERNEL_MAY_KNOW = (
    *(f"timer.core.{name}." for name in ("errors", "generic", "inputs", "wording")),
    *(f"timer.core.documents.{name}." for name in ("FILES", "StoreFile", "LineFile", "Document")),
    *("timer.__version__.", "timer_supervisor.folder.Folder."),
    *("timer.core.records.Json.", "timer.core.vocabulary.Settings."),
    *("timer.store.clock.", "timer.store.config.", "timer.store.document_shapes.BY_ROLE."),
)
PURE = {
    *("__future__", "binascii", "bisect", "calendar", "collections", "datetime", "difflib"),
    *("functools", "heapq", "itertools", "json", "math", "posixpath", "re", "shlex", "types"),
    *("typing", "unicodedata", "hashlib", "operator", "fnmatch"),
}
IMPURE_CALLS = {"open", "print", "input", "now", "today", "utcnow", "localtime"}
SLOW_TO_IMPORT = {
    *("contextlib", "dataclasses", "datetime", "hashlib", "logging", "pathlib", "shutil"),
    *("subprocess", "tempfile", "threading", "typing", "uuid", "zoneinfo", "timer.core.cron"),
}


@functools.cache
def modules():
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text())
        for package in ("timer", "timer_supervisor")
        for path in (ROOT / package).rglob("*.py")
    }


def imports(tree):
    """All but `typing_extensions` under TYPE_CHECKING, which only mypy sees, and brings along."""
    guards = (
        n for n in tree.body if isinstance(n, ast.If) and ast.unparse(n.test) == "TYPE_CHECKING"
    )
    for_mypy = [node for guard in guards for node in guard.body]
    for node in ast.walk(tree):
        if getattr(node, "module", "") == "typing_extensions" and node in for_mypy:
            continue
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def names_and_values(tree):
    for node in ast.walk(tree):
        for field in ("id", "attr", "name", "arg", "module", "value"):
            if isinstance(text := getattr(node, field, None), str):
                yield text


def depth(module):
    within = (
        n for n, layer in enumerate(LAYERS) for top in layer if f"{module}.".startswith(f"{top}.")
    )
    return next(within, None)


class Layout(unittest.TestCase):
    def test_imports_point_down(self):
        upward = [
            (name, imported)
            for name, tree in modules().items()
            for imported in imports(tree)
            if None not in (depth(name), depth(imported)) and depth(imported) < depth(name)
        ]
        self.assertEqual(upward, [])

    def test_only_the_standard_library_is_imported(self):
        tops = {name.partition(".")[0] for tree in modules().values() for name in imports(tree)}
        self.assertEqual(tops - sys.stdlib_module_names, {"timer", "timer_supervisor"})

    def test_core_touches_no_clock_file_environment_or_process(self):
        for name, tree in modules().items():
            if name.startswith("timer.core"):
                tops = {imported.partition(".")[0] for imported in imports(tree)}
                calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
                called = {getattr(call, "id", getattr(call, "attr", "")) for call in calls}
                self.assertEqual(
                    (tops - PURE - {"timer", "timer_supervisor"}, called & IMPURE_CALLS),
                    (set(), set()),
                    name,
                )

    def test_children_start_in_one_place(self):
        starters = [n for n, tree in modules().items() if "subprocess" in set(imports(tree))]
        self.assertEqual([n for n in starters if n.startswith("timer.")], ["timer.system.process"])

    def test_the_store_and_the_core_have_no_import_circle(self):
        """Imports for types alone, and those inside functions, count too."""
        names = {name.removesuffix(".__init__"): tree for name, tree in modules().items()}
        graph = {
            name: {i if i in names else i.rpartition(".")[0] for i in imports(tree)}
            for name, tree in names.items()
            if name.startswith(("timer.store", "timer.core"))
        }
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as circle:
            self.fail(" <- ".join(circle.args[1]))

    def test_the_stores_kernel_knows_no_feature(self):
        kernel = {f"timer.store.{name}" for name in KERNEL}
        for name in kernel:
            ours = {i for i in imports(modules()[name]) if i.startswith("timer")}
            known = (*(f"{module}." for module in kernel), *KERNEL_MAY_KNOW)
            self.assertEqual([i for i in ours if not f"{i}.".startswith(known)], [], name)

    def test_only_a_hosts_own_modules_and_the_table_name_it(self):
        """Sentences, such as help and examples, may mention one. No name or value may."""
        kinds = (f"{host.ref_kinds[0]}:" for host in HOSTS.values())
        named = re.compile(f"(?<![a-z])(({'|'.join(HOSTS)})(?![a-z])|{'|'.join(kinds)})")
        own = tuple(f"{top}.hosts.{n}" for top in ("timer", "timer_supervisor") for n in HOSTS)
        for name, tree in modules().items():
            if not name.startswith((*own, "timer_supervisor.contract")):
                texts = (text for text in names_and_values(tree) if " " not in text)
                naming = [text for text in texts if named.search(text.lower())]
                self.assertEqual(naming, [], name)

    def test_a_class_name_means_one_thing(self):
        nodes = (node for tree in modules().values() for node in ast.walk(tree))
        names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
        self.assertEqual([name for name, count in names.items() if count > 1], [])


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
