"""A real git repository in a scratch folder, with git as a program of the simulated computer."""

import os
import subprocess
from pathlib import Path

from support import outside
from support.machine import exited

BRANCH = "timer/tasks"
# Nothing here changes their answers, and they are a third of all calls.
_CONSTANT = ("version", "var", "config", "check-ref-format")


def is_move(call):
    return call["argv"][1] == "update-ref" and f"refs/heads/{BRANCH}" in call["argv"]


class Repository:
    def __init__(self, home, computer):
        self._computer = computer
        self._program = outside.program("git")
        self._answers = {}
        self.folder = home / "repo"
        (self.folder / ".git/objects").mkdir(parents=True)
        (self.folder / ".git/refs").mkdir()
        (self.folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
        self._env = {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        self._env |= {f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")}
        self._env |= {f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")}
        self.commit_on("main", None, "shared")

    def _run(self, words, cwd, env, stdin):
        """The simulation's time goes into commits, so that a seed gives the same ones each time."""
        now = f"{int(self._computer.clock.wall)} +0000"
        env = {**self._env, **env, "GIT_AUTHOR_DATE": now, "GIT_COMMITTER_DATE": now}
        env["GIT_TEST_FSYNC"] = "0"  # No power cut reaches these files.
        try:
            done = subprocess.run(
                [self._program, *words], cwd=cwd, env=env, input=stdin, capture_output=True
            )
        except FileNotFoundError:
            return exited(128, stderr=f"no {cwd}")
        return exited(done.returncode, done.stdout.decode(), done.stderr.decode())

    def git(self, *words, cwd=None, stdin=""):
        """The world's own, which meets no fault."""
        result = self._run(words, cwd or self.folder, {}, stdin.encode())
        assert result.ok, (words, result.stderr)
        return result.stdout

    def as_program(self, call):
        """Timer's. A power cut in the midst of moving a branch leaves git's lock on it."""
        words, disk = call["argv"][1:], self._computer.disk
        lock = Path(f"{self._ref(BRANCH)}.lock")
        if takes_lock := is_move(call) and not lock.exists():
            lock.parent.mkdir(parents=True, exist_ok=True)
            lock.touch()
        try:
            needs_room = words[0] in ("add", "checkout", "commit-tree", "update-ref")
            disk.meet_fault(words[0], needs_room=needs_room)
        except OSError as error:
            self._computer.scheduler.process.parent.faults += 1
            result = exited(128, stderr=f"fatal: {error.strerror}")
        else:
            result = None
        if takes_lock:
            lock.unlink(missing_ok=True)
        if result is None and words[0] in _CONSTANT:
            result = self._answers.get(tuple(words))
        result = result or self._run(words, call["cwd"], call["env"], call["stdin"])
        if result.ok and words[0] in _CONSTANT:
            self._answers[tuple(words)] = result
        return result

    def _ref(self, branch):
        return self.folder / ".git/refs/heads" / branch

    def tip(self):
        return self._ref(BRANCH).read_text().strip() if self._ref(BRANCH).exists() else None

    def is_branch_locked(self):
        return os.path.exists(f"{self._ref(BRANCH)}.lock")

    def commit_on(self, branch, parent, name):
        """Add a file that holds its own name."""
        header = f"commit refs/heads/{branch}\ncommitter Test <test@example.com> 0 +0000\ndata 0\n"
        change = f"M 644 inline {name}\ndata {len(name) + 1}\n{name}\n"
        self.git(
            "fast-import", "--quiet", stdin=header + (f"from {parent}\n" * bool(parent)) + change
        )

    def lines(self, commit):
        """Each line of each file, with the file's name."""
        found = self.git("grep", "-e", "", commit).splitlines()
        return sorted(tuple(line.split(":")[1:]) for line in found)

    def first_parent_and_task(self, commit):
        shown = self.git("log", "-1", "--format=%P;%(trailers:key=Timer-Task,valueonly)", commit)
        parents, _, task = shown.partition(";")
        return parents.partition(" ")[0], task.strip()


def lines_in(folder):
    """The same as `Repository.lines`, of a checkout."""
    files = (path for path in Path(folder).iterdir() if path.name != ".git")
    return sorted((path.name, line) for path in files for line in path.read_text().splitlines())
