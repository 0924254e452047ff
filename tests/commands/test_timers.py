import json

from support.machine import MachineCase


class ShortForm(MachineCase):
    def test_a_repeated_key_warns_if_it_wakes_another_conversation(self):
        for line in ("start 1m --key a", "when --file x --key b", "cron @daily --key c"):
            self.m.json(f"{line} --ref thread:t1")
            self.assertNotIn("warning", self.m.json(line))
            self.assertNotIn("warning", self.m.json(f"{line} --ref thread:t1"))
            self.assertIn("wakes thread:t1", self.m.json(f"{line} --ref thread:t2")["warning"])

    def test_durations_and_labels(self):
        for line, label, seconds in (
            ("10m rice", "rice", 600),
            ("1h 30m brown rice", "brown rice", 5400),
            ("10 minutes tea", "tea", 600),
            ("in 2 hours and 5 min nap", "nap", 7500),
            ("90 stretch", "stretch", 90),
            ("10m 2 eggs", "2 eggs", 600),
            ("1h30 x", "x", 5400),
            ("PT5M iso", "iso", 300),
            ("30s", "30s timer", 30),
        ):
            self.assertHas(self.m.json(line), label=label, remaining_seconds=seconds)

    def test_a_bad_duration_is_refused_and_nothing_is_stored(self):
        for line in ("0s x", "1 month", "1:30", "-5m x", "9" * 22, "1x rice", "start nan --key k"):
            self.assertIn("invalid duration", self.m.json(line)["error"]["message"], line)
        self.assertEqual(self.disk.snapshot(), {})

    def test_two_keys_do_not_collide_on_the_default_label(self):
        self.assertHas(self.m.json("5m --key a"), label="5m timer", key="a")
        self.assertHas(self.m.json("5m --key b"), label="b", key="b")
        self.assertEqual(self.m.json("5m --key b")["event"], "existing")

    def test_flag_prefixes_of_0_8_keep_their_meaning(self):
        self.assertHas(
            self.m.json("start 1m --k=a --re thread:t --mess hi"), ref="thread:t", message="hi"
        )


class Starting(MachineCase):
    def test_the_reply_and_the_events(self):
        cargo = {"message": "Look.", "ref": "thread:T", "payload": {"a": 1}}
        started = self.m.call(
            "start", duration="10m", key="rice", namespace="n", owner="o", **cargo
        )
        shared = {
            "id": started["id"],
            "key": "rice",
            "label": "rice",
            "namespace": "n",
            "owner": "o",
        }
        due = {"due_at": "2026-01-01T00:10:00+00:00", **shared, **cargo}
        self.assertHas(started, ok=True, schema="timer.v1", event="started", kind="timer", **due)
        self.clock.advance(3 * 86400)
        self.m.text("list")
        first, last = self.m.events()
        self.assertHas(first, event="started", status="active", remaining_seconds=600, **due)
        self.assertHas(last, timestamp=due["due_at"], status="expired", late_seconds=258600, **due)
        order = (
            "ok schema event_id event timestamp id key label namespace owner message ref payload"
        )
        self.assertEqual(" ".join(last), f"{order} due_at remaining_seconds status late_seconds")

    def test_a_key_is_idempotent_while_it_is_live(self):
        first = self.m.json("start 10m --key Rice --message old")
        self.assertHas(
            self.m.json("start 600 --key rice --message new"),
            event="existing",
            id=first["id"],
            message="old",
        )
        self.assertEqual(self.m.error("start 5m --key rice"), "conflict")
        self.assertEqual(self.m.error("start 5m --key rice --owner bob"), "owner_mismatch")
        self.assertEqual(self.m.json("start 5m --key rice --namespace other")["event"], "started")
        self.clock.advance(600)
        self.assertNotEqual(self.m.json("start 10m --key rice")["id"], first["id"])

    def test_restart_makes_a_dead_mans_switch(self):
        first = self.m.json("start 1m --key alive --restart --message silent")
        for _ in range(3):
            self.clock.advance(50)
            again = self.m.json("start 1m --key alive --restart")
            self.assertHas(again, event="restarted", id=first["id"], remaining_seconds=60)
        self.assertEqual(self.m.events("expired"), [])
        self.assertHas(self.m.json("wait alive"), event="expired", message="silent")

    def test_labels_are_unique_whatever_their_case_or_composition(self):
        self.m.text("10m 'café multiple'")
        error = self.m.json("10m 'CAFE\u0301 multiple'")["error"]
        self.assertEqual(error["code"], "conflict")
        self.assertIn('is already active; try "CAFE\u0301 multiple-2"', error["message"])

    def test_ref_auto(self):
        line = "start 1m --key k --ref auto --restart"
        self.assertEqual(self.m.error(line), "invalid")
        self.assertEqual(
            self.m.error(line, CODEX_THREAD_ID="a", CLAUDE_CODE_SESSION_ID="b"), "invalid"
        )
        self.assertEqual(self.m.json(line, CODEX_THREAD_ID="a")["ref"], "thread:a")
        self.assertEqual(self.m.json(line, CLAUDE_CODE_SESSION_ID="b")["ref"], "claude:b")

    def test_bad_input_stores_nothing(self):
        deep = '{"a":' * 65 + "1" + "}" * 65
        for arguments in (
            {},
            {"label": " "},
            {"key": "k" * 257},
            {"key": "k", "message": "é" * 16385},
            {"key": "k", "ref": "thread:"},
            {"key": "k", "ref": "email:me"},
            {"key": "k", "payload": "[1]"},
            {"key": "k", "payload": '{"a":NaN}'},
            {"key": "k", "payload": '{"a":1e999}'},
            {"key": "k", "payload": deep},
            {"key": "k", "payload": {"a": "x" * (1 << 20)}},
            {"key": "k", "payload": "{}", "payload_file": "p.json"},
            {"key": "k", "payload_file": "/no/such/file"},
        ):
            with self.subTest(str(arguments)[:60]), self.assertRefused("invalid"):
                self.m.call("start", duration="1m", **arguments)
        self.assertEqual(self.disk.snapshot(), {})
        self.m.call("start", duration="1m", key="k", payload=deep[5:-1])

    def test_an_empty_variable_means_the_default(self):
        self.assertHas(
            self.m.json("1m a", TIMER_NAMESPACE="", TIMER_OWNER="me"),
            namespace="default",
            owner="me",
        )


class Finding(MachineCase):
    def test_by_label_key_id_and_prefix(self):
        timer_id = self.m.json("start 1m --key k --label Tea")["id"]
        for _ in ("live", "finished"):
            for words in ("tea", "--key K", timer_id, timer_id[:1], f"--id {timer_id[:2]}"):
                self.assertEqual(self.m.json(f"status {words}")["id"], timer_id, words)
            self.assertEqual(self.m.error("status k"), "not_found")
            self.assertEqual(self.m.error("status tea --namespace other"), "not_found")
            self.clock.advance(60)

    def test_the_live_one_wins_and_else_the_newest(self):
        for _ in range(3):
            newest = self.m.json("1s tea")["id"]
            self.assertEqual(self.m.json("tea")["id"], newest)
            self.clock.advance(1)
            self.assertEqual(self.m.json("tea")["id"], newest)

    def test_a_shared_prefix_is_ambiguous(self):
        firsts = [self.m.json(f"1m t{n}")["id"][0] for n in range(17)]
        self.assertEqual(self.m.error(f"status {max(firsts, key=firsts.count)}"), "ambiguous")

    def test_a_finished_timer_does_not_shadow_a_series(self):
        self.m.text("start 1s --key k")
        self.clock.advance(1)
        self.m.text("every 1m --until 1h --key k")
        self.assertHas(self.m.json("cancel k"), kind="series", event="cancelled")

    def test_bare_status(self):
        self.assertEqual(self.m.json("status"), [])
        self.m.text("1m a")
        self.assertEqual(self.m.json("")["label"], "a")
        self.m.text("1m b --owner bob")
        self.assertEqual(len(self.m.json("status")), 2)
        self.assertEqual([t["label"] for t in self.m.json("list --mine --owner bob")], ["b"])


class Changing(MachineCase):
    def test_cancel(self):
        self.assertIn("no active timer to cancel", self.m.json("cancel")["error"]["message"])
        self.m.text("10m a")
        self.m.text("10m b --owner bob")
        self.assertIn("choose one: a, b", self.m.json("cancel")["error"]["message"])
        self.assertEqual(self.m.error("cancel b"), "owner_mismatch")
        self.clock.advance(0.5)
        self.assertEqual(self.m.text("cancel b --force"), "b: cancelled (9m 59s remaining)")
        self.clock.advance(100)
        self.assertHas(self.m.json("cancel b --force"), event="cancelled", remaining_seconds=599.5)
        self.assertEqual(self.m.json("cancel")["label"], "a")
        self.assertEqual(len(self.m.events("cancelled")), 2)

    def test_cancel_does_not_guess(self):
        timer_id = self.m.json("10m a")["id"]
        self.assertEqual(self.m.error("cancel ''"), "invalid")
        self.assertEqual(self.m.error(f"cancel {timer_id[0]}"), "not_found")
        self.assertEqual(self.m.json(f"cancel {timer_id[:4]}")["event"], "cancelled")

    def test_rename(self):
        due = self.m.json("start 10m --key k --label a")["due_at"]
        self.m.text("1s b")
        self.assertEqual(self.m.error("rename a B"), "conflict")
        self.assertHas(self.m.json("rename --key k --new-label c"), label="c", key="k", due_at=due)
        self.clock.advance(1)
        self.assertEqual(self.m.error("rename b d"), "invalid")
        self.assertEqual(self.m.json("rename c b")["label"], "b")

    def test_bare_resume_means_the_only_paused_timer(self):
        for line in ("10m rice", "5m eggs", "pause eggs"):
            self.m.text(line)
        self.assertHas(self.m.json("resume"), label="eggs", status="active")

    def test_fire(self):
        self.m.text("start 1h --key build")
        self.m.call("fire", key="build", context="x" * 5000 + "failed\n")
        event = self.m.json("wait build")
        self.assertHas(event, event="expired", reason="fired", context="x" * 3994 + "failed")
        self.assertEqual(self.m.error("fire build"), "invalid")


class Output(MachineCase):
    def test_human_lines(self):
        hint = "No active timers or recurring schedules. Start one: timer 10m rice"
        self.assertEqual([self.m.text(""), self.m.text("list")], [hint, "No timers."])
        for line in ("1m a", "90 b", "65m c", "1h5m d"):
            self.m.text(line)
        self.clock.advance(1.5)
        lines = ["a: 0m 59s", "b: 89s", "c: 64m 59s", "d: 1h 04m 59s"]
        self.assertEqual(self.m.text("").splitlines(), [f"{line} remaining" for line in lines])

    def test_control_characters_are_escaped(self):
        self.m.call("start", duration="1m", label="a\nb\x1b[2J\u202e\udcff")
        self.assertEqual(self.m.text(""), r"a\nb\x1b[2J\u202e\udcff: 1m 00s remaining")
        self.assertEqual(self.m.run(["status", "x\x1b"])[2], "timer: timer not found: x\\x1b\n")

    def test_errors(self):
        status, out, err = self.m.run("list --nope")
        self.assertEqual((status, out, err.count("\n")), (2, "", 1))
        status, out, _ = self.m.run("status x --json")
        self.assertEqual(status, 0)
        self.assertHas(json.loads(out), ok=False, schema="timer.v1", event="error")
        self.assertEqual(self.m.run("status x --json", TIMER_STRICT_EXIT="1")[0], 2)
