"""No line is misread, and every line that a refusal offers works."""

import json
import random
import re
import shlex
from datetime import datetime, timedelta
from functools import cache

from support.machine import Machine, MachineCase, instant
from support.slow import slow
from support.terminals import on_terminal
from support.typed_lines import NOW, ROWS
from timer.core import crontab


def friday_afternoon():
    machine = Machine()
    machine.clock.wall = instant(NOW)
    return machine


def words_of(line):
    return shlex.split(re.sub(r"(?<=\w)'(?=\w)", r"\\'", line))


def reply_to(words):
    return _reply_to(*words)


@cache
def _reply_to(*words):
    return json.loads(friday_afternoon().text(with_json(words)))


def with_json(words):
    end = words.index("--") if "--" in words else len(words)
    return [*words[:end], "--json", *words[end:]]


def meanings(reply):
    if reply["kind"] == "series":
        meaning = reply.get("cron") or f"every {reply['interval_seconds']:.0f}"
        if reply["until_at"]:
            meaning += f" until {reply['until_at'][5:16].replace('T', ' ')}"
        return [meaning + (f" x{reply['times']}" if "times" in reply else "")]
    return [f"+{reply['remaining_seconds']:.0f}", reply["due_at"][5:16].replace("T", " ")]


class TypedLines(MachineCase):
    def test_each_is_read_rightly_or_refused(self):
        for line, meaning, label in ROWS:
            with self.subTest(line):
                reply = reply_to(words_of(line))
                if not reply["ok"]:
                    self.assertEqual((reply["error"]["code"], meaning[-1]), ("invalid", "?"), reply)
                    continue
                self.assertIn(meaning.removesuffix("?"), meanings(reply), reply["label"])
                if label:
                    self.assertEqual(reply["label"], label)
                else:
                    self.assertRegex(reply["label"], r" timer$|^(at|every) ")

    @slow
    def test_every_line_that_a_refusal_offers_works(self):
        offered = 0
        for line, _, _ in ROWS:
            error = reply_to(words_of(line)).get("error", {})
            for hint in re.findall(r"`timer ([^`A-Z][^`]*)`", error.get("hint", "")):
                if not re.match("--help|status |at DATE", hint):
                    offered += 1
                    with self.subTest(line=line, hint=hint):
                        self.assertNotIn("error", reply_to(shlex.split(hint)))
        self.assertGreater(offered, 150)

    def test_a_refusal_offers_the_likely_reading_with_the_flags(self):
        for line, offer in {
            "10 mintues tea --wait": "timer 10 minutes tea --wait",
            "20m 3d print": "timer start 20m --label '3d print'",
            "1h 20 stew": "timer 1h 20m stew",
            "at 9am weekdays standup": "timer every weekdays at 9am standup",
            "at 9am pills every day": "timer every day at 9am pills",
            "at 9am pacific call --key k": "timer at 9am America/Los_Angeles call --key k",
            "at 6pm tomorrwo dinner": "timer at 6pm tomorrow dinner",
            "at 9am call bank on monday": "timer at 9am on monday call bank",
            "in 2 days call bank at 9am": "timer at in 2 days at 9am call bank",
            "every monday review": "timer every monday 9am review",
            "every 45m stretch until 5pm": "timer every 45m stretch --until 5pm",
            "at 9am in a couple of days call": "timer at 9am in 2 days call",
            "every 30m x4 fold": "timer every 30m fold --times 4",
            "every hour from 10pm to 2am on fridays check": "from 00:00 to 2am on sat",
            "every 3 hours from 10pm to 5am on sat feed": "from 01:00 to 5am on sun",
            "red beans 10 min --wait": "timer 10 min red beans --wait",
        }.items():
            self.assertIn(offer, friday_afternoon().run(line)[2], line)

    def test_a_flag_is_suggested_only_if_it_is_close(self):
        for line in ("every day at 9am --dry-run --count 9", "fire pw --wait"):
            self.assertNotIn("did you mean", self.m.run(line)[2])
        self.assertIn('did you mean "--key"', self.m.run("10m --kye k")[2])

    def test_run_remarks_on_an_hour_that_may_lack_its_pm(self):
        self.assertIn("add pm", friday_afternoon().run("run --at 5:30 -- true")[2])
        self.assertNotIn("add pm", friday_afternoon().run("run --at 5:30am -- true")[2])

    def test_run_takes_an_end_in_words(self):
        self.assertHas(self.m.json("run --every 8 hours 3 times -- true"), times=3)

    def test_a_countdown_labelled_with_a_path_gets_the_run_line(self):
        self.assertIn("`timer run --in 5m -- ./a.sh`", self.m.run("5m ./a.sh")[2])
        for line in ("5m --label ./b.sh", "5m salt/pepper"):
            self.assertNotIn("timer run", self.m.run(line)[2])

    def test_a_crontab_line_that_needs_an_interval_gets_the_run_line(self):
        (refused,) = crontab.read("*/90 * * * * echo ninety").refused
        self.assertIn("`timer run --every 90m -- /bin/sh -c 'echo ninety'`", refused.hint)

    def test_a_job_in_the_config_takes_a_recurrence_with_no_start_or_end(self):
        for every in ("other monday 7am", "hour for 3 days"):
            line = ["config", "set", "schedules.jobs.a", json.dumps({"every": every})]
            self.assertIn("no start or end", self.m.run(line)[2])
        self.m.text("""config set schedules.jobs.a '{"every": "weekday at 9am Asia/Tokyo"}'""")
        self.assertHas(self.m.json("status a"), cron="0 9 * * 1-5", timezone="Asia/Tokyo")

    @slow
    def test_whatever_is_accepted_the_confirmation_names_the_stored_instant(self):
        rng, accepted = random.Random(18), 0
        lines = [words_of(line) for line, _, _ in ROWS]
        pool = [word for words in lines for word in words[1:] if not word.startswith("-")]
        for _ in range(1500):
            words = list(rng.choice(lines))
            for _ in range(rng.randint(0, 2)):
                at = rng.randint(1, len(words))
                words[at : at + rng.randint(0, 1)] = [rng.choice(pool)]
            machine = friday_afternoon()
            machine.clock.advance(rng.randrange(400 * 86400))
            with self.subTest(shlex.join(words), now=machine.clock.iso(machine.clock.wall)):
                status, out, _ = on_terminal(machine, shlex.join(words))
                stored = machine.call("list")
                self.assertEqual((status, len(stored)), (2, 0) if status else (0, 1))
                if stored:
                    accepted += 1
                    due = instant(stored[0].get("due_at") or stored[0]["next_at"])
                    said = out.removeprefix(f"{stored[0]['label']}: ")
                    self.assertEqual(instant_named(said, machine.clock.wall), due, out)
        self.assertGreater(accepted, 500)


def instant_named(said, now):
    """Reads a confirmation as a person would."""
    if left := re.fullmatch(r"(?:(\d+)h )?(?:(\d+)m )?(\d+)s remaining\n", said):
        return now + sum(
            int(n or 0) * unit for n, unit in zip(left.groups(), (3600, 60, 1), strict=True)
        )
    today = datetime.fromisoformat(Machine().clock.iso(now)).replace(hour=0, minute=0, second=0)
    day, time = re.search(
        r"(today|tomorrow \(\w+\)|\w{3} \d+ \w{3}(?: \d{4})?) (\d\d:\d\d(?::\d\d)?)",
        said.rpartition("next: ")[2],
    ).groups()
    if day.startswith("to"):
        date = today + timedelta(days=day != "today")
    else:
        dated = day if day[-4:].isdigit() else f"{day} {today.year}"
        date = datetime.strptime(dated, "%a %d %b %Y")
    assert day == "today" or f"{date:%a}" in day, said
    return instant(f"{date:%Y-%m-%d}T{time}Z")
