import json
import random
import unittest

from timer.core.errors import TimerError
from timer.core.schedules.gates import read_verdict, says_nothing
from timer.core.stored_commands import to_argv


class Verdicts(unittest.TestCase):
    def test_the_last_line_decides(self):
        for stdout, expected in {
            "": ("wake", None, None),
            'noise\n{"wake": false}\n\n': ("skip", None, None),
            '{"wake": false}\nnoise': ("wake", '{"wake": false}\nnoise', None),
            '{"wake": true, "context": "red", "deliver": "no"}': ("wake", "red", None),
            '{"wake": false, "context": "no", "deliver": "fine"}': ("skip", None, "fine"),
            '{"wake": "false"}': ("wake", '{"wake": "false"}', None),
            '{"wake": false, "deliver": 3}': ("wake", '{"wake": false, "deliver": 3}', None),
            "heartbeat_ok\r\n": ("skip", None, None),
            "NO_REPLY": ("skip", None, None),
            "checked\n**HEARTBEAT_OK**\n": ("skip", None, None),
            "```\nNO_REPLY\n```\n": ("skip", None, None),
            '{"wakeAgent": false}': ("skip", None, None),
            '{"wakeAgent": false, "context": {"new": 0}}': ("skip", None, None),
            '{"wakeAgent": true, "context": "red"}': ("wake", "red", None),
            '{"wakeAgent": false, "wake": true}': ("wake", None, None),
            '{"wakeAgent": "false"}': ("wake", '{"wakeAgent": "false"}', None),
            "NO_REPLY yet": ("wake", "NO_REPLY yet", None),
            "[SILENT] all green": ("skip", None, "all green"),
            "x" * 5000: ("wake", "x" * 4000, None),
        }.items():
            verdict = read_verdict(stdout)
            self.assertEqual((verdict.name, verdict.context, verdict.deliver), expected, stdout)

    def test_a_word_says_nothing_only_by_itself(self):
        for word in ("NO_REPLY", "heartbeat_ok", r"NO\_REPLY"):
            for form in ("%s", " %s.\n", "**%s**", "__%s__.", "`%s`", "> *%s*", "## %s", '"%s"'):
                self.assertTrue(says_nothing(form % word), form)
            self.assertTrue(says_nothing(f"```text\r\n{word}\r\n```"))
            for form in ("%s?", "not %s", "**%s**, but", "~~%s~~", "red\n%s", "```red\n%s\n```"):
                self.assertFalse(says_nothing(form % word), form)
        self.assertFalse(says_nothing(""))

    def test_state_that_cannot_be_kept_fails_open(self):
        for state in ('"' + "x" * 70000 + '"', "[" * 100 + "]" * 100):
            self.assertEqual(read_verdict(f'{{"wake":false,"state":{state}}}').name, "failed_open")

    def test_only_a_clear_skip_skips(self):
        rng = random.Random(1)
        pieces = [*'{}[]",:\n ', '"wake"', "false", "true", '"cost"', '"state"', "NaN", "1e999"]
        pieces += ['{"wake":false', '{"wake":false,"cost":', "2}"]
        skips = 0
        for _ in range(5000):
            stdout = "".join(rng.choices(pieces, k=rng.randint(0, 5)))
            verdict = read_verdict(stdout)
            json.dumps([verdict.cost, verdict.state], allow_nan=False)
            if verdict.name == "skip":
                skips += 1
                self.assertIs(json.loads(stdout.strip().split("\n")[-1])["wake"], False)
        self.assertGreater(skips, 0)


class CommandLines(unittest.TestCase):
    def test_words_are_split_and_operators_go_to_the_shell(self):
        self.assertEqual(to_argv("it", "grep -q 'a|b' \"x y\""), ["grep", "-q", "a|b", "x y"])
        self.assertEqual(to_argv("it", r"echo \& '$x'"), ["echo", "&", "$x"])
        for line in ("a && b", "a | b", "a > b", "a; b", 'echo "$HOME"', "A=1 make"):
            self.assertEqual(to_argv("it", line), ["sh", "-c", line])

    def test_what_is_not_a_command(self):
        for command in ("", "  ", "'open", [], ["a", 1], ["a\0"]):
            with self.subTest(command), self.assertRaises(TimerError):
                to_argv("it", command)
