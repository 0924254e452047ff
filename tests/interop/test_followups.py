"""Follow-ups with the real Codex and Claude Code: their hooks, and the presets that run them."""

import json
import time

from rig import Claude, Codex, HostCase, Terminal

from support.manual import recipe
from support.processes import ROOT, eventually
from timer.core.followups.host_turns import PROMPT_OPENING

ENABLE = recipe("docs/followups.md", "Have a model find them")
NOTIFY = recipe("docs/followups.md", "Have a model find them", "toml")
STOP_HOOK = json.loads(recipe("docs/followups.md", "Have a model find them", "json"))
PROMISE = "It is out. I will look at the error rate later."
CANDIDATE = {
    "itemId": "t1",
    "text": "Look at the error rate",
    "dueInSecondsEarliest": 1,
    "confidence": 0.9,
}


def tools_offered(request):
    """Newer Codex models get theirs as an item of the input."""
    items = request.body.get("input", ())
    return [tool for part in (request.body, *items) for tool in part.get("tools") or ()]


class FollowupCase(HostCase):
    def enable(self, model):
        self.command(["sh", "-ec", ENABLE.replace("codex", model)])
        self.json("config set followups.debounce 0s")
        self.json("config set heartbeat.interval 1s")
        self.model.answer = self.answer

    def answer(self, request):
        if PROMPT_OPENING in request.text:
            found = [CANDIDATE] if PROMISE in request.text else []
            return f"```json\n{json.dumps({'candidates': found})}\n```"
        return PROMISE if request.is_turn and "Ship the canary" in request.text else "ok"

    def extractions(self):
        return [request for request in self.model.requests if PROMPT_OPENING in request.text]

    def queued(self):
        path = self.data / "followups.json"
        turns = json.loads(path.read_text())["turns"] if path.exists() else []
        return [(turn["origin"]["ref"], turn["user"], turn["assistant"]) for turn in turns]

    def extract_unseen(self):
        """Extract a turn that no host has seen, and check that it leaves no trace anywhere."""
        self.json(
            "followup submit", json.dumps({"ref": "thread:a", "assistant": "UNSEEN " + PROMISE})
        )
        self.assertEqual(self.json("followup extract")["turns"], 1)
        self.assertEqual(tools_offered(self.extractions()[-1]), [])
        found = self.command(["grep", "-rl", "UNSEEN", self.home, self.env["TMPDIR"]], check=False)
        self.assertEqual(found.stdout, "")


class CodexTest(FollowupCase):
    def test_a_promise_comes_back_to_its_thread(self):
        codex = Codex(self, NOTIFY)
        self.enable("codex")
        self.daemon(f"--hook {self.supervisor}")
        _, thread = codex.open("Ship the canary")
        turn = self.model.wait_for("dismiss silently")
        self.assertEqual(turn.thread, thread)
        self.assertIn(CANDIDATE["text"], turn.text)
        # The follow-up's own turn is read too; neither the title's nor an extraction's is.
        eventually(lambda: len(self.extractions()) == 2 and not self.queued(), 60)
        self.assertEqual([r.text.count('"assistant":') for r in self.extractions()], [1, 1])
        [item] = self.json("followup list --all")["followups"]
        self.assertEqual((item["state"], item["ref"]), ("delivered", f"thread:{thread}"))

    def test_the_stop_hook_once_the_user_has_trusted_it(self):
        codex = Codex(self)
        (codex.folder / "hooks.json").write_text(json.dumps(STOP_HOOK))
        self.enable("codex")
        terminal = Terminal(self, ["codex", "--no-daemon", "Ship the canary"])
        terminal.wait_for("Trust all and continue")

        def trust():  # Codex ignores keys for a moment after it opens a question.
            terminal.press("2\r")
            time.sleep(1)
            return "trusted_hash" in (codex.folder / "config.toml").read_text()

        eventually(trust)
        thread = self.model.wait_for("Ship the canary").thread
        self.assertEqual(
            eventually(self.queued), [(f"thread:{thread}", "Ship the canary", PROMISE)]
        )

    def test_the_preset_has_no_tools_with_any_model_and_runs_no_hook(self):
        spy = self.script("spy", 'touch "$HOME/notified"')
        codex = Codex(self, f'notify = ["{spy}"]')
        self.command(["codex", "mcp", "add", "my-timer", "--", "timer", "mcp"])
        self.enable("codex")
        config = (codex.folder / "config.toml").read_text()
        catalog = json.loads(self.command(["codex", "debug", "models"]).stdout)["models"]
        for name in ("mock", *(model["slug"] for model in catalog)):
            (codex.folder / "config.toml").write_text(config.replace('"mock"', f'"{name}"', 1))
            self.extract_unseen()
            self.assertEqual(self.extractions()[-1].body["model"], name)
        self.assertFalse((self.home / "notified").exists())
        codex.closed("hello")  # The same checks do notice an ordinary turn.
        self.assertTrue(tools_offered(self.model.requests[-1]))
        eventually((self.home / "notified").exists)

    def test_the_benchmark_scores_a_model_that_finds_only_the_first_promise(self):
        Codex(self)
        lines = (ROOT / "contrib/bench/extraction_turns.jsonl").read_text().splitlines()
        first = next(turn for turn in map(json.loads, lines) if turn["has_followup"])
        self.model.answer = lambda request: json.dumps(
            {"candidates": [CANDIDATE] * (first["user"] in request.text)}
        )
        measure = recipe("docs/followups.md", "Measure the model first")
        out, err = self.launch(["sh", "-ec", measure], cwd=ROOT).communicate(timeout=280)
        for line in ("valid at once: 40/40", "precision: 1/1", "recall: 1/20"):
            self.assertIn(line, out, err)


class ClaudeTest(FollowupCase):
    def test_the_stop_hook_submits_and_the_preset_extracts(self):
        claude = Claude(self, STOP_HOOK)
        self.enable("claude")
        session = claude.closed("Ship the canary")
        self.assertEqual(self.queued(), [(f"claude:{session}", "Ship the canary", PROMISE)])
        [item] = self.json("followup extract")["followups"]
        self.assertEqual((item["ref"], self.queued()), (f"claude:{session}", []))

    def test_the_preset_has_no_tools_and_runs_no_hook(self):
        hook = {"type": "command", "command": 'touch "$HOME/notified"'}
        claude = Claude(self, {"hooks": {"Stop": [{"hooks": [hook]}]}})
        self.command(["claude", "mcp", "add", "--scope", "user", "timer", "--", "timer", "mcp"])
        self.enable("claude")
        self.extract_unseen()
        self.assertFalse((self.home / "notified").exists())
        claude.closed("hello")
        self.assertTrue((self.home / "notified").exists())

    def test_a_hook_that_cannot_queue_does_not_prolong_the_turn(self):
        claude = Claude(self, STOP_HOOK)
        self.enable("claude")
        self.data.mkdir(parents=True, exist_ok=True)
        (self.data / "followups.json").write_text("damaged")
        claude.closed("Ship the canary")
        self.assertEqual(len(self.model.turns()), 1)
