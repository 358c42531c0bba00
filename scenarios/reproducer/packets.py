# MQTT 3.1.1 and 5 packets by name, to and from bytes.

from __future__ import annotations

import dataclasses
from typing import Any

Fields = dict[str, Any]


@dataclasses.dataclass
class Packet:
    """A packet, or another event. A field that is left out is zero, false or absent."""

    kind: str
    fields: Fields

    def __call__(self, **fields: Any) -> Packet:
        return Packet(self.kind, fields)

    def __repr__(self) -> str:
        shown = {name: ascii(value) for name, value in self.fields.items()}
        words = [f"{name}={text[:80]}{'...' * (len(text) > 80)}" for name, text in shown.items()]
        return f"{self.kind}({', '.join(words)})"

    def get(self, name: str, default: Any = 0) -> Any:
        return self.fields.get(name, default)


KINDS = ("CONNECT CONNACK PUBLISH PUBACK PUBREC PUBREL PUBCOMP SUBSCRIBE SUBACK UNSUBSCRIBE "
         "UNSUBACK PINGREQ PINGRESP DISCONNECT AUTH").split()
(CONNECT, CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP, SUBSCRIBE, SUBACK, UNSUBSCRIBE,
 UNSUBACK, PINGREQ, PINGRESP, DISCONNECT, AUTH) = (Packet(kind, {}) for kind in KINDS)
WILL = Packet("WILL", {})  # Within a CONNECT.
FILTER = Packet("FILTER", {})  # Within a SUBSCRIBE.
RAW = Packet("RAW", {})  # Bytes that are not a well-formed packet.
PART = Packet("PART", {})  # The bytes from `start` to `end` of another packet.
ACKS = ("PUBACK", "PUBREC", "PUBREL", "PUBCOMP")

# Each property's identifier and type. A number is an integer of so many bytes.
PROPERTIES: dict[str, tuple[int, int | str]] = {
    "payload_format_indicator": (0x01, 1), "message_expiry_interval": (0x02, 4),
    "content_type": (0x03, "text"), "response_topic": (0x08, "text"),
    "correlation_data": (0x09, "bytes"), "subscription_identifiers": (0x0B, "varint"),
    "session_expiry_interval": (0x11, 4), "assigned_client_identifier": (0x12, "text"),
    "server_keep_alive": (0x13, 2), "authentication_method": (0x15, "text"),
    "authentication_data": (0x16, "bytes"), "request_problem_information": (0x17, 1),
    "will_delay_interval": (0x18, 4), "request_response_information": (0x19, 1),
    "response_information": (0x1A, "text"), "server_reference": (0x1C, "text"),
    "reason_string": (0x1F, "text"), "receive_maximum": (0x21, 2),
    "topic_alias_maximum": (0x22, 2), "topic_alias": (0x23, 2), "maximum_qos": (0x24, 1),
    "retain_available": (0x25, 1), "user_properties": (0x26, "pair"),
    "maximum_packet_size": (0x27, 4), "wildcard_subscription_available": (0x28, 1),
    "subscription_identifier_available": (0x29, 1), "shared_subscription_available": (0x2A, 1),
}
REPEATABLE = ("subscription_identifiers", "user_properties")  # Their values are lists.


def put(form: int | str, value: Any) -> bytes:
    if isinstance(form, int):
        return int(value).to_bytes(form, "big")
    if form == "varint":
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + put(form, value >> 7)
    if form == "pair":
        return put("text", value[0]) + put("text", value[1])
    data: bytes = value.encode() if form == "text" else value
    return put(2, len(data)) + data


def put_properties(packet: Packet, version: int) -> bytes:
    data = b""
    for name, value in packet.fields.items():
        if name in PROPERTIES:
            identifier, form = PROPERTIES[name]
            for each in value if name in REPEATABLE else [value]:
                data += put(1, identifier) + put(form, each)
    return put("varint", len(data)) + data if version == 5 else b""


def put_connect(packet: Packet) -> bytes:
    version, will = packet.get("version"), packet.get("will", None)
    flags, rest = packet.get("clean_start") << 1, put("text", packet.get("client_id", ""))
    if will:
        flags |= 4 | will.get("qos") << 3 | will.get("retain") << 5
        rest += put_properties(will, version) + put("text", will.get("topic"))
        rest += put("bytes", will.get("payload", b""))
    for name, form, flag in ("username", "text", 0x80), ("password", "bytes", 0x40):
        if name in packet.fields:
            flags, rest = flags | flag, rest + put(form, packet.get(name))
    start = put("text", "MQTT") + bytes([version, flags]) + put(2, packet.get("keepalive"))
    return start + put_properties(packet, version) + rest


def encode(packet: Packet, version: int) -> bytes:
    """`version` is the protocol level: 4 for MQTT 3.1.1, or 5."""
    kind, get = packet.kind, packet.get
    if kind == "RAW":
        return bytes(get("data"))
    if kind == "PART":
        return encode(get("of"), version)[get("start"):get("end")]
    flags = 2 if kind in ("PUBREL", "SUBSCRIBE", "UNSUBSCRIBE") else 0
    body = put(2, get("id")) if "id" in packet.fields else b""
    properties = put_properties(packet, version)
    if kind == "CONNECT":
        body = put_connect(packet)
    elif kind == "CONNACK":
        body = bytes([get("session_present"), get("reason")]) + properties
    elif kind == "PUBLISH":
        flags = get("dup") << 3 | get("qos") << 1 | get("retain")
        body = put("text", get("topic", "")) + body + properties + get("payload", b"")
    elif kind == "SUBSCRIBE":
        body += properties
        for each in get("filters"):
            options = (each.get("qos") | each.get("no_local") << 2 |
                       each.get("retain_as_published") << 3 | each.get("retain_handling") << 4)
            body += put("text", each.get("topic")) + put(1, options)
    elif kind == "UNSUBSCRIBE":
        body += properties + b"".join(put("text", topic) for topic in get("filters"))
    elif kind in ("SUBACK", "UNSUBACK"):
        body += properties + bytes(get("reasons", []))
    elif len(properties) > 1:
        body += put(1, get("reason")) + properties
    elif get("reason"):
        body += put(1, get("reason")) + (properties if kind == "AUTH" else b"")
    return put(1, KINDS.index(kind) + 1 << 4 | flags) + put("varint", len(body)) + body


class Reader:
    """Takes values from the front of some bytes, and raises ValueError if they run out."""

    def __init__(self, data: bytes, version: int = 5) -> None:
        self.rest, self.version = data, version

    def raw(self, size: int) -> bytes:
        if size > len(self.rest):
            raise ValueError("cut short")
        data, self.rest = self.rest[:size], self.rest[size:]
        return data

    def take(self, form: int | str) -> Any:
        if isinstance(form, int):
            return int.from_bytes(self.raw(form), "big")
        if form == "varint":
            low = self.take(1)
            return low if low < 128 else low & 127 | self.take(form) << 7
        if form == "pair":
            return self.take("text"), self.take("text")
        data = self.raw(self.take(2))
        return data.decode() if form == "text" else data

    def properties(self) -> Fields:
        fields: Fields = {}
        inner = Reader(self.raw(self.take("varint")) if self.version == 5 and self.rest else b"")
        by_identifier = {number: (name, form) for name, (number, form) in PROPERTIES.items()}
        while inner.rest:
            name, form = by_identifier[inner.take(1)]
            value = inner.take(form)
            fields[name] = fields.get(name, []) + [value] if name in REPEATABLE else value
        return fields

    def connect(self) -> Fields:
        self.take("text")
        self.version, flags = self.take(1), self.take(1)
        fields = present(version=self.version, clean_start=bool(flags & 2), keepalive=self.take(2))
        fields |= self.properties() | present(client_id=self.take("text"))
        if flags & 4:
            will = self.properties() | present(topic=self.take("text"), payload=self.take("bytes"))
            fields["will"] = WILL(**will, **present(qos=flags >> 3 & 3, retain=bool(flags & 32)))
        for name, form, flag in ("username", "text", 0x80), ("password", "bytes", 0x40):
            if flags & flag:
                fields[name] = self.take(form)
        return fields

    def subscription(self) -> Packet:
        topic, bits = self.take("text"), self.take(1)
        return FILTER(**present(topic=topic, qos=bits & 3, no_local=bool(bits & 4),
                                retain_as_published=bool(bits & 8), retain_handling=bits >> 4))

    def body(self, kind: str, flags: int) -> Fields:
        if kind == "CONNECT":
            return self.connect()
        if kind == "CONNACK":
            fields = present(session_present=bool(self.take(1)), reason=self.take(1))
            return fields | self.properties()
        if kind == "PUBLISH":
            fields = present(topic=self.take("text"), qos=flags >> 1 & 3, retain=bool(flags & 1),
                             dup=bool(flags & 8), id=self.take(2) if flags & 6 else 0)
            return fields | self.properties() | present(payload=self.rest)
        fields = {"id": self.take(2)} if kind in ACKS or "SUB" in kind else {}
        if "SUB" not in kind and self.rest:
            fields |= present(reason=self.take(1))
        fields |= self.properties()
        while kind.endswith("SUBSCRIBE") and self.rest:
            each = self.subscription() if kind == "SUBSCRIBE" else self.take("text")
            fields.setdefault("filters", []).append(each)
        return fields | present(reasons=list(self.rest))


def present(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value}


def first_packet(data: bytes) -> bytes:
    """The bytes of the packet that `data` begins with, or none until all of them are there."""
    reader = Reader(data[1:5])
    try:
        size = reader.take("varint")
    except ValueError:
        return data if len(data) >= 5 else b""  # No length has more than four bytes.
    size += len(data[:5]) - len(reader.rest)
    return data[:size] if size <= len(data) else b""


def decode(data: bytes, version: int) -> Packet:
    reader = Reader(data, version)
    try:
        first, _ = reader.take(1), reader.take("varint")
        kind = dict(enumerate(KINDS, 1))[first >> 4]
        return Packet(kind, reader.body(kind, first & 15))
    except (ValueError, KeyError):
        return RAW(data=data)
