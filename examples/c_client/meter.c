#include "examples/c_client/meter.h"

#include <stdio.h>

#include "dejanet/sim/c/dejanet.h"
#include "examples/c_client/tiny_mqtt.h"

static int32_t on_send(void* network, const void* bytes, size_t size) {
  return dejanet_send(*(int32_t*)network, bytes, size, 0);
}

static int32_t on_receive(void* network, void* bytes, size_t size) {
  return dejanet_receive(*(int32_t*)network, bytes, size, 0);
}

void meter_main(int* delivered, int count) {
  int32_t connection = 0;
  struct TinyMqtt mqtt = {on_send, on_receive, dejanet_millis, &connection, 0, false};
  while (*delivered < count) {
    connection = dejanet_connect("broker", 1883, 5000);
    bool up = connection > 0 && tiny_mqtt_connect(&mqtt, "meter");
    while (up && *delivered < count) {
      char reading[16];
      snprintf(reading, sizeof reading, "%d", *delivered);
      up = tiny_mqtt_publish(&mqtt, "power", reading);
      if (!up) break;
      ++*delivered;
      dejanet_sleep(1000);
    }
    dejanet_close(connection);
    dejanet_sleep(1000);
  }
}
