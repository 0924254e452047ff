"""Patches and payload files: what they hold comes back, and damage is never overwritten."""

import json
import random
from unittest import mock

from store.test_costs import CostCase
from support.machine import Machine
from support.pools import task
from support.tour import WORKSPACE
from timer.core.documents import LEDGER
from timer.store.documents import pools

LARGE = {"text": "x" * 5000}


class Patched(CostCase):
    def setUp(self):
        super().setUp()
        self.fill(300)
        for line in ("rename k1 renamed", "cancel k2", "1h last"):
            self.m.text(line)
        self.state, self.patches = self.m.paths.state, self.m.paths.state + ".patches"
        self.labels = self.listed()
        self.assertEqual(self.disk.get(self.patches).count(b"\n"), 4)

    def listed(self, ctx=None):
        return sorted(timer["label"] for timer in self.m.call("list", ctx))

    def assertRepaired(self):
        before = self.disk.snapshot()
        self.assertEqual(self.m.error("1h more"), "corrupt_state")
        self.assertEqual(self.disk.snapshot(), before)
        (report,) = self.m.json("repair")["files"]
        aside = before.get(self.state, b"") + before[self.patches]
        self.assertEqual(self.disk.get(report["set_aside"]), aside)
        self.assertEqual(self.listed(), self.labels)

    def test_the_file_is_cut(self):
        self.disk.put(self.state, self.disk.get(self.state)[:50_000])
        self.assertRepaired()

    def test_the_file_is_emptied(self):
        self.disk.put(self.state, b"")
        self.assertRepaired()

    def test_the_file_is_edited_under_its_patches(self):
        self.disk.put(self.state, self.disk.get(self.state).replace(b'"local"', b'"other"', 1))
        self.assertRepaired()

    def test_the_last_patch_is_cut(self):
        self.disk.put(self.patches, self.disk.get(self.patches)[:-9])
        self.assertRepaired()

    def test_a_process_that_stays_notices_damage_and_a_restored_backup(self):
        ctx, backup = self.m.context(), self.disk.snapshot()
        self.m.call("cancel", ctx, key="k3")
        self.disk.put(
            self.patches, self.disk.get(self.patches) + b'{"patch":[[["timers"],0,1,[7]]]}\n'
        )
        with self.assertRefused("corrupt_state"):
            self.listed(ctx)
        for _ in range(2):
            for path, data in backup.items():
                self.disk.put(path, data)
            self.assertEqual(self.listed(ctx), self.labels)
            self.m.call("cancel", ctx, key="k4")

    def test_a_process_that_stays_notices_a_rewrite_that_has_the_same_stamp(self):
        """File times are coarse, and inodes are used again."""
        size_only = mock.patch.object(
            self.disk, "stamp", lambda path: (data := self.disk.get(path)) and (len(data), 0, 0)
        )
        with size_only, mock.patch("timer.store.open_documents.PATCHES_SHARE", 0):
            self.m.call("rename", ctx := self.m.context(), key="k5", new_label="one")
            self.m.text("rename one two")
            self.assertEqual(self.m.call("status", ctx, key="k5")["label"], "two")

    def test_what_a_failed_call_changed_is_gone_from_the_next(self):
        ctx = self.m.context()
        self.listed(ctx)
        with self.assertRaises(KeyError), ctx.write() as tx:
            tx.state["timers"][7]["label"] = "never"
            tx.state["timers"].pop()
            raise KeyError
        self.m.call("cancel", ctx, key="k9")
        self.assertEqual(self.listed(), [label for label in self.labels if label != "k9"])

    def test_once_it_is_small_again_the_file_is_all_there_is(self):
        ctx = self.m.context()
        for number in range(3, 220):
            self.m.call("cancel", ctx, key=f"k{number}")
        self.assertIsNone(self.disk.get(self.patches))
        self.assertEqual(len(json.loads(self.disk.get(self.state))["timers"]), 83)

    def test_the_last_patch_lacks_only_its_newline(self):
        """The next would be joined to it."""
        self.disk.put(self.patches, self.disk.get(self.patches)[:-1])
        self.assertRepaired()


class APool(CostCase):
    def test_workers_that_stay_see_one_anothers_moves_and_the_leads(self):
        self.m.call("task plan", tasks=[task(f"t{n:03}") for n in range(200)])
        one, other = self.m.context(), self.m.context()

        def take(ctx):
            claim = self.m.call("task claim", ctx, worker="w")
            name = claim["task"]["task_id"]
            self.m.call("task complete", ctx, task_id=name, lease_id=claim["lease_id"])
            return name

        taken = [take(one), take(other), take(one)]
        self.m.text("task edit t150 --priority 9")
        self.m.text("task cancel t003")
        taken += [take(other), take(one)]
        self.assertEqual(taken, ["t000", "t001", "t002", "t150", "t004"])

    def test_a_deleted_file_does_not_leave_its_patches_in_the_way_for_ever(self):
        self.m.call("task plan", tasks=[task(f"t{n:03}") for n in range(200)])
        self.m.text("task claim --worker w")
        self.disk.remove(self.m.paths.of(pools.role_of(WORKSPACE)))
        self.assertEqual(self.m.error("task status"), "corrupt_state")
        self.m.text("repair")
        self.assertEqual(self.m.json("task show t000")["task"]["status"], "claimed")

    def test_a_patch_is_checked_by_a_process_that_stays_too(self):
        self.m.call("task plan", tasks=[task(f"t{n:03}") for n in range(200)])
        self.m.call("task status", ctx := self.m.context())
        self.m.text("task claim --worker w")
        path = self.m.paths.of(pools.role_of(WORKSPACE) + ".patches")
        self.disk.put(path, self.disk.get(path).replace(b'"checkout"', b'"commit"'))
        with self.assertRefused("corrupt_state", "inconsistent"):
            self.m.call("task status", ctx)


class Payloads(CostCase):
    def files(self):
        return [path for path in self.disk.files if "/payload-" in path]

    def test_one_is_in_every_reply_and_event_and_goes_with_its_record(self):
        self.m.call("start", duration="1s", key="a", payload=LARGE)
        self.m.call("every", interval="1s", times=1, key="b", payload=LARGE)
        self.assertNotIn(b"xxx", self.disk.get(self.m.paths.state))
        self.assertEqual([found["payload"] for found in self.m.json("list")], [LARGE] * 2)
        self.clock.advance(1)
        self.assertEqual(self.m.json("status a")["payload"], LARGE)
        self.assertEqual(
            [event["payload"] for event in self.m.events("expired", "tick")], [LARGE] * 2
        )
        self.assertEqual(self.files(), [])
        self.assertEqual(self.m.json("extend a 1m")["payload"], LARGE)

    def test_a_restart_keeps_it_or_replaces_it(self):
        self.m.call("start", duration="1h", key="a", payload=LARGE)
        first = self.files()
        self.assertEqual(
            self.m.call("start", duration="1h", key="a", restart=True)["payload"], LARGE
        )
        self.assertEqual(self.files(), first)
        self.m.call("start", duration="1h", key="a", restart=True, payload={"small": 1})
        self.assertEqual((self.m.json("status a")["payload"], self.files()), ({"small": 1}, []))

    def test_a_damaged_one_comes_back_from_the_log(self):
        self.m.call("start", duration="1h", key="a", payload=LARGE)
        (path,) = self.files()
        self.disk.put(path, b"{")
        self.assertIn(path, self.m.json("status a")["error"]["message"])
        self.assertIn(f"{path} is damaged", self.m.run("doctor")[1])
        self.assertEqual(self.m.json("repair")["event"], "repaired")
        self.assertEqual(self.m.json("status a")["payload"], LARGE)
        self.assertEqual(self.m.json("repair")["event"], "intact")

    def test_a_record_cannot_name_another_file(self):
        self.m.call("start", duration="1h", key="a", payload=LARGE)
        state = json.loads(self.disk.get(self.m.paths.state))
        state["timers"][0]["payload"], state["payload_files"] = "../secret", ["../secret"]
        self.disk.put(self.m.paths.state, json.dumps(state))
        self.assertEqual(self.m.error("status a"), "corrupt_state")
        self.m.text("repair")
        self.assertEqual(self.m.json("status a")["payload"], LARGE)

    def test_those_of_format_1_move_out_with_the_first_event(self):
        self.m.text("1h a")
        state = json.loads(self.disk.get(self.m.paths.state))
        state["format_version"], state["timers"][0]["payload"] = 1, {"text": "x" * 300_000}
        self.disk.put(self.m.paths.state, json.dumps(state))
        self.m.text("1h b")
        self.assertLess(len(self.disk.get(self.m.paths.state)), 1000)
        self.assertEqual(self.m.json("status a")["payload"], state["timers"][0]["payload"])


class AfterAReboot(CostCase):
    def test_an_edit_made_by_hand_stands(self):
        self.m.text("1h tea")
        self.disk.put(self.m.paths.state, self.disk.get(self.m.paths.state).replace(b"tea", b"pie"))
        self.disk.cut_power(random.Random(0))
        self.assertEqual([timer["label"] for timer in self.m.json("list")], ["pie"])

    def test_an_earlier_version_that_was_put_back_stands_once_a_command_has_seen_it(self):
        self.m.text("1h tea")
        earlier = self.disk.get(self.m.paths.state)
        self.m.text("cancel tea")
        self.disk.put(self.m.paths.state, earlier)
        self.m.text("list")
        self.disk.cut_power(random.Random(0))
        self.assertEqual([timer["label"] for timer in self.m.json("list")], ["tea"])

    def test_a_file_that_was_deleted_stays_so_once_a_command_has_seen_that(self):
        self.m.text("1h tea")
        self.disk.remove(self.m.paths.state)
        self.m.text("list")
        self.disk.cut_power(random.Random(0))
        self.assertEqual(self.m.json("list"), [])

    def test_a_commit_does_not_go_with_the_unsynced_edit_before_it(self):
        for seed in range(30):
            m = Machine()
            m.text("1h tea")
            m.disk.sync(m.paths.state)
            m.disk.sync(m.paths.state_folder)
            m.disk.write(m.paths.state, m.disk.get(m.paths.state).replace(b"tea", b"pie"))
            m.text("2h rice")
            m.disk.cut_power(random.Random(seed))
            self.assertEqual([timer["label"] for timer in m.json("list")], ["pie", "rice"], seed)

    def test_nor_when_the_journal_was_empty_at_the_edit(self):
        for seed in range(12):
            m = Machine()
            m.text("1h tea")
            m.disk.cut_power(random.Random(0))
            m.text("list")
            edited = m.disk.get(m.paths.state).replace(b"tea", b"pie")
            if seed % 2:  # As editors save.
                m.disk.remove(m.paths.state)
            m.disk.write(m.paths.state, edited)
            m.text("2h rice")
            m.disk.cut_power(random.Random(seed))
            self.assertEqual([timer["label"] for timer in m.json("list")], ["pie", "rice"], seed)

    def test_lines_that_another_program_logged_stay_where_they_are(self):
        log = self.m.paths.log
        for label in "ab":
            self.m.text(f"1h {label}")
            self.disk.put(log, self.disk.get(log) + b'{"event":"mine","n":"%b"}\n' % label.encode())
        before = self.disk.get(log)
        self.disk.cut_power(random.Random(0))
        self.m.text("list")
        self.assertEqual(self.disk.get(log), before)

    def test_lines_that_an_edit_before_them_has_moved_are_not_written_again(self):
        history = self.m.paths.of("history")
        for label in ("secret", "a", "b"):
            self.m.text(f"1h {label}")
            self.m.text(f"cancel {label}")
            if label == "secret":
                self.disk.cut_power(random.Random(0))
        edited = self.disk.get(history).replace(b"secret", b"a word that is blanked out")
        self.disk.put(history, edited)
        self.disk.cut_power(random.Random(0))
        self.m.text("list")
        self.assertEqual(self.disk.get(history), edited)

    def test_a_lost_line_comes_back_though_an_earlier_one_is_the_same(self):
        for seed in range(20):
            m = Machine()
            for _ in range(2):
                with m.context().write() as tx:
                    tx.append(LEDGER, {"row": "same"})
                m.disk.cut_power(random.Random(seed))
            m.text("list")
            self.assertEqual(m.disk.get(m.paths.of("ledger")), b'{"row":"same"}\n' * 2, seed)

    def test_if_it_had_not_synced_them_no_event_after_them_is_lost(self):
        for seed in range(20):
            m = Machine()
            m.text("1h a")
            m.disk.cut_power(random.Random(0))
            m.text("list")
            m.disk.write(m.paths.log, b'{"event":"mine"}\n', len(m.disk.get(m.paths.log)))
            m.text("1h b")
            m.disk.cut_power(random.Random(seed))
            m.text("list")
            self.assertEqual([event["label"] for event in m.events("started")], ["a", "b"], seed)

    def test_a_journal_that_has_rotted_is_damage_and_not_a_torn_end(self):
        for label in "ab":
            self.m.text(f"1h {label}")
        for path, data in self.disk.snapshot().items():
            self.disk.put(path, data.replace(b"started", b"stirred", path == self.m.paths.journal))
        self.disk.cut_power(random.Random(0))
        self.assertEqual(self.m.error("list"), "corrupt_state")
        self.m.text("repair")
        self.assertEqual([timer["label"] for timer in self.m.json("list")], ["a", "b"])

    def test_a_file_with_blocks_of_zeros_is_mended_and_is_no_edit_to_set_aside(self):
        self.m.text("1h tea")
        self.disk.put(self.m.paths.state, b"\0" * 40 + self.disk.get(self.m.paths.state)[40:])
        self.disk.cut_power(random.Random(0))
        self.assertEqual([timer["label"] for timer in self.m.json("list")], ["tea"])
        self.assertEqual([path for path in self.disk.files if "damaged" in path], [])
