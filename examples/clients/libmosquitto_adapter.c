// libmosquitto behind the lines of docs/clients.md, driven from the application's own loop.

#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <poll.h>
#include <stdint.h>

#include "examples/clients/lines.h"

static struct mosquitto* client;
static char* payloads[UINT16_MAX + 1];  // Of unfinished publishes, by message id.

static void OnConnect(struct mosquitto* self, void* context, int refusal) {
  (void)self, (void)context;
  if (refusal == 0) puts("dejanet: connected");
}

static void OnDisconnect(struct mosquitto* self, void* context, int error) {
  (void)self, (void)context, (void)error;
  puts("dejanet: disconnected");
}

static void OnMessage(struct mosquitto* self, void* context, const struct mosquitto_message* m) {
  (void)self, (void)context;
  Report("received", m->topic, m->qos, m->payload, m->payloadlen);
}

static void OnPublish(struct mosquitto* self, void* context, int id) {
  (void)self, (void)context;
  if (payloads[id] != NULL) Report("completed", NULL, 0, payloads[id], strlen(payloads[id]));
}

static void Connect(const Command* c) {
  const bool mqtt5 = strcmp(Text(c, "version"), "5") == 0;
  client = mosquitto_new(*Text(c, "id") ? Text(c, "id") : NULL, Number(c, "clean"), NULL);
  mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, mqtt5 ? 5 : MQTT_PROTOCOL_V311);
  mosquitto_connect_callback_set(client, OnConnect);
  mosquitto_disconnect_callback_set(client, OnDisconnect);
  mosquitto_message_callback_set(client, OnMessage);
  mosquitto_publish_callback_set(client, OnPublish);
  mosquitto_username_pw_set(client, Optional(c, "username"), Optional(c, "password"));
  if (Optional(c, "transport")) mosquitto_tls_set(client, "ca.crt", NULL, NULL, NULL, NULL);
  if (Optional(c, "will_topic")) {
    const char* will = Text(c, "will_payload");
    mosquitto_will_set(client, Text(c, "will_topic"), (int)strlen(will), will,
                       Number(c, "will_qos"), Number(c, "will_retain"));
  }
  if (Optional(c, "receive_max")) {
    mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, Number(c, "receive_max"));
  }
  mosquitto_property* properties = NULL;
  if (Optional(c, "session_expiry")) {
    mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                 Number(c, "session_expiry"));
  }
  const int keepalive = Number(c, "keepalive") > 0 ? Number(c, "keepalive") : UINT16_MAX;
  mosquitto_connect_bind_v5(client, Text(c, "host"), Number(c, "port"), keepalive, NULL,
                            properties);
  mosquitto_property_free_all(&properties);
}

static void Publish(const Command* c) {
  const char* payload = Text(c, "payload");
  const int qos = Number(c, "qos");
  int id = 0;
  const int error = mosquitto_publish(client, &id, Text(c, "topic"), (int)strlen(payload), payload,
                                      qos, Number(c, "retain"));
  // With no connection, it says so and queues the message all the same.
  const bool accepted = error == MOSQ_ERR_SUCCESS || (error == MOSQ_ERR_NO_CONN && qos > 0);
  Report(accepted ? "accepted" : "refused", Text(c, "topic"), qos, payload, strlen(payload));
  free(payloads[id]);
  payloads[id] = accepted && qos > 0 ? strdup(payload) : NULL;
}

static void Obey(const Command* c) {
  if (Is(c, "connect")) Connect(c);
  if (Is(c, "subscribe")) mosquitto_subscribe(client, NULL, Text(c, "topic"), Number(c, "qos"));
  if (Is(c, "unsubscribe")) mosquitto_unsubscribe(client, NULL, Text(c, "topic"));
  if (Is(c, "publish")) Publish(c);
  if (Is(c, "disconnect")) {
    mosquitto_disconnect(client);
    mosquitto_destroy(client);
    client = NULL;
    memset(payloads, 0, sizeof(payloads));
  }
}

int main(void) {
  mosquitto_lib_init();
  for (Command command;;) {
    const int socket = client != NULL ? mosquitto_socket(client) : -1;
    const bool writes = socket >= 0 && mosquitto_want_write(client);
    struct pollfd waits[] = {{0, POLLIN}, {socket, writes ? POLLIN | POLLOUT : POLLIN}};
    const bool idle = poll(waits, 2, 500) == 0;
    if (socket >= 0) mosquitto_loop(client, 0, 1);
    if (socket < 0 && client != NULL && idle) mosquitto_reconnect(client);
    if (waits[0].revents == 0) continue;
    if (!ReadCommand(&command)) return 0;
    Obey(&command);
  }
}
