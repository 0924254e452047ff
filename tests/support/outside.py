"""What interop tests need from outside: skipped with a reason when absent, but never in CI."""

import importlib
import os
import shutil
import unittest

# Agent hosts are run only as copies installed for the tests, never as the user's own.
HOSTS = ("codex", "claude", "opencode", "gemini", "copilot", "pi")


def unavailable(reason):
    if os.environ.get("CI"):
        raise AssertionError(f"{reason}, and CI must not skip")
    raise unittest.SkipTest(reason)


def program(name):
    """The path of a program. Hosts are looked for only in the folder named by INTEROP_HOSTS."""
    search = os.environ.get("INTEROP_HOSTS", "") if name in HOSTS else None
    return shutil.which(name, path=search) or unavailable(f"{name} is not installed for the tests")


def package(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return unavailable(f"the package {name} is not installed")


def root():
    if os.geteuid() != 0:
        unavailable("making namespaces needs root")
