import json
import random

from support.machine import MachineCase
from timer.store import settings


class Editing(MachineCase):
    def written(self):
        return json.loads(self.disk.get(self.m.paths.config))

    def test_set_get_and_unset(self):
        self.assertEqual(self.m.text("config get quiet_hours.start"), "22:00")
        self.m.text("config set quiet_hours.enabled true")
        self.m.text("config set schedules.max_jobs 5")
        self.m.text("""config set delivery.retry_delays '["5s"]'""")
        self.m.text("config set heartbeat.checks.db 'pg_isready -q'")
        self.assertEqual(self.m.json("config get schedules.max_jobs")["value"], 5)
        self.m.text("config unset schedules.max_jobs")
        expected = {
            "quiet_hours": {"enabled": True},
            "delivery": {"retry_delays": ["5s"]},
            "heartbeat": {"checks": {"db": "pg_isready -q"}},
        }
        self.assertEqual(self.written(), expected)

    def test_a_key_of_a_feature_that_is_off_says_so(self):
        self.assertIn("quiet_hours.enabled", self.m.run("config set quiet_hours.start 23:00")[2])

    def test_bad_keys_and_values_store_nothing(self):
        self.assertIn("retention", self.m.json("config set retenton 1d")["error"]["hint"])
        for words in (
            "retention soon",
            "quiet_hours.end 25:00",
            "schedules.max_jobs 0",
            "quiet_hours.timezone Mars",
        ):
            self.assertEqual(self.m.error(f"config set {words}"), "invalid", words)
        self.assertIsNone(self.disk.get(self.m.paths.config))

    def test_a_misspelt_key_can_be_removed(self):
        self.m.configure({"quiet_hours": {"strat": "21:00", "end": "06:00"}})
        self.assertIn("quiet_hours.start", self.m.json("config list")["error"]["hint"])
        self.m.text("config unset quiet_hours.strat")
        self.assertEqual(self.written(), {"quiet_hours": {"end": "06:00"}})

    def test_files_as_editors_save_them(self):
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be"):
            self.disk.put(self.m.paths.config, '{\r\n "retention": "9d"\r\n}\r\n'.encode(encoding))
            self.assertEqual(self.m.text("config get retention"), "9d")

    def test_a_broken_file_is_located_and_kept_and_stops_no_timer(self):
        self.disk.put(self.m.paths.config, '{\n "retention" "9d"}')
        for line in ("config list", "config set retention 1d"):
            self.assertIn("line 2, column 14", self.m.json(line)["error"]["message"])
        self.m.text("1s tea")
        self.assertEqual(self.m.json("wait tea")["event"], "expired")

    def test_the_usual_slips_are_named(self):
        slips = {
            '{"a": 1,\n}': "comma",
            "// mine\n{}": "comments",
            "```json\n{}": "fence",
            "{'a': 1}": "quotes",
        }
        for text, cause in slips.items():
            self.disk.put(self.m.paths.config, text)
            self.assertIn(cause, self.m.json("config list")["error"]["message"])

    def test_any_value_is_accepted_or_refused_clearly(self):
        rng = random.Random(1)
        atoms = [
            None,
            True,
            0,
            -1,
            1.5,
            1e308,
            10**400,
            "",
            "5m",
            "UTC",
            "\0",
            "a b",
            "../x",
            "22:00",
        ]
        fields = ["key", "cron", "every", "gate", "tz", "payload", "x"]

        def value(depth):
            kind = rng.randrange(3) if depth else 0
            items = [value(depth - 1) for _ in range(rng.randrange(3) if kind else 0)]
            return [rng.choice(atoms), items, {rng.choice(fields): item for item in items}][kind]

        for _ in range(1500):
            self.m.configure({rng.choice(list(settings.TABLE)): value(3)})
            problem = self.m.context().store.config.problem()
            self.assertTrue(problem is None or self.m.paths.config in problem.message)
