"""Task pools for tests: on the fake machine, and in a real git repository."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import outside
from support.machine import MachineCase
from support.processes import ProcessCase
from timer import commands


def task(task_id, **fields):
    return {"task_id": task_id, "big_task_id": "b", "title": "t", "description": "d", **fields}


def scratch(case):
    folder = Path(tempfile.mkdtemp(prefix="timer-pool-")).resolve()
    case.addCleanup(shutil.rmtree, folder)
    return folder


def lay_out_worktrees(folder, *names):
    """The files by which git ties worktrees to a repository, without running it."""
    (folder / "main/.git").mkdir(parents=True)
    (folder / "main/.git/HEAD").write_text("ref: refs/heads/main\n")
    for name in names:
        private = folder / "main/.git/worktrees" / name
        private.mkdir(parents=True)
        (private / "HEAD").write_text(f"ref: refs/heads/{name}\n")
        (private / "commondir").write_text("../..\n")
        (folder / name).mkdir()
        (folder / name / ".git").write_text(f"gitdir: {private}\n")
    return [folder / name for name in ("main", *names)]


class PoolCase(MachineCase):
    """The store is fake; the workspace is a real, empty folder."""

    def setUp(self):
        super().setUp()
        self.root = scratch(self)
        self.m.env["TIMER_POOL_ROOT"] = str(self.root)

    def do(self, action, /, *, cwd=None, confined=False, env=None, **arguments):
        ctx = self.m.context(**(env or {}))
        ctx.is_confined, ctx.cwd = confined, str(cwd or self.root)
        return commands.find(f"task {action}").call(ctx, **arguments)

    def plan(self, *tasks, **options):
        return self.do(
            "plan", tasks=[task(t) if isinstance(t, str) else t for t in tasks], **options
        )

    def set(self, key, value, **options):
        return self.do("config set", key=key, value=value, **options)

    def claim(self, task_id=None, worker="w", **options):
        """The arguments that name the claimed task and its lease."""
        claimed = self.do("claim", task_id=task_id, worker=worker, **options)
        return {"task_id": claimed["task"]["task_id"], "lease_id": claimed["lease_id"]}

    def finish(self, task_id, worker="w", **options):
        return self.do("complete", **self.claim(task_id, worker), **options)

    def shown(self, task_id):
        return self.do("show", task_id=task_id)["task"]

    def ready(self, **options):
        found = self.do("ready", **options)
        return [task["task_id"] for task in found["tasks"]] or found["reason"]

    def stats(self, name="w"):
        return next(w for w in self.do("status")["workers"] if w["worker"] == name)

    def alerts(self):
        return [(event["reason"], event.get("task_id")) for event in self.m.events("alert")]


class RepositoryCase(ProcessCase):
    """Real processes, and a real git repository with one commit."""

    def setUp(self):
        super().setUp()
        self._git = outside.program("git")
        self.repo = self.home / "repo"
        self.repo.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.git("init", "-q", "-b", "main")
        self.git("commit", "-q", "--allow-empty", "-m", "Begin")

    def git(self, *words, cwd=None):
        argv = [self._git, *map(str, words)]
        return subprocess.check_output(argv, cwd=cwd or self.repo, env=self.env, text=True).strip()

    def task(self, line, cwd=None, tasks=None):
        process = self.spawn(f"task {line} --json", cwd=cwd or self.repo, stdin=subprocess.PIPE)
        out, err = process.communicate(json.dumps(tasks), timeout=60)
        self.assertEqual((process.returncode, err), (0, ""))
        return json.loads(out)
