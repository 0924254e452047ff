"""Planning, changing the plan, looking at the pool, and the worker loop."""

import json

from support.machine import exited
from support.pools import PoolCase, scratch, task
from support.processes import ROOT
from timer.core.errors import TimerError
from timer.core.pool.attempts import TOO_LARGE
from timer.core.pool.pool import MOVES, Pool
from timer.core.pool.stored import STATES, new_pool
from timer.store.documents import pools


class Planning(PoolCase):
    def test_a_bad_plan_or_a_dry_run_stores_nothing(self):
        self.plan("first")
        before = self.disk.snapshot()
        with self.assertRefused("invalid_dependency", '"b" is blocked by "frist"'):
            self.plan("a", task("b", blocked_by=["frist"]))
        with self.assertRefused("cycle_detected", "a -> b -> a"):
            self.plan(task("a", blocked_by=["b"]), task("b", blocked_by=["a"]))
        self.assertHas(self.plan("a", "first", dry_run=True), created=["a"], conflicts=["first"])
        self.assertEqual(self.disk.snapshot(), before)

    def test_folders_as_scopes_are_warned_of_without_a_flood(self):
        tasks = json.dumps([task(f"t{n}", write_scopes=["src/"]) for n in range(12)])
        lines = self.m.text(["task", "plan", "--tasks", tasks]).splitlines()
        self.assertIn('"src/" holds a whole folder', lines[1])
        self.assertEqual(lines[11:], ["2 more warnings; --json lists them all."])

    def test_planning_again_overwrites_nothing(self):
        self.plan("a")
        self.finish("a")
        self.assertHas(self.plan(task("a", title="new"), "b"), created=["b"], conflicts=["a"])
        self.assertHas(self.shown("a"), status="completed", title="t")

    def test_ids_are_not_file_names_and_workspaces_do_not_mix(self):
        self.plan("a")
        files = set(self.disk.files)
        self.plan("big-1/small-2", "../../x", "worker_stats")
        self.assertEqual((len(self.ready()), set(self.disk.files)), (4, files))
        self.assertEqual(self.ready(root=scratch(self)), "no_tasks")

    def test_a_damaged_pool_is_left_alone_and_stops_no_timer(self):
        self.plan("a")
        path = self.m.paths.of(pools.role_of(str(self.root)))
        sound = self.disk.get(path)
        for damaged in (sound[:40], sound.replace(b'"pending"', b'"running"')):
            self.disk.put(path, damaged)
            with self.assertRefused("corrupt_state", path):
                self.plan("b")
            self.assertEqual(self.disk.get(path), damaged)
            self.assertIn("rice", self.m.text("start 1m --key rice"))


class Leading(PoolCase):
    def test_only_the_first_planner_leads(self):
        lead, child = (
            {"CODEX_THREAD_ID": "1"},
            {"CODEX_THREAD_ID": "1", "CLAUDE_CODE_SESSION_ID": "2"},
        )
        self.assertHas(self.plan("a", env=lead), lead="thread:1", ref="thread:1")
        self.assertHas(self.plan("b", owner="w", ref="thread:w"), lead="thread:1", ref="thread:1")
        self.claim("a")
        for action, arguments in {
            "set-deps": {"task_id": "a", "blocked_by": []},
            "edit": {"task_id": "a", "priority": 1},
            "retry": {"task_id": "a"},
            "cancel": {"task_id": "a"},
            "split": {"task_id": "a", "tasks": []},
            "archive": {},
            "escalate": {"task_id": "a", "reason": "x", "force": True},
        }.items():
            with self.assertRefused("owner_mismatch", "thread:1"):
                self.do(action, **arguments, env=child)
        escalated = self.do("escalate", task_id="a", reason="x", force=True, env=lead)
        self.assertIn("Stop working", escalated["instruction"])
        self.assertHas(escalated["task"], status="blocked", retry_count=0, claimed_by="")
        self.assertHas(self.do("cancel", task_id="b", force=True), event="cancelled")

    def test_set_deps_replaces_the_list_and_keeps_the_graph_sound(self):
        self.plan("a", "b", task("c", blocked_by=["a"]))
        for code, blockers in (("invalid_dependency", "x"), ("cycle_detected", "c")):
            with self.assertRefused(code):
                self.do("set-deps", task_id="a", blocked_by=blockers)
        self.assertEqual(self.m.text("task set-deps c b,a,b"), "c: waits for b, a")
        self.assertEqual(self.m.text("task set-deps c ''"), "c: waits for nothing")

    def test_a_task_that_is_too_large_must_be_split(self):
        big = task("big", blocked_by=["first"], write_scopes=["src"], priority=4)
        self.plan("first", big, task("after", blocked_by=["big"]))
        self.finish("first")
        self.do("escalate", **self.claim("big"), reason=TOO_LARGE)
        with self.assertRefused("needs_split"):
            self.do("retry", task_id="big", force=True)
        for code, parts in [
            ("invalid", [task("x")]),
            ("invalid", [task(name) for name in "vwxyz"]),
            ("conflict", [task("x"), task("first")]),
            ("cycle_detected", [task("x"), task("y", blocked_by=["after"])]),
            ("invalid_dependency", [task("x"), task("y", blocked_by=["big"])]),
        ]:
            with self.assertRefused(code):
                self.do("split", task_id="big", tasks=parts)
        self.do("split", task_id="big", tasks=[task("x"), task("y", blocked_by=["x"])])
        self.assertHas(self.shown("big"), status="cancelled", split_into=["x", "y"])
        self.assertHas(self.shown("y"), blocked_by=["first", "x"], write_scopes=["src"], priority=4)
        self.assertHas(self.shown("after"), blocked_by=["x", "y"])
        self.assertEqual(self.alerts(), [("blocked", "big"), ("stuck", None)])

    def test_cancelling_says_what_it_strands(self):
        self.plan("a", task("b", blocked_by=["a"]))
        self.assertHas(self.do("cancel", task_id="a"), stranded=["b"])
        self.assertHas(self.do("ready"), reason="stuck", detail="a is cancelled")

    def test_archiving_frees_the_ids_and_the_lead(self):
        self.plan("a", owner="one")
        self.set("max_workers", 7)
        with self.assertRefused("invalid_state", "not finished"):
            self.do("archive", owner="one")
        self.finish("a", result="kept")
        path = self.do("archive", owner="one")["path"]
        self.assertHas(json.loads(self.disk.get(path))["tasks"][0], result="kept")
        self.assertHas(self.plan("a", owner="two"), created=["a"], lead="two")
        self.assertHas(self.do("config")["settings"], max_workers=7)

    def test_bad_settings_are_refused(self):
        for key, value in (("max_worker", 1), ("max_retries", 0), ("auto_reap", "maybe")):
            with self.assertRefused("invalid"):
                self.set(key, value)

    def test_the_moves_are_those_of_the_manual(self):
        rows = (ROOT / "docs/task-pool.md").read_text().replace("`", "").splitlines()
        cells = [[cell.strip() for cell in row.split("|")[1:4]] for row in rows]
        manual = {row[0]: row[1:] for row in cells if row and row[0] in MOVES and row[2] in STATES}
        self.assertEqual(manual.keys(), MOVES.keys())
        with self.m.context().read() as tx:
            pool = Pool(tx, "pool", new_pool("/"), 0)
            for action, (sources, target) in manual.items():
                for state in STATES:
                    record = task("t", status=state, history=[], priority=0, created_at=0)
                    try:
                        pool.move(record, action)
                    except TimerError as error:
                        record["status"] = error.code
                    expected = target if state in sources.split(", ") else "invalid_state"
                    self.assertEqual(record["status"], expected, (state, action))


class Looking(PoolCase):
    def setUp(self):
        super().setUp()
        self.plan(
            task("a", max_duration_ms=1000, write_scopes=["src"]),
            task("b", write_scopes=["src/b"], title="\x1b[2J"),
            task('c"]', blocked_by=["a", "b"], big_task_id="late"),
        )

    def test_a_task_is_expected_to_change_something_unless_it_says_otherwise(self):
        self.plan(task("review", changes_nothing=True))
        self.assertEqual([self.shown(n)["changes_nothing"] for n in ("a", "review")], [False, True])
        self.assertRegex(self.m.text("task show review"), "changes_nothing: +True")

    def test_status_says_why_each_task_waits(self):
        self.claim("a", start=True)
        self.clock.advance(601)
        self.assertHas(self.do("status"), stale=1, overdue=1, ready=0)
        self.assertEqual(
            self.m.text("task status").splitlines()[1:6],
            [
                "3 tasks: 2 pending, 1 running",
                "",
                "a    running  t        by w [STALE] [OVERDUE]",
                'b    pending  \\x1b[2J  writes src/b, which overlaps src of task "a", held by w',
                'c"]  pending  t        waits for a (running), b (pending)',
            ],
        )
        self.assertEqual(self.do("status", block="late")["counts"]["pending"], 1)

    def test_workers_are_listed_by_name(self):
        for name in "ba":
            self.do("worker", worker=name)
        self.assertEqual([w["worker"] for w in self.do("status")["workers"]], ["a", "b"])

    def test_graphs(self):
        self.assertEqual(
            self.m.text("task graph").splitlines(),
            ["a [pending] t", "b [pending] \\x1b[2J", '`-- c"] [pending] t (also after a)'],
        )
        self.assertEqual(
            self.m.text("task graph --format mermaid").splitlines()[3:],
            ['  t2["c#34;#93; (pending)"]', "  t0 --> t2", "  t1 --> t2"],
        )

    def test_each_command_speaks_to_people(self):
        lease = self.m.text("task claim a --worker w").split("lease_id: ")[1].split()[0]
        parts = json.dumps([task("x"), task("y")])
        for line, fragment in [
            (f"start a --lease-id {lease}", "a: running, held until"),
            ("edit a --priority -2 --max-duration 5m", "priority -2, time budget 5m 00s"),
            ("ready", "Nothing to claim yet: in progress: a"),
            (f"complete a --lease-id {lease} --failed --result no", "attempt 1 of 3\n  no"),
            ("show a", "Last failure:\n  no"),
            (f"split a --tasks '{parts}'", "a: split into x, y"),
            ("worker w --capability code,docs", "capabilities: code, docs"),
            ("worker w --capability docs code", "capabilities: docs, code"),
            ("set-deps b x y", "b: waits for x, y"),
            ("config set stale_after 0", "stale_after = off"),
            ("config", "max_workers = 3"),
            ("reap", "Nothing to reap."),
        ]:
            self.assertIn(fragment, self.m.text(f"task {line}"))


class Work(PoolCase):
    def setUp(self):
        super().setUp()
        self.plan("a", task("b", blocked_by=["a"]))

    def test_it_completes_by_exit_status_and_passes_the_last_failure_on(self):
        results = [exited(3, "", "oops"), exited(0, "fixed\n"), exited()]
        self.m.programs["agent"] = lambda call: results.pop(0)
        worked = self.do("work", worker="w", command=["agent"])
        self.assertHas(worked, reason="all_done", completed=2, failed=1)
        self.assertHas(json.loads(self.m.calls[1]["stdin"]), failure_reason="oops\n(exit 3)")
        self.assertHas(self.shown("a"), result="fixed")

    def test_a_command_may_escalate_and_the_loop_ends_stuck(self):
        def give_up(call):
            held = {
                "task_id": call["env"]["TIMER_TASK_ID"],
                "lease_id": call["env"]["TIMER_LEASE_ID"],
            }
            self.do("escalate", **held, reason=TOO_LARGE)
            self.assertFalse(call["pulse"]())
            return exited()

        self.m.programs["agent"] = give_up
        status, out, _ = self.m.run("task work --worker w -- agent")
        self.assertEqual((status, out.splitlines()[-1]), (1, "Stuck: a is blocked"))

    def test_it_ends_quietly_if_the_pool_is_archived_under_its_command(self):
        def overtaken(call):
            for name in "ab":
                self.do("cancel", task_id=name)
            self.do("archive")
            return exited()

        self.m.programs["agent"] = overtaken
        _, out, progress = self.m.run("task work --worker w -- agent")
        self.assertEqual(progress.splitlines()[-1], "[w] a: no longer held; it is archived")
        self.assertIn("w: 0 completed", out)

    def test_a_command_that_cannot_start_costs_no_attempt(self):
        with self.assertRefused("missing_dependency"):
            self.do("work", worker="w", command=["absent"])
        self.assertHas(self.shown("a"), status="pending", retry_count=0)
