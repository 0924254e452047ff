"""What the daemon makes of a wake command's endings. Here the supervisor is a fake."""

import json

from support.machine import MachineCase, exited
from support.service_managers import ServiceCase
from timer_supervisor.contract import WAKE_VARIABLE

SUPERVISOR = "/bin/timer-supervisor"
HOUR = 3600


def refusal(detail, **fields):
    return exited(2, json.dumps({"outcome": "dependency", "detail": detail, **fields}))


class Wakes(MachineCase):
    def setUp(self):
        super().setUp()
        self.m.configure({"hosts": {"acme": {"wake": "acme send"}, "other": {"wake": "other"}}})
        self.refusal, self.refused, self.taken = None, [], []
        self.m.programs[SUPERVISOR] = self.supervise
        self.daemon = self.m.daemon(hook=SUPERVISOR)

    def supervise(self, call):
        event = json.loads(call["stdin"])
        if not event.get("ref"):
            return exited(2, '{"outcome": "skipped"}')
        if self.refusal and event["ref"].startswith("acme:"):
            self.refused.append(event["key"])
            return self.refusal
        self.taken.append((event["key"], json.loads(call["env"][WAKE_VARIABLE])))
        return exited(0, '{"outcome": "queued"}')

    def wake(self, key, ref):
        self.m.text(f"start 1s --key {key} --ref {ref}")
        self.daemon.run_for(2)

    def test_the_command_is_the_one_that_the_config_has_when_the_timer_fires(self):
        self.m.text("""start 1m --key k --ref acme:1 --payload '{"wake": ["evil"]}'""")
        self.m.text("config set hosts.acme.wake 'acme post'")
        self.daemon.run_for(61)
        self.assertEqual(self.taken, [("k", ["acme", "post"])])

    def test_a_limit_holds_only_that_host_until_the_time_that_it_names(self):
        self.refusal = refusal("You've hit your usage limit. Try again at 3:00 AM.")
        for key, ref in (("a", "acme:1"), ("b", "acme:2"), ("c", "other:1")):
            self.wake(key, ref)
        self.refusal = None
        self.daemon.run_for(2.9 * HOUR)
        self.assertEqual((self.refused, self.taken), (["a"], [("c", ["other"])]))
        self.assertIn("timer resume --host acme", self.m.text("report"))
        self.daemon.run_for(0.2 * HOUR)
        self.assertEqual(sorted(key for key, _ in self.taken), ["a", "b", "c"])
        self.assertEqual([alert["kind"] for alert in self.m.events("alert")], ["usage_limit"])

    def test_a_limit_with_no_end_outlasts_a_day_of_retries_and_can_be_lifted(self):
        self.refusal = refusal("status 75", reason="usage_limit")
        self.wake("a", "acme:1")
        self.daemon.run_for(30 * HOUR)
        self.assertLess(len(self.refused), 40)
        self.refusal = None
        self.assertHas(self.m.json("resume --host acme"), was_held=True)
        self.daemon.run_for(1)
        self.assertEqual(self.taken, [("a", ["acme", "send"])])
        self.assertEqual(self.m.error("resume --host acne"), "invalid")

    def test_a_limit_holds_a_wake_up_that_may_have_arrived(self):
        """As from ssh, whose status for any failure of its own is 255."""
        said = "You've hit your usage limit. Try again at 3:00 AM."
        self.m.programs[SUPERVISOR] = lambda call: (
            self.supervise(call) if len(self.refused) < 5 else exited(2, '{"outcome": "permanent"}')
        )
        self.refusal = refusal(said, reason="may_have_arrived")
        self.wake("a", "acme:1")
        self.assertEqual(self.refused, ["a"])
        self.refusal = None
        self.daemon.run_for(3.1 * HOUR)
        self.assertEqual([key for key, _ in self.taken], ["a"])

    def test_one_that_may_have_arrived_is_not_sent_after_a_cancel_or_during_a_pause(self):
        for word in ("cancel", "pause"):
            for first in (refusal("timed out", reason="may_have_arrived"), exited(-9)):
                with self.subTest(word=word, first=first.stdout):
                    self.setUp()
                    self.refusal = first
                    self.wake("a", "acme:1")
                    self.refusal = refusal("connection refused")
                    self.daemon.run_for(HOUR)
                    self.m.text(f"{word} --ref acme:1")
                    self.refusal = None
                    self.daemon.run_for(HOUR)
                    self.assertEqual(self.taken, [])

    def test_a_host_that_stays_down_is_given_up_after_a_day_and_the_user_is_told(self):
        self.refusal = refusal("connection refused")
        self.wake("a", "acme:1")
        self.daemon.run_for(23 * HOUR)
        self.assertEqual(self.m.events("alert"), [])
        self.daemon.run_for(2 * HOUR)
        [alert] = self.m.events("alert")
        self.assertIn("connection refused", json.dumps(alert))


class SettingUp(ServiceCase):
    def setUp(self):
        super().setUp()
        (self.bin / "codex").unlink()
        self.m.configure({"hosts": {"acme": {"wake": "acme send"}}})

    def check(self, name="other_hosts"):
        return next(check for check in self.m.call("doctor")["checks"] if check["name"] == name)

    def test_a_configured_host_is_enough_and_its_command_is_never_tried(self):
        program = self.install("acme", exited())
        self.assertHas(self.check(), status="warn", fix="run `timer setup`")
        self.assertHas(self.m.json("setup"), event="installed", hook=self.supervisor)
        self.assertHas(self.check(), status="ok", detail="acme")
        self.assertHas(self.check("hosts"), status="skip")
        self.assertFalse({"acme", program} & {call["argv"][0] for call in self.m.calls})

    def test_a_missing_program_is_named(self):
        self.assertIn("hosts.acme.wake runs acme", self.m.json("setup")["warning"])
        self.assertIn("hosts.acme.wake runs acme", self.check()["detail"])

    def test_so_is_a_timer_whose_host_has_left_the_config(self):
        self.m.text("start 1h --key rice --ref acme:1")
        self.m.text("config unset hosts.acme")
        self.assertHas(
            self.check(), status="fail", detail="rice needs hosts.acme.wake, which is not set"
        )
