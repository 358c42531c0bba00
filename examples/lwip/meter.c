// A meter on lwIP's own MQTT client. It publishes a reading every four seconds and takes commands.
// The lines that begin with "dejanet: " tell the judge what the client has told the application.

#include <stdbool.h>
#include <string.h>

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "examples/lwip/board.h"
#include "lwip/apps/mqtt.h"
#include "lwip/dns.h"
#include "lwip/init.h"
#include "lwip/sys.h"
#include "lwip/timeouts.h"

enum { kReadingMs = 4000, kRetryMs = 2000, kKeepaliveSeconds = 20, kLongestText = 128 };

struct Text {
  char bytes[kLongestText + 1];
  size_t size;
};

static struct netif interface;
static mqtt_client_t* client;
static struct Text name;
static enum { kIdle, kLookingUp, kConnecting, kConnected } state;
static uint32_t idle_since;
static uint32_t readings;
static struct Text topic_in;
static struct Text payload_in;

static void AppendBytes(struct Text* text, const void* bytes, size_t size) {
  size = LWIP_MIN(size, kLongestText - text->size);
  memcpy(text->bytes + text->size, bytes, size);
  text->size += size;
  text->bytes[text->size] = '\0';
}

static void AppendNumber(struct Text* text, const char* before, uint32_t number) {
  char digits[12];
  lwip_itoa(digits, sizeof(digits), (int)number);
  AppendBytes(text, before, strlen(before));
  AppendBytes(text, digits, strlen(digits));
}

static void PrintField(const char* key, const struct Text* value) {
  Print(key);
  for (size_t i = 0; i < value->size; ++i) {
    const uint8_t byte = value->bytes[i];
    if (byte > ' ' && byte <= '~' && byte != '%') {
      PutChar((char)byte);
      continue;
    }
    PutChar('%');
    PutChar("0123456789ABCDEF"[byte >> 4]);
    PutChar("0123456789ABCDEF"[byte & 15]);
  }
}

static struct Text Reading(uint32_t number) {
  struct Text text = name;
  AppendNumber(&text, "#", number);
  return text;
}

static void OnPublished(void* number, err_t error) {
  const struct Text payload = Reading((uintptr_t)number);
  PrintField(error == ERR_OK ? "dejanet: completed payload=" : "dejanet: failed payload=",
             &payload);
  Print("\n");
}

static void Publish(void) {
  const uintptr_t number = ++readings;
  const struct Text payload = Reading(number);
  const uint8_t qos = 1 + number % 2;
  if (mqtt_publish(client, "readings", payload.bytes, payload.size, qos, 0, OnPublished,
                   (void*)number) != ERR_OK) {
    return;
  }
  Print("dejanet: accepted topic=readings qos=");
  PrintNumber(qos);
  PrintField(" payload=", &payload);
  Print("\n");
}

static void OnTopic(void* unused, const char* topic, u32_t size) {
  (void)unused;
  (void)size;
  topic_in.size = payload_in.size = 0;
  AppendBytes(&topic_in, topic, strlen(topic));
}

static void OnPayload(void* unused, const u8_t* bytes, u16_t size, u8_t flags) {
  (void)unused;
  AppendBytes(&payload_in, bytes, size);
  if ((flags & MQTT_DATA_FLAG_LAST) == 0) return;
  PrintField("dejanet: received qos=1 topic=", &topic_in);
  PrintField(" payload=", &payload_in);
  Print("\n");
}

static void Rest(void) {
  state = kIdle;
  idle_since = sys_now();
}

static void OnConnection(mqtt_client_t* own, void* unused, mqtt_connection_status_t status) {
  (void)unused;
  if (status != MQTT_CONNECT_ACCEPTED) {
    if (state == kConnected) Print("dejanet: disconnected\n");
    Rest();
    return;
  }
  state = kConnected;
  Print("dejanet: connected\n");
  mqtt_set_inpub_callback(own, OnTopic, OnPayload, NULL);
  mqtt_subscribe(own, "commands/#", 1, NULL, NULL);
}

static void OnAddress(const char* host, const ip_addr_t* address, void* unused) {
  (void)host;
  (void)unused;
  const struct mqtt_connect_client_info_t info = {.client_id = name.bytes,
                                                  .keep_alive = kKeepaliveSeconds};
  state = kConnecting;
  if (address == NULL ||
      mqtt_client_connect(client, address, MQTT_PORT, OnConnection, NULL, &info) != ERR_OK) {
    Rest();
  }
}

static void Connect(void) {
  ip_addr_t address;
  state = kLookingUp;
  const err_t error = dns_gethostbyname("mqtt.example.com", &address, OnAddress, NULL);
  if (error != ERR_INPROGRESS) OnAddress(NULL, error == ERR_OK ? &address : NULL, NULL);
}

int main(void) {
  StartBoard();
  lwip_init();
  StartLink(&interface);
  netif_set_default(&interface);
  client = mqtt_client_new();
  AppendNumber(&name, "meter", SerialNumber());
  // So that the readings of one boot can hardly be taken for another's.
  readings = Random() % 100000 * 1000;
  for (uint32_t read_at = 0;;) {
    PollLink(&interface);
    sys_check_timeouts();
    const bool has_address = !ip4_addr_isany(netif_ip4_addr(&interface));
    if (state == kIdle && has_address && sys_now() - idle_since >= kRetryMs) Connect();
    if (state == kConnected && sys_now() - read_at >= kReadingMs) {
      read_at = sys_now();
      Publish();
    }
    const uint32_t were_on = DisableInterrupts();
    if (!LinkHasInput()) WaitForInterrupt();
    RestoreInterrupts(were_on);
  }
}
