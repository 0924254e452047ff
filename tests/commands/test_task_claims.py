"""Claims and their gates, and what a worker does under a lease."""

import hashlib

from support.machine import exited
from support.pools import PoolCase, lay_out_worktrees, task
from timer.core.errors import TimerError


class Gates(PoolCase):
    def test_numbers_in_ids_compare_as_numbers(self):
        names = ["9", "10", "task", "task-01", *(f"task-{n}" for n in range(1, 13)), "task-12.2"]
        self.plan(*sorted(names))
        self.assertEqual(self.ready(), names)

    def test_the_best_task_is_by_priority_then_age_then_id(self):
        self.plan("z", "y")
        self.clock.advance(1)
        self.plan("a", task("urgent", priority=1), task("later", priority=-0.5))
        self.assertEqual(self.ready(), ["urgent", "y", "z", "a", "later"])
        self.assertEqual(self.claim()["task_id"], "urgent")

    def test_gates_refuse_in_order_and_change_nothing(self):
        digest = hashlib.sha256(b"right").hexdigest().upper()
        demands = {"required_worker_tier": "premium", "required_capabilities": ["code"]}
        demands |= {"estimated_tokens": 50_000, "max_cost_tokens": 0.25, "complexity": "high"}
        demands |= {"required_hashes": {"f": digest}, "write_scopes": ["src/a"]}
        rival = task("rival", write_scopes=["src"])
        self.plan(task("t", blocked_by=["first"], **demands), "first", rival, "hard", *"abcd")
        self.set("max_retries", 9)
        for _ in range(4):
            self.finish("hard", failed=True)
        held = self.claim("rival", "v")

        def let_first_finish():
            self.finish("first", "v")
            self.set("max_workers", 1)

        for code, remedy in [
            ("not_ready", let_first_finish),
            ("pool_full", lambda: self.set("max_workers", 0)),
            ("worker_too_weak", lambda: self.do("worker", worker="w", tier="premium")),
            ("worker_lacks_capability", lambda: self.do("worker", worker="w", capability=["code"])),
            ("worker_context_too_small", lambda: self.do("worker", worker="w", context_tokens=5e4)),
            ("worker_too_expensive", lambda: self.do("worker", worker="w", cost_per_1k=0.005)),
            ("worker_unreliable", lambda: [self.finish(name) for name in "abcd"]),
            ("missing_dependencies", lambda: (self.root / "f").write_text("wrong")),
            ("hash_mismatch", lambda: (self.root / "f").write_text("right")),
            ("scope_conflict", lambda: self.do("release", **held)),
        ]:
            before = self.disk.snapshot()
            with self.assertRefused(code):
                self.claim("t")
            self.assertNotIn("t", [t["task_id"] for t in self.do("ready", worker="w")["tasks"]])
            self.assertEqual(self.disk.snapshot(), before, code)
            remedy()
        self.claim("t")
        with self.assertRefused("already_claimed", "held by w"):
            self.claim("t", "v")

    def test_an_unregistered_worker_is_told_so(self):
        self.plan(task("t", required_capabilities=["code"]))
        with self.assertRefused("worker_lacks_capability", "not registered"):
            self.claim("t")

    def test_a_tier_means_what_it_says_and_a_ceiling_holds_without_an_estimate(self):
        hard = task("hard", complexity="high", required_worker_tier="standard")
        self.plan(hard, task("cheap", max_cost_tokens=0.1))
        self.claim("hard")
        with self.assertRefused("worker_too_expensive", "0.32"):
            self.claim("cheap")

    def test_scopes_overlap_by_whole_segments(self):
        scopes = {"held": "src/api", "same": "src//api/", "above": "src", "below": "src/api/x.py"}
        scopes |= {"all": ".", "linked": "link/y", "beside": "src/api2", "far": "docs"}
        self.plan(*(task(name, write_scopes=[scope]) for name, scope in scopes.items()))
        (self.root / "link").symlink_to("src/api")
        self.claim("held")
        self.assertEqual(self.ready(), ["beside", "far"])
        with self.assertRefused("scope_conflict", 'overlaps src/api of task "held", held by w'):
            self.claim("above", "v")

    def test_scopes_ignore_case_where_the_file_system_does(self):
        (self.root / ".git").mkdir()
        if not (self.root / ".GIT").exists():
            (self.root / ".GIT").symlink_to(".git")
        self.plan(task("a", write_scopes=["Src"]), task("b", write_scopes=["src/x"]))
        self.claim("a")
        self.assertEqual(self.ready(), "wait")

    def test_a_failed_task_passes_every_gate_again(self):
        self.plan(task("a", write_scopes=["src"]), task("b", write_scopes=["src"]))
        self.finish("a", failed=True)
        self.claim("b")
        with self.assertRefused("scope_conflict"):
            self.claim("a", "v")

    def test_over_mcp_no_path_leaves_the_workspace(self):
        inner = self.root / "inner"
        inner.mkdir()
        (self.root / "secret").write_text("x")
        (inner / "link").symlink_to("../secret")
        self.m.env["TIMER_POOL_ROOT"] = str(inner)
        for fields in ({"required_files": ["../secret"]}, {"required_hashes": {"link": "0" * 64}}):
            with self.assertRefused("invalid", "outside the workspace"):
                self.plan(task("t", **fields), confined=True)
        with self.assertRefused("invalid", "not read from a file"):
            self.do("plan", file="secret", confined=True)
        self.plan(task("t", required_files=["../secret"]))
        with self.assertRefused("missing_dependencies"):
            self.claim("t", confined=True)
        self.claim("t")


class NothingToClaim(PoolCase):
    def test_the_reason_tells_wait_from_done_from_stuck(self):
        self.assertEqual(self.ready(), "no_tasks")
        self.assertEqual(self.disk.snapshot(), {})
        self.plan("a", task("b", blocked_by=["a"]))
        held = self.claim("a")
        self.assertHas(self.do("claim", worker="v"), event="empty", reason="wait")
        self.do("escalate", **held, reason="no idea")
        self.assertHas(self.do("ready"), reason="stuck", detail="a is blocked")
        self.do("retry", task_id="a")
        self.finish("a")
        self.finish("b")
        self.assertEqual(self.ready(worker="w"), "all_done")

    def test_a_worker_waits_for_another_kind_but_not_for_ever(self):
        self.do("worker", worker="coder", capability=["code"])
        self.plan(task("code", required_capabilities=["code"]))
        self.assertEqual(self.ready(worker="w"), "unsuited")
        self.plan(task("notes", blocked_by=["code"]))
        self.clock.advance(3600)  # The plan's age does not matter: the coder may start next.
        self.assertHas(self.do("claim", worker="w"), reason="wait")
        self.clock.advance(599)
        self.assertHas(self.do("claim", worker="w"), reason="wait")
        self.assertEqual(self.alerts(), [])
        self.clock.advance(2)
        self.assertHas(self.do("claim", worker="w"), reason="stuck")
        self.do("release", **self.claim("code", "coder"))
        self.assertEqual(self.ready(worker="w"), "wait")

    def test_the_lead_hears_once_of_work_that_nobody_can_take(self):
        self.plan(task("t", required_worker_tier="premium"))
        for _ in range(2):
            self.assertHas(self.do("claim", worker="w"), reason="stuck")
        self.assertEqual(self.alerts(), [("stuck", None)])

    def test_a_waiting_claim_gets_what_becomes_ready(self):
        self.plan("a", task("b", blocked_by=["a"]))
        held = [self.claim("a")]
        self.assertHas(self.do("claim", worker="v", wait="2s"), event="empty", reason="wait")
        with self.assertRefused("not_ready"):
            self.claim("b", wait="1s")
        self.clock.on_sleep = lambda: held and self.do("complete", **held.pop())
        self.assertEqual(self.claim(wait="1h")["task_id"], "b")

    def test_a_waiting_claim_takes_over_from_a_dead_worker(self):
        self.plan("a")
        self.set("stale_after", "2s")
        self.claim("a", "dead", start=True)
        self.assertHas(
            self.do("claim", worker="v", wait="1m")["task"], retry_count=1, claimed_by="v"
        )


class Leases(PoolCase):
    def test_a_successor_is_safe_from_its_predecessor(self):
        self.plan("a")
        old = self.claim("a")
        self.clock.advance(601)
        new = self.claim("a", "v")
        for action in ("start", "heartbeat", "release", "complete", "escalate"):
            with self.assertRefused("lease_mismatch", "held by v"):
                self.do(action, **old, **({"reason": "x"} if action == "escalate" else {}))
        seen = [self.do("status"), self.do("show", task_id="a"), self.m.events()]
        self.assertNotIn(new["lease_id"], str(seen))

    def test_the_third_failure_blocks_and_wakes_the_lead(self):
        self.plan("a", ref="thread:lead", namespace="team")
        endings = [self.finish("a", failed=True, result="broke")["event"] for _ in range(3)]
        self.assertEqual(endings, ["failed", "failed", "blocked"])
        self.assertEqual(self.alerts(), [("blocked", "a"), ("stuck", None)])
        self.assertHas(self.m.events("alert")[0], ref="thread:lead", context="broke")
        self.assertEqual({event["namespace"] for event in self.m.events()}, {"team"})

    def test_every_move_is_logged_and_the_end_is_announced(self):
        self.plan("a")
        self.do("release", **self.claim("a"))
        held = self.claim("a", start=True)
        self.clock.advance(3)
        with self.assertRefused("result_too_long"):
            self.do("complete", **held, result="x" * 4001)
        self.do("complete", **held, result="ok", tokens=120)
        states = ["pending", "claimed", "pending", "claimed", "running", "completed"]
        self.assertEqual([event["status"] for event in self.m.events("task")], states)
        self.assertEqual(
            [step["status"] for step in self.do("show", task_id="a")["history"]], states
        )
        self.assertEqual(self.alerts(), [("finished", None)])
        self.assertHas(self.stats(), successes=1, average_tokens=120, average_duration_ms=3000)

    def test_needs_merge_lists_what_this_checkout_lacks(self):
        del self.m.env["TIMER_POOL_ROOT"]
        main, side = lay_out_worktrees(self.root, "side")
        heads = {str(main): "a" * 40, str(side): "b" * 40}
        self.m.programs["git"] = lambda call: exited(
            int("merge-base" in call["argv"]), "a banner\n" + heads[call["cwd"]]
        )
        self.plan("a", "b", task("c", blocked_by=["a", "b"]), cwd=main)
        self.do("complete", **self.claim("a", cwd=main), cwd=main)
        self.m.calls.clear()
        held = self.claim("b", cwd=side)
        self.assertEqual(self.m.calls, [])
        self.do("complete", **held, cwd=side)
        last = self.do("claim", worker="w", cwd=main)
        self.assertEqual(last["needs_merge"], ["b" * 40])
        self.do("complete", task_id="c", lease_id=last["lease_id"], cwd=main)
        self.assertHas(self.m.events("alert")[0], context=f"work to merge is in {side}")


class QualityGate(PoolCase):
    def setUp(self):
        super().setUp()
        self.plan("a", "b")
        self.m.programs["check"] = exited()

    def test_a_failure_quotes_the_end_and_keeps_the_result(self):
        self.set("quality_gate", "check --all")
        self.m.programs["check"] = exited(1, "head" + "." * 900 + "1 test failed")
        failed = self.finish("a", result="done!")["task"]
        self.assertHas(failed, status="failed", retry_count=1, result="done!")
        self.assertRegex(failed["failure_reason"], r"^Quality gate failed: .*\.1 test failed$")
        self.assertNotIn("head", failed["failure_reason"])
        self.finish("a", failed=True)
        self.set("quality_gate", "")
        self.assertHas(self.finish("a"), event="completed")
        self.assertEqual(len(self.m.calls), 1)

    def test_a_worker_is_blamed_only_in_a_checkout_of_its_own(self):
        self.set("quality_gate", "check")
        self.m.programs["check"] = exited(1)
        other = self.claim("b", "v")
        self.finish("a")
        self.assertHas(self.stats(), failures=0)
        self.do("release", **other)
        self.finish("a")
        self.assertHas(self.stats(), failures=1)

    def test_it_runs_outside_the_lock_with_the_lease_alive(self):
        def slow(call):
            for _ in range(5):
                self.clock.advance(500)
                self.assertEqual((call["pulse"](), self.do("reap")["tasks"]), (True, []))
            return exited()

        self.m.programs["check"] = slow
        self.set("quality_gate", "check")
        self.assertHas(self.finish("a"), event="completed")

    def test_a_task_taken_away_meanwhile_stays_so(self):
        self.m.programs["check"] = lambda call: self.do("cancel", task_id="a") and exited()
        self.set("quality_gate", "check")
        with self.assertRefused("lease_mismatch", "cancelled"):
            self.finish("a")

    def test_one_approval_covers_every_worktree(self):
        del self.m.env["TIMER_POOL_ROOT"]
        main, side = lay_out_worktrees(self.root, "side")
        self.plan("t", cwd=main)
        self.disk.refuse_writes(under="/home/user/.config")
        self.assertHas(self.set("quality_gate", "check", cwd=main), trusted=False)
        self.disk.fault = None
        held = self.claim("t", cwd=side)
        with self.assertRaises(TimerError) as refused:
            self.do("complete", **held, cwd=side)
        (waiting,) = self.m.json("trust")["commands"]
        self.assertIn(f"timer trust {waiting['key']}", refused.exception.hint)
        self.m.text(f"trust {waiting['key']}")
        self.assertHas(self.do("complete", **held, cwd=side)["task"], retry_count=0)
        self.assertHas(self.m.calls[0], argv=["check"], cwd=str(side))

    def test_a_gate_that_was_replaced_loses_its_approval(self):
        self.set("quality_gate", "check old")
        old = {path: data for path, data in self.disk.snapshot().items() if "pool-" in path}
        self.set("quality_gate", "check new")
        self.disk.put(*old.popitem())
        with self.assertRefused("untrusted"):
            self.finish("a")

    def test_so_does_one_that_was_switched_off(self):
        self.assertHas(self.set("quality_gate", "check"), trusted=True)
        self.set("quality_gate", "")
        self.assertHas(self.set("quality_gate", "check", confined=True), trusted=False)

    def test_over_mcp_it_needs_a_sandbox_or_the_users_word(self):
        self.set("quality_gate", "check")
        self.m.programs["jail"] = exited()
        held = self.claim("a")
        with self.assertRefused("untrusted", "commands.mcp_quality_gates"):
            self.do("complete", **held, confined=True)
        self.m.configure({"commands.sandbox": ["jail"]})
        self.do("complete", **held, confined=True)
        self.m.configure({"commands.mcp_quality_gates": True})
        self.do("complete", **self.claim("b"), confined=True)
        self.assertEqual([call["argv"] for call in self.m.calls], [["jail", "check"], ["check"]])
