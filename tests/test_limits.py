"""Input far over each limit is refused by a process that may use little memory."""

import json
import resource
import sys
import unittest

from support.pools import task
from support.processes import ProcessCase
from support.slow import slow

CAP_BYTES = 300 << 20


@unittest.skipUnless(sys.platform == "linux", "only Linux enforces a cap on memory")
@slow
class UnderAMemoryCap(ProcessCase):
    def test_each_limit(self):
        (self.home / "deep.json").write_text('{"a":' * 500_000)
        (self.home / "many.json").write_text("[" + "{}," * 200_000 + "{}]")
        (self.home / "wide.json").write_text(json.dumps({"a": "x" * (2 << 20)}))
        (self.home / "flood.json").write_text("[" + "{}," * 11_000_000 + "{}]")
        (self.home / "lines.json").write_text("0\n" * 16_000_000)
        start, plan = "start 1m --key k", "task plan --root ."
        for line, cause in (
            (f"start 1m --label {'x' * 100_000}", "256"),
            (f"{start} --message {'x' * 100_000}", "32 KiB"),
            (f"{start} --payload-file /dev/zero", "MiB"),
            (f"{start} --payload-file wide.json", "1 MiB"),
            (f"{start} --payload-file deep.json", "64 levels"),
            (f"start {'9' * 90}d --key k", "100 years"),
            (f"{plan} /dev/zero", "32 MiB"),
            (f"{plan} many.json", "10000"),
            (f"{plan} flood.json", "1,500,000 values"),
            (f"{plan} lines.json", "1,000,000 lines"),
            (f"claim --consumer {'x' * 100_000}", "5000"),
        ):
            process = self.spawn(
                [*line.split(), "--json"],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
            )
            error = json.loads(process.communicate(timeout=60)[0])["error"]
            self.assertEqual(error["code"], "invalid", error)
            self.assertIn(cause, f"{error['message']} {error.get('hint')}")
        self.assertEqual(self.events(), [])

    def test_brackets_and_commas_in_a_text_are_no_values(self):
        code = '{"a": [1, 2], "b": "\\\\"},' * 1000
        tasks = [task(f"t{number}", description=code) for number in range(400)]
        self.assertEqual(len(self.json("task plan - --root .", json.dumps(tasks))["created"]), 400)
