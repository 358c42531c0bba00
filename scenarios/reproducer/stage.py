# The sockets and the process: sends to the program under test, and logs all that it does.

from __future__ import annotations

import contextlib
import dataclasses
import os
import pty
import select
import shutil
import signal
import socket
import struct
import subprocess
import time
import tty
from pathlib import Path

from packets import Packet, decode, first_packet

# What the program can do besides sending packets.
OPEN = Packet("OPEN", {})  # A client connects.
CLOSE = Packet("CLOSE", {})  # It closes a connection.
EXIT = Packet("EXIT", {})  # It ends with a `status`, or `crashed`.
REPORT = Packet("REPORT", {})  # A client prints a `line` about what its application was told.

SECONDS_TO_START = 60


class CannotTell(Exception):
    """The steps cannot be played, so there is no verdict."""


@dataclasses.dataclass
class Program:
    """@PORT@ and @FOLDER@ are filled in, in its command, its environment and its files."""

    is_broker: bool
    command: list[str]
    port: int
    slack: float  # Seconds by which it may be early. It may be a second later than that.
    must_be_started: bool = False  # By this script, since the steps stop it or watch it end.
    doubt: str = ""  # Why the bug may fail to show although it is there.
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    files: dict[str, bytes] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(eq=False)
class Link:
    """A connection, or else the program's input and output."""

    name: str
    sock: socket.socket | None = None
    version: int = 5
    unread: bytes = b""
    closed: bool = False  # Nothing more will come.
    ended_at: float = 0  # When this script ended it, or stopped the program.


@dataclasses.dataclass(eq=False)
class Event:
    link: Link
    packet: Packet
    time: float
    data: bytes
    expected: bool = False


class Stage:
    def __init__(self, program: Program, host: str, port: int, folder: Path) -> None:
        self.program, self.host, self.port, self.folder = program, host, port, folder
        self.console = Link("the program")
        self.links: list[Link] = []
        self.events: list[Event] = []
        self.process: subprocess.Popen[bytes] | None = None
        self.terminal = -1
        self.listener: socket.socket | None = None
        self.began = time.monotonic()
        self.longest_lapse = 0.0  # In which this script was due to run, and did not.
        for name, data in program.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            data = data.replace(b"@PORT@", b"%d" % port).replace(b"@FOLDER@", bytes(folder))
            (folder / name).write_bytes(data)

    def log(self, text: str) -> None:
        print(f"{time.monotonic() - self.began:8.3f}  {text}", flush=True)

    def fill(self, text: str) -> str:
        return text.replace("@PORT@", str(self.port)).replace("@FOLDER@", str(self.folder))

    def start(self) -> None:
        self.kill()
        name, *arguments = map(self.fill, self.program.command)
        path = shutil.which(name) or shutil.which(name, path=f"/usr/sbin:{self.folder}")
        if not path:
            raise CannotTell(f"there is no program {name!a}; give its path with --program")
        if self.program.is_broker and self.is_listening():
            raise CannotTell(f"something else listens on port {self.port} already")
        environment = {key: self.fill(text) for key, text in self.program.environment.items()}
        # On a terminal, programs print each line at once.
        self.terminal, far_end = pty.openpty()
        tty.setraw(far_end)
        self.process = subprocess.Popen(
            [os.path.abspath(path), *arguments], cwd=self.folder, env=os.environ | environment,
            stdin=subprocess.PIPE, stdout=far_end, stderr=far_end, start_new_session=True)
        os.close(far_end)
        self.log(f"started {path!a}")
        deadline = time.monotonic() + SECONDS_TO_START
        while self.program.is_broker and not self.is_listening():
            if not self.process or time.monotonic() > deadline:
                raise CannotTell(f"the broker did not come to listen on port {self.port}")
            self.watch(0.05)

    def is_listening(self) -> bool:
        with contextlib.suppress(OSError), socket.create_connection((self.host, self.port), 5):
            return True
        return False

    def signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def kill(self) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)  # With whatever it has started.
            self.process.wait()
            self.process = None
        if self.terminal >= 0:
            os.close(self.terminal)
            self.terminal = -1

    def listen(self, wanted: bool) -> None:
        if self.listener:
            self.listener.close()
        self.listener = socket.create_server((self.host, self.port)) if wanted else None

    def add_link(self, name: str, sock: socket.socket) -> Link:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.links.append(Link(name, sock))
        return self.links[-1]

    def write(self, descriptor: int, data: bytes) -> None:
        """Reads meanwhile, or each side might wait for the other."""
        os.set_blocking(descriptor, False)
        deadline = time.monotonic() + SECONDS_TO_START
        while data:
            try:
                data = data[os.write(descriptor, data):]
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise CannotTell("the program has stopped reading") from None
                self.watch(0.01)
            except OSError:
                return  # It has closed, which watch() will find.

    def end(self, link: Link, reset: bool) -> None:
        link.ended_at = time.monotonic()
        if link.sock and reset:
            link.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            link.sock.close()
            link.sock, link.closed = None, True
        elif link.sock:
            with contextlib.suppress(OSError):
                link.sock.shutdown(socket.SHUT_WR)

    def watch(self, seconds: float) -> None:
        """Takes whatever the program does next, waiting for this long at most."""
        seconds = min(max(seconds, 0), 0.05)
        links = {link.sock.fileno(): link for link in self.links if link.sock and not link.closed}
        others = [self.terminal, self.listener.fileno() if self.listener else -1]
        status = self.process.poll() if self.process else None
        due = time.monotonic() + seconds
        ready = select.select([*links, *(each for each in others if each >= 0)], [], [], seconds)[0]
        self.longest_lapse = max(self.longest_lapse, time.monotonic() - due)
        busy = [self.read(links.get(each, self.console), each)
                for each in ready if each != others[1]]
        if self.listener and others[1] in ready:
            self.note(self.add_link("a new connection", self.listener.accept()[0]), OPEN)
        if status is not None and not any(busy):
            self.kill()
            self.note(self.console, EXIT(crashed=True) if status < 0 else EXIT(status=status))

    def read(self, link: Link, descriptor: int) -> bool:
        try:
            data = os.read(descriptor, 1 << 20)
        except OSError:
            data = b""
        link.unread += data
        if link is self.console:
            *lines, link.unread = link.unread.split(b"\n")
            for line in (each.decode(errors="replace").rstrip("\r") for each in lines):
                if line.startswith("dejanet: "):
                    self.note(link, REPORT(line=line.removeprefix("dejanet: ")))
                else:
                    self.log(f"the program prints {line!a}")
            return bool(data)
        while whole := first_packet(link.unread):
            link.unread = link.unread[len(whole):]
            packet = decode(whole, link.version)
            link.version = packet.get("version", link.version)
            self.note(link, packet, whole)
        if not data:
            link.closed = True
            self.note(link, CLOSE)
        return bool(data)

    def note(self, link: Link, packet: Packet, data: bytes = b"") -> None:
        self.events.append(Event(link, packet, time.monotonic(), data))
        self.log(f"{link.name!a} <- {packet}")
