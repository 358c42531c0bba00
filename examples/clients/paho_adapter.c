// Paho C's asynchronous client behind the lines of docs/clients.md.

#include <MQTTAsync.h>
#include <unistd.h>

#include "examples/clients/lines.h"

static MQTTAsync client;
static bool mqtt5;
static bool dismissed;  // The broker's DISCONNECT has a callback of its own.

// `payload` is the copy that Publish() made.
static void End(const char* verb, char* payload) {
  if (payload != NULL) Report(verb, NULL, 0, payload, strlen(payload));
}
static void OnSuccess(void* payload, MQTTAsync_successData* data) {
  (void)data, End("completed", payload);
}
static void OnSuccess5(void* payload, MQTTAsync_successData5* data) {
  (void)data, End("completed", payload);
}
static void OnFailure(void* payload, MQTTAsync_failureData* data) {
  (void)data, End("failed", payload);
}
static void OnFailure5(void* payload, MQTTAsync_failureData5* data) {
  (void)data, End("failed", payload);
}

// NOLINTBEGIN(readability-non-const-parameter): the library's types have no const.
static void OnConnected(void* context, char* cause) {
  (void)context, (void)cause, puts("dejanet: connected");
  dismissed = false;
}
static void OnLost(void* context, char* cause) {
  (void)context, (void)cause;
  if (!dismissed) puts("dejanet: disconnected");
}
// NOLINTEND(readability-non-const-parameter)

static void OnDisconnect(void* context, MQTTProperties* properties, enum MQTTReasonCodes reason) {
  (void)properties, (void)reason, OnLost(context, NULL);
  dismissed = true;
}

static int OnMessage(void* context, char* topic, int topic_size, MQTTAsync_message* message) {
  (void)context, (void)topic_size;
  Report("received", topic, message->qos, message->payload, message->payloadlen);
  MQTTAsync_freeMessage(&message);
  MQTTAsync_free(topic);
  return 1;
}

static void AddProperty(MQTTProperties* properties, int id, const Command* c, const char* key) {
  MQTTProperty property = {.identifier = id, .value.integer4 = Number(c, key)};
  if (id == MQTTPROPERTY_CODE_RECEIVE_MAXIMUM) property.value.integer2 = Number(c, key);
  if (Optional(c, key)) MQTTProperties_add(properties, &property);
}

static void Connect(const Command* c) {
  mqtt5 = strcmp(Text(c, "version"), "5") == 0;
  const char* transport = Optional(c, "transport") ? Text(c, "transport") : "tcp";
  char address[300];
  snprintf(address, sizeof(address), "%s://%s:%d", strcmp(transport, "tls") ? transport : "ssl",
           Text(c, "host"), Number(c, "port"));
  MQTTAsync_createOptions creation = MQTTAsync_createOptions_initializer;
  creation.MQTTVersion = mqtt5 ? MQTTVERSION_5 : MQTTVERSION_3_1_1;
  MQTTAsync_createWithOptions(&client, address, Text(c, "id"), MQTTCLIENT_PERSISTENCE_NONE, NULL,
                              &creation);
  MQTTAsync_setCallbacks(client, NULL, OnLost, OnMessage, NULL);
  MQTTAsync_setConnected(client, NULL, OnConnected);
  MQTTAsync_setDisconnected(client, NULL, OnDisconnect);

  MQTTAsync_connectOptions options = MQTTAsync_connectOptions_initializer;
  options.MQTTVersion = creation.MQTTVersion;
  options.cleansession = !mqtt5 && Number(c, "clean");
  options.cleanstart = mqtt5 && Number(c, "clean");
  options.keepAliveInterval = Number(c, "keepalive");
  options.automaticReconnect = 1;
  options.username = Optional(c, "username");
  options.password = Optional(c, "password");
  MQTTAsync_SSLOptions tls = MQTTAsync_SSLOptions_initializer;
  tls.trustStore = "ca.crt";
  tls.verify = 1;
  options.ssl = &tls;
  MQTTAsync_willOptions will = MQTTAsync_willOptions_initializer;
  will.topicName = Optional(c, "will_topic");
  will.message = Text(c, "will_payload");
  will.qos = Number(c, "will_qos");
  will.retained = Number(c, "will_retain");
  if (will.topicName != NULL) options.will = &will;
  MQTTProperties properties = MQTTProperties_initializer;
  AddProperty(&properties, MQTTPROPERTY_CODE_SESSION_EXPIRY_INTERVAL, c, "session_expiry");
  AddProperty(&properties, MQTTPROPERTY_CODE_RECEIVE_MAXIMUM, c, "receive_max");
  if (mqtt5) options.connectProperties = &properties;
  MQTTAsync_connect(client, &options);
  MQTTProperties_free(&properties);
}

static void Publish(const Command* c) {
  const char* payload = Text(c, "payload");
  const int qos = Number(c, "qos");
  MQTTAsync_responseOptions response = MQTTAsync_responseOptions_initializer;
  response.context = qos > 0 ? strdup(payload) : NULL;  // Kept, in case it is reported twice.
  if (mqtt5) {
    response.onSuccess5 = OnSuccess5, response.onFailure5 = OnFailure5;
  } else {
    response.onSuccess = OnSuccess, response.onFailure = OnFailure;
  }
  const int error = MQTTAsync_send(client, Text(c, "topic"), (int)strlen(payload), payload, qos,
                                   Number(c, "retain"), &response);
  Report(error == 0 ? "accepted" : "refused", Text(c, "topic"), qos, payload, strlen(payload));
}

static void Disconnect(void) {
  MQTTAsync_disconnect(client, NULL);
  for (int i = 0; i < 100 && MQTTAsync_isConnected(client); ++i) usleep(10000);
  MQTTAsync_destroy(&client);
}

int main(void) {
  for (Command c; ReadCommand(&c);) {
    if (Is(&c, "connect")) Connect(&c);
    if (Is(&c, "subscribe"))
      MQTTAsync_subscribe(client, Text(&c, "topic"), Number(&c, "qos"), NULL);
    if (Is(&c, "unsubscribe")) MQTTAsync_unsubscribe(client, Text(&c, "topic"), NULL);
    if (Is(&c, "publish")) Publish(&c);
    if (Is(&c, "disconnect")) Disconnect();
  }
  return 0;
}
