"""What the gate sees, and what a run does when the gate itself is at fault."""

from support.pools import RunCase, task


class CleanGate(RunCase):
    def test_what_an_earlier_gate_built_cannot_hide_a_fault(self):
        self.commit(**{".gitignore": "built\ndeps\n", "source": "1"})
        gate = "cp source built; test -e built && test -e deps/lib"
        setup = "mkdir deps; touch deps/lib; echo >> ~/setups"
        plan = "a", task("b", blocked_by=["a"]), task("c", blocked_by=["a"])
        self.plan(*plan, quality_gate=gate, setup=setup, max_retries=1)
        body = f'{self.WRITE}; [ "$TIMER_TASK_ID" != b ] || rm source'
        self.run_pool(body, "--workers 1", reason="stuck")
        self.assertEqual(self.landed(), ["a", "c"])
        self.assertEqual((self.home / "setups").read_text(), "\n" * 2)  # One for each worktree.

    def test_nor_can_it_in_a_pool_with_no_setup(self):
        self.commit(**{".gitignore": "built\n"})
        gate = "test ! -e built && touch built"
        self.plan("a", task("b", blocked_by=["a"]), quality_gate=gate, max_retries=1)
        self.run_pool(flags="--workers 1")

    def test_a_task_can_add_a_dependency_and_the_next_has_it(self):
        self.commit(**{".gitignore": "installed\n", "deps.lock": "one\n"})
        settings = {"setup": "cp deps.lock installed", "quality_gate": "cmp deps.lock installed"}
        self.plan("a", task("b", blocked_by=["a"]), task("c", blocked_by=["b"]), **settings)
        self.run_pool(
            'cmp deps.lock installed && echo "$TIMER_TASK_ID" >> deps.lock', "--workers 1"
        )
        self.assertEqual([self.landed(), self.attempts()], [["a", "b", "c"]] * 2)

    def test_work_that_breaks_the_setup_goes_back_and_the_run_goes_on(self):
        self.plan("a", setup="test ! -e bad.lock", quality_gate="true")
        self.run_pool(f"[ $n = 1 ] && touch bad.lock; {self.WRITE}")
        self.assertRegex(self.failures("a")[0], "With its work, the pool's setup failed")
        self.assertEqual(self.files(), ["a.txt"])

    def test_what_the_setup_makes_and_git_does_not_ignore_is_named(self):
        self.plan("a", setup="touch deps")
        self.assertIn("removed deps: have git ignore", self.start().communicate(timeout=60)[1])

    def test_a_negated_gate_is_a_shell_line(self):
        self.plan("a", quality_gate="! test -e bad")
        self.run_pool(f"[ $n = 1 ] && touch bad; {self.WRITE}")
        self.assertEqual(self.files(), ["a.txt"])


class FaultyGate(RunCase):
    def test_one_that_cannot_start_stops_the_run_and_keeps_the_work(self):
        for name, gate in (("a", "./check"), ("b", "pytset -q && true")):
            self.plan(name, quality_gate=gate)
            self.assertEqual(self.refusal()["code"], "missing_dependency")
            self.task("config set quality_gate true")
            self.run_pool()
        self.assertEqual([self.landed(), self.attempts()], [["a", "b"]] * 2)

    def test_one_that_a_task_has_removed_is_that_tasks_fault(self):
        self.script("check", "true").rename(self.repo / "check")
        self.commit()
        self.plan("a", quality_gate="./check")
        self.run_pool(f"[ $n = 1 ] && rm check; {self.WRITE}")
        self.assertEqual(self.files(), ["a.txt", "check"])

    def test_a_red_branch_that_no_task_mends_does_not_cost_every_attempt(self):
        self.plan(*"abcdef", quality_gate="echo broken; false", max_retries=2)
        error = self.refusal(flags="--workers 1")
        self.assertRegex(error["message"], "on the branch as it is, the quality gate.*broken")
        self.assertIn("which the branch fails too", self.failures("a")[0])
        self.assertEqual(len(self.attempts()), 3)

    def test_a_task_may_take_two_tries_to_mend_a_red_branch(self):
        self.plan("a", quality_gate="test -e a.txt")
        self.run_pool(f"touch other; [ $n = 1 ] || {self.WRITE}")

    def test_a_worker_cannot_switch_it_off(self):
        self.plan("a", quality_gate="test ! -e a.txt", max_retries=1)
        line = f"{self.timer_line} task config set quality_gate off"
        (blocked,) = self.run_pool(f"{self.WRITE}; {line}", reason="stuck")["blocked"]
        self.assertIn("may not change the settings", blocked["failure_reason"])
        self.task("retry a")
        error = self.refusal(f"{self.WRITE}; TIMER_LEASE_ID= {line}")
        self.assertEqual(error["message"], "the quality gate has been switched off")
        self.assertEqual(self.landed(), [])
