"""Task pools for tests: on the fake machine, and in a real git repository."""

import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import outside
from support.machine import MachineCase
from support.processes import TIMER, ProcessCase
from support.slow import slow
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


@slow
class RunCase(RepositoryCase):
    """`timer task run`, with a shell script as its worker. Each attempt is a line in ~/attempts."""

    WRITE = 'echo "$TIMER_TASK_ID" > "$TIMER_TASK_ID.txt"'
    BRANCH = "timer/tasks"
    timer_line = shlex.join(TIMER)

    def plan(self, *tasks, **settings):
        self.task("plan -", tasks=[task(t) if isinstance(t, str) else t for t in tasks])
        for key, value in settings.items():
            self.task(f"config set {key} {shlex.quote(str(value))}")

    def worker(self, body):
        """`$n` is the number of this attempt at its task; `await FILE` waits for one in ~."""
        preamble = """echo "$TIMER_TASK_ID" >> ~/attempts
            n=$(grep -cxF "$TIMER_TASK_ID" ~/attempts)
            await() { until [ -e ~/"$1" ]; do sleep 0.02; done; }"""
        return self.script("worker", f"{preamble}\n{body}")

    def start(self, body=WRITE, flags="", **options):
        line = f"task run {flags} --json -- {shlex.quote(str(self.worker(body)))}"
        return self.spawn(line, **{"cwd": self.repo, **options})

    def ending(self, process):
        out, err = process.communicate(timeout=120)
        self.assertTrue(out, err)
        reply, declared = json.loads(out), commands.find("task run")
        self.assertIn(reply["event"], (*declared.events, "error"))
        return reply

    def run_pool(self, body=WRITE, flags="", reason="all_done", **options):
        result = self.ending(self.start(body, flags, **options))
        self.assertEqual(result.get("reason"), reason, result)
        self.assert_nothing_left()
        return result

    def refusal(self, body=WRITE, flags=""):
        return self.ending(self.start(body, flags))["error"]

    def attempts(self):
        path = self.home / "attempts"
        return path.read_text().split() if path.exists() else []

    def landed(self, branch=BRANCH):
        """The task of each step of the branch, oldest first."""
        trailers = "--format=%(trailers:key=Timer-Task,valueonly)"
        return self.git("log", "--first-parent", "--reverse", trailers, branch).split()

    def files(self, branch=BRANCH):
        return self.git("ls-tree", "-r", "--name-only", branch).splitlines()

    def shown(self, task_id):
        return self.task(f"show {task_id}")["task"]

    def failures(self, task_id):
        history = self.task(f"show {task_id}")["history"]
        return [step["note"] for step in history if step["action"] in ("fail", "exhaust")]

    def commit(self, **files):
        for name, text in files.items():
            (self.repo / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Add files")

    def assert_nothing_left(self):
        self.assertNotIn(".cache/timer", self.git("worktree", "list"))
        self.assertEqual(list(self.home.glob(".cache/timer/worktrees/*")), [])
