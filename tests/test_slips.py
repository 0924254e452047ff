"""Misspelt names that mypy cannot see. Each check reads the whole source, and needs no example."""

import ast
import runpy
import typing
import unittest

from test_architecture import modules

from support.processes import ROOT
from support.slow import slow
from timer import commands
from timer.core import errors, events
from timer.store import settings

RECORDS = runpy.run_path(str(ROOT / "contrib/generate_types.py"))["record_types"]()
FIELDS = {
    name: set(typing.get_type_hints(record))
    for name, record in RECORDS.items()
    if typing.is_typeddict(record)
}
STATUSES = {
    word
    for name in ("TimerStatus", "ScheduleStatus", "StopwatchStatus", "TaskStatus")
    for word in typing.get_args(RECORDS[name])
}


def functions(tree):
    return (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))


def texts(node):
    """The strings in a constant, or in a tuple or set of them."""
    parts = getattr(node, "elts", [node])
    return {p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)}


def argument_slips(name, tree):
    """A handler may read its own arguments, and a helper those of any command of its family."""
    family = name.split(".")[-1 if name.startswith("timer.cli.render.") else 2 :][:1]
    every = commands.everything()
    ours = [op for op in every if [commands.FAMILIES[op.name.split()[0]]] == family] or every
    for function in functions(tree):
        own = [
            op
            for op in ours
            if (op.handler.__module__, op.handler.__name__) == (name, function.name)
        ]
        declared = {arg.name for op in own or ours for arg in op.args}
        for node in ast.walk(function):
            owner = ast.unparse(node.value) if isinstance(node, ast.Attribute) else ""
            if owner in ("args", "self._args") and node.attr not in declared | {*dir(list)}:
                yield f"args.{node.attr}"


def keys_asked(node):
    """What is asked for which keys, in the ways that mypy lets pass: `get`, `pop` and `in`."""
    match node:
        case ast.Call(func=ast.Attribute(value=holder, attr="get" | "pop"), args=[key, *_]):
            return ast.unparse(holder), texts(key)
        case ast.Compare(left=key, ops=[ast.In() | ast.NotIn()], comparators=[holder]):
            return ast.unparse(holder), texts(key)
    return "", set()


def field_slips(name, tree):
    for function in functions(tree):
        typed = {a.arg: ast.unparse(a.annotation) for a in function.args.args if a.annotation}
        known = {variable: FIELDS[hint] for variable, hint in typed.items() if hint in FIELDS}
        known.setdefault("event", FIELDS["Event"])
        for holder, keys in map(keys_asked, ast.walk(function)):
            if holder in ("settings", "tx.settings", "ctx.settings", "world.settings"):
                yield from (key for key in keys - settings.TABLE.keys() if "." in key)
            yield from keys - known.get(holder, keys)


def word_slips(name, tree):
    """Words that a status, an error's code or an event's kind is compared with."""
    vocabularies = {
        "['status']": STATUSES,
        ".code": errors.CODES.keys(),
        "event['event']": events.KINDS.keys(),
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            for ending, words in vocabularies.items():
                if ast.unparse(node.left).endswith(ending):
                    yield from texts(node.comparators[0]) - words


def slips(name, tree):
    if not name.startswith("timer."):
        return []
    return [s for find in (argument_slips, field_slips, word_slips) for s in find(name, tree)]


class Slips(unittest.TestCase):
    @slow
    def test_the_source_has_none(self):
        found = {name: some for name, tree in modules().items() if (some := slips(name, tree))}
        self.assertEqual(found, {})

    def test_operations_declare_real_error_codes(self):
        declared = {code for operation in commands.everything() for code in operation.errors}
        self.assertEqual(declared - errors.CODES.keys(), set())
