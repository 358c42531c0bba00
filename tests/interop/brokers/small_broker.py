"""Just enough of an MQTT 3.1.1 broker, at QoS 0, to stand for other people's in tests.

Usage: small_broker.py [announces | doubles | invents | picky | peer=HOST | waits=N]...

announces  It publishes a notice on Advisory/new for each subscription.
doubles    It sends each message twice.
invents    It makes up a message for each that its peer passes on.
picky      It takes only the user "ann" with the password "sesame".
peer=HOST  It is a node of a cluster, and shares messages with HOST on port 7000.
waits=N    It grants QoS 1, and sends such a message only after N seconds.
"""

import selectors
import socket
import sys
import time

modes = dict(word.partition("=")[::2] for word in sys.argv[1:])
selector = selectors.DefaultSelector()
links = []
held = []


def field(data):
    size = int.from_bytes(data[:2], "big")
    return data[2:2 + size], data[2 + size:]


def matches(wanted, topic):
    if wanted.endswith(b"#"):
        return topic.startswith(wanted[:-1]) and not topic.startswith(b"$")
    return wanted == topic


class Link:
    def __init__(self, sock, is_peer):
        self.sock, self.is_peer = sock, is_peer
        self.unread, self.filters = b"", set()
        links.append(self)
        selector.register(sock, selectors.EVENT_READ, self.read)

    def send(self, first, body):
        try:
            self.sock.sendall(bytes([first, len(body)]) + body)
        except OSError:
            pass

    def close(self):
        links.remove(self)
        selector.unregister(self.sock)
        self.sock.close()

    def read(self):
        try:
            data = self.sock.recv(4096)
        except OSError:
            data = b""
        if not data:
            return self.close()
        self.unread += data
        while self in links and len(self.unread) >= 2 and len(self.unread) >= 2 + self.unread[1]:
            packet, self.unread = self.unread[:2 + self.unread[1]], self.unread[2 + self.unread[1]:]
            self.take(packet[0], packet[2:])

    def take(self, first, body):
        kind = first >> 4
        if kind == 1:
            known = "picky" not in modes or body.endswith(b"\0\3ann\0\6sesame")
            code = 1 if body[6] != 4 else 0 if known else 4
            self.send(0x20, bytes([0, code]))
            if code:
                self.close()
        elif kind == 3:
            topic, payload = field(body)
            if first & 6:
                self.send(0x40, payload[:2])
                payload = payload[2:]
                if "waits" in modes:
                    return held.append((time.monotonic() + int(modes["waits"]), topic, payload))
            publish(topic, payload, to_peers=not self.is_peer)
            if self.is_peer and "invents" in modes:
                publish(topic, b"made up", to_peers=False)
        elif kind == 8:
            wanted, _ = field(body[2:])
            if wanted.startswith(b"$"):
                return self.send(0x90, body[:2] + b"\x80")
            self.filters.add(wanted)
            self.send(0x90, body[:2] + bytes(["waits" in modes and body[-1] > 0]))
            if "announces" in modes:
                publish(b"Advisory/new", wanted, to_peers=False)
        elif kind == 12:
            self.send(0xD0, b"")
        elif kind == 14:
            self.close()


def publish(topic, payload, to_peers):
    body = len(topic).to_bytes(2, "big") + topic + payload
    for link in links:
        if to_peers if link.is_peer else any(matches(each, topic) for each in link.filters):
            for _ in range(2 if "doubles" in modes else 1):
                link.send(0x30, body)


def listen(port, is_peer):
    server = socket.create_server(("127.0.0.1", port))
    selector.register(server, selectors.EVENT_READ, lambda: Link(server.accept()[0], is_peer))


listen(1883, False)
listen(7000, True)
while True:
    if "peer" in modes and not any(link.is_peer for link in links):
        try:
            Link(socket.create_connection((modes["peer"], 7000), timeout=1), True)
        except OSError:
            pass
    while held and held[0][0] <= time.monotonic():
        publish(*held.pop(0)[1:], to_peers=False)
    for key, _ in selector.select(timeout=1 if held or "peer" in modes else None):
        key.data()
