"""What is planted in the state folder or the workspace reaches nothing outside it."""

import hashlib
import os
import shutil
from unittest import mock

from support.pools import RepositoryCase, task
from support.processes import ProcessCase
from timer import commands
from timer.commands.context import Context
from timer.system import workspace


class HardLinks(ProcessCase):
    def setUp(self):
        super().setUp()
        self.json("start 1h --key first")
        self.outside = self.home / "outside"
        self.outside.write_text("precious\n")

    def test_at_a_staged_file(self):
        os.link(self.outside, self.data / "timers.json.tmp")
        self.assertEqual(self.json("start 1h --key second")["event"], "started")
        self.assertEqual(self.outside.read_text(), "precious\n")

    def test_a_copy_made_of_them_stays_as_it_was_and_the_daemon_goes_on(self):
        self.json("fire first")
        self.timer("daemon --once --wake-dir wake")
        copy = self.home / "copy"
        shutil.copytree(self.data, copy, copy_function=os.link)
        before = {path.name: path.read_bytes() for path in copy.iterdir()}
        self.assertLessEqual({"events.jsonl", "events.jsonl.redo", "history.jsonl"}, {*before})
        self.json("start 1ms --key second")
        self.assertEqual(self.timer("daemon --once --wake-dir wake").stderr, "")
        self.assertEqual(len(list(self.home.glob("wake/*"))), 2)
        self.assertEqual([event["key"] for event in self.events("expired")], ["first", "second"])
        self.assertEqual({path.name: path.read_bytes() for path in copy.iterdir()}, before)


class AFileOverMcp(RepositoryCase):
    def test_that_becomes_a_link_out_of_the_workspace_tells_nothing(self):
        ctx = Context(self.env)
        ctx.is_confined, ctx.cwd = True, str(self.repo)
        (self.home / "there").touch()
        for name in ("there", "missing"):
            commands.find("when").call(ctx, key=name, file=name)
            (self.repo / name).symlink_to(self.home / name)
            ended = self.json(f"wait --key {name}")
            self.assertEqual(ended["reason"], "error")
            self.assertEqual(
                ended["context"], f"{self.repo / name} now leads outside the workspace"
            )


class PinnedFiles(RepositoryCase):
    def setUp(self):
        super().setUp()
        self.pinned = self.repo / "large"
        self.pinned.write_text("contents")
        digest = hashlib.sha256(b"contents").hexdigest()
        self.task("plan -", tasks=[task("a", required_hashes={"large": digest}), task("b")])
        self.ctx = Context(self.env)
        self.ctx.cwd = str(self.repo)

    def call(self, action, while_reading, **arguments):
        def hash_file(path, real=workspace._hash_file):
            digest = real(path)
            while_reading()
            return digest

        with mock.patch.object(workspace, "_hash_file", hash_file):
            return commands.find(f"task {action}").call(self.ctx, **arguments)

    def test_other_commands_go_on_while_one_is_read(self):
        self.json("config set lock_timeout 50ms")
        listed = []
        for action, arguments in (
            ("status", {}),
            ("ready", {}),
            ("show", {"task_id": "a"}),
            ("claim", {"worker": "w", "wait": "1m"}),
        ):
            reply = self.call(action, lambda: listed.append(self.json("list")), **arguments)
        self.assertEqual((listed, reply["task"]["task_id"]), ([[]] * 4, "a"))

    def test_one_that_keeps_changing_holds_up_no_other_task(self):
        def grow():
            self.pinned.write_text(self.pinned.read_text() + ".")

        self.assertEqual(self.call("claim", grow, worker="w")["task"]["task_id"], "b")
