"""The repositories that people have, and what a worker may plant in its worktree."""

import json
import os

from support.pools import RunCase, task


class Refused(RunCase):
    def test_a_branch_that_is_checked_out_anywhere(self):
        self.plan("a")
        self.git("worktree", "add", "-q", "-b", "other", self.home / "other")
        for branch, folder in (("main", self.repo), ("other", self.home / "other")):
            error = self.refusal(flags=f"--into {branch}")
            self.assertEqual(error["message"], f"the branch {branch} is checked out in {folder}")
        self.assertEqual(self.attempts(), [])

    def test_another_plan_with_the_same_ids(self):
        self.plan(task("a", description="For seeds."))
        (self.repo / "plan.json").write_text(json.dumps([task("a", description="For tools.")]))
        self.assertIn('"For seeds.", not "For tools."', self.refusal(flags="plan.json")["message"])

    def test_a_name_that_is_no_branch(self):
        self.plan("a")
        for name in ("a..b", "-f", "HEAD", "refs/heads/x"):
            self.assertIn("cannot be the name", self.refusal(flags=f"--into={name}")["message"])

    def test_a_repository_with_no_commit_or_a_folder_with_no_repository(self):
        self.repo = self.home / "new"
        self.repo.mkdir()
        self.plan("a")
        self.assertIn("not in a git repository", self.refusal()["message"])
        self.git("init", "-q")
        self.assertIn("no commit to start from", self.refusal()["message"])

    def test_a_setup_that_fails_stops_the_run_and_uses_no_attempt(self):
        self.plan("a", setup="echo no network; exit 3")
        self.assertRegex(self.refusal()["message"], "setup failed.*no network")
        self.assertEqual((self.shown("a")["status"], self.attempts()), ("pending", []))
        self.assertIn("no network", self.task("status")["stopped_by"])
        self.assert_nothing_left()
        self.task("config set setup off")
        self.run_pool()
        self.assertIsNone(self.task("status")["stopped_by"])

    def test_a_branch_that_is_renamed_during_the_run(self):
        self.plan("a")
        error = self.refusal(f"git branch -m timer/tasks nicer; {self.WRITE}")
        self.assertIn("has been deleted or renamed", error["message"])
        self.run_pool(flags="--into nicer")
        self.assertEqual((self.landed("nicer"), self.attempts()), (["a"], ["a"]))

    def test_a_branch_that_is_being_rebased(self):
        self.git("switch", "-qc", "feature")
        self.commit(file="1")
        rebase = ["git", "-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD~"]
        self.launch(rebase, cwd=self.repo).communicate(timeout=60)
        self.plan("a")
        self.assertIn("feature is in use", self.refusal(flags="--into feature")["message"])
        self.assertEqual(self.attempts(), [])

    def test_a_branch_that_is_checked_out_by_force_during_the_run(self):
        self.plan("a")
        body = f"git -C {self.repo} switch -q --ignore-other-worktrees timer/tasks; {self.WRITE}"
        self.assertIn("is checked out in", self.refusal(body)["message"])
        self.assertEqual(self.landed(), [])

    def test_a_branch_that_git_cannot_make_is_not_remembered(self):
        self.plan("a")
        self.assertIn("beside the branch main", self.refusal(flags="--into main/x")["message"])
        self.run_pool()

    def test_a_root_that_is_a_link_on_the_branch(self):
        (outside := self.home / "outside").mkdir()
        self.plan("a")
        self.run_pool(f"ln -s {outside} sub")
        (self.repo / "sub").mkdir()
        self.task("plan - --root sub", tasks=[task("b")])
        error = self.refusal(flags="--root sub --into timer/tasks")
        self.assertIn("replaced by a link", error["message"])
        self.assertEqual((os.listdir(outside), self.attempts()), ([], ["a"]))

    def test_a_change_to_a_file_that_needs_a_filter(self):
        self.git("config", "filter.big.clean", "cat")
        self.commit(**{".gitattributes": "*.txt filter=big\n"})
        self.plan("a", max_retries=1)
        (blocked,) = self.run_pool(reason="stuck")["blocked"]
        self.assertRegex(blocked["failure_reason"], "a.txt: .* needs a git filter")


class Works(RunCase):
    def test_a_dirty_checkout_its_index_and_other_branches_stay_as_they_were(self):
        self.commit(tracked="1", staged="1")
        for name in ("tracked", "staged", "untracked"):
            (self.repo / name).write_text("2")
        self.git("add", "staged")

        def look():
            index = (self.repo / ".git/index").read_bytes()
            return index, self.git("diff", "HEAD"), self.git("rev-parse", "main", "HEAD")

        before = look()
        self.plan("a")
        result = self.run_pool()
        self.assertEqual(look(), before)
        self.assertIn("without your uncommitted changes", result["warnings"][-1])
        self.assertEqual(self.git("show", "timer/tasks:staged"), "1")
        self.assertEqual(self.git("branch", "--format=%(refname:short)"), "main\ntimer/tasks")

    def test_a_start_that_the_user_may_not_expect_is_warned_of(self):
        self.git("update-ref", "refs/remotes/origin/feature", "HEAD")
        self.plan("a")
        warnings = self.run_pool(flags="--into feature")["warnings"]
        self.assertEqual(warnings[1:], ["feature starts from HEAD, not from origin/feature"])
        self.commit(later="1")
        self.plan("b")
        (_, warning) = self.run_pool(flags="--into feature")["warnings"]
        self.assertIn("lacks commits that your HEAD has", warning)

    def test_spaces_in_every_path_and_no_author(self):
        self.repo = self.repo.rename(self.home / "my repo é")
        (self.home / ".gitconfig").unlink()
        self.env["XDG_CACHE_HOME"] = str(self.home / "my cache")
        self.plan(task("a", write_scopes=["my notes"]), quality_gate="test -d 'my notes'")
        self.run_pool("mkdir 'my notes'; touch 'my notes/a b'")
        self.assertEqual(self.files(), ["my notes/a b"])
        self.assertEqual(self.git("log", "-1", "--format=%an", self.BRANCH), "Timer")
        self.assertEqual(os.listdir(self.home / "my cache/timer/worktrees"), [])

    def test_submodules_are_kept_and_a_write_in_one_is_rejected(self):
        self.git("init", "-q", inner := self.home / "inner")
        self.git("commit", "-q", "--allow-empty", "-m", "Inner", cwd=inner)
        self.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", inner, "lib")
        self.git("commit", "-qm", "Add lib")
        self.plan("a", "b", max_retries=1)
        body = f'{self.WRITE}; [ "$TIMER_TASK_ID" = a ] || touch lib/new'
        result = self.run_pool(body, reason="stuck")
        self.assertIn("submodules stay empty", result["warnings"][-1])
        self.assertIn("It wrote in lib", result["blocked"][0]["failure_reason"])
        self.assertEqual(self.files(), [".gitmodules", "a.txt", "lib"])

    def test_from_a_hook_or_a_subfolder(self):
        (self.repo / "src").mkdir()
        self.plan("a")
        self.run_pool(cwd=self.repo / "src", env={**self.env, "GIT_INDEX_FILE": ".git/index"})
        self.assertEqual((self.files(), self.git("status", "--short")), (["a.txt"], ""))

    def test_a_worker_that_wrecks_its_worktree_costs_one_attempt(self):
        self.plan("a")
        self.run_pool(f'[ $n = 1 ] && exec rm -rf "$PWD"; {self.WRITE}', "--workers 1")
        self.assertEqual((self.landed(), self.attempts()), (["a"], ["a", "a"]))


class Planted(RunCase):
    def plant(self, body, is_caught_by):
        """Nothing runs as Timer, though the last line of the worker shows that it would have."""
        self.commit(file="1\n")
        trap = self.script("trap", "touch ~/ran; cat")
        self.plan("a", task("b", blocked_by=["a"]), quality_gate="true")
        proof = f"{is_caught_by} </dev/null; mv ~/ran ~/armed"
        body = f'trap={trap}\n{self.WRITE}\n[ "$TIMER_TASK_ID" = b ] && exit\n{body}\n{proof}'
        result = self.ending(self.start(body, "--workers 1"))
        self.assertTrue((self.home / "armed").exists(), result)
        self.assertFalse((self.home / "ran").exists())
        self.assertEqual(result["reason"], "all_done")

    def test_hooks(self):
        hooks = "pre-commit post-commit post-checkout post-index-change reference-transaction"
        body = f'for h in {hooks}; do cp $trap "$(git rev-parse --git-common-dir)/hooks/$h"; done'
        self.plant(body, "git add a.txt")

    def test_a_folder_of_hooks_in_the_worktree(self):
        self.git("config", "core.hooksPath", "hooks")
        body = "mkdir hooks; cp $trap hooks/post-index-change; cp $trap hooks/post-checkout"
        self.plant(body, "git add a.txt")

    def test_a_merge_driver_that_is_set_while_work_waits_in_the_queue(self):
        self.commit(file="a\n1\n2\n3\nb\n")
        trap = self.script("trap", "touch ~/ran")
        gate = self.script(
            "gate",
            f"""[ -e ~/at-gate ] && exit; touch ~/at-gate
            until {self.timer_line} task status --root {self.repo} --json | grep -q '"queued"'
            do sleep 0.1; done; sleep 0.2
            git config merge.default x; git config merge.x.driver {trap}""",
        )
        self.plan("a", "b", quality_gate=gate)
        edit = 'sed "s/$TIMER_TASK_ID/done/" file > new; mv new file'
        self.run_pool(
            f"touch ~/$TIMER_TASK_ID; await b; [ $TIMER_TASK_ID = a ] || await at-gate; {edit}"
        )
        self.assertEqual(self.git("show", "timer/tasks:file").count("done"), 2)
        self.assertEqual((len(self.attempts()), (self.home / "ran").exists()), (2, False))

    def test_a_hook_that_the_gate_puts_in_the_settings(self):
        """Only a recent git has such hooks, so a wrapper plays that part."""
        (self.home / "bin").mkdir(exist_ok=True)
        self.script(
            "bin/git",
            f"""[ "$1" = update-ref ] && [ "$({self._git} config hook.x.enabled)" != false ] &&
              eval "$({self._git} config hook.x.command)"
            exec {self._git} "$@" """,
        )
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"
        self.plan("a", quality_gate="git config hook.x.command 'touch ~/ran'")
        self.run_pool()
        self.assertFalse((self.home / "ran").exists())
        self.launch(["git", "update-ref", "refs/x", "HEAD"], cwd=self.repo).communicate(timeout=60)
        self.assertTrue((self.home / "ran").exists())

    def test_a_filter_and_a_file_monitor(self):
        body = """echo '* filter=x diff=x' > .gitattributes
            for key in filter.x.clean filter.x.smudge diff.x.textconv core.fsmonitor
            do git config $key $trap; done"""
        self.plant(body, "git hash-object a.txt")

    def test_a_git_file_that_points_at_another_repository(self):
        body = """rm .git; git init -q --separate-git-dir ~/evil .
            git config core.fsmonitor $trap; git config filter.x.clean $trap
            echo '* filter=x' > .gitattributes"""
        self.plant(body, "git hash-object a.txt")
