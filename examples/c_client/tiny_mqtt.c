#include "examples/c_client/tiny_mqtt.h"

#include <string.h>

#define TIMEOUT_MS 5000
#define LARGEST_PACKET 129  // Its length then fits in one byte.

enum Header { kConnect = 0x10, kConnack = 0x20, kPublish = 0x32, kDup = 0x08, kPuback = 0x40 };

struct Packet {
  uint8_t bytes[LARGEST_PACKET];
  size_t size;  // What it would need, if that is more than it holds.
};

static void put(struct Packet* packet, const void* bytes, size_t size) {
  if (packet->size + size <= LARGEST_PACKET) memcpy(packet->bytes + packet->size, bytes, size);
  packet->size += size;
}

static void put_number(struct Packet* packet, size_t number) {
  const uint8_t bytes[] = {(uint8_t)(number >> 8), (uint8_t)number};
  put(packet, bytes, sizeof bytes);
}

static void put_string(struct Packet* packet, const char* text) {
  put_number(packet, strlen(text));
  put(packet, text, strlen(text));
}

// Sends a packet, and polls for the four bytes that answer it.
static bool exchange(struct TinyMqtt* mqtt, struct Packet* packet, uint8_t reply[4]) {
  const uint32_t start = mqtt->millis();
  size_t sent = 0;
  size_t received = 0;
  if (packet->size > LARGEST_PACKET) return false;
  packet->bytes[1] = (uint8_t)(packet->size - 2);
  while (received < 4) {
    const bool sending = sent < packet->size;
    const int32_t count = sending
                              ? mqtt->send(mqtt->network, packet->bytes + sent, packet->size - sent)
                              : mqtt->receive(mqtt->network, reply + received, 4 - received);
    // Subtracting stays right when the clock wraps, as comparing with a deadline would not.
    if (count < 0 || (count == 0 && mqtt->millis() - start > TIMEOUT_MS)) return false;
    *(sending ? &sent : &received) += (size_t)count;
  }
  return true;
}

bool tiny_mqtt_connect(struct TinyMqtt* mqtt, const char* client_id) {
  const uint8_t version_flags_keepalive[] = {4, 0, 0, 0};
  struct Packet packet = {{kConnect}, 2};
  uint8_t reply[4];
  put_string(&packet, "MQTT");
  put(&packet, version_flags_keepalive, sizeof version_flags_keepalive);
  put_string(&packet, client_id);
  if (!exchange(mqtt, &packet, reply) || reply[0] != kConnack || reply[3] != 0) return false;
  if (reply[2] == 0) mqtt->unacknowledged = false;  // No session: nothing counts as a resend.
  return true;
}

bool tiny_mqtt_publish(struct TinyMqtt* mqtt, const char* topic, const char* payload) {
  struct Packet packet = {{mqtt->unacknowledged ? kPublish | kDup : kPublish}, 2};
  uint8_t reply[4];
  if (!mqtt->unacknowledged) mqtt->last_id = (uint16_t)(mqtt->last_id % UINT16_MAX + 1);
  put_string(&packet, topic);
  put_number(&packet, mqtt->last_id);
  put(&packet, payload, strlen(payload));
  mqtt->unacknowledged = !exchange(mqtt, &packet, reply) || reply[0] != kPuback ||
                         (reply[2] << 8 | reply[3]) != mqtt->last_id;
  return !mqtt->unacknowledged;
}
