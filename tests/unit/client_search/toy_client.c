#include "tests/unit/client_search/toy_client.h"

#include <stdbool.h>
#include <string.h>

#include "dejanet/sim/c/dejanet.h"

enum { kRoom = 1024, kFlights = 64, kPatienceMs = 5000, kPollMs = 50 };
enum {
  kConnect = 0x10,
  kConnack = 0x20,
  kPublish = 0x30,
  kPuback = 0x40,
  kPubrec = 0x50,
  kPubrel = 0x62,
  kPubcomp = 0x70,
  kSubscribe = 0x82,
  kSuback = 0x90,
  kUnsubscribe = 0xA2,
  kUnsuback = 0xB0,
  kPingreq = 0xC0,
  kPingresp = 0xD0,
  kDisconnect = 0xE0
};

typedef struct {
  uint8_t bytes[kRoom];
  size_t size;
} Body;

static DEJANET_SHARED enum ToyBug bug;

static bool wanted;
static bool clean;
static char host[64];
static uint16_t port;
static uint32_t keepalive_ms;
static Body hello;
static int32_t connection;
static bool connected;
static uint32_t last_sent;
static bool awaits_answer;  // To CONNECT or PINGREQ.
static uint32_t asked;
static uint16_t last_id;
static uint8_t held[65536 / 8];  // QoS 2 identifiers that await PUBREL.
static struct {
  uint16_t id;  // Zero if it is free.
  int awaits;
  char payload[kRoom];
} flights[kFlights];

void SetToyBug(enum ToyBug chosen) { bug = chosen; }

static void Put(Body* body, const void* bytes, size_t size) {
  memcpy(body->bytes + body->size, bytes, size);
  body->size += size;
}

static void PutNumber(Body* body, size_t number) {
  const uint8_t bytes[] = {(uint8_t)(number >> 8), (uint8_t)number};
  Put(body, bytes, 2);
}

static void PutText(Body* body, const char* text) {
  PutNumber(body, strlen(text));
  Put(body, text, strlen(text));
}

static uint16_t NumberAt(const uint8_t* bytes) { return (uint16_t)(bytes[0] << 8 | bytes[1]); }

static void HangUp(void) {
  if (connection > 0) dejanet_close(connection);
  if (connected) dejanet_disconnected();
  connection = 0;
  connected = false;
  for (int i = 0; i < kFlights; ++i) {
    if (flights[i].id != 0) dejanet_failed(flights[i].payload, strlen(flights[i].payload));
    flights[i].id = 0;
  }
}

static void Send(int type, const Body* body) {
  uint8_t bytes[kRoom + 3] = {(uint8_t)type, body->size % 128, (uint8_t)(body->size / 128)};
  const size_t header = body->size < 128 ? 2 : 3;
  if (header == 3) bytes[1] |= 128;
  memcpy(bytes + header, body->bytes, body->size);
  const size_t size = header + body->size;
  for (size_t sent = 0; sent < size && connection > 0;) {
    const size_t from = bug == kStartsAgainAfterShortWrite ? 0 : sent;
    const int32_t count = dejanet_send(connection, bytes + from, size - sent, 12 * kPatienceMs);
    if (count <= 0) HangUp();
    sent += (size_t)count;
  }
  last_sent = dejanet_millis();
}

static void SendId(int type, uint16_t id) {
  Body body = {{0}, 0};
  PutNumber(&body, id);
  Send(type, &body);
}

static void Ask(int type, const Body* body) {
  Send(type, body);
  awaits_answer = true;
  asked = dejanet_millis();
}

static bool Holds(uint16_t id) { return (held[id / 8] >> (id % 8) & 1) != 0; }

static void OnPublish(int qos, const Body* body) {
  const size_t topic_size = NumberAt(body->bytes);
  const size_t start = 2 + topic_size + (qos > 0 ? 2 : 0);
  if (qos == 3 || start > body->size || (qos > 0 && NumberAt(body->bytes + start - 2) == 0)) {
    HangUp();
    return;
  }
  const uint16_t id = NumberAt(body->bytes + start - 2);
  const bool repeat = qos == 2 && Holds(id);
  if (repeat && bug == kHangsUpOnRepeatedPublish) HangUp();
  if (!repeat || bug == kDeliversRepeats) {
    dejanet_received((const char*)body->bytes + 2, topic_size, qos, body->bytes + start,
                     body->size - start);
  }
  if (qos == 2) held[id / 8] |= 1 << (id % 8);
  if (qos > 0) SendId(qos == 1 ? kPuback : kPubrec, id);
}

static void OnPubrel(uint16_t id) {
  if (!Holds(id) && bug == kHangsUpOnUnknownPubrel) HangUp();
  if (bug != kNeverFreesPacketIds) held[id / 8] &= ~(1 << (id % 8));
  SendId(kPubcomp, id);
}

static void OnAcknowledgement(int type, uint16_t id) {
  for (int i = 0; i < kFlights; ++i) {
    if (flights[i].id != id || flights[i].awaits != type) continue;
    flights[i].awaits = kPubcomp;
    if (type == kPubrec) break;
    flights[i].id = 0;
    dejanet_completed(flights[i].payload, strlen(flights[i].payload));
  }
  if (type == kPubrec) SendId(kPubrel, id);
}

static void OnPacket(int type, const Body* body) {
  const bool has_id = body->size == 2 && NumberAt(body->bytes) != 0;
  if (type == kConnack && !connected && body->size == 2 && body->bytes[1] == 0 &&
      body->bytes[0] <= (clean ? 0 : 1)) {
    if (body->bytes[0] == 0) memset(held, 0, sizeof(held));
    connected = true;
    awaits_answer = false;
    dejanet_connected();
  } else if (connected && (type & 0xF0) == kPublish && body->size >= 2) {
    OnPublish(type >> 1 & 3, body);
  } else if (connected && has_id && type == kPubrel) {
    OnPubrel(NumberAt(body->bytes));
  } else if (connected && has_id && (type == kPuback || type == kPubrec || type == kPubcomp)) {
    OnAcknowledgement(type, NumberAt(body->bytes));
  } else if (connected && type == kPingresp && body->size == 0) {
    awaits_answer = false;
  } else if (!connected || !(type == kSuback ? body->size == 3 : type == kUnsuback && has_id)) {
    HangUp();
  }
}

static bool ReceiveAll(uint8_t* bytes, size_t size) {
  return size == 0 || dejanet_receive_all(connection, bytes, size, kPatienceMs) == (int32_t)size;
}

static void Receive(void) {
  uint8_t type = 0;
  const int32_t count = dejanet_receive(connection, &type, 1, kPollMs);
  if (count == 0) return;
  uint8_t length[2] = {0, 0};
  bool whole = count > 0 && ReceiveAll(length, 1) && ReceiveAll(length + 1, length[0] / 128);
  Body body = {{0}, (size_t)(length[0] % 128 + length[1] * 128)};
  whole = whole && body.size <= kRoom && ReceiveAll(body.bytes, body.size);
  if (whole) {
    OnPacket(type, &body);
  } else {
    HangUp();
  }
}

static void KeepAlive(void) {
  static const Body kEmpty;
  const uint32_t now = dejanet_millis();
  if (awaits_answer) {
    if (now - asked > 6 * kPatienceMs) HangUp();
  } else if (keepalive_ms > 0 && now - last_sent > keepalive_ms / 2 && bug != kNeverPings) {
    Ask(kPingreq, &kEmpty);
  }
}

static void TakeConnect(void) {
  clean = dejanet_command_number("clean") != 0;
  const uint8_t level_and_flags[] = {4, clean ? 2 : 0};
  strncpy(host, dejanet_command_text("host"), sizeof(host) - 1);
  port = (uint16_t)dejanet_command_number("port");
  keepalive_ms = 1000 * dejanet_command_number("keepalive");
  hello.size = 0;
  PutText(&hello, "MQTT");
  Put(&hello, level_and_flags, 2);
  PutNumber(&hello, keepalive_ms / 1000);
  PutText(&hello, dejanet_command_text("id"));
  wanted = true;
}

static void TakePublish(const char* topic, int qos, const char* payload) {
  int slot = 0;
  while (slot < kFlights && flights[slot].id != 0) ++slot;
  if (!connected || slot == kFlights) {
    dejanet_refused(payload, strlen(payload));
    return;
  }
  dejanet_accepted(topic, strlen(topic), qos, payload, strlen(payload));
  Body body = {{0}, 0};
  PutText(&body, topic);
  if (qos > 0) {
    flights[slot].id = ++last_id;
    flights[slot].awaits = qos == 1 ? kPuback : kPubrec;
    strncpy(flights[slot].payload, payload, kRoom - 1);
    PutNumber(&body, last_id);
  }
  Put(&body, payload, strlen(payload));
  Send(kPublish | qos << 1, &body);
  if (bug != kCompletesOnWriting || flights[slot].id == 0) return;
  flights[slot].id = 0;
  dejanet_completed(payload, strlen(payload));
}

static void Obey(const char* verb) {
  const uint8_t qos = (uint8_t)dejanet_command_number("qos");
  const char* topic = dejanet_command_text("topic");
  Body body = {{0}, 0};
  if (strcmp(verb, "connect") == 0) {
    TakeConnect();
  } else if (strcmp(verb, "publish") == 0) {
    TakePublish(topic, qos, dejanet_command_text("payload"));
  } else if (strcmp(verb, "disconnect") == 0) {
    if (connected) Send(kDisconnect, &body);
    HangUp();
    wanted = false;
  } else if (connected) {
    const bool subscribes = strcmp(verb, "subscribe") == 0;
    PutNumber(&body, ++last_id);
    PutText(&body, topic);
    Put(&body, &qos, subscribes ? 1 : 0);
    Send(subscribes ? kSubscribe : kUnsubscribe, &body);
  }
}

void ToyMain(void) {
  for (int attempts = 0;;) {
    const char* verb = dejanet_next_command(wanted ? 0 : DEJANET_FOREVER);
    if (verb != NULL) {
      Obey(verb);
    } else if (connection > 0) {
      Receive();
      if (connection > 0) KeepAlive();
    } else {
      if (attempts++ > 0) dejanet_sleep(bug == kNeverReconnects ? DEJANET_FOREVER : 1000);
      connection = dejanet_connect(host, port, kPatienceMs);
      if (connection > 0) Ask(kConnect, &hello);
    }
  }
}
