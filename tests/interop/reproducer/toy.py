"""Just enough of an MQTT 5 broker or client, at QoS 1, with bugs that can be switched on.

Usage: toy.py broker PORT [HABIT]...
       toy.py client PORT HOST [HABIT]...

crashes    The broker aborts at a PUBLISH.
doubles    It sends each message twice.
drops      It acknowledges messages, and passes none on.
forgets    It saves no sessions when it is stopped.
labels     It adds a Content Type to each message.
refuses    It lets nobody in.
renumbers  Its packet identifiers begin at 500, which is no bug.
floods     The client ignores its broker's Receive Maximum.
"""

import os
import select
import signal
import socket
import sys

from packets import CONNACK, CONNECT, PINGRESP, PUBACK, PUBLISH, SUBACK
from packets import decode, encode, first_packet

role, port, *habits = sys.argv[1:]
next_id = 500 if "renumbers" in habits else 1


class Link:
    def __init__(self, sock):
        self.sock, self.unread, self.topics, self.in_flight, self.queue = sock, b"", [], set(), []
        self.window = 1

    def fileno(self):
        return self.sock.fileno()

    def send(self, packet):
        self.sock.sendall(encode(packet, 5))

    def read(self):
        """None at the end."""
        try:
            data = self.sock.recv(4096)
        except OSError:
            data = b""
        self.unread += data
        packets = []
        while whole := first_packet(self.unread):
            self.unread = self.unread[len(whole):]
            packets.append(decode(whole, 5))
        return packets if data else None

    def pass_on(self, *messages, acknowledged=0):
        global next_id
        self.queue += messages
        self.in_flight.discard(acknowledged)
        while self.queue and len(self.in_flight) < self.window:
            self.send(PUBLISH(**self.queue.pop(0).fields | {"id": next_id}))
            self.in_flight.add(next_id)
            next_id += 1


def serve(link, packet, links, sessions):
    if packet.kind == "CONNECT":
        name = ascii(packet.get("client_id"))
        link.send(CONNACK(session_present=name in sessions and not packet.get("clean_start"),
                          reason=0x88 if "refuses" in habits else 0, receive_maximum=9,
                          maximum_packet_size=999, user_properties=[("made by", "a test")]))
        sessions.add(name)
    elif packet.kind == "SUBSCRIBE":
        link.topics.append(packet.get("filters")[0].get("topic"))
        link.send(SUBACK(id=packet.get("id"), reasons=[1]))
    elif packet.kind == "PUBLISH":
        if "crashes" in habits:
            os.abort()
        link.send(PUBACK(id=packet.get("id")))
        if "labels" in habits:
            packet.fields["content_type"] = "text/plain"
        copies = 2 if "doubles" in habits else 0 if "drops" in habits else 1
        for each in links:
            if packet.get("topic") in each.topics:
                each.pass_on(*[packet] * copies)
    elif packet.kind == "PUBACK":
        link.pass_on(acknowledged=packet.get("id"))
    elif packet.kind == "PINGREQ":
        link.send(PINGRESP)


def broker():
    sessions = set(open("sessions").read().splitlines() if os.path.exists("sessions") else [])

    def stop(*_):
        with open("sessions", "w") as file:
            file.writelines(name + "\n" for name in sessions if "forgets" not in habits)
        sys.exit()

    signal.signal(signal.SIGTERM, stop)
    print("toy version 1.5", flush=True)
    server, links = socket.create_server(("127.0.0.1", int(port))), []
    while True:
        for link in select.select([server, *links], [], [])[0]:
            if link is server:
                links.append(Link(server.accept()[0]))
            elif (packets := link.read()) is None:
                links.remove(link)
                link.sock.close()
            else:
                for packet in packets:
                    serve(link, packet, links, sessions)


def client():
    link = Link(socket.create_connection((habits[0], int(port))))
    link.send(CONNECT(version=5, client_id="toy", clean_start=True))
    while (packets := link.read()) is not None:
        for packet in packets:
            if packet.kind == "CONNACK":
                link.window = 9 if "floods" in habits else packet.get("receive_maximum")
                link.pass_on(*(PUBLISH(topic="t", qos=1, payload=each) for each in (b"a", b"b")))
            else:
                link.pass_on(acknowledged=packet.get("id"))


broker() if role == "broker" else client()
