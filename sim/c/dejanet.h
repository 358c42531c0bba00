// The simulation as a C99 platform, for libraries that take send, receive and clock callbacks.
//
//   int32_t Receive(NetworkContext_t* network, void* bytes, size_t size) {
//     return dejanet_receive(network->connection, bytes, size, 0);
//   }
//   ...
//   network.connection = dejanet_connect("broker", 1883, 5000);
//   MQTT_Init(&mqtt, &transport, dejanet_millis, OnEvent, &buffer);
//
// Call these only from a task (sim/task.h), and use a connection only in the task that made it:
//
//   sim.AddNode("meter", [](Node& node) { Spawn(node, [](Task&) { meter_main(); }); });
//
// Polling is safe: a loop that calls any of these sees time pass. When the node crashes, the call
// in progress does not return. Each node has its own copy of the static variables that its C code
// changes, and a reboot resets them. A task's stack has 256 KiB.

#ifndef DEJANET_SIM_C_DEJANET_H_
#define DEJANET_SIM_C_DEJANET_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// A timeout that never runs out.
#define DEJANET_FOREVER UINT32_MAX

// Every failure is negative.
#define DEJANET_CLOSED (-1)  // The connection has ended or was reset. It must still be closed.
#define DEJANET_REFUSED (-2)
#define DEJANET_NO_SUCH_HOST (-3)
#define DEJANET_TIMED_OUT (-4)  // Only from dejanet_connect().
#define DEJANET_INVALID (-5)    // Not an open connection of this task, or a bad argument.
#define DEJANET_IO (-6)         // The disk is full, or has failed.

// For a variable that all nodes and the test share, and that no reboot resets:
// `static DEJANET_SHARED int sent;`
#define DEJANET_SHARED __attribute__((section("dejanet_shared")))

// Connects to the node of this name. Returns a positive number that names the connection.
int32_t dejanet_connect(const char* host, uint16_t port, uint32_t timeout_ms);
// Bytes that were sent still arrive.
void dejanet_close(int32_t connection);

// These three return how many bytes they moved, which is 0 if the time ran out before any. With a
// timeout of 0 they are polls, and one that moves nothing takes 1 to 10 ms.

// Waits until the socket takes some of the bytes. As a real one may, it can take only a few.
int32_t dejanet_send(int32_t connection, const void* bytes, size_t size, uint32_t timeout_ms);
// Waits for at least one byte.
int32_t dejanet_receive(int32_t connection, void* bytes, size_t size, uint32_t timeout_ms);
// Waits for all `size` bytes, and returns fewer if the time or the connection ends first.
int32_t dejanet_receive_all(int32_t connection, void* bytes, size_t size, uint32_t timeout_ms);

// The node's monotonic clock. It wraps after 49.7 days, or soon under the tick-wrap fault.
uint32_t dejanet_millis(void);
void dejanet_sleep(uint32_t ms);
// 32 bits that the seed decides.
uint32_t dejanet_random(void);

// Memory that a crash gives back. What plain malloc() holds at a crash is a leak.
void* dejanet_malloc(size_t size);
void* dejanet_calloc(size_t count, size_t size);
void* dejanet_realloc(void* memory, size_t size);
void dejanet_free(void* memory);
// From now on an allocation gives NULL if the task would hold more bytes than this. A
// block that is resized always moves, and so counts twice for a moment.
void dejanet_limit_heap(size_t size);
size_t dejanet_heap_used(void);

// Named stores on the node's disk, which read as zeros until they are written. Each gives 0 or a
// failure. A crash keeps what was written. A power loss may keep, lose or garble each 8 aligned
// bytes that a write has touched since the last sync.
int32_t dejanet_store_read(const char* name, size_t offset, void* bytes, size_t size);
int32_t dejanet_store_write(const char* name, size_t offset, const void* bytes, size_t size);
int32_t dejanet_store_erase(const char* name);
int32_t dejanet_store_sync(const char* name);

// The commands and reports of an MQTT client. docs/clients.md says what each means.

// Gives the verb, or NULL if the time runs out. A timeout of 0 takes no time.
const char* dejanet_next_command(uint32_t timeout_ms);
// A value of the latest command, or NULL or 0 if it has no such key. It lasts until the next
// command.
const char* dejanet_command_text(const char* key);
uint32_t dejanet_command_number(const char* key);

void dejanet_accepted(const char* topic, size_t topic_size, int qos, const void* payload,
                      size_t size);
void dejanet_refused(const void* payload, size_t size);
void dejanet_completed(const void* payload, size_t size);
void dejanet_failed(const void* payload, size_t size);
void dejanet_received(const char* topic, size_t topic_size, int qos, const void* payload,
                      size_t size);
void dejanet_connected(void);
void dejanet_disconnected(void);
void dejanet_reached(const char* mark);

// Puts a line on the timeline.
void dejanet_note(const char* text);
// Ends the run as a failure of `rule`, a word of your choice, and does not return.
void dejanet_fail(const char* rule, const char* detail);

#ifdef __cplusplus
}
#endif

#endif  // DEJANET_SIM_C_DEJANET_H_
