import random
import unittest
import zoneinfo
from datetime import datetime
from unittest import mock

from support.cron_samples import garbled
from support.machine import FakeClock, instant
from timer.core.usage_limits import is_limit, reset_at

SEEDS = 300
NOW = "2026-07-10T14:00-07:00"
HIT = "You\N{RIGHT SINGLE QUOTATION MARK}ve hit your usage limit. Upgrade (https://a.example) or"
# On a machine in Los Angeles.
RESETS = {
    f"{HIT} try again at 4:15 PM.": "2026-07-10T16:15-07:00",
    f"{HIT} try again at 4:15\N{NARROW NO-BREAK SPACE}p.m.": "2026-07-10T16:15-07:00",
    f"{HIT} try again at Jul 23rd, 2026 4:15 AM.": "2026-07-23T04:15-07:00",
    f"{HIT} try again at Aug 20, 2026, 7:38 AM.": "2026-08-20T07:38-07:00",
    f"{HIT} try again in 5 days 22 hours 11 minutes.": "2026-07-16T12:11-07:00",
    f"{HIT} try again in less than a minute.": "2026-07-10T14:01-07:00",
    f"{HIT} try again at 23 juil. 2026, 16:15.": "2026-07-23T16:15-07:00",
    f"{HIT} try again at 23. Okt. 2026 um 16:15 Uhr.": "2026-10-23T16:15-07:00",
    f"{HIT} try again at 23 de ago. de 2026, 16:15.": "2026-08-23T16:15-07:00",
    f"{HIT} try again at 2026年7月23日 下午4:15.": "2026-07-23T16:15-07:00",
    f"{HIT} try again at 2026. 7. 23. 오후 4:15.": "2026-07-23T16:15-07:00",
    '{"type":"usage_limit_reached","resets_at":1783800000}': "2026-07-11T20:00Z",
    '{"type": "usage_limit_reached", "resets_in_seconds": 600}': "2026-07-10T14:10-07:00",
    f'{{"message":"{HIT} try again at 3:57 PM.","code":1}}': "2026-07-10T15:57-07:00",
    "You've hit your session limit · resets 4:20am (Europe/Warsaw)": "2026-07-11T04:20+02:00",
    "You've hit your weekly limit · resets Jul 15 at 12am (Asia/Tokyo)": "2026-07-15T00:00+09:00",
    "You've hit your limit · resets 9pm\n/upgrade for more": "2026-07-10T21:00-07:00",
    "Limit reached · resets 9pm (Etc/GMT+5) · /upgrade": "2026-07-10T21:00-05:00",
    "5-hour limit reached ∙ resets 1:30pm (Asia/Calcutta)": "2026-07-11T13:30+05:30",
    "Usage limit reached. Your limit will reset at 3am (UTC).": "2026-07-11T03:00Z",
    "AI usage limit reached|1783800000": "2026-07-11T20:00Z",
    "Usage limit reached for pro.\nAccess resets at 10:57 PM GMT-3.": "2026-07-10T22:57-03:00",
    "Usage limit reached for pro. Access resets at 4:30 PM PDT.": "2026-07-10T16:30-07:00",
    "You have exhausted your capacity. It will reset after 19h14m47s.": "2026-07-11T09:14:47-07:00",
    "You exceeded your current quota. Please retry in 400s.": "2026-07-10T14:06:40-07:00",
    "Quota exhausted; do not retry now. It resets in 1.5h.": "2026-07-10T15:30-07:00",
}


def reset(text, now=NOW):
    return reset_at(
        text, instant(now), lambda name: FakeClock().zone(name or "America/Los_Angeles")
    )


class UsageLimits(unittest.TestCase):
    def test_other_limits_are_not_usage_limits(self):
        for text in (
            *("Rate limit reached. Try again in 2s.", "exceeded retry limit, last status: 429"),
            *("Disk quota exceeded", "disk quota exhausted", "recursion limit reached"),
            *("Context limit reached", "the test hit the time limit", "I added a usage limit", ""),
            "FAIL: expected error: limit reached",
        ):
            self.assertFalse(is_limit(text), text)

    def test_a_time_that_is_not_clear_is_not_guessed(self):
        for when in ("later", "at 03/04/2027 9:00", "at 4:15 ÖS", "at 4pm IST", "at 4pm (Asia/X)"):
            text = f"{HIT} try again {when}."
            self.assertEqual((is_limit(text), reset(text)), (True, None), when)

    def test_each_form(self):
        for text, expected in RESETS.items():
            with self.subTest(text):
                self.assertEqual((is_limit(text), reset(text)), (True, instant(expected)))

    def test_a_time_that_has_just_passed_is_now(self):
        for when in ("1:58 PM", "2pm", "Jul 9 at 12am", "Jul 1st, 2026 4:15 AM"):
            self.assertEqual(reset(f"{HIT} try again at {when}."), instant(NOW), when)
        after_midnight = "2026-07-11T00:05-07:00"
        self.assertEqual(reset("resets 11:55pm", after_midnight), instant(after_midnight))
        self.assertEqual(reset("resets 9am"), instant("2026-07-11T09:00-07:00"))

    def test_an_old_zone_name_need_not_be_installed(self):
        def only_new_names(name, real=zoneinfo.ZoneInfo):
            return real(name.replace("Calcutta", "Missing"))

        with mock.patch("zoneinfo.ZoneInfo", only_new_names):
            found = reset("resets 1:30pm (Asia/Calcutta)")
        self.assertEqual(found, instant("2026-07-11T13:30+05:30"))


class Properties(unittest.TestCase):
    def test_the_time_is_read_from_the_end_of_any_log(self):
        noise = ["Test 3 failed; try again later.", "git reset --hard", "retry limit: 5", "✓ done"]
        for rng in map(random.Random, range(SEEDS)):
            minutes = rng.choice([rng.randint(1, 1300), rng.randint(1, 40000)])
            zone = rng.choice(["America/Los_Angeles", "Europe/Warsaw", "Asia/Kolkata", "UTC"])
            at = datetime.fromtimestamp(instant(NOW) + 60 * minutes, FakeClock().zone(zone))
            time = f"{at.hour % 12 or 12}:{at:%M}{rng.choice(['', ' '])}{at:%p}"
            forms = [
                f"{HIT} try again in {minutes // 60} hours {minutes % 60} minutes.",
                f"{HIT} try again at {at:%b} {at.day}, {at.year} {time} ({zone}).",
                f"Weekly limit reached · resets {at:%b} {at.day} at {time.lower()} ({zone})",
                f'{{"type":"usage_limit_reached","resets_at":{at.timestamp():.0f}}}',
                *[f"You've hit your limit · resets {time} ({zone})"] * (minutes <= 1300),
            ]
            log = rng.choices(noise, k=rng.choice([0, 3, 40]))
            text = rng.choice(["\n", "\r\n"]).join([*log, rng.choice(forms), ""])
            self.assertEqual((is_limit(text), reset(text)), (True, at.timestamp()), text)
            self.assertFalse(is_limit("\n".join(log)), log)

    def test_a_garbled_message_gives_no_time_or_one_that_has_not_passed(self):
        found = []
        for rng in map(random.Random, range(SEEDS)):
            text = garbled(rng, list(RESETS), [*"0123456789:.,-+/() \0²İ年", "9" * 30])
            with self.subTest(text):
                found.append(reset(text))
                self.assertGreaterEqual(found[-1] or instant(NOW), instant(NOW))
        self.assertGreater(len(set(found)), 20)
