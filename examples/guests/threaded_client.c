// An ordinary user of libmosquitto, which knows nothing of dejanet. The library's thread keeps the
// connection, while the main thread publishes a reading each second.
//
// Usage: threaded_client HOST PORT CLIENT_ID

#define _POSIX_C_SOURCE 200809L  // NOLINT(readability-identifier-naming)

#include <mosquitto.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void OnConnect(struct mosquitto* client, void* id, int refusal, int session_present) {
  printf("%s: %s, %s session\n", (const char*)id, refusal != 0 ? "refused" : "connected",
         session_present != 0 ? "old" : "new");
  if (refusal == 0) mosquitto_subscribe(client, NULL, "commands", 1);
}

static void OnPublished(struct mosquitto* client, void* id, int message_id) {
  (void)client;
  printf("%s: message %d was delivered\n", (const char*)id, message_id);
}

int main(int count, char** arguments) {
  if (count != 4) return 2;
  char* id = arguments[3];
  mosquitto_lib_init();
  struct mosquitto* client = mosquitto_new(id, /*clean_session=*/false, id);
  mosquitto_connect_with_flags_callback_set(client, OnConnect);
  mosquitto_publish_callback_set(client, OnPublished);
  mosquitto_reconnect_delay_set(client, /*reconnect_delay=*/2, /*reconnect_delay_max=*/20,
                                /*reconnect_exponential_backoff=*/true);
  const int port = (int)strtol(arguments[2], NULL, 10);
  if (mosquitto_connect(client, arguments[1], port, /*keepalive=*/10) != MOSQ_ERR_SUCCESS) {
    perror("cannot connect");
    return 1;
  }
  mosquitto_loop_start(client);
  for (int reading = 1;; ++reading) {
    sleep(1);
    char text[96];
    const int size = snprintf(text, sizeof(text), "%.64s/%d#%d", id, (int)getpid(), reading);
    mosquitto_publish(client, NULL, "readings", size, text, 1 + reading % 2, /*retain=*/false);
  }
}
