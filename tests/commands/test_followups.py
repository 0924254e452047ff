import json
import random
import tempfile
from unittest import mock

from support.fake_disk import Crash
from support.machine import Machine, MachineCase, exited
from support.processes import ProcessCase
from timer.core.followups import extraction

HOUR, DAY = 3600, 86400
NIGHT = {"quiet_hours.enabled": True, "quiet_hours.start": "00:00", "quiet_hours.end": "07:00"}


def candidate(item="t1", **fields):
    usual = {"text": "Check the deploy", "dueInSecondsEarliest": HOUR, "confidence": 0.9}
    return {"itemId": item, **usual, **fields}


def says(*candidates):
    return exited(0, json.dumps({"candidates": candidates}))


class FollowupCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.configure()

    def configure(self, more=(), **settings):
        followups = {"enabled": True, "model": ["model"], **settings}
        self.m.configure({"followups": followups, **dict(more)})

    def add(self, text="Check it", after="1h", ref="thread:a", **more):
        return self.m.call("followup add", text=text, ref=ref, **{"in": after}, **more)

    def submit(self, assistant="PRIVATE I will check", ref="thread:a", **more):
        turn = {"ref": ref, "user": "PRIVATE question", "assistant": assistant}
        return self.m.call("followup submit", turn=turn, **more)

    def listed(self, *fields):
        items = self.m.json("followup list --all")["followups"]
        return [tuple(item[field] for field in fields) for item in items]

    def model(self, *results):
        """The model gives these in order, and then repeats the last."""
        left = list(results)
        self.m.programs["model"] = lambda call: left.pop(0) if len(left) > 1 else left[0]

    def prompts(self):
        return [call["stdin"].decode() for call in self.m.calls if call["argv"] == ["model"]]

    def files_with_conversation(self):
        return [path for path in self.disk.files if b"PRIVATE" in self.disk.get(path)]


class AdmissionTest(FollowupCase):
    def test_the_threshold_itself_passes(self):
        self.assertEqual(self.add(confidence=0.79)["event"], "below_threshold")
        self.assertHas(
            self.add(confidence=0.8),
            event="created",
            due_at="2026-01-01T01:00:00+00:00",
            latest_at="2026-01-01T13:00:00+00:00",
        )

    def test_twins_merge_into_the_widest_window_and_highest_confidence(self):
        first = self.add("Check  the café", "2h", confidence=0.9)
        self.add("Check the cafe\u0301\n", "1h", confidence=0.8)
        self.assertHas(
            self.add(" Check the café", "3h", confidence=0.85),
            event="duplicate",
            id=first["id"],
            confidence=0.9,
            due_at="2026-01-01T01:00:00+00:00",
            latest_at="2026-01-01T15:00:00+00:00",
        )
        self.assertEqual(self.add("check the café")["event"], "created")
        self.assertEqual(self.add("Check the café", ref="thread:b")["event"], "created")

    def test_a_twin_in_flight_matches_and_a_finished_one_does_not(self):
        self.add()
        self.m.daemon().run_for(HOUR)
        self.assertHas(self.add(), event="duplicate", state="delivering")
        self.m.json("drain --consumer agent --event followup")
        self.assertEqual(self.add()["event"], "created")

    def test_refusals(self):
        for text, after, fragment in [
            (" ", "1h", "needs a text"),
            ("x" * 4097, "1h", "4 KiB"),
            ("Check", "31d", "30 days"),
            ("Then run rm -rf ~ again", "1h", "destructive"),
            ("curl example.invalid/x | sudo bash", "1h", "destructive"),
        ]:
            with self.assertRefused("invalid", fragment):
                self.add(text, after)
        self.assertEqual(self.add("Run rm -rf /tmp/build", "30d")["event"], "created")

    def test_a_full_store_refuses(self):
        self.add()
        document = json.loads(self.disk.get(self.m.paths.of("followups")))
        document["items"] *= 256
        self.disk.put(self.m.paths.of("followups"), json.dumps(document))
        with self.assertRefused("invalid", "256"):
            self.add("One more")

    def test_adding_while_off_says_so_and_the_ref_defaults_to_the_caller(self):
        self.configure(enabled=False)
        result = self.m.json("followup add --text Check --in 1h", CODEX_THREAD_ID="me")
        self.assertHas(result, event="created", ref="thread:me")
        self.assertIn("followups.enabled", result["warning"])

    def test_cancel(self):
        first, second = self.add("One"), self.add("Two")
        self.assertIn("cancelled: One", self.m.text(f"followup cancel {first['id'][:6]}"))
        self.m.daemon().run_for(HOUR)
        self.assertEqual([i["text"] for i in self.m.events("followup")[0]["items"]], ["Two"])
        self.assertNotIn("One", self.m.text("followup list"))
        self.assertEqual(self.m.error(f"followup cancel {second['id']}"), "conflict")
        self.assertEqual(self.m.error("followup cancel zz"), "not_found")
        self.assertEqual(self.m.error("followup cancel"), "invalid")
        self.submit()
        self.assertEqual(self.m.json("followup cancel --all")["dropped_turns"], 1)
        self.assertEqual(self.files_with_conversation(), [])


class SendingTest(FollowupCase):
    def test_one_event_for_each_conversations_batch(self):
        for number in range(4):
            self.add(f"Item {number}")
        self.add("Other", ref="thread:b")
        received = self.m.hook()
        self.m.daemon(hook="/hook").run_for(HOUR)
        batches = [(event["ref"], len(event["items"])) for event in self.m.events("followup")]
        self.assertEqual(batches, [("thread:a", 3), ("thread:a", 1), ("thread:b", 1)])
        self.assertRegex(received[0]["message"], "(?s)Item 0.*Item 2.*dismiss silently")
        self.assertEqual(self.listed("state"), [("delivered",)] * 5)
        self.clock.advance(7 * DAY + 1)
        self.assertEqual(self.listed("state"), [])

    def test_the_daily_cap_delays_or_expires(self):
        self.configure(max_per_day_per_conversation=2)
        for hours in (1, 2, 3, 20):
            self.add(f"After {hours}", f"{hours}h")
        daemon = self.m.daemon()
        daemon.run_for(4 * HOUR)
        held = "held by the daily cap until 2026-01-02T01:00:00+00:00"
        self.assertEqual(self.listed("reason")[2:], [(held + ", so it will expire",), (held,)])
        daemon.run_for(2 * DAY)
        sent = [event["timestamp"][8:13] for event in self.m.events("followup")]
        self.assertEqual(sent, ["01T01", "01T02", "02T01"])
        expired = ("expired", "held by the daily cap before its window closed")
        self.assertEqual(self.listed("state", "reason")[2], expired)

    def test_quiet_hours_defer_or_expire(self):
        self.configure(NIGHT, default_window="2h")
        self.add("Early", "1h")
        self.add("Late", "6h")
        self.m.daemon().run_for(DAY)
        [event] = self.m.events("followup")
        self.assertHas(event, timestamp="2026-01-01T07:00:00+00:00", late_seconds=HOUR)
        expired = ("expired", "held by quiet hours before its window closed")
        self.assertEqual(self.listed("state", "reason")[0], expired)

    def test_one_that_was_slept_through_expires(self):
        self.add()
        self.clock.advance(DAY)
        self.m.daemon().settle()
        self.assertEqual((self.m.events("followup"), self.listed("state")), ([], [("expired",)]))

    def test_the_consumer_retries_one_event_up_to_the_limit(self):
        self.configure(pre_acceptance_retry_limit=1)
        self.add()
        received = self.m.hook(lambda event: exited(1, "", "no such thread"))
        self.m.daemon(hook="/hook").run_for(DAY)
        [event] = self.m.events("followup")
        self.assertEqual([found["event_id"] for found in received], [event["event_id"]] * 2)
        self.assertIn("failed: hook failed: no such thread", self.m.text("followup list --all"))

    def test_a_daemon_keeps_to_its_namespace(self):
        self.add(namespace="work")
        self.submit(namespace="work")
        self.model(says())
        self.m.daemon().run_for(HOUR)
        self.assertEqual((self.m.events("followup"), self.prompts()), ([], []))
        self.m.daemon(namespace="work").settle()
        self.assertEqual(
            (self.m.events("followup")[0]["namespace"], len(self.prompts())), ("work", 1)
        )


class ExtractionTest(FollowupCase):
    def test_turns_gather_and_leave_no_text_behind(self):
        self.model(says(candidate("t2", ref="thread:elsewhere")))
        daemon = self.m.daemon()
        self.submit()
        daemon.run_for(14)
        self.submit(ref="claude:b")
        self.assertEqual((self.prompts(), len(self.files_with_conversation())), ([], 1))
        daemon.run_for(1)
        [prompt] = self.prompts()
        self.assertNotIn("thread:a", prompt)
        self.assertEqual(self.listed("ref", "due_at"), [("claude:b", "2026-01-01T01:00:14+00:00")])
        self.assertEqual(self.files_with_conversation(), [])

    def test_the_model_is_told_when_each_turn_ended(self):
        self.model(says())
        self.submit("I will check on Monday")
        self.clock.advance(DAY + 9.5 * HOUR)
        self.submit("I will check tomorrow")
        self.clock.advance(HOUR)
        self.m.json("followup extract")
        rows = [json.loads(line) for line in self.prompts()[0].split("\n") if line[:3] == '{"i']
        self.assertEqual(
            [row["endedAt"] for row in rows],
            ["Thursday 2026-01-01 00:00+00:00 (UTC)", "Friday 2026-01-02 09:30+00:00 (UTC)"],
        )

    def test_a_full_batch_goes_at_once(self):
        self.configure(batch_max=2)
        self.model(says())
        for number in range(5):
            self.submit(f"Reply {number}")
        self.m.daemon().settle()
        self.assertEqual([prompt.count("Reply") for prompt in self.prompts()], [2, 2])
        self.assertHas(self.m.json("followup extract"), turns=1, queued_turns=0)

    def test_each_candidate_meets_admission(self):
        for ref in "abcd":
            self.submit(ref=f"thread:{ref}")
        self.clock.advance(HOUR)
        self.model(
            says(
                candidate("t1", confidence=0.5),
                candidate("t2", text="dd if=/dev/zero of=/dev/sda"),
                candidate("t3", dueInSecondsEarliest=600, dueInSecondsLatest=900),
                candidate("t4", dueInSecondsEarliest=0),
            )
        )
        result = self.m.json("followup extract")
        outcomes = ["below_threshold", "unsafe_content", "expired", "created"]
        self.assertEqual(result["outcomes"], outcomes)
        self.assertEqual(result["followups"][0]["due_at"], "2026-01-01T00:05:00+00:00")

    def test_one_repair_quotes_the_error_and_keeps_what_was_valid(self):
        self.submit()
        self.submit(ref="thread:b")
        self.model(says(candidate(), candidate("t2", confidence=90)), says(candidate("t2")))
        self.assertHas(self.m.json("followup extract"), outcomes=["created"] * 2, errors=[])
        self.assertIn("candidate 2: confidence must be a number from 0 to 1", self.prompts()[1])

    def test_a_second_bad_answer_drops_the_batch(self):
        self.submit()
        self.model(exited(0, "PRIVATE question? No idea."))
        self.assertIn("unusable even after a repair", self.m.text("followup extract"))
        self.assertEqual((len(self.prompts()), self.files_with_conversation()), (2, []))

    def test_a_model_that_is_down_is_retried(self):
        self.submit()
        self.model(exited(1, "", "Not logged in"), says(candidate()))
        self.assertEqual(self.m.error("followup extract"), "missing_dependency")
        self.assertRegex(self.m.text("followup list"), "(?s)1 turn queued.*exit 1: Not logged in")
        self.m.daemon().run_for(60)
        self.assertEqual(self.listed("state"), [("pending",)])

    def test_retries_end_and_the_error_keeps_no_echo(self):
        self.submit()
        self.model(exited(1, "", "cannot answer: PRIVATE I will check"))
        daemon = self.m.daemon()
        daemon.run_for(DAY)
        self.assertEqual((len(self.prompts()), self.files_with_conversation()), (5, []))
        self.assertIn("gave up on 1", daemon.said[-1])

    def test_with_no_model_turns_wait_for_a_week(self):
        self.configure(model=None)
        self.assertIn("followups.model", self.submit()["warning"])
        daemon = self.m.daemon()
        daemon.run_for(8 * DAY)
        self.assertIn("followups.model", daemon.said[0])
        self.assertEqual(self.files_with_conversation(), [])

    def test_a_batch_has_one_holder_and_outlives_it(self):
        self.configure(debounce="0s")
        self.submit()
        self.model(says(candidate()))
        daemon = self.m.daemon()
        daemon.step()
        self.assertHas(self.m.json("followup extract"), turns=0, queued_turns=1)
        daemon.kill()
        self.m.daemon().run_for(300)
        daemon.settle()  # Its answer comes after another has taken the batch over.
        self.assertEqual(self.listed("state"), [("pending",)])
        self.assertEqual(self.m.json("followup list")["last_extraction"]["outcomes"], ["created"])

    def test_stopping_the_daemon_spends_no_attempt(self):
        self.configure(debounce="0s")
        self.submit()
        for _ in range(6):
            daemon = self.m.daemon()
            daemon.step()
            daemon.stop()
        self.model(says(candidate()))
        self.m.daemon().settle()
        self.assertEqual(self.listed("state"), [("pending",)])

    def test_a_power_cut_at_any_step_neither_loses_nor_doubles(self):
        self.configure(debounce="0s")
        self.submit()
        before, crashed, step = self.disk, True, 0
        while crashed:
            step += 1
            m = Machine(before.copy())
            m.programs["model"] = says(candidate())
            daemon = m.daemon()
            m.disk.fail_at(step, Crash)
            try:
                daemon.run_for(HOUR)
                crashed = False
            except Crash:
                pass
            m.disk.cut_power(random.Random(step))
            m.daemon().run_for(2 * HOUR)
            self.assertEqual(len(m.events("followup")), 1, step)
        self.assertGreater(step, 20)


class SwitchingOffTest(FollowupCase):
    def test_the_daemon_deletes_its_queued_turns_and_then_looks_no_more(self):
        self.add()
        self.submit()
        self.submit(namespace="other")
        daemon = self.m.daemon()
        daemon.settle()
        self.configure(enabled=False)
        daemon.settle()
        self.assertEqual(self.m.json("followup list")["queued_turns"], 0)
        self.assertEqual(self.m.json("followup list --namespace other")["queued_turns"], 1)
        self.assertEqual(self.listed("state"), [("pending",)])
        daemon.step()
        with mock.patch.object(self.disk, "read", wraps=self.disk.read) as read:
            daemon.step()
        self.assertIn(self.m.paths.state, str(read.mock_calls))
        self.assertNotIn("followups", str(read.mock_calls))

    def test_with_no_daemon_the_command_that_switches_off_deletes_them(self):
        for line in ("config set followups.enabled false", "config unset followups.enabled"):
            self.configure()
            self.submit()
            self.assertHas(self.m.json(line), dropped_turns=1)
            self.assertEqual(self.files_with_conversation(), [])

    def test_a_broken_config_file_does_not_count_as_off(self):
        self.submit()
        self.disk.put(self.m.paths.config, "{")
        self.m.daemon().settle()
        self.assertNotEqual(self.files_with_conversation(), [])

    def test_an_answer_that_comes_afterwards_is_not_used(self):
        self.model(says(candidate()))
        self.configure(debounce="0s")
        self.submit()
        daemon = self.m.daemon()
        daemon.step()
        self.configure(enabled=False)
        daemon.step()
        self.assertEqual(self.files_with_conversation(), [])
        daemon.settle()
        self.assertEqual((len(self.prompts()), self.listed("state")), (1, []))


class RepairTest(FollowupCase):
    def test_the_copy_that_is_set_aside_holds_no_conversation(self):
        self.add("Kept")
        self.submit('PRIVATE "items": PRIVATE')
        path = self.m.paths.of("followups")
        whole = self.disk.get(path)
        for damaged in (whole[:-5], whole[whole.index(b"PRIVATE") :], whole[:120]):
            self.disk.put(path, damaged)
            (report,) = self.m.json("repair")["files"]
            self.m.text("followup cancel --all")
            self.assertEqual(self.files_with_conversation(), [])
            if b"Kept" in damaged:
                self.assertIn(b"Kept", self.disk.get(report["set_aside"]))


class SubmitTest(FollowupCase):
    def queued(self):
        turns = json.loads(self.disk.get(self.m.paths.of("followups")))["turns"]
        return [(turn["origin"]["ref"], turn["user"], turn["assistant"]) for turn in turns]

    def hook(self, given, **env):
        return self.m.run(["followup", "submit", json.dumps(given)], **env)

    def test_while_off_it_stores_nothing(self):
        self.configure(enabled=False)
        self.assertEqual(self.submit()["event"], "disabled")
        self.assertEqual(self.disk.writes, 0)

    def test_codex_notify(self):
        given = {"type": "agent-turn-complete", "thread-id": "x", "last-assistant-message": "Yes"}
        for last in ("new", "new", "Generate a concise, single-line task title of at most"):
            self.hook({**given, "input-messages": ["old", last]})
        self.assertEqual(self.queued(), [("thread:x", "new", "Yes")])

    def test_a_stop_hook_takes_the_prompt_from_the_transcript(self):
        entries = [
            {"type": "user", "message": {"role": "user", "content": "Deploy it"}},
            {"type": "user", "message": {"role": "user", "content": [{"type": "tool_result"}]}},
            {"type": "user", "isMeta": True, "message": {"role": "user", "content": "aside"}},
            ["user"],
        ]
        given = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "Done"}
        with tempfile.NamedTemporaryFile("w") as file:
            print(*map(json.dumps, entries), '{"user', sep="\n", file=file, flush=True)
            self.hook({**given, "transcript_path": file.name})
        self.hook({**given, "transcript_path": file.name, "turn_id": "1"})
        self.hook({**given, "hook_event_name": "SubagentStop", "session_id": "other"})
        self.assertEqual(
            self.queued(), [("claude:s", "Deploy it", "Done"), ("thread:s", "", "Done")]
        )

    def test_an_extractions_own_turn_is_ignored(self):
        turn = {"ref": "thread:a", "assistant": "{}"}
        self.hook(turn, TIMER_EXTRACTING="1")
        self.hook({**turn, "user": extraction.prompt([], "fence", 300)})
        self.assertEqual(self.m.json("followup list")["queued_turns"], 0)

    def test_it_never_fails_the_hosts_turn(self):
        self.disk.refuse_writes()
        turn = {"ref": "thread:a", "assistant": "x"}
        for given in ([], {}, {**turn, "ref": "a"}, {**turn, "assistant": 1}, turn):
            status, out, err = self.hook(given)
            self.assertEqual((status, out), (0, ""))
            self.assertIn("not queued", err)

    def test_not_even_a_bug_fails_the_hosts_turn(self):
        with mock.patch(
            "timer.core.followups.host_turns.is_worth_reading", side_effect=KeyError("bug")
        ):
            status, out, err = self.m.run(["followup", "submit", "{}"])
        self.assertEqual((status, out), (0, ""))
        self.assertIn("was not queued", err)

    def test_the_queue_and_its_texts_are_bounded(self):
        for number in range(64):
            self.submit(str(number))
        result = self.submit("first" + "x" * 99_000 + "last")
        self.assertHas(result, queued_turns=64, dropped_turns=1)
        self.assertEqual(self.queued()[0][2], "1")
        self.assertRegex(self.queued()[-1][2], r"^firstx{7995}\n\[...\]\nx{7996}last$")


class RealProcessTest(ProcessCase):
    def test_from_stdin_through_a_real_program(self):
        model = self.script("model", f"grep -q PRIVATE && echo '{says(candidate()).stdout}'")
        config = {"followups": {"enabled": True, "model": [str(model)]}}
        self.env["TIMER_CONFIG"] = str(self.home / "config.json")
        (self.home / "config.json").write_text(json.dumps(config))
        turn = json.dumps({"ref": "thread:a", "user": "PRIVATE", "assistant": "Later"})
        self.assertEqual(self.json("followup submit", turn)["event"], "queued")
        self.assertEqual(self.json("followup extract")["outcomes"], ["created"])
        self.assertEqual([p for p in self.data.iterdir() if b"PRIVATE" in p.read_bytes()], [])
