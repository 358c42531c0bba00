// A tiny MQTT 3.1.1 publisher in the style of embedded libraries: it has no heap, and reaches the
// world through three callbacks. It knows nothing of dejanet.

#ifndef DEJANET_EXAMPLES_C_CLIENT_TINY_MQTT_H_
#define DEJANET_EXAMPLES_C_CLIENT_TINY_MQTT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct TinyMqtt {
  // Neither waits. They return how many bytes they moved, or a negative number for a failure.
  int32_t (*send)(void* network, const void* bytes, size_t size);
  int32_t (*receive)(void* network, void* bytes, size_t size);
  uint32_t (*millis)(void);
  void* network;

  uint16_t last_id;     // Start these two at zero.
  bool unacknowledged;  // The message of `last_id` may not have arrived.
};

// Both return whether the broker agreed in time. If not, close the connection and make another.

// Resumes the session, with no keepalive.
bool tiny_mqtt_connect(struct TinyMqtt* mqtt, const char* client_id);
// At QoS 1. After a failure, the next call must be for the same message.
bool tiny_mqtt_publish(struct TinyMqtt* mqtt, const char* topic, const char* payload);

#endif  // DEJANET_EXAMPLES_C_CLIENT_TINY_MQTT_H_
