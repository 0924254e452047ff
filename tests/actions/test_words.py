"""`run` takes the words that `at` and `every` do, and takes no label from its user."""

import re

from actions.case import RunCase


class Words(RunCase):
    def test_every_takes_the_same_phrases_and_ends(self):
        fields = ("cron", "timezone", "interval_seconds", "next", "until_at")
        for number, (phrase, flags) in enumerate(
            (
                ("15m", "--until 2h"),
                ("'weekday at 9am'", "--until 2030-01-31"),
                ("'monday at 7am Europe/Berlin'", "--until forever"),
                ("'2 weeks at 7am'", "--from monday --times 3"),
            )
        ):
            rings = self.m.json(f"every {phrase} --key a{number} {flags}")
            runs = self.m.json(f"run --every {phrase} --key b{number} {flags} -- ok")
            self.assertEqual((rings["ok"], runs["ok"]), (True, True), (rings, runs))
            self.assertEqual(*([reply.get(name) for name in fields] for reply in (rings, runs)))

    def test_what_could_never_run_is_refused(self):
        for flags in ("--every 1h --until 10m", "--every someday", "--from monday"):
            self.assertEqual(self.m.error(f"run {flags} -- ok"), "invalid", flags)

    def test_the_line_that_is_offered_works_as_typed(self):
        for number, line in enumerate(
            ("start 1h", "at 2am", "every 'weekday at 9am'", "cron @daily")
        ):
            said = self.m.run(f"{line} -- ./job{number} --fast")[2]
            [offered] = re.findall("`timer (run .*?)`", said)
            self.assertEqual(self.m.json(offered)["action"]["argv"], [f"./job{number}", "--fast"])

    def test_at_takes_a_usage_limit_message(self):
        said = "You've hit your usage limit. Try again at 3:57 PM."
        reply = self.m.json(f'run --at "{said}" -- ok')
        self.assertIn("T15:5", reply["due_at"])

    def test_a_live_label_keeps_its_name(self):
        for word in ("run", "logs", "import"):
            self.m.text(f"start 1h --label {word}")
            status, out, note = self.m.run(word)
            self.assertEqual((status, out.partition(":")[0]), (0, word))
            self.assertIn(f"timer help {word}", note)
        self.assertEqual(self.m.json("run -- ok")["label"], "ok")

    def test_a_command_that_only_waits_is_named_after_itself(self):
        self.assertEqual(self.m.json("run -- sleep 60")["label"], "sleep")
