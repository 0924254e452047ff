"""Declaring a host in the config, and naming it elsewhere."""

from support.machine import MachineCase

BOTH = {"hosts": {"acme": {"wake": "acme send", "run": ["acme", "new"]}}}


class Declaring(MachineCase):
    def refusal(self, line):
        before = self.disk.get(self.m.paths.config), self.m.events()
        error = self.m.json(line)["error"]
        self.assertEqual(error["code"], "invalid")
        self.assertEqual((self.disk.get(self.m.paths.config), self.m.events()), before)
        return " ".join(error.values())

    def test_each_command_is_set_and_unset_by_itself(self):
        self.m.text("config set hosts.acme.wake 'acme send'")
        self.m.text("""config set hosts.acme.run '["acme", "new"]'""")
        self.assertEqual(self.m.json("config get hosts")["value"], BOTH["hosts"])
        self.m.text("config unset hosts.acme.wake")
        self.assertHas(self.m.json("config get hosts.acme"), value={"run": ["acme", "new"]})
        self.m.text("config unset hosts.acme.run")
        self.assertHas(self.m.json("config get hosts"), is_set=False)

    def test_what_cannot_be_a_host_is_refused(self):
        for line, cause in (
            ("hosts.codex.run x", "of its own"),
            ("hosts.task.wake x", "of its own"),
            ("hosts.Acme.run x", "small letters"),
            ("hosts.a:b.run x", "small letters"),
            ("hosts.acme.start x", 'no "start"'),
            ("hosts.acme x", "hosts.acme.wake, hosts.acme.run or both"),
            ("hosts.acme.wake 'acme send | tee log'", 'put "$1"'),
            ("hosts.acme.wake acme\xa0send", r"acme\xa0send"),
            ("""hosts.acme.wake 'bash -lc "acme send"'""", 'put "$1"'),
            ("hosts.acme.wake 'acme send --to {id}'", 'put "$1"'),
            ("hosts.acme.run 'acme new --id={ID}'", 'put "$1"'),
            ("agents.acme.args x", "hosts.NAME.run"),
            ("agents.allow acme", '["a", "b"]'),
            ("hosts.acme.run ''", "hosts.acme.run"),
            ("hosts.acme.run ./acme", "relative path"),
            ("hosts x", "map each host"),
        ):
            self.assertIn(cause, self.refusal(f"config set {line}"), line)

    def test_connect_says_what_a_configured_host_needs_instead(self):
        self.m.configure(BOTH)
        for line in ("connect acme", "connect"):
            hint = self.m.json(line, PATH="/nowhere")["error"]["hint"]
            self.assertIn("`timer setup`: see docs/other-hosts.md", hint)

    def test_null_is_not_set(self):
        self.m.configure({"hosts": {"acme": {"wake": None, "run": "acme"}}})
        self.assertTrue(self.m.json("run --in 1h --agent acme --message Hi")["ok"])
        self.assertIn("hosts.acme.wake", self.refusal("start 1h tea --ref acme:7"))

    def test_a_name_works_only_for_what_its_host_has_a_command_for(self):
        self.m.configure({"hosts": {"waker": {"wake": "w"}, "runner": {"run": "r"}}})
        self.assertHas(self.m.json("start 1h tea --ref waker:7"), ref="waker:7")
        self.assertTrue(self.m.json("run --in 1h --agent runner --message Hi")["ok"])
        self.assertIn("hosts.runner.wake", self.refusal("start 1h tea --ref runner:7"))
        self.assertIn("hosts.waker.run", self.refusal("run --agent waker --message Hi"))
        self.assertIn("runner", self.refusal("run --agent runer --message Hi"))
        self.assertIn("waker:ID", self.refusal("start 1h tea --ref wakr:7"))

    def test_an_id_is_no_flag_and_no_unexpanded_variable(self):
        self.m.configure(BOTH)
        for ref in (
            "acme:--all",
            "acme:$ACME_SESSION",
            "acme:",
            "acme:../x",
            "acme:a;b",
            "'acme: '",
        ):
            self.assertIn("not a route", self.refusal(f"start 1h tea --ref {ref}"))

    def test_a_host_that_other_settings_name_cannot_be_removed_or_missing(self):
        for setting, value in (
            ("agents.allow", ["acme"]),
            ("heartbeat.ref", "acme:7"),
            ("schedules.jobs", [{"key": "j", "every": "1h", "ref": "acme:7"}]),
            ("schedules.jobs", [{"key": "j", "every": "1h", "agent": "acme", "message": "Hi"}]),
        ):
            self.m.configure({**BOTH, setting: value})
            self.assertIn(setting, self.refusal("config unset hosts.acme"))
            self.m.configure({setting: value})
            self.assertIn("hosts.acme.", self.m.json("config list")["error"]["hint"])

    def test_the_doctors_line_cancels_a_timer_whose_host_is_gone(self):
        self.m.configure(BOTH)
        self.m.text("start 1h tea --key brew --ref acme:7")
        self.m.text("config unset hosts.acme")
        [fix] = [c["fix"] for c in self.m.call("doctor")["checks"] if c["name"] == "other_hosts"]
        self.assertIn("tea: cancelled", self.m.text(fix.split("`")[1].removeprefix("timer ")))

    def test_a_conversation_is_cancelled_even_after_its_host_is_gone(self):
        self.m.configure(BOTH)
        self.m.text("start 1h tea --ref acme:7")
        self.m.text("config unset hosts.acme")
        self.m.text("cancel --ref acme:7")
        self.assertEqual(len(self.m.events("cancelled")), 1)
