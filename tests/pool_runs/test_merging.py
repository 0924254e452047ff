"""What `task run` puts on the branch, and what it sends back."""

import json
import subprocess

from support.pools import RunCase, task
from support.processes import eventually

BOTH_STARTED = 'touch ~/"$TIMER_TASK_ID"; await a; await b\n'


class Rejected(RunCase):
    def test_a_conflict_goes_back_with_its_files_and_is_done_again_on_the_new_tip(self):
        self.commit(shared="start\n")
        self.plan("a", "b")
        result = self.run_pool(BOTH_STARTED + 'echo "$TIMER_TASK_ID" >> shared')
        first, second = self.landed()
        self.assertEqual(self.git("show", "timer/tasks:shared").split(), ["start", first, second])
        self.assertRegex(self.failures(second)[0], "conflicts with .* in shared")
        self.assertEqual((result["completed"], result["failed"]), (2, 1))
        self.assertEqual(self.task("status")["workers"][0]["failures"], 0)

    def test_conflicts_use_no_attempt_and_their_losers_take_turns(self):
        self.commit(shared="")
        self.plan(*"abcdef", max_retries=1)
        together = 'touch ~/"$TIMER_TASK_ID"; for each in a b c d e f; do await $each; done'
        self.run_pool(f'{together}; echo "$TIMER_TASK_ID" >> shared', "--workers 6")
        self.assertEqual(sorted(self.git("show", "timer/tasks:shared").split()), list("abcdef"))
        self.assertEqual(len(self.attempts()), 6 + 5)

    def test_a_worker_cannot_commit_on_the_branch_itself(self):
        self.plan("a", quality_gate="test ! -e bad", max_retries=1)
        body = "git checkout timer/tasks; touch bad; git add bad; git commit -m Bad"
        self.run_pool(body, reason="stuck")
        self.assertEqual(self.files(), [])

    def test_a_stray_file_that_is_only_in_its_history_is_named(self):
        self.plan(task("a", write_scopes=["a.txt"]), max_retries=1)
        body = f"touch .env; git add .env; git commit -qm Oops; rm .env; {self.WRITE}"
        (blocked,) = self.run_pool(body, reason="stuck")["blocked"]
        self.assertIn("It changed .env, outside", blocked["failure_reason"])

    def test_work_beside_what_git_cannot_add_stays_reachable(self):
        self.plan("a", max_retries=1)
        (blocked,) = self.run_pool("touch work; git init -q sub", reason="stuck")["blocked"]
        self.assertRegex(blocked["failure_reason"], "cannot be committed: .*sub")
        self.assertEqual(self.files(self.task("show a")["attempts"][0]["work"]), ["work"])

    def test_work_on_commits_that_were_taken_off_the_branch_is_done_again(self):
        self.commit(secret="1")
        self.plan("a", max_retries=1)
        self.run_pool(f"[ $n = 1 ] && git update-ref refs/heads/timer/tasks HEAD~; {self.WRITE}")
        self.assertEqual(self.files(), ["a.txt"])

    def test_so_it_is_when_other_work_has_been_merged_since_they_were_taken_off(self):
        self.commit(secret="1")
        self.plan("b", "c", task("a", blocked_by=["c"]))
        body = f"""case $TIMER_TASK_ID$n in
              c1) await b ;;
              a1) git update-ref refs/heads/timer/tasks HEAD~2 ;;
              b1) touch ~/b; until git cat-file -e timer/tasks:a.txt; do sleep 0.02; done ;;
            esac; {self.WRITE}"""
        self.run_pool(body, "--workers 2")
        self.assertEqual(self.files(), ["a.txt", "b.txt"])

    def test_two_changes_that_pass_alone_and_fail_together_never_meet_on_the_branch(self):
        gate = "! { test -e a.txt && test -e b.txt && echo both are here; }"
        self.plan("a", "b", quality_gate=gate, max_retries=2)
        result = self.run_pool(BOTH_STARTED + self.WRITE, reason="stuck")
        (merged,), (blocked,) = self.landed(), result["blocked"]
        self.assertEqual(self.files(), [f"{merged}.txt"])
        self.assertIn("both are here", blocked["failure_reason"])
        self.assertIn("on top of work merged meanwhile", self.failures(blocked["task_id"])[0])
        blamed = sum(worker["failures"] for worker in self.task("status")["workers"])
        self.assertEqual(blamed, 1)  # Only for the second attempt, which knew of the other's work.

    def test_a_write_out_of_scope_is_named_and_stays_reachable_until_the_archive(self):
        self.plan(task("a", write_scopes=["src"]), max_retries=1, shared_paths="*.lock")
        body = "mkdir src src2; touch src/in src2/out deps.lock"
        (blocked,) = self.run_pool(body, reason="stuck")["blocked"]
        self.assertEqual(
            blocked["failure_reason"], "It changed src2/out, outside its write_scopes (src)"
        )
        self.assertEqual(self.files(), [])
        (attempt,) = self.task("show a")["attempts"]
        self.git("gc", "-q", "--prune=now")
        self.assertIn("src2/out", self.files(attempt["work"]))
        self.task("cancel a")
        self.task("archive")
        self.assertEqual(self.git("for-each-ref", "refs/timer"), "")

    def test_a_deletion_a_move_and_a_commit_count_as_writes(self):
        self.commit(old="1", moved="2")
        self.plan(task("a", write_scopes=["src"]), max_retries=1)
        body = "mkdir src; git mv moved src; git commit -qm Move; rm old"
        (blocked,) = self.run_pool(body, reason="stuck")["blocked"]
        self.assertIn("It changed moved, old,", blocked["failure_reason"])

    def test_no_change_is_no_success_unless_the_task_says_so(self):
        self.plan("a", task("review", changes_nothing=True), max_retries=1)
        (blocked,) = self.run_pool("echo Done", reason="stuck")["blocked"]
        self.assertRegex(blocked["failure_reason"], "^It changed nothing.*; it said .*Done")
        self.assertEqual(self.landed(), ["review"])

    def test_a_crashed_attempt_leaves_the_next_only_its_ignored_files(self):
        self.commit(**{".gitignore": "cache\nready\n", "kept": "1\n"})
        self.plan("a", setup="echo once >> ready")
        body = """if [ $n = 1 ]; then
              echo 2 > kept; touch junk cache; git add junk
              git rev-parse HEAD > "$(git rev-parse --git-dir)/MERGE_HEAD"; kill -9 $$
            fi
            git status --short > ~/seen; git rev-parse -q --verify MERGE_HEAD >> ~/seen
            cat ready cache kept >> ~/seen && touch a.txt"""
        self.run_pool(body, "--workers 1")
        self.assertEqual((self.home / "seen").read_text(), "once\n1\n")
        self.assertEqual(self.files(), [".gitignore", "a.txt", "kept"])

    def test_an_ignored_file_of_an_attempt_cannot_make_the_gate_pass(self):
        self.commit(**{".gitignore": "built\n"})
        self.plan("a", quality_gate="test -e built", max_retries=1)
        self.run_pool("touch built a.txt", reason="stuck")
        self.assertEqual(self.landed(), [])

    def test_a_worker_cannot_complete_its_task_past_the_queue(self):
        self.plan("a", max_retries=1)
        body = f'{self.timer_line} task complete a --lease-id "$TIMER_LEASE_ID"'
        (blocked,) = self.run_pool(body, reason="stuck")["blocked"]
        self.assertIn("completes this task", blocked["failure_reason"])


class Merged(RunCase):
    def test_each_task_is_one_step_and_starts_from_its_blockers_work(self):
        plan = [task("lib", title="Write it"), task("app", blocked_by=["lib"])]
        (self.repo / "My plan.json").write_text(json.dumps(plan))
        body = f'ls > ~/"saw-$TIMER_TASK_ID"; cat > ~/given; {self.WRITE}; echo Wrote it'
        result = self.run_pool(body, "'My plan.json'")
        self.assertEqual(result["merge"], "git merge timer/My-plan")
        self.assertEqual(self.landed("timer/My-plan"), ["lib", "app"])
        self.assertEqual((self.home / "saw-app").read_text(), "lib.txt\n")
        given = json.loads((self.home / "given").read_text())
        self.assertEqual((given["task_id"], given["needs_merge"]), ("app", []))
        message = self.git("log", "-1", "--format=%B", self.shown("lib")["commit"])
        self.assertEqual(message, "lib: Write it\n\nWrote it\n\nTimer-Task: lib")
        self.assertEqual(self.git("for-each-ref", "refs/timer"), "")

    def test_a_workers_own_commits_are_kept_under_one_merge(self):
        self.plan("a")
        self.run_pool("touch one; git add one; git commit -qm 'Its own'; touch two")
        self.assertEqual((self.landed(), self.files()), (["a"], ["one", "two"]))
        log = self.git("log", "--format=%B", self.BRANCH)
        self.assertEqual((log.count("Its own"), log.count("Timer-Task")), (1, 1))

    def test_a_list_with_nothing_left_to_do_makes_no_branch(self):
        (self.repo / "tasks.md").write_text("- [x] Wash\n")
        for flags in ("tasks.md", "tasks.md --detach"):
            self.assertIsNone(self.run_pool(flags=flags)["merge"])

    def test_completed_tasks_whose_work_is_gone_are_named(self):
        self.plan("a", "b")
        self.run_pool()
        self.git("branch", "-f", self.BRANCH, f"{self.BRANCH}~")
        (kept,), (warning,) = self.landed(), self.run_pool()["warnings"]
        self.assertIn(f"completed tasks: {'b' if kept == 'a' else 'a'};", warning)

    def test_the_same_command_again_does_nothing_twice(self):
        (self.repo / "tasks.md").write_text("- [ ] Peel\n- [x] Wash\n- [ ] Chop\n")
        for _ in range(2):
            self.run_pool(flags="tasks.md")
        self.assertEqual(len(self.attempts()), 2)
        self.assertEqual(self.landed(), self.attempts())

    def test_the_same_plan_again_keeps_what_the_lead_has_edited(self):
        (self.repo / "tasks.json").write_text(json.dumps([task("a", write_scopes=["src"])]))
        self.run_pool(flags="tasks.json", reason="stuck")
        self.task("edit a --set write_scopes=a.txt --set description=Mended")
        self.task("retry --all")
        self.run_pool(flags="tasks.json")

    def test_a_commit_by_somebody_else_during_the_gate_is_kept_and_gated_with_it(self):
        gate = self.script(
            "gate", "ls >> ~/gated; touch ~/at-gate; until [ -e ~/go ]; do sleep 0.02; done"
        )
        self.plan("a", quality_gate=gate)
        running = self.start()
        eventually((self.home / "at-gate").exists)
        self.commit(theirs="1")
        self.git("update-ref", f"refs/heads/{self.BRANCH}", "main")
        (self.home / "go").touch()
        self.assertEqual(self.ending(running)["reason"], "all_done")
        self.assertEqual(self.files(), ["a.txt", "theirs"])
        self.assertEqual((self.home / "gated").read_text().split(), ["a.txt", "a.txt", "theirs"])

    def test_a_person_is_told_the_progress_the_branch_and_how_to_merge_it(self):
        self.plan("a")
        argv = ["task", "run", "--into", "feature", "--", self.worker(self.WRITE)]
        out, progress = (running := self.spawn(argv, cwd=self.repo)).communicate(timeout=60)
        self.assertEqual(running.returncode, 0, progress)
        self.assertRegex(progress, r"nothing checks the work(.|\n)*a: completed after")
        self.assertIn("1 of 1 task completed", out)
        subprocess.run(out.splitlines()[-1].split(), cwd=self.repo, env=self.env, stdout=-3)
        self.assertTrue((self.repo / "a.txt").exists())
