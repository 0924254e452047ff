"""Each host's record of a turn, and what it prints of a fresh run: seeded, and damaged."""

import json
import random
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from support.machine import Machine, exited
from timer import hosts
from timer.hosts.fresh_runs import FreshRun
from timer.hosts.trackers import SentTurn
from timer.store.disk import Disk
from timer.system.launch import Launch
from timer_supervisor import contract
from timer_supervisor.hosts import with_inbox
from timer_supervisor.hosts.gemini import presence
from timer_supervisor.inbox.resuming import Progress
from turns import test_copilot as copilot
from turns import test_gemini_chats as gemini
from turns import test_opencode as opencode
from turns import test_pi as pi
from turns import test_transcripts as claude

SEEDS = 40
JUNK = [None, True, -1, 1.5, 10**400, "", "x", "\ud800", [], [[]], [{}], {}, {"type": {}}]
FOREIGN = [b"", b"Warning: slow", b"\xff\0", b"[1]", b'{"type": "new"}', b'{"cut": "sho']
LIMIT = "You've hit your usage limit."


def rollout(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def codex_step(number):
    info = {"total_token_usage": number, "last_token_usage": {"total_tokens": 7}}
    call = rollout("function_call", call_id="c", name="shell")
    return [call, rollout("token_count", info=info, rate_limits={"primary": {"used_percent": 1}})]


# The file's name, the prompt, a step that takes so many tokens, and the endings.
RECORDS = {
    "claude": (
        f"{pi.SESSION}.jsonl",
        claude.PROMPT,
        (lambda number: [claude.said(claude.TOOL, "tool_use", id=str(number))], 12),
        {
            "completed": [claude.said(usage={})],
            "limited": [claude.error("rate_limit")],
            "failed": [claude.error("server_error")],
        },
    ),
    "codex": (
        f"rollout-{pi.SESSION}.jsonl",
        rollout("item_completed", item={"type": "UserMessage", "content": [{"text": pi.MARK}]}),
        (codex_step, 7),
        {
            "completed": [rollout("task_complete")],
            "limited": [rollout("task_complete", error={"message": LIMIT})],
            "failed": [rollout("task_complete", error={"message": "No."})],
        },
    ),
    "copilot": (
        f"{pi.SESSION}/events.jsonl",
        copilot.PROMPT,
        (lambda number: copilot.WORKING, 7),
        {
            "completed": copilot.ANSWER[::2],
            "limited": [copilot.error("quota")],
            "failed": [copilot.error("query")],
        },
    ),
    "gemini": (
        "session.jsonl",
        gemini.PROMPT,
        (lambda number: [gemini.said(name=str(number), status="success"), gemini.RESULT], 7),
        {
            "completed": [{"type": "gemini", "content": "Done."}],
            "limited": [{"type": "error", "content": gemini.QUOTA}],
            "failed": [{"type": "error", "content": "No."}],
        },
    ),
    "pi": (
        f"0_{pi.SESSION}.jsonl",
        pi.PROMPT,
        (lambda number: [pi.reply("toolUse")], 7),
        {
            "completed": [pi.message("assistant", stopReason="stop")],
            "limited": [pi.message("assistant", stopReason="error", errorMessage="429")],
            "failed": [pi.message("assistant", stopReason="error", errorMessage="500")],
        },
    ),
}


def printed(answer, tokens):
    """By each host, for a run that succeeds."""
    usage = {"input_tokens": tokens - 1, "output_tokens": 1}
    spent = {"input": tokens, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
    pis = {"totalTokens": tokens, "cost": {"total": 0.5}}
    return {
        "claude": [
            {"type": "system", "session_id": pi.SESSION},
            {"type": "result", "subtype": "success", "result": answer, "usage": usage}
            | {"total_cost_usd": 0.5, "permission_denials": []},
        ],
        "codex": [
            {"type": "thread.started", "thread_id": pi.SESSION},
            {"type": "item.completed", "item": {"type": "agent_message", "text": answer}},
            {"type": "turn.completed", "usage": usage},
        ],
        "copilot": [
            copilot.event("assistant.message", content=answer),
            copilot.event("session.usage_record", usage={"inputTokens": tokens}),
            {"type": "result", "sessionId": pi.SESSION, "exitCode": 0},
        ],
        "gemini": [
            {"type": "init", "session_id": pi.SESSION},
            {"type": "message", "role": "assistant", "content": answer},
            {"type": "result", "status": "success", "stats": {"total_tokens": tokens}},
        ],
        "opencode": [
            {"type": "text", "sessionID": "ses_1", "part": {"text": answer}},
            {"type": "step_finish", "part": {"reason": "stop", "tokens": spent, "cost": 0.5}},
        ],
        "pi": [
            {"type": "session", "id": pi.SESSION},
            pi.message("assistant", answer, stopReason="stop", usage=pis) | {"type": "message_end"},
            {"type": "agent_settled"},
        ],
    }


def damaged(rng, value):
    """With one of its parts, at any depth, left out or of another kind."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
        return rng.choice(JUNK)
    copy = value.copy()
    place = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.15:
        del copy[place]
    else:
        copy[place] = damaged(rng, copy[place])
    return copy


def some_damaged(rng, lines):
    return [damaged(rng, line) if rng.random() < 0.5 else line for line in lines]


def in_pieces(rng, lines):
    """As a reader may find them: among lines that are no events, and cut anywhere."""
    rows = [row for line in lines for row in (rng.choice(FOREIGN), json.dumps(line).encode())]
    raw = rng.choice([b"\n", b"\r\n"]).join([*rows, b""])
    cuts = sorted(rng.sample(range(len(raw)), 2))
    return [raw[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


class Records(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="timer-test-")
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name).resolve()
        self.m = Machine(Disk(), HOME=str(self.home))
        Path(self.m.paths.state_folder, contract.FOLDER).mkdir(parents=True)
        patch = mock.patch.object(presence, "process_of", lambda *_: 7)
        patch.start()
        self.addCleanup(patch.stop)

    def follow(self, host, pieces):
        ctx, path = self.m.context(), self.home / RECORDS[host][0]
        path.parent.mkdir(exist_ok=True)
        with path.open("wb", buffering=0) as file:
            file.write(json.dumps({"sessionId": pi.SESSION}).encode() + b"\n")
            tracker = hosts.named(host).tracker(
                SentTurn(ctx.store, ctx.env, str(path), "e1", pi.MARK)
            )
            for piece in pieces:
                file.write(piece)
                tracker.look(None, asks_back=False)
        self.m.clock.advance(3)
        return tracker.look(None, asks_back=False)

    def turns(self):
        """Each comes after the end of somebody else's."""
        for host, (_, prompt, (step, tokens), endings) in RECORDS.items():
            for seed in range(SEEDS):
                rng = random.Random(seed)
                earlier, outcome = rng.choices(list(endings), k=2)
                steps = [line for number in range(seed % 4) for line in step(number)]
                lines = [*endings[earlier], prompt, *steps, *endings[outcome]]
                yield host, rng, lines, (outcome, seed % 4 * tokens)

    def test_a_turn_is_read_the_same_however_its_lines_arrive(self):
        for host, rng, lines, expected in self.turns():
            seen = self.follow(host, in_pieces(rng, lines))
            self.assertEqual((seen.outcome, seen.tokens or 0), expected, (host, lines))

    def test_damaged_lines_leave_what_can_be_stored(self):
        for host, rng, lines, _ in self.turns():
            with self.subTest(host, lines=(lines := some_damaged(rng, lines))):
                seen = self.follow(host, in_pieces(rng, lines))
                self.assertIsInstance(seen.tokens or 0, int)
                self.assertIsInstance(seen.detail or "", str)


class OpenCodeMessages(unittest.TestCase):
    def follow(self, rng, change):
        machine = Machine()
        service, ctx = opencode.Service(machine), machine.context()
        service.inbox.append(opencode.message_id("e1"))
        tracker = hosts.named("opencode").tracker(
            SentTurn(ctx.store, ctx.env, "ses_1", "e1", pi.MARK)
        )
        service.begin()
        for _ in range(steps := rng.randrange(25)):
            service.step("tool-calls")
            if rng.random() < 0.1:
                tracker.look(ctx.runner(), asks_back=False)
        service.add("idle", **change)
        return tracker.look(ctx.runner(), asks_back=False), steps

    def test_each_step_counts_once_whenever_it_is_looked_at(self):
        endings = {"succeeded": "completed", "failed": "failed", "interrupted": "withdrawn"}
        for seed in range(SEEDS):
            theirs = (rng := random.Random(seed)).choice([*endings, *JUNK])
            seen, steps = self.follow(rng, {"outcome": theirs})
            expected = endings.get(str(theirs), "unknown"), 10 * steps
            self.assertEqual((seen.outcome, seen.tokens or 0), expected, seed)


class FreshRuns(unittest.TestCase):
    def setUp(self):
        self.store = Machine(HOME="/no/such/home").context().store

    def judged(self, host, pieces):
        child = Launch("approved", [], "/project", {"HOME": "/no/such/home"})
        run = FreshRun(host, child, self.store.config.checked(), self.store)
        for piece in pieces:
            run.hear(piece)
        return run.judge(exited(), report := {"outcome": "succeeded", "summary": ""}), report

    def test_every_host_has_a_sample(self):
        self.assertCountEqual(printed("", 1), contract.HOSTS)

    def test_a_run_is_read_the_same_however_its_lines_arrive(self):
        for rng in map(random.Random, range(SEEDS)):
            answer = "".join(rng.choices(["Done.", "\n", '"', "é", "\u2028", "{}", LIMIT], k=4))
            for host, lines in printed(answer, tokens := rng.randint(1, 10**6)).items():
                said, report = self.judged(host, in_pieces(rng, lines))
                found = said, report["outcome"], report["tokens"], "ref" in report
                self.assertEqual(found, (answer, "succeeded", tokens, True), host)

    def test_damaged_lines_do_not_cost_a_run_its_ending(self):
        for rng in map(random.Random, range(SEEDS)):
            for host, whole in printed("Done.", 7).items():
                with self.subTest(host, lines=(lines := some_damaged(rng, whole))):
                    said, report = self.judged(host, in_pieces(rng, lines))
                    self.assertIsInstance(said, str)
                    self.assertIn(report["outcome"], ("succeeded", "failed", "unknown"))
                    self.assertIsInstance(report.get("tokens", 0), int)

    def test_damaged_lines_do_not_stop_a_resume(self):
        for rng in map(random.Random, range(SEEDS)):
            for host, whole in printed("Done.", 7).items():
                for line in some_damaged(rng, whole) if contract.HOSTS[host].has_inbox else ():
                    with_inbox(host).read_resume(line, progress := Progress())
                    self.assertIsInstance(progress.said, str, line)
