"""What becomes of wake-ups in the real hosts, counted by the turns that reach the model."""

import json
import signal
import threading
import time

from rig import Call, Claude, Codex, HostCase, Refusal, Terminal

from support.manual import recipe
from support.processes import eventually


class TurnsCase(HostCase):
    def serve(self):
        self.serving = self.daemon(f"--hook {self.supervisor}")

    def kill_daemon(self):
        self.serving.send_signal(signal.SIGKILL)
        self.serving.wait()
        self.serve()

    def wake(self, key, ref, message=None):
        self.json(
            ["start", "1ms", "--key", key, "--ref", ref, "--message", message or f"Do-{key}."]
        )

    def turn(self, key, outcome):
        def found():
            turn = self.json(f"status --key {key}").get("turn", {})
            return turn if turn.get("outcome") == outcome else time.sleep(0.2)

        try:
            return eventually(found, 60)
        except AssertionError:
            raise AssertionError(f"{key} is never {outcome}: {self.timer('runs').stdout}") from None

    def answered(self, words):
        """A request repeats what the model has yet to answer, so only the newest prompt counts."""
        return [turn for turn in self.model.turns(words) if not turn.was_refused]

    def refuse(self, refusal):
        self.model.answer = lambda request: refusal if request.is_turn else None

    def hold(self, words):
        """The model does not answer the turn with these words until the event is set."""
        release = threading.Event()
        self.addCleanup(release.set)
        self.model.answer = lambda r: (
            "ok" if r.is_turn and words in r.text and release.wait() else None
        )
        return release

    def alerts(self):
        return [alert["message"] for alert in self.events("alert")]


class InCodex(TurnsCase):
    def setUp(self):
        super().setUp()
        self.codex = Codex(self)
        self.json("connect codex")
        self.serve()

    def test_a_closed_thread_gets_no_tick_of_a_cancelled_schedule_and_two_of_another(self):
        thread = self.codex.closed("hello")
        for key in ("gone", "kept"):
            self.json(
                f"every 0.3s --until 1h --key {key} --ref thread:{thread} --message Do-{key}."
            )
        eventually(lambda: len(self.events("tick")) >= 30)
        self.kill_daemon()
        self.json("pause kept")
        self.assertNotIn("warning", self.json("cancel gone"))
        self.codex.start_daemon()
        self.wake("last", f"thread:{thread}")
        self.turn("last", "completed")
        self.turn("kept", "completed")
        self.assertEqual(self.model.turns("Do-gone."), [])
        self.assertIn(len(self.model.turns("Do-kept.")), (1, 2))
        self.assertIn("which this replaces", self.model.turns("Do-kept.")[-1].text)

    def test_the_manuals_three_ways_to_see_how_a_turn_went(self):
        ref = f"thread:{self.codex.closed('hello')}"
        self.codex.start_daemon()
        self.json(f"every 1h --until 1d --key poll --ref {ref}")
        self.json("fire poll")
        self.turn("poll", "completed")
        lines = recipe("docs/turns.md", "See how a wake-up went, and limit an agent").splitlines()
        status, runs, stats = (self.command(["sh", "-ec", line]).stdout for line in lines)
        self.assertIn("completed", status)
        self.assertIn("completed", runs)
        self.assertRegex(stats, f"{ref}.* 1 ")
        self.assertRegex(stats, "(?i)tokens")

    def test_a_busy_thread_gets_what_came_meanwhile_as_one_turn_whenever_the_daemon_dies(self):
        _, thread = self.codex.open("hello")
        release = self.hold("Do-first.")
        self.wake("first", f"thread:{thread}")
        self.turn("first", "running")
        self.kill_daemon()
        for key in "abc":
            self.wake(key, f"thread:{thread}")
        book = self.data / "turns.json"
        eventually(
            lambda: [len(t["wakes"]) for t in json.loads(book.read_text())["turns"]] == [1, 3], 60
        )
        self.kill_daemon()
        release.set()
        self.assertEqual(self.turn("first", "completed")["tokens"], 2)
        self.turn("c", "completed")
        self.assertEqual([turn.text.count("Do-") for turn in self.model.turns("Do-")], [1, 3])

    def test_a_limited_turn_is_repeated_once_after_the_reset(self):
        thread = self.codex.closed("hello")
        self.codex.start_daemon()
        reset_at = int(time.time()) + 8
        self.model.answer = lambda r: Refusal.limit(reset_at) if time.time() < reset_at else None
        self.wake("k", f"thread:{thread}")
        self.assertNotIn("tokens", self.turn("k", "limited"))
        self.wake("later", f"thread:{thread}")
        self.kill_daemon()
        self.turn("later", "completed")
        self.assertEqual([turn.was_refused for turn in self.model.turns("Do-")], [True, False])
        self.assertRegex(self.answered("Do-")[0].text, "(?s)usage limit stopped.*Do-later")
        [alert] = self.alerts()
        self.assertIn("timer resume --host codex", alert)

    def test_an_agent_can_cancel_its_own_poll_and_one_that_has_to_ask_is_reported(self):
        thread = self.codex.closed("hello")
        self.codex.start_daemon()
        cancel = self.codex.mcp("timer_cancel", key="poll").prompt()
        poll = ["every", "0.5s", "--until", "1h", "--key", "poll", "--message", cancel, "--ref"]
        self.json([*poll, f"thread:{thread}"])
        self.model.wait_for_result('"cancelled"')
        self.json("connect codex --ask")
        self.json("config set wakes.stalled_after 2s")
        asking = self.codex.closed("hello again")
        self.json([*poll, f"thread:{asking}"])
        self.assertIn("approval", eventually(self.alerts, 60)[0])
        self.assertIn("FAIL  turns", self.timer("doctor").stdout)
        self.assertEqual(
            [turn.thread for turn in self.model.turns("timer_cancel")], [thread, asking]
        )

    def test_an_agent_that_wakes_itself_without_end_is_held_and_can_be_stopped(self):
        self.json("config set wakes.max_per_hour 3")
        again = self.codex.mcp("timer_start", duration="1ms", key="again", message="Do-again.")
        self.model.answer = lambda r: again if r.is_turn and r.result is None else "ok"
        _, thread = self.codex.open("begin")
        eventually(lambda: any("turns in an hour" in alert for alert in self.alerts()), 40)
        self.assertEqual(self.json("status --key again")["turn"]["held_for"], "budget")
        self.json(f"pause --ref thread:{thread}")
        self.json("config set wakes.max_per_hour 0")
        eventually(lambda: self.json("status --key again")["turn"].get("held_for") == "paused")
        self.assertLessEqual(len(self.answered("Do-again.")), 3)

    def test_a_turn_that_exec_swallows_as_it_exits_is_not_lost(self):
        def answer(request):
            if request.is_turn and request.text.endswith("hello"):
                self.wake("k", f"thread:{request.thread}")
                self.turn("k", "waiting")

        self.model.answer = answer
        self.json("config set wakes.stalled_after 3s")
        thread = self.codex.closed("hello")
        # Codex takes that for an interruption, and holds its queue until the next prompt.
        self.assertIn("has not started", eventually(self.alerts, 60)[0])
        Terminal(self, ["codex", "resume", thread, "go on"])
        self.turn("k", "completed")
        self.assertEqual(len(self.model.turns("last turn for this failed")), 1)

    def test_a_turn_that_is_held_after_esc_is_reported(self):
        self.json("config set wakes.stalled_after 2s")
        self.hold("slow")
        terminal, thread = self.codex.open("slow")
        terminal.wait_for("esc to interrupt")
        terminal.press("\x1b")
        terminal.wait_for("interrupted")
        self.model.answer = lambda request: None
        self.wake("k", f"thread:{thread}")
        self.assertIn("has not started", eventually(self.alerts, 60)[0])
        terminal.type("go on")
        self.turn("k", "completed")
        self.assertEqual(len(self.model.turns("Do-k.")), 1)

    def test_a_turn_whose_host_is_killed_is_repeated_once_a_daemon_runs(self):
        terminal, thread = self.codex.open("hello", "--no-daemon")
        self.hold("Do-k.")
        self.wake("k", f"thread:{thread}")
        self.model.wait_for("Do-k.")
        self.model.answer = lambda request: None
        listing = self.command(["ps", "-o", "pid=", "-s", str(terminal.process.pid)]).stdout
        self.command(["kill", "-KILL", *listing.split()])
        eventually(lambda: "middle of it\n  turn waiting" in self.timer("runs").stdout, 60)
        self.codex.start_daemon()
        self.turn("k", "completed")
        self.assertIn("last turn for this failed", self.model.turns("Do-k.")[1].text)

    def test_a_sub_agents_timer_wakes_the_root_thread(self):
        start = self.codex.mcp("timer_start", duration="1h", key="k").prompt()
        spawn = Call("spawn_agent", {"message": start}, "multi_agent_v1")
        _, root = self.codex.open("hello")
        self.command(["codex", "queue", "--thread", root, "--message", spawn.prompt()])
        self.model.wait_for_result('"started"')
        self.assertNotEqual(self.model.turns("timer_start")[-1].thread, root)
        self.assertEqual(self.json("status --key k")["ref"], f"thread:{root}")

    def test_two_threads_have_a_line_each_in_the_stats(self):
        gate = self.codex.mcp("timer_every", interval="0.2s", until="0.3s", gate="echo NO_REPLY")
        refs = []
        for gate.arguments["key"] in ("a", "b"):
            refs.append(f"thread:{self.codex.closed(gate.prompt())}")
        eventually(lambda: len(self.events("completed")) == 2)
        lines = self.json("runs --stats")["conversations"]
        self.assertEqual(
            [(line["ref"], line["turns_saved"]) for line in lines], [(r, 1) for r in refs]
        )


class InClaude(TurnsCase):
    def setUp(self):
        super().setUp()
        self.claude = Claude(self)
        self.json("connect claude")
        self.serve()

    def test_an_open_session_hears_again_after_a_limit(self):
        _, session = self.claude.open("hello")
        self.refuse(Refusal.limit(time.time() + 3600))
        self.wake("k", f"claude:{session}")
        self.turn("k", "limited")
        self.wake("later", f"claude:{session}")
        self.kill_daemon()
        self.refuse(None)
        self.json("resume --host claude")
        self.turn("later", "completed")
        self.assertEqual([turn.was_refused for turn in self.model.turns("Do-")], [True, False])

    def test_a_resume_that_fails_is_repeated_once_and_not_also_by_the_courier(self):
        session = self.claude.closed("hello")
        self.refuse(Refusal.limit(time.time() + 3600))
        self.wake("k", f"claude:{session}")
        self.turn("k", "limited")
        self.refuse(None)
        self.assertEqual(list(self.data.glob("supervisor/claude/*.turn")), [])
        self.json("resume --host claude")
        self.turn("k", "completed")
        self.assertEqual(len(self.answered("Do-k.")), 1)

    def test_a_closed_session_has_its_mode_back_and_timers_tools_and_denials_are_reported(self):
        session = self.claude.closed("hello", "--permission-mode", "acceptEdits")
        self.json("every 1h --until 1d --key poll")
        for key, call, denied in (
            ("edit", Call("Write", {"file_path": f"{self.work}/made", "content": "x"}), None),
            ("cancel", self.claude.mcp("timer_cancel", key="poll"), None),
            (
                "outside",
                Call("Write", {"file_path": f"{self.home}/made", "content": "x"}),
                ["Write"],
            ),
        ):
            self.wake(key, f"claude:{session}", call.prompt())
            self.assertEqual(self.turn(key, "completed").get("denied"), denied, key)
        self.assertEqual(
            [(folder / "made").exists() for folder in (self.work, self.home)], [True, False]
        )
        self.assertEqual(self.json("status poll")["status"], "cancelled")

    def test_a_busy_session_gets_no_tick_of_a_cancelled_schedule(self):
        _, session = self.claude.open("hello")
        release = self.hold("Do-first.")
        self.wake("first", f"claude:{session}")
        self.turn("first", "running")
        for key in ("gone", "kept"):
            self.json(
                f"every 0.3s --until 1h --key {key} --ref claude:{session} --message Do-{key}."
            )
        eventually(lambda: len(self.events("tick")) >= 6 and time.sleep(3) is None)
        self.json("pause kept")
        self.assertNotIn("warning", self.json("cancel gone"))
        release.set()
        self.turn("kept", "completed")
        self.assertEqual(self.model.turns("Do-gone."), [])
        self.assertIn(len(self.model.turns("Do-kept.")), (1, 2))

    def test_a_turn_that_was_handed_over_just_before_a_quit_is_not_lost(self):
        terminal, session = self.claude.open("hello")
        eventually(lambda: list(self.data.glob("supervisor/claude/*.waiter")))
        self.hold("slow")
        terminal.type("slow")
        self.model.wait_for("slow")
        self.model.answer = lambda request: None
        self.wake("k", f"claude:{session}")
        eventually(
            lambda: any(
                "Do-k." in p.read_text() for p in self.claude.folder.glob("projects/*/*.jsonl")
            )
        )
        terminal.close()
        self.turn("k", "completed")
        self.assertEqual(len(self.model.turns("Do-k.")), 1)

    def test_a_turn_that_waits_for_approval_is_reported(self):
        self.json("config set wakes.stalled_after 2s")
        _, session = self.claude.open("hello", "--permission-mode", "default")
        self.wake("k", f"claude:{session}", self.claude.shell("touch made").prompt())
        self.assertIn("is waiting for your approval", eventually(self.alerts, 60)[0])
