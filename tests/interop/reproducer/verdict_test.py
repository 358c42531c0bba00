"""The verdict on what a program has done, with no program and on a clock that the test moves."""

import unittest
from pathlib import Path
from unittest import mock

from packets import CONNACK, DISCONNECT, PINGREQ, PUBACK, PUBLISH, decode, encode
from player import GONE, PRESENT, UNKNOWN, Run
from stage import CLOSE, EXIT, Link, Program, Stage

A, B = (PUBLISH(topic="t", qos=1, id=number, payload=text) for number, text in
        ((1, b"a"), (2, b"b")))


def changed(packet, **fields):
    return packet(**packet.fields | fields)


class VerdictTest(unittest.TestCase):
    def setUp(self):
        self.now = 100.0
        self.enterContext(mock.patch("time.monotonic", lambda: self.now))

    def begin(self, *deeds, doubt=""):
        """The program does all of these at once."""
        self.stage = Stage(Program(True, [], 1883, slack=1, doubt=doubt), "", 0, Path())
        self.stage.log, self.stage.watch = lambda _: None, self.pass_time
        self.link, run = Link("c"), Run(self.stage)
        run.is_starting = False
        for deed in deeds:
            self.stage.note(self.link, deed)
        return run

    def pass_time(self, _):
        self.now += 0.05

    def on_second_a_lost(self, *deeds, **options):
        run = self.begin(*deeds, **options)
        run.expect(self.link, A)
        return run.verdict(PUBLISH(payload=b"a"), to="c")[0]

    def test_what_is_owed_must_come_once_more(self):
        self.assertEqual(self.on_second_a_lost(A), PRESENT)
        self.assertEqual(self.on_second_a_lost(A, changed(A, id=2)), GONE)
        self.assertEqual(self.on_second_a_lost(A, changed(A, dup=True)), UNKNOWN)
        self.assertEqual(self.on_second_a_lost(changed(A, retain=True)), UNKNOWN)
        self.assertEqual(self.on_second_a_lost(A, B), UNKNOWN)
        self.assertEqual(self.on_second_a_lost(), UNKNOWN)

    def test_a_doubt_spoils_only_a_pass(self):
        self.assertEqual(self.on_second_a_lost(A, doubt="x"), PRESENT)
        self.assertEqual(self.on_second_a_lost(A, changed(A, id=2), doubt="x"), UNKNOWN)

    def test_pings_and_farewells_do_not_matter(self):
        run = self.begin(PINGREQ, DISCONNECT(reason=0x8E), CLOSE)
        run.expect(self.link, CLOSE)
        self.assertEqual(run.verdict(PUBLISH)[0], PRESENT)

    def test_a_late_close_is_fixed_by_an_early_one_and_not_by_a_crash(self):
        for deeds, verdict in ([CLOSE], GONE), ([CLOSE, EXIT(crashed=True)], UNKNOWN):
            run = self.begin(*deeds)
            run.expect(self.link, CLOSE, after=30)
            self.assertEqual(run.verdict(CLOSE, instead=True)[0], verdict)

    def test_order_counts_among_packets_of_one_type(self):
        for deeds, verdict in ((B, A), PRESENT), ((A, B), GONE):
            run = self.begin(*deeds)
            run.expect(self.link, B)
            run.expect(self.link, A, guilty=True)
            self.assertEqual(run.verdict(PUBLISH)[0], verdict)

    def test_an_identifier_in_use_is_compared(self):
        for second, verdict in (7, PRESENT), (8, GONE):
            run = self.begin(changed(A, id=7), changed(B, id=second))
            run.expect(self.link, A)
            run.expect(self.link, changed(B, id=1), guilty=True)
            self.assertEqual(run.verdict()[0], verdict)

    def test_silence_is_no_fix(self):
        for deeds, verdict in ([PUBACK(id=1)], GONE), ([], UNKNOWN):
            run = self.begin(*deeds)
            run.expect(self.link, PUBACK(id=1))
            run.expect(self.link, A, guilty=True)
            self.assertEqual(run.verdict()[0], verdict)

    def test_a_guilty_packet_with_other_properties_is_in_doubt(self):
        for deed, verdict in ((CONNACK, PRESENT), (CONNACK(receive_maximum=1), UNKNOWN),
                              (CONNACK(session_present=True), GONE)):
            run = self.begin(deed)
            run.expect(self.link, CONNACK, guilty=True)
            self.assertEqual(run.verdict()[0], verdict)

    def test_a_busy_machine_gives_no_verdict(self):
        run = self.begin()
        self.stage.longest_lapse = 2
        self.assertEqual(run.verdict(PUBLISH)[0], UNKNOWN)

    def test_packets_have_the_bytes_of_the_standard(self):
        for packet, version, data in (
                (A, 4, b"\x32\x06\x00\x01t\x00\x01a"),
                (changed(A, subscription_identifiers=[300]), 5,
                 b"\x32\x0a\x00\x01t\x00\x01\x03\x0b\xac\x02a"),
                (PUBACK(id=1, reason=0x87), 5, b"\x40\x03\x00\x01\x87")):
            self.assertEqual(encode(packet, version), data)
            self.assertEqual(decode(data, version), packet)
        self.assertEqual(decode(b"\x30\x01\x00", 5).kind, "RAW")


unittest.main()
