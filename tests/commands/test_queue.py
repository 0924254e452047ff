from support.machine import MachineCase


class QueueCase(MachineCase):
    def setUp(self):
        super().setUp()
        for key in "abc":
            self.m.text(f"start 1s --key {key} --message do-{key}")
        self.clock.advance(1)

    def claim(self, flags=""):
        return self.m.json(f"claim --consumer w --event expired {flags}")

    def answer(self, verb, claim, flags=""):
        ids = f"{claim['delivery']['event_id']} --lease-id {claim['lease_id']}"
        result = self.m.json(f"{verb} {ids} --consumer w {flags}")
        return result["error"]["code"] if "error" in result else result["event"]


class Claiming(QueueCase):
    def test_one_lease_at_a_time_in_log_order(self):
        for key in "abc":
            claim = self.claim()
            self.assertHas(claim, schema="timer.claim.v1", event="claimed", consumer="w", attempt=1)
            self.assertEqual(claim["delivery"]["key"], key)
            self.assertHas(
                self.claim(), event="busy", leased_event_id=claim["delivery"]["event_id"]
            )
            self.assertEqual(self.m.json("drain --consumer w --event expired"), [])
            self.assertEqual(self.answer("ack", claim), "acked")
            self.assertEqual(self.answer("ack", claim), "already_acked")
        self.assertEqual(self.claim()["event"], "empty")

    def test_a_lapsed_lease_comes_back_marked_and_the_old_id_is_refused(self):
        old = self.claim()
        self.clock.advance(60)
        new = self.claim()
        self.assertEqual(
            (new["attempt"], new["delivery"]), (2, {**old["delivery"], "redelivery": True})
        )
        for verb in ("ack", "nack", "renew"):
            self.assertEqual(self.answer(verb, old), "lease_mismatch")
        self.assertEqual(self.answer("ack", new), "acked")

    def test_a_lapsed_lease_can_be_acked_until_the_next_claim(self):
        claim = self.claim()
        self.clock.advance(600)
        self.assertEqual(self.m.json("consumers")["consumers"][0]["lease"], "expired")
        self.assertEqual(self.answer("ack", claim), "acked")

    def test_nack_and_delay(self):
        self.answer("nack", first := self.claim())
        again = self.claim()
        self.assertEqual(again["delivery"], first["delivery"])
        self.answer("nack", again, "--delay 30s")
        self.assertEqual(
            [e["key"] for e in self.m.json("drain --consumer w --event expired")], ["b", "c"]
        )
        self.assertEqual(self.claim("--wait 29s")["event"], "empty")
        self.assertHas(self.claim("--wait 5s"), event="claimed", attempt=3)

    def test_renew(self):
        claim = self.claim()
        self.clock.advance(59)
        self.assertEqual(self.answer("renew", claim, "--lease 10m"), "renewed")
        self.clock.advance(599)
        self.assertEqual(self.claim()["event"], "busy")

    def test_several_leases_are_acked_in_any_order(self):
        a, b = self.claim("--max-leases 2"), self.claim("--max-leases 2")
        self.assertEqual(self.claim("--max-leases 2")["event"], "busy")
        cursor = self.m.json("consumers")["consumers"][0]["cursor"]
        self.assertEqual(self.answer("ack", b), "acked")
        self.assertEqual(self.m.json("consumers")["consumers"][0]["cursor"], cursor)
        self.assertEqual(self.claim("--max-leases 2")["delivery"]["key"], "c")
        self.assertEqual([self.answer("ack", a), self.answer("ack", b)], ["acked", "already_acked"])

    def test_from_now_and_wait(self):
        self.m.text("list")
        self.m.text("5s later")
        self.assertEqual(self.claim("--from-now --wait 1m")["delivery"]["key"], "later")

    def test_from_now_still_gets_an_expiry_that_nobody_had_logged(self):
        self.assertEqual(self.claim("--from-now")["event"], "claimed")

    def test_the_human_form_gives_what_an_ack_needs(self):
        head, event_id, lease_id = self.m.text("claim --consumer w --event expired").splitlines()
        self.assertEqual(head, "claimed expired a: do-a")
        event_id, lease_id = event_id.split()[-1], lease_id.split()[-1]
        self.assertEqual(
            self.m.text(f"ack {event_id} --consumer w --lease-id {lease_id}"),
            f"{event_id}: acked by w",
        )


class Consumers(QueueCase):
    def test_filters_are_fixed(self):
        self.claim()
        for flags in ("", "--event expired --mine", "--event expired --namespace n"):
            self.assertEqual(self.m.error(f"claim --consumer w {flags}"), "consumer_conflict")

    def test_filters_select(self):
        self.m.text("1h theirs --owner bob --namespace é")
        self.m.text("1h mine --namespace é")
        self.assertEqual(self.m.text("pending --namespace é --mine --owner bob"), "started theirs")
        self.assertEqual(self.m.json("consumers")["consumers"][0]["name"], "legacy:é:bob:all")

    def test_pending_leaves_what_drain_takes(self):
        pending = self.m.json("pending --event expired")
        self.assertEqual(len(pending), 3)
        self.assertEqual(self.m.json("drain --event expired"), pending)
        self.assertEqual(self.m.text("drain --event expired"), "No pending events.")

    def test_forget(self):
        self.assertEqual(self.m.error("forget w"), "consumer_not_found")
        claim = self.claim()
        self.assertEqual(self.m.error("forget w"), "consumer_busy")
        self.assertEqual(self.m.text("forget w --force"), "w: forgotten")
        self.assertEqual(self.answer("ack", claim), "consumer_not_found")
        self.assertEqual(self.claim()["delivery"], claim["delivery"])
