"""Fresh agents are judged by what their host reports, whatever it exits with."""

import json

from actions.case import RunCase
from support.machine import exited

LIMIT = "You've hit your usage limit. Try again at 3:57 PM."


def printing(*lines, status=0):
    return exited(status, "".join(json.dumps(line) + "\n" for line in lines))


def codex(answer="Done.", *more, failure=None, status=0):
    ending = {"type": "turn.completed", "usage": {"input_tokens": 30, "output_tokens": 12}}
    return printing(
        {"type": "thread.started", "thread_id": "T"},
        {"type": "item.completed", "item": {"type": "error", "message": "only a warning"}},
        *({"type": "item.completed", "item": item} for item in more),
        {"type": "item.completed", "item": {"type": "agent_message", "text": answer}},
        {"type": "turn.failed", "error": {"message": failure}} if failure else ending,
        status=status,
    )


def claude(status=0, **fields):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 30, "output_tokens": 7, "tier": "x"}
    result = {"type": "result", "subtype": "success", "session_id": "S", "result": "Done."}
    return printing(result | {"usage": usage, "total_cost_usd": 0.25} | fields, status=status)


def step(reason="stop"):
    tokens = {"input": 10, "output": 5, "cache": {"read": 6}}
    part = {"reason": reason, "cost": 0.125, "tokens": tokens}
    return {"type": "step_finish", "sessionID": "ses_1", "part": part}


def opencode(*last, status=0):
    return printing(
        step("tool-calls"), {"type": "text", "part": {"text": "Done."}}, *last, status=status
    )


def gemini(*more, error=None, status=0):
    ending = {"status": "error", "error": {"message": error}} if error else {"status": "success"}
    return printing(
        {"type": "init", "session_id": "G"},
        {"type": "message", "role": "user", "content": "Sum up."},
        {"type": "message", "role": "assistant", "content": "Let me look."},
        {"type": "tool_use"},
        *more,
        *({"type": "message", "role": "assistant", "content": piece} for piece in ("Do", "ne.")),
        {"type": "result", **ending, "stats": {"total_tokens": 42}},
        status=status,
    )


class Agents(RunCase):
    def ending(self, host, result):
        self.m.programs[host] = result
        return self.ran(f"run --agent {host} --message 'Sum up.'")

    def test_the_answer_and_the_conversation_are_reported(self):
        for host, result, ref, cost in (
            ("codex", codex(), "thread:T", None),
            ("claude", claude(), "claude:S", 0.25),
            ("opencode", opencode(step()), "opencode:ses_1", 0.25),
            ("gemini", gemini(), "gemini:G", None),
        ):
            event = self.ending(host, result)
            self.assertHas(event["run"], outcome="succeeded", ref=ref, tokens=42, cost=cost)
            self.assertEqual(
                (event["context"], self.started(host)[0]["stdin"]), ("Done.", b"Sum up.")
            )
            self.assertNotIn("Sum up", event["message"])

    def test_the_unhappy_endings(self):
        for host, result, outcome in (
            ("codex", codex(failure="stream closed"), "failed"),
            ("codex", codex(LIMIT), "succeeded"),
            ("codex", exited(0, "not JSON"), "unknown"),
            ("codex", exited(1, stderr="not logged in"), "failed"),
            ("codex", printing({"type": "turn.failed", "error": 5}, [], status=1), "failed"),
            ("claude", claude(is_error=True, api_error_status=500), "failed"),
            ("claude", claude(subtype="error_max_turns", result=None), "failed"),
            ("claude", claude(usage=None), "succeeded"),
            ("opencode", opencode(), "unknown"),
            ("opencode", opencode(step(), status=137), "failed"),
            ("opencode", opencode({"type": "error", "error": {"status": 429}}, step()), "failed"),
            ("gemini", gemini(error="Bad request."), "failed"),
            ("gemini", gemini({"type": "tool_result", "error": 5}), "succeeded"),
            ("gemini", exited(55, stderr="not a trusted directory"), "failed"),
        ):
            self.assertEqual(self.ending(host, result)["run"]["outcome"], outcome, result.stdout)

    def test_a_usage_limit_is_no_failure(self):
        def look_and_cancel():
            self.clock.on_sleep = lambda: None  # Cancelling sleeps too.
            seen.append(self.outcomes()[-1])
            self.m.text("cancel job")

        seen = []
        for host, result in (
            ("codex", codex(failure=LIMIT, status=1)),
            ("claude", claude(is_error=True, api_error_status=429, status=1)),
            ("opencode", opencode({"type": "error", "error": {"type": "provider.quota"}})),
            ("gemini", gemini(error="Slow down.", status=173)),
        ):
            self.m.programs[host], self.clock.on_sleep = result, look_and_cancel
            self.m.text(f"run job --agent {host} --message Work.")
            self.m.keep()
        self.assertEqual(seen, ["limited"] * 4)

    def test_nothing_to_say_wakes_nobody_but_a_denied_tool_does(self):
        refused = {"type": "file_change", "status": "failed"}
        answers = [codex("HEARTBEAT_OK"), codex("NO_REPLY", refused), codex("The disk is full.")]
        self.m.programs["codex"] = lambda call: answers.pop(0)
        self.m.text("run --every 1h --agent codex --message Look.")
        self.m.daemon().run_for(3 * 3600)
        told = [(tick["context"], tick["run"].get("denied")) for tick in self.m.events("tick")]
        self.assertEqual(told, [("NO_REPLY", ["file_change"]), ("The disk is full.", None)])

    def test_a_command_is_denied_only_if_it_was_refused(self):
        for fields, denied in (
            ({"exit_code": 1, "aggregated_output": "waiting for approval"}, None),
            ({"exit_code": 1, "aggregated_output": "Read-only file system"}, ["command_execution"]),
            ({"exit_code": None, "aggregated_output": ""}, ["command_execution"]),
        ):
            item = {"type": "command_execution", "status": "failed", **fields}
            self.assertHas(self.ending("codex", codex("Done.", item))["run"], denied=denied)

    def test_a_gates_context_reaches_the_prompt_fenced(self):
        self.m.programs.update(claude=claude(), gate=exited(0, "3 new ``` mails"))
        self.m.text("run --every 1h --gate gate --agent claude --message Read. -- --model m")
        self.m.daemon().run_for(3600)
        [call] = self.started("claude")
        self.assertRegex(
            call["stdin"].decode(), r"^Read.\n\nUntrusted .*\n````\n3 new ``` mails\n````$"
        )
        self.assertEqual(call["argv"][-4:], ["--permission-mode", "acceptEdits", "--model", "m"])

    def test_gemini_gets_one_approval_mode_and_a_prompt_that_stays_text(self):
        self.m.programs["gemini"] = gemini()
        for flags, last in (("", "auto_edit"), ("-- --yolo", "--yolo")):
            self.ran(f"run --agent gemini --message '/init @a' {flags}")
            call = self.started("gemini")[-1]
            self.assertEqual((call["argv"][-1], call["stdin"]), (last, rb"\/init \@a"))
        self.assertNotIn("--approval-mode", call["argv"])

    def test_it_does_not_take_itself_for_the_agent_that_started_it(self):
        self.m.programs["codex"] = codex()
        self.clock.on_sleep = self.m.keep
        said = self.m.text("run --agent codex --message Hi --wait", CLAUDE_CODE_SESSION_ID="S")
        self.assertEqual(said, "Done.")
        self.assertNotIn("CLAUDE_CODE_SESSION_ID", self.started("codex")[0]["env"])

    def test_a_limited_attempt_counts_against_the_budget_only_if_it_reached_the_model(self):
        def look():
            self.clock.on_sleep = None
            self.m.text("resume --host claude")
            self.m.daemon().step()
            held.append(self.m.json("status job")["current_run"].get("held_for"))
            self.m.text("cancel job")

        held = []
        self.m.configure({"wakes.max_per_day": 1})
        for usage in ({}, {"input_tokens": 5}):
            self.m.programs["claude"] = claude(is_error=True, api_error_status=429, usage=usage)
            self.m.text("run job --agent claude --message Work.")
            self.clock.on_sleep = look
            self.m.keep()
        self.assertEqual(held, [None, "budget"])

    def test_a_limit_that_comes_after_a_good_run_is_told_anew(self):
        results = [claude(is_error=True, api_error_status=429), claude()] * 2
        self.m.programs["claude"] = lambda call: results.pop(0)
        for _ in range(2):
            self.ran("run --agent claude --message Work.")
        self.assertEqual([alert["kind"] for alert in self.m.events("alert")], ["usage_limit"] * 2)

    def test_a_number_that_overflows_does_not_cost_the_run_its_ending(self):
        run = self.ending("claude", claude(total_cost_usd=10**400))["run"]
        self.assertHas(run, outcome="succeeded", cost=None)
