"""Paho Python behind dejanet's commands and reports, which its docs/clients.md describes.

For another library, replace the calls in Adapter.
"""

import select
import sys
from typing import Any, Optional
from urllib.parse import quote, unquote

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

Words = dict[str, str]


def report(verb: str, **words: object) -> None:
    values = {k: quote(v if isinstance(v, bytes) else str(v).encode()) for k, v in words.items()}
    print("dejanet:", verb, *(f"{key}={value}" for key, value in values.items()), flush=True)


class Adapter:
    """One client, from a `connect` to the next `disconnect`."""

    def __init__(self, c: Words) -> None:
        self.payloads: dict[int, str] = {}  # By message id.
        clean = c["clean"] == "1"
        transport = c.get("transport", "tcp")
        kind = "websockets" if transport.startswith("ws") else "tcp"
        options: dict[str, Any] = {}
        if c["version"] == "5":
            self.client = mqtt.Client(client_id=c["id"], protocol=mqtt.MQTTv5, transport=kind)
            properties = Properties(PacketTypes.CONNECT)
            properties.SessionExpiryInterval = int(c.get("session_expiry", 0))
            properties.ReceiveMaximum = int(c.get("receive_max", 65535))
            options = {"clean_start": clean, "properties": properties}
        else:
            self.client = mqtt.Client(client_id=c["id"], clean_session=clean, transport=kind)
        if transport in ("tls", "wss"):
            self.client.tls_set("ca.crt")
        if "username" in c:
            self.client.username_pw_set(c["username"], c.get("password"))
        if "will_topic" in c:
            retain = c["will_retain"] == "1"
            self.client.will_set(c["will_topic"], c["will_payload"], int(c["will_qos"]), retain)
        self.client.on_connect = self.on_connect
        self.client.on_disconnect = lambda *_: report("disconnected")
        self.client.on_publish = self.on_publish
        self.client.on_message = self.on_message
        self.client.connect_async(c["host"], int(c["port"]), int(c["keepalive"]), **options)
        self.reconnect()

    def on_connect(self, _client: Any, _data: Any, _flags: Any, refusal: Any, *_: Any) -> None:
        if refusal == 0:
            report("connected")

    def on_publish(self, _client: Any, _data: Any, message_id: int) -> None:
        if message_id in self.payloads:
            report("completed", payload=self.payloads[message_id])

    def on_message(self, _client: Any, _data: Any, message: Any) -> None:
        report("received", topic=message.topic, qos=message.qos, payload=message.payload)

    def reconnect(self) -> None:
        try:
            self.client.reconnect()
        except (OSError, mqtt.WebsocketConnectionError) as error:
            print("cannot connect:", error)

    def publish(self, c: Words) -> None:
        qos = int(c["qos"])
        result = self.client.publish(c["topic"], c["payload"], qos, c["retain"] == "1")
        # With no connection, it says so and queues the message all the same.
        if result.rc == 0 or (result.rc == mqtt.MQTT_ERR_NO_CONN and qos > 0):
            self.payloads[result.mid] = c["payload"]
            report("accepted", topic=c["topic"], qos=qos, payload=c["payload"])
        else:
            report("refused", payload=c["payload"])

    def obey(self, verb: str, c: Words) -> None:
        if verb == "subscribe":
            self.client.subscribe(c["topic"], int(c["qos"]))
        elif verb == "unsubscribe":
            self.client.unsubscribe(c["topic"])
        elif verb == "publish":
            self.publish(c)
        elif verb == "disconnect":
            self.client.disconnect()

    def run_until_a_command(self) -> None:
        while True:
            sockets = [self.client.socket()] if self.client.socket() else []
            writing = sockets if self.client.want_write() else []
            unread = any(getattr(each, "pending", int)() for each in sockets)  # Inside TLS.
            ready = select.select([sys.stdin, *sockets], writing, [], 0 if unread else 1)[0]
            if unread or self.client.socket() in ready:
                self.client.loop_read()
            if self.client.socket():
                self.client.loop_write()
                self.client.loop_misc()
            if sys.stdin in ready:
                return
            if not sockets:
                self.reconnect()


def main() -> None:
    adapter: Optional[Adapter] = None
    for line in sys.stdin:
        verb, *words = line.split()
        c = {key: unquote(value) for key, value in (word.split("=", 1) for word in words)}
        if verb == "connect":
            adapter = Adapter(c)
        elif adapter:
            adapter.obey(verb, c)
        if adapter and verb != "disconnect":
            adapter.run_until_a_command()


main()
