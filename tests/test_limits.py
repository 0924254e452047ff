"""Input far over each limit is refused by a process that may use little memory."""

import json
import resource
import sys
import unittest

from support.processes import ProcessCase

CAP_BYTES = 300 << 20


@unittest.skipUnless(sys.platform == "linux", "only Linux enforces a cap on memory")
class UnderAMemoryCap(ProcessCase):
    def test_each_limit(self):
        (self.home / "deep.json").write_text('{"a":' * 500_000)
        (self.home / "many.json").write_text("[" + "{}," * 200_000 + "{}]")
        (self.home / "wide.json").write_text(json.dumps({"a": "x" * (2 << 20)}))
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
        ):
            process = self.spawn(
                [*line.split(), "--json"],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
            )
            error = json.loads(process.communicate(timeout=60)[0])["error"]
            self.assertEqual(error["code"], "invalid", error)
            self.assertIn(cause, f"{error['message']} {error.get('hint')}")
        self.assertEqual(self.events(), [])
