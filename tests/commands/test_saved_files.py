"""A crontab, each kind of plan and the config, as people's editors save them."""

import json
import re

from support.plan_files import SAMPLES, sample
from support.pools import PoolCase, task
from timer.core.documents import POOL

CRONTAB = """\
# Nightly
CRON_TZ=Europe/Berlin
30 2 * * mon-fri ./backup.sh café
  @daily tidy
"""
CONFIG = {
    "retention": "9d",
    "schedules": {"jobs": [{"key": "café", "cron": "0 2 * jan mon"}], "enabled": False},
}
OWN_PLAN = [task("café", complexity="low"), task("b", blocked_by=["café"])]
SAVINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with a mark": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs": lambda text: re.sub(r"(?m)^(  )+", lambda m: m[0].replace("  ", "\t"), text).encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "blank lines": lambda text: f"\n{text}".replace("\n", "\n\n").encode(),
}


def in_capitals(pattern, text):
    changed = re.sub(pattern, lambda found: found[0].upper(), text)
    assert changed != text, pattern
    return changed.encode()


class SavedFiles(PoolCase):
    def check(self, read, text):
        """Returns what the clean file gives."""
        clean = read(text.encode())
        for name, save in SAVINGS.items():
            with self.subTest(name, text=text[:40]):
                self.assertEqual(read(save(text)), clean)
        with self.assertRefused("invalid", "not valid UTF-8 at line"):
            read(f"{text}é.".encode("cp1252", errors="replace"))
        return clean

    def crontab(self, raw):
        (path := self.root / "crontab").write_bytes(raw)
        reply = self.m.call("import crontab", file=str(path), dry_run=True)
        return [job | {"line_number": 0} for job in reply["jobs"]], reply["refused"]

    def plan(self, raw):
        self.setUp()
        (self.root / "plan").write_bytes(raw)
        reply = self.do("plan", file="plan")
        with self.m.context().read() as tx:
            (role,) = tx.store.roles(POOL)
            tasks = tx.document(POOL, role)["tasks"]
        fields = ("task_id", "title", "blocked_by", "priority", "complexity", "changes_nothing")
        found = [[*map(each.get, fields), each["description"].split()] for each in tasks]
        return found, reply["source"], reply["warnings"]

    def config(self, raw):
        self.disk.put(self.m.paths.config, raw)
        return self.m.context().store.config.checked()

    def test_a_crontab(self):
        jobs, refused = self.check(self.crontab, CRONTAB)
        self.assertEqual([job["command"] for job in jobs], ["./backup.sh café", "tidy"])
        self.assertEqual(self.crontab(in_capitals("mon-fri|@daily", CRONTAB)), (jobs, refused))

    def test_a_plan_of_timers_own(self):
        for text in (json.dumps(OWN_PLAN, indent=2), "\n".join(map(json.dumps, OWN_PLAN))):
            clean = self.check(self.plan, text)
            self.assertEqual([row[2] for row in clean[0]], [[], ["café"]])
            self.assertEqual(self.plan(in_capitals('"low"', text)), clean)
            with self.assertRefused("invalid", 'no field "BLOCKED_BY"'):
                self.plan(in_capitals("blocked_by", text))

    def test_the_plans_of_other_tools(self):
        for path in sorted(SAMPLES.iterdir()):
            self.assertTrue(self.check(self.plan, sample(path.name))[0], path.name)

    def test_their_ticks_and_statuses_in_capitals(self):
        words = r'\[x\]|(?<="status":) ?"[^"]*"|(?<="priority":) ?"[^"]*"'
        for name in ("beads.jsonl", "taskmaster.json", "checklist.md", "kiro.md", "spec-kit.md"):
            text = sample(name)
            self.assertEqual(self.plan(in_capitals(words, text)), self.plan(text.encode()), name)

    def test_their_ids_and_marks_in_small_letters(self):
        for text in (sample("spec-kit.md"), "- [ ] 1. (P) One\n- [ ] 2. (P) Two\n"):
            typed = re.sub(r"\bT\d+|\[(P|US\d)\]|\(P\)", lambda found: found[0].lower(), text)
            self.assertNotEqual(typed, text)
            ours, clean = (self.plan(each.encode()) for each in (typed, text))
            self.assertEqual(str(ours).lower(), str(clean).lower())
            self.assertEqual([row[0] for row in ours[0]], [row[0] for row in clean[0]])

    def test_the_config(self):
        clean = self.check(self.config, text := json.dumps(CONFIG, indent=2, ensure_ascii=False))
        self.assertHas(clean, retention=9 * 86400)
        self.assertHas(self.config(in_capitals("9d|jan mon", text)), retention=9 * 86400)
        with self.assertRefused("invalid", "RETENTION"):
            self.config(in_capitals("retention", text))
