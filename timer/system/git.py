"""Running git among files that an agent has written, so that nothing planted there runs.

Git is told where the repository is, so it never reads a worktree's `.git` file. Hooks are off, and
so is each program that a setting names and a `.gitattributes` file could call for.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from timer.core.errors import TimerError
from timer.system import programs
from timer.system.process import Result, Runner

_OLDEST = 2, 38  # It brought `merge-tree --write-tree`.
_MAX_OUTPUT_BYTES = 256 << 20
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    # The store will say that a task is on the branch, so a power cut must not take it off again.
    "core.fsync": "loose-object,reference",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "submodule.recurse": "false",
    "user.useConfigOnly": "true",
}
# What makes each kind of program harmless. A merge driver gives way to git's own merge.
_DISARMED = {
    "filter": {"clean": "", "smudge": "", "process": "", "required": "false"},
    "merge": {"driver": "git merge-file %A %O %B"},
    "hook": {"enabled": "false"},
}
# These would point git at the repository that Timer was called from, as in one of its hooks.
_PLACES = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_KEPT = re.compile(r"GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))")


class GitError(TimerError):
    def __init__(self, words: Sequence[str], result: Result) -> None:
        cause = " ".join(result.stderr.split())[-500:] or result.describe()
        super().__init__("io_error", f"git {words[0]} failed: {cause}")


def unplaced(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _PLACES}


class Git:
    """Each git holds `lock` open, so that whoever takes it next knows that all have ended."""

    def __init__(
        self, runner: Runner, env: Mapping[str, str], cwd: str, timeout: float | None = None
    ) -> None:
        self._runner = runner
        self._timeout = timeout
        self.cwd = cwd
        self._settings = dict(_SETTINGS)
        self.lock: int | None = None
        self.env = {n: v for n, v in env.items() if not n.startswith("GIT_") or _KEPT.fullmatch(n)}
        self.env |= {
            "PATH": programs.own_path(env),
            "GIT_ALLOW_PROTOCOL": "none",  # A partial clone would fetch, by a command of its own.
            "GIT_OPTIONAL_LOCKS": "0",
            "LC_ALL": "C",  # A full disk can be told only from its words.
        }

    def at(self, cwd: str, **variables: str) -> Git:
        """The same in another folder, with the programs that are configured now disarmed."""
        git = Git(self._runner, {}, cwd, self._timeout)
        git.env, git.lock = self.env | variables, self.lock
        for kind, name in git.configured_programs():
            git._settings |= {f"{kind}.{name}.{key}": off for key, off in _DISARMED[kind].items()}
        return git

    def configured_programs(self) -> set[tuple[str, str]]:
        """The kind and the name of each."""
        keys = self.ask("config", "-z", "--name-only", "--list")
        found = set(re.findall(rf"(?:^|\0)({'|'.join(_DISARMED)})\.([^\0]*)\.", keys))
        if any("\ufffd" in name for _, name in found):
            raise TimerError("invalid", "git's settings name a program in broken characters")
        return found

    def run(self, *words: str, stdin: str = "") -> Result:
        env = {**self.env, "GIT_CONFIG_COUNT": str(len(self._settings))}
        for number, (key, value) in enumerate(self._settings.items()):
            env[f"GIT_CONFIG_KEY_{number}"], env[f"GIT_CONFIG_VALUE_{number}"] = key, value
        return self._runner.run(
            ["git", *words],
            timeout=self._timeout,
            stdin=stdin.encode(errors="replace"),
            cwd=self.cwd,
            env=env,
            max_bytes=_MAX_OUTPUT_BYTES,
            lock=self.lock,
        )

    def ask(self, *words: str, stdin: str = "") -> str:
        result = self.run(*words, stdin=stdin)
        if not result.ok:
            raise GitError(words, result)
        return result.stdout.removesuffix("\n")

    def list(self, *words: str, stdin: str = "") -> list[str]:
        """The fields of what a command prints with -z."""
        return self.ask(*words, stdin=stdin).split("\0")[:-1]

    def test(self, *words: str) -> Result:
        """For a command whose exit status 1 means no."""
        result = self.run(*words)
        if result.status not in (0, 1):
            raise GitError(words, result)
        return result

    def resolve(self, name: str) -> str | None:
        """The commit of that name, if there is one."""
        found = self.test("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        return found.stdout.strip() or None

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return self.test("merge-base", "--is-ancestor", earlier, later).ok

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        flags = (f"-p{parent}" for parent in parents)
        return self.ask("commit-tree", *flags, tree, stdin=message.replace("\0", ""))

    def require_recent(self) -> None:
        oldest = ".".join(map(str, _OLDEST))
        if not programs.which(self.env, "git"):
            raise TimerError("missing_dependency", "git is not on the PATH", "install it")
        version = self.ask("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST:
            raise TimerError("missing_dependency", f"this is {version}", f"use {oldest} or later")
