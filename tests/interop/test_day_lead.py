"""A lead, the daemon, and three workers in git worktrees, from the plan to the archive."""

import json

from support.pools import RepositoryCase, task
from support.processes import ROOT, eventually

AGENT = f"""
set -e
if [ "$TIMER_TASK_ID" = api ]; then
  {ROOT}/contrib/bin/timer task escalate api --lease-id "$TIMER_LEASE_ID" \\
    --reason "Task too large, needs decomposition"
  exit
fi
for commit in $TIMER_NEEDS_MERGE; do git merge -q --no-edit "$commit"; done
# The tests hold the pool open until the lead has split the large task.
while [ "$TIMER_TASK_ID" = tests ] && [ ! -e "$HOME/split" ]; do sleep 0.05; done
made=$(ls)
echo $made > "$TIMER_TASK_ID"
git add -A
git commit -qm "$TIMER_TASK_ID"
"""


def job(name, kind, *blockers):
    return task(name, required_capabilities=[kind], blocked_by=blockers, write_scopes=[name])


class Team(RepositoryCase):
    def woken(self):
        path = self.home / "woken"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def test_a_lead_and_three_workers(self):
        self.daemon(f"--hook {self.script('hook', 'echo $(cat) >> $HOME/woken')}")
        plan = [job("schema", "data"), job("api", "code", "schema"), job("tests", "data", "schema")]
        plan.append(job("manual", "docs", "api", "tests"))
        self.task("plan - --owner lead --ref thread:lead", tasks=plan)
        self.task("""config set quality_gate 'test -z "$(git status --porcelain)"'""")
        agent, kinds = self.script("agent", AGENT), ("data", "code", "docs")
        for kind in kinds:
            self.git("worktree", "add", "-q", self.home / kind)
            self.task(f"worker {kind} --capability {kind}")
        workers = [
            self.spawn(f"task work --worker {kind} -- {agent}", cwd=self.home / kind)
            for kind in kinds
        ]

        alert = eventually(self.woken, 60)[0]
        self.assertEqual((alert["task_id"], alert["ref"]), ("api", "thread:lead"))
        self.assertEqual(self.task("retry api --owner lead")["error"]["code"], "needs_split")
        parts = [job("routes", "code"), job("auth", "code", "routes")]
        self.assertEqual(self.task("split api -", tasks=parts)["error"]["code"], "owner_mismatch")
        self.assertEqual(self.task("split api - --owner lead", tasks=parts)["rewired"], ["manual"])
        (self.home / "split").touch()
        for worker in workers:
            self.assertEqual(worker.wait(60), 0, worker.stderr.read())
        eventually(lambda: self.woken()[-1]["reason"] == "finished")
        self.assertEqual([alert["reason"] for alert in self.woken()], ["blocked", "finished"])

        # The last task saw everyone's work, though each was done in a worktree of its own.
        self.git("merge", "-q", self.task("show manual")["task"]["commit"])
        self.assertEqual((self.repo / "manual").read_text(), "auth routes schema tests\n")
        done = {w["worker"]: w["successes"] for w in self.task("status")["workers"]}
        self.assertEqual(done, {"data": 2, "code": 2, "docs": 1})
        self.assertEqual(self.task("archive --owner lead")["counts"]["completed"], 5)
