# Plays the steps, compares what the program does with what it did, and gives the verdict.

from __future__ import annotations

import argparse
import dataclasses
import signal
import socket
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from packets import ACKS, PROPERTIES, Fields, Packet, encode
from stage import CLOSE, OPEN, SECONDS_TO_START, CannotTell, Event, Link, Program, Stage

GONE, PRESENT, UNKNOWN = 0, 1, 2
# Lets the program read one input before the next, where no answer shows that it has.
PAUSE = 0.03
# The program sends these of its own accord, so a fix may change them anywhere in the run. Any
# other packet is an answer that the later steps rely on.
UNPROMPTED = ("PUBLISH", "PUBREL", "PINGREQ", "DISCONNECT", "CLOSE", "REPORT")
# The program chooses the packet identifier in the first kinds, and the second bring it back.
REQUESTS = ("PUBLISH", "SUBSCRIBE", "UNSUBSCRIBE")
ANSWERS = ("PUBACK", "PUBREC", "PUBCOMP", "SUBACK", "UNSUBACK")
VARYING = ("client_id", "assigned_client_identifier", "reason_string", "message_expiry_interval")


@dataclasses.dataclass
class Identifiers:
    """Maps the packet identifiers in the steps to those that the program chooses this time."""

    chosen: dict[int, int] = dataclasses.field(default_factory=dict)  # 0 if it never came.
    in_use: set[int] = dataclasses.field(default_factory=set)


def essence(packet: Packet, strictly: bool) -> Fields:
    """The fields that count. Properties do only in a PUBLISH, unless it is done `strictly`."""
    fields = {name: name in VARYING or value for name, value in packet.fields.items()
              if strictly or packet.kind == "PUBLISH" or name not in PROPERTIES}
    fields.pop("id", None)
    if not strictly and packet.kind in ACKS and packet.get("reason") < 0x80:
        fields.pop("reason", None)
    return fields


def covers(pattern: Packet, packet: Packet) -> bool:
    """Whether the packet has the pattern's fields, or the report has its words."""
    if pattern.kind == packet.kind == "REPORT":
        return set(pattern.get("line").split()) <= set(packet.get("line").split())
    return pattern.kind == packet.kind and all(
        packet.get(name, None) == value for name, value in pattern.fields.items())


def is_altered(one: Packet, other: Packet) -> bool:
    return (one.kind == other.kind == "PUBLISH" and one.get("payload") == other.get("payload") and
            essence(one, False) != essence(other, False))


def series(packet: Packet) -> tuple[str, str]:
    """On one connection, events of the same series must come in the order of the steps."""
    return packet.kind, packet.get("line", "").partition(" ")[0]


class Run:
    """What the steps can do. Each time counts from the step before."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.program = stage, stage.console
        self.slack = stage.program.slack
        self.last_step = self.last_input = time.monotonic()
        self.identifiers: dict[str, Identifiers] = {}  # By client id.
        self.sent_raw: set[Link] = set()
        self.missing: list[tuple[Link, Packet]] = []
        self.guilty: list[Event | None] = []
        self.doubts: list[str] = []
        self.is_starting = True

    def wait(self, seconds: float) -> None:
        self.last_step += seconds
        while time.monotonic() < self.last_step:
            self.stage.watch(self.last_step - time.monotonic())

    def begin_input(self, text: str) -> None:
        if self.last_step <= self.last_input:
            self.wait(PAUSE)
        self.stage.watch(0)
        self.stage.log(text)
        self.last_step = self.last_input = time.monotonic()

    def connect(self, name: str) -> Link:
        self.begin_input(f"{name!a} connects")
        host, port = self.stage.host, self.stage.port
        try:
            return self.stage.add_link(name, socket.create_connection((host, port), 10))
        except OSError as error:
            raise CannotTell(f"cannot connect to {host} on port {port}: {error}") from None

    def accept(self, name: str, after: float = 0, guilty: bool = False) -> Link:
        event = self.expect(None, OPEN, after, guilty)
        link = event.link if event else Link(name, closed=True)
        link.name = name
        return link

    def listen(self, wanted: bool) -> None:
        self.stage.log("takes connections" if wanted else "refuses connections")
        self.stage.listen(wanted)

    def send(self, link: Link, *packets: Packet) -> None:
        """In one write. It leaves out the answer to a request that did not come."""
        data, sent = b"", []
        for packet in packets:
            whole = packet.get("of", packet)
            if whole.kind == "RAW":
                self.sent_raw.add(link)
            link.version = whole.get("version", link.version)
            if renumbered := self.renumber(link, whole):
                sent.append(renumbered if whole is packet
                            else packet(**packet.fields | {"of": renumbered}))
                data += encode(sent[-1], link.version)
        if data and link.sock:
            self.begin_input(f"{link.name!a} -> {', '.join(map(repr, sent))}")
            self.stage.write(link.sock.fileno(), data)

    def renumber(self, link: Link, packet: Packet) -> Packet | None:
        ids, number = self.identifiers_for(link, packet), packet.get("id")
        if packet.kind not in ANSWERS:
            return packet
        if packet.kind != "PUBREC" or packet.get("reason") >= 0x80:
            ids.in_use.discard(number)
        number = ids.chosen.get(number, number)
        return packet(**packet.fields | {"id": number}) if number else None

    def identifiers_for(self, link: Link, packet: Packet) -> Identifiers:
        ids = self.identifiers.setdefault(link.name, Identifiers())
        if packet.kind == "CONNACK" and not packet.get("session_present"):
            ids.in_use.clear()
        return ids

    def end_stream(self, link: Link) -> None:
        self.begin_input(f"{link.name!a} ends its stream")
        self.stage.end(link, reset=False)

    def reset(self, link: Link) -> None:
        self.begin_input(f"{link.name!a} resets its connection")
        self.stage.end(link, reset=True)

    def tell(self, line: str) -> None:
        line = line.replace(" port=@PORT@", f" port={self.stage.port}")
        self.begin_input(f"tells the program {line[:200]!a}")
        if self.stage.process and self.stage.process.stdin:
            self.stage.write(self.stage.process.stdin.fileno(), line.encode() + b"\n")

    def signal(self, number: int) -> None:
        self.begin_input(f"sends {signal.Signals(number).name}")
        if number in (signal.SIGTERM, signal.SIGINT, signal.SIGKILL):
            self.allow_closes()
        if number == signal.SIGKILL:
            self.stage.kill()
        self.stage.signal(number)

    def allow_closes(self) -> None:
        for link in self.stage.links:
            link.ended_at = link.ended_at or self.last_input

    def start(self) -> None:
        self.stage.start()
        self.is_starting = True
        self.last_step = self.last_input = time.monotonic()

    def expect(self, link: Link | None, packet: Packet, after: float = 0,
               guilty: bool = False) -> Event | None:
        """Waits for what the program did next. If that does not come, the steps go on."""
        ids = self.identifiers_for(link or self.program, packet)
        due = self.last_step + after
        if packet.kind == "EXIT":
            self.allow_closes()
        # In the simulation a program takes no time to start or to stop.
        is_slow = (packet.kind == "EXIT" and not guilty) or self.is_starting
        self.is_starting = False
        deadline = due + self.slack + (SECONDS_TO_START / 4 if is_slow else 1)
        while not (event := self.find(link, packet, due, ids)):
            if time.monotonic() > deadline or link and link.closed:
                break
            self.stage.watch(deadline - time.monotonic())
        if packet.kind in REQUESTS and (event or packet.get("id") not in ids.in_use):
            ids.chosen[packet.get("id")] = event.packet.get("id") if event else 0
            (ids.in_use.add if event else ids.in_use.discard)(packet.get("id"))
        self.last_step = max(self.last_step, event.time) if event else due
        if guilty:
            self.guilty.append(event)
        if event:
            event.expected = True
            if guilty and packet.kind != "RAW" and (
                    essence(packet, True) != essence(event.packet, True)):
                self.doubts.append(f"{event.packet} is much like {packet}, but not the same")
        else:
            self.note_missing(link or self.program, packet, guilty)
        return event

    def find(self, link: Link | None, packet: Packet, due: float, ids: Identifiers) -> Event | None:
        number = packet.get("id")
        if packet.kind == "PUBREL" or packet.kind in REQUESTS and number in ids.in_use:
            number = ids.chosen.get(number, number)
        elif packet.kind in REQUESTS:
            number = None
        earliest = due - self.slack
        if link and packet == CLOSE:  # One that was an answer to our own must still be that.
            earliest = max(earliest, link.ended_at - 0.5)
        found = None
        for event in reversed(self.stage.events):
            seen = event.packet
            if link and event.link is not link:
                continue
            if event.time < earliest or event.expected and series(seen) == series(packet):
                break
            if packet.kind == "RAW":
                same = event.data == packet.get("data")
            else:
                expiries = [each.get("message_expiry_interval") for each in (packet, seen)]
                same = (seen.kind == packet.kind and number in (None, seen.get("id")) and
                        essence(seen, False) == essence(packet, False) and
                        max(expiries) - min(expiries) <= 1)
            if same and not event.expected:
                found = event
        return found

    def note_missing(self, link: Link, packet: Packet, guilty: bool) -> None:
        self.stage.log(f"{link.name!a} did not get {packet}")
        came = [event.packet for event in self.stage.events if event.link is link]
        if packet.kind == "CONNACK" and not packet.get("reason") and link not in self.sent_raw:
            if not any(each.kind == "CONNACK" and not each.get("reason") for each in came):
                raise CannotTell(f"the broker did not let {link.name!a} in")
        if packet == OPEN and not self.stage.links:
            raise CannotTell("the client never connected")
        if not guilty:
            self.missing.append((link, packet))

    def news(self) -> list[Event]:
        """What the program did that the steps do not have, up to its last guilty deed."""
        events = self.stage.events
        if self.guilty and (last := self.guilty[-1]):
            events = [each for each in events[:events.index(last)]
                      if each.link is last.link or each.time < self.last_input]
        return [each for each in events if not each.expected]

    def is_resend(self, event: Event) -> bool:
        first = event.packet(id=event.packet.get("id"), payload=event.packet.get("payload", None))
        return bool(event.packet.get("dup")) and any(
            each.link.name == event.link.name and covers(first, each.packet)
            for each in self.stage.events[:self.stage.events.index(event)])

    def is_farewell(self, event: Event) -> bool:
        return event.packet.kind in ("DISCONNECT", "CLOSE") and (
            0 < event.link.ended_at <= event.time or
            any(each.link is event.link and each.expected and each.packet == CLOSE
                for each in self.stage.events))

    def verdict(self, *fixes: Packet, to: str | None = None,
                instead: bool = False) -> tuple[int, str]:
        """The bug is gone if the program left out a guilty deed, or did one of `fixes`.

        That must be once more than in the steps, unless it may come `instead` of one of them.
        """
        news = [each for each in self.news()
                if not (each.packet == CLOSE and 0 < each.link.ended_at <= each.time)]
        if self.stage.longest_lapse > (self.slack + 1) / 2:
            return UNKNOWN, "this machine was too busy to keep time"
        if self.has_died(news):
            return UNKNOWN, "the program ended, which the steps do not have"
        for fix in fixes:
            came = [each for each in news
                    if to in (None, each.link.name) and covers(fix, each.packet) and
                    (fix.get("dup") or not self.is_resend(each))]
            lacking = [packet for link, packet in self.missing
                       if to in (None, link.name) and covers(fix, packet)]
            if len(came) > (0 if instead else len(lacking)):
                return self.gone(f"{came[-1].link.name!a} now got {came[-1].packet}")
        if obstacles := self.obstacles([each for each in news if not self.is_farewell(each)]):
            return UNKNOWN, f"the run went another way: {obstacles[0]}"
        if all(self.guilty):
            return PRESENT, "the program did as the steps say"
        return self.gone("the program did not do what the steps mark as guilty")

    def has_died(self, news: list[Event]) -> bool:
        if not any(each.packet.kind in ("CLOSE", "EXIT") for each in news):
            return False
        self.last_step = time.monotonic()
        self.wait(1)  # Its connections close before its end shows.
        return any(each.packet.kind == "EXIT" and not each.expected for each in self.stage.events)

    def obstacles(self, news: list[Event]) -> list[str]:
        """The differences from the steps that leave no verdict."""
        missing, doubts = self.missing, self.doubts
        if all(self.guilty):
            news = [each for each in news if each.packet.kind != "PINGREQ"]
        else:
            # A fix may change much. It must not cut the steps short, or only disguise messages.
            doubts = [f"{each.link.name!a} got {each.packet} for {packet}"
                      for link, packet in missing for each in news
                      if each.link is link and is_altered(packet, each.packet)]
            news = [each for each in news if each.packet == CLOSE]
            missing = [each for each in missing if each[1].kind not in UNPROMPTED]
        return ([f"{link.name!a} did not get {packet}" for link, packet in missing] +
                [f"{each.link.name!a} also got {each.packet}" for each in news] + doubts)

    def gone(self, cause: str) -> tuple[int, str]:
        doubt = self.stage.program.doubt
        return (UNKNOWN, f"{cause}, but {doubt}") if doubt else (GONE, cause)


Steps = Callable[[Run], tuple[int, str]]


def parse_arguments(program: Program) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=(
        "Exits with 1 while the bug is there, 0 once it is gone, and 2 if it cannot tell."))
    parser.add_argument("command", nargs="*", help="after --: start this in place of --start's")
    parser.add_argument("--start", action="store_true", help="start the script's own command")
    parser.add_argument("--program", metavar="PATH", help="the same, with another build")
    parser.add_argument("--host", default="127.0.0.1", help="of a running broker (127.0.0.1)")
    parser.add_argument("--port", type=int, help=f"{program.port}, or a free one where it can")
    parser.add_argument("--slack", type=float, default=program.slack, metavar="SECONDS",
                        help=f"how far off the program's timing may be ({program.slack})")
    options = parser.parse_args()
    options.start = bool(options.start or options.program or options.command)
    if options.port is not None and not 0 < options.port < 65536:
        parser.error("--port must be from 1 to 65535")
    if not 0 < options.slack < 3600:
        parser.error("--slack must be over 0, and under an hour")
    if options.start and options.host != "127.0.0.1":
        parser.error("--host is for a broker that is running already")
    if program.must_be_started and not options.start:
        parser.error("these steps must start the program: add --start, or -- and a command")
    return options


def play(program: Program, steps: Steps, options: argparse.Namespace,
         folder: Path) -> tuple[int, str]:
    program.command, program.slack = options.command or program.command, options.slack
    program.command[0] = options.program or program.command[0]
    port = options.port or program.port
    if options.start and not options.port and (
            not program.is_broker or "@PORT@" in repr(program)):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
    stage = Stage(program, options.host, port, folder)
    try:
        stage.listen(not program.is_broker)
        if options.start:
            stage.start()
        return steps(Run(stage))
    finally:
        stage.kill()


def main(program: Program, steps: Steps) -> None:
    options = parse_arguments(program)
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory() as private:
            # A broker that is started by root may turn into another user, and must still save.
            folder = Path(private, "work")
            folder.mkdir()
            folder.chmod(0o777)
            status, cause = play(program, steps, options, folder)
    except (CannotTell, OSError, KeyboardInterrupt) as error:
        status, cause = UNKNOWN, str(error) or "it was interrupted"
    except Exception:  # Python's own status for this is 1, which here means something else.
        status, cause = UNKNOWN, traceback.format_exc()
    print(("THE BUG IS GONE", "THE BUG IS THERE", "CANNOT TELL")[status] + ":", cause)
    sys.exit(status)
