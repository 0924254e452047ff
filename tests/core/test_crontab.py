import random
import unittest

from timer.core import cron
from timer.core.crontab import read


def one(text):
    found = read(text)
    assert not found.refused, found.refused
    (entry,) = found.entries
    return entry


class Jobs(unittest.TestCase):
    def test_a_job(self):
        entry = one("# nightly\n\n  05 2\t* * MON-Fri\t./backup.sh  --all # in full")
        self.assertEqual(
            entry[:-1],
            (
                *(3, "05 2 * * mon-fri", False, None),
                *(["/bin/sh", "-c", "./backup.sh  --all # in full"], None, {}, "backup"),
            ),
        )

    def test_macros(self):
        self.assertEqual(one("@Daily a")[1:3], ("@daily", False))
        self.assertEqual(one("@REBOOT a")[1:3], (None, True))

    def test_percent(self):
        for written, expected in {
            r"date +\%F": ("date +%F", None),
            "mail me%Dear me,%%bye": ("mail me", "Dear me,\n\nbye\n"),
            r"cat%50\% \n%": ("cat", "50% \\n\n"),
            "cat%": ("cat", None),
            r"echo a\\%b": ("echo a\\\\", "b\n"),
            "echo 'a%b'": ("echo 'a", "b'\n"),
            "echo \\": ("echo \\", None),
        }.items():
            entry = one(f"@daily {written}")
            self.assertEqual((entry.argv[2], entry.stdin), expected, written)

    def test_labels(self):
        for command, label in {
            "cd /srv && python3 manage.py clear_sessions --all": "manage-clear_sessions",
            "/usr/bin/flock -n /tmp/a.lock nice -n 5 /opt/sync.sh >/dev/null 2>&1": "sync",
            "test -x /bin/tidy && TOKEN=secret /bin/tidy": "tidy",
            "curl -fsS https://me:secret@example.org/ping": "curl",
            "sh -c 'git pull'": "git-pull",
            "> /tmp/log": "job",
        }.items():
            self.assertEqual(one(f"@daily {command}").label, label)

    def test_labels_that_differ_only_in_case_are_told_apart(self):
        found = read("@daily ./sync.sh\n@daily ./Sync.sh").entries
        self.assertEqual([entry.label for entry in found], ["sync", "Sync-2"])


class Variables(unittest.TestCase):
    def test_each_holds_for_the_lines_after_it(self):
        lines = ["@daily a", "SHELL=/bin/bash", "CRON_TZ=Asia/Tokyo", "@daily b", "CRON_TZ="]
        found = read("\n".join([*lines, "shell=x", "TZ=UTC", "@daily c"])).entries
        self.assertEqual(
            [(entry.argv[0], entry.zone, len(entry.variables)) for entry in found],
            [("/bin/sh", None, 0), ("/bin/bash", "Asia/Tokyo", 2), ("/bin/bash", None, 4)],
        )

    def test_quoting(self):
        for line, expected in {
            "A = two words  ": {"A": "two words"},
            "A=' kept '": {"A": " kept "},
            '"A B"=""': {"A B": ""},
            "A=it's # 5% b=c": {"A": "it's # 5% b=c"},
            "PATH=$HOME/bin:~/x": {"PATH": "$HOME/bin:~/x"},
            "LOGNAME=other": {},
        }.items():
            self.assertEqual(one(f"{line}\n@daily a").variables, expected)

    def test_what_may_surprise_is_noted(self):
        found = read('MAILTO=me\nMAILTO=""\nPATH=$PATH:/x\nA=$B\n@daily tar cf a-$(date +%F) b')
        self.assertEqual([note.line_number for note in found.notes], [1, 3, 5])
        self.assertIn("sends no mail", found.notes[0].text)


class Refusals(unittest.TestCase):
    def test_each_bad_line_is_named_and_costs_no_other(self):
        for line, fragment in {
            "61 * * * * a": "minute 61",
            "* * * *": "5 fields",
            "* * * * *": "no command",
            "@daily %input": "no command",
            "@fortnightly a": "unknown schedule",
            "0 0 31 2 * a": "never fires",
            "0 0 12 * * ? a": "time field",
            "0~30 * * * * a": "random",
            "0 * * * * -ns a": "option",
            "0 * * * * root a": "user's name",
            "@reboot deploy cd /srv && ./up": "user's name",
            "export A=1": "export",
            'A="b" # why': "closing quote",
            "back up the disk": "neither",
            "@daily a\0": "NUL",
            "@daily " + "a" * 40000: "limit",
        }.items():
            found = read(f"@hourly /bin/x\n{line}\n@weekly y")
            ((number, text, cause, hint),) = found.refused
            self.assertEqual((number, text, len(found.entries)), (2, line, 2))
            self.assertIn(fragment, cause)
            self.assertTrue(hint)

    def test_a_user_column(self):
        found = read("PATH=/bin\n17 * * * * root run-parts /etc/x\n@daily backup /opt/dump")
        self.assertEqual(found.entries, [])
        self.assertEqual(one(found.refused[1].hint.partition("write: ")[2]).argv[2], "/opt/dump")
        self.assertEqual(one("@daily backup /opt/dump").argv[2], "backup /opt/dump")
        self.assertEqual(read("@daily deploy /opt/dump", users={"deploy"}).entries, [])


class Properties(unittest.TestCase):
    def job(self, rng):
        timing = rng.choice(["@daily", "@reboot", "*/5 * * * *", "0 9 * jan mon", "01 2 3 4 7"])
        return timing, "".join(["./x", *rng.choices(["a", " b", "%c", r"\%", " #d", "=é"], k=2)])

    def test_keys_are_distinct_and_outlast_other_lines(self):
        for seed in range(200):
            rng = random.Random(seed)
            lines = [" ".join(self.job(rng)) for _ in range(12)]
            before = read("\n".join(lines)).entries
            for field in ("key", "label"):
                self.assertEqual(len({getattr(entry, field) for entry in before}), 12, seed)
            edited = [*rng.sample(lines, 8), "A=1", "CRON_TZ=UTC", "# note", "@hourly new", "junk"]
            rng.shuffle(edited)
            keys = {(lines[entry.line_number - 1], entry.key) for entry in before}
            after = {(edited[e.line_number - 1], e.key) for e in read("\n".join(edited)).entries}
            self.assertEqual([line for line, _ in after - keys], ["@hourly new"], seed)

    def test_twins_keep_their_keys_when_they_change_places(self):
        blocks = ["CRON_TZ=UTC\n@daily a", "CRON_TZ=Asia/Tokyo\n@daily a"]
        keys = [{e.zone: e.key for e in read("\n".join(b)).entries} for b in (blocks, blocks[::-1])]
        self.assertEqual((keys[0], len({*keys[0].values()})), (keys[1], 2))

    def test_a_file_as_people_save_it_reads_like_a_clean_one(self):
        for seed in range(200):
            rng = random.Random(seed)
            clean, messy = ["A=b c"], [" A\t= b c "]
            for timing, command in (self.job(rng) for _ in range(5)):
                gap = rng.choice([" ", "\t", " \t "])
                clean.append(f"{timing} {command}")
                messy += [gap] * rng.randrange(2)
                messy.append(gap.join(["", *timing.upper().split(), command, ""]))
            texts = "\n".join(clean) + "\n", rng.choice(["\r\n", "\n", "\r"]).join(messy)
            first, second = ([entry[1:] for entry in read(text).entries] for text in texts)
            self.assertEqual((first, len(first)), (second, 5), seed)

    def test_any_line_is_taken_or_refused(self):
        pieces = [*"*/-,%\\\"'= \t~@5é\x0b\xa0\ud800", "* ", "* * * * * ", "@daily ", "root ", "A="]
        rng, taken = random.Random(1), 0
        for _ in range(5000):
            line = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
            found = read(f"{line}\n")
            self.assertTrue(found.entries or found.refused or "=" in line or not line.strip(), line)
            for entry in found.entries:
                taken += bool(cron.parse(entry.expression))
                self.assertTrue(entry.label and entry.argv[2].strip(), line)
        self.assertGreater(taken, 100)
