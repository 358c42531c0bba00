// A whole test in C99. Its body runs once for each seed, as that of a DEJANET_TEST does.
//
//   DEJANET_C_TEST(Meter, SurvivesTheSearch) { dejanet_search_client(meter_main, 0); }
//
//   DEJANET_C_TEST(Meter, SurvivesResets) {
//     dejanet_add_broker("broker");
//     dejanet_add_client("meter", meter_main);
//     dejanet_enable_faults("reset split crash");
//     dejanet_run_for(60000);
//     dejanet_heal_and_settle();
//     DEJANET_EXPECT(readings_sent == 100);
//   }
//
// Call these from the body. A node's code calls those of sim/c/dejanet.h.

#ifndef DEJANET_TESTING_C_DEJANET_TEST_H_
#define DEJANET_TESTING_C_DEJANET_TEST_H_

#include <stdint.h>

#include "dejanet/sim/c/dejanet.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DEJANET_C_TEST(suite, name)                                                          \
  static void dejanet_test_##suite##_##name(void);                                           \
  __attribute__((constructor)) static void dejanet_register_##suite##_##name(void) {         \
    dejanet_register_test(#suite, #name, __FILE__, __LINE__, dejanet_test_##suite##_##name); \
  }                                                                                          \
  static void dejanet_test_##suite##_##name(void)

// Also from a node's code.
#define DEJANET_EXPECT(condition) \
  dejanet_expect((condition) ? 1 : 0, #condition, __FILE__, __LINE__)

// What a client cannot do, or leaves to others. Join them with |.
#define DEJANET_ONLY_MQTT_311 1U
#define DEJANET_ONLY_MQTT_5 2U
#define DEJANET_NO_QOS_2 4U
#define DEJANET_ONLY_QOS_0 8U
#define DEJANET_NO_RESENDS 16U      // Its application resends, if anything does.
#define DEJANET_SMALL_PAYLOADS 32U  // Of 128 bytes at most.

// NOLINTBEGIN(modernize-redundant-void-arg): this is C.

// Runs the general search against an MQTT client. It is all that the body needs.
void dejanet_search_client(void (*main)(void), uint32_t limits);

// Each adds a node of this name, which runs `main` in a task at each boot.
void dejanet_add_node(const char* name, void (*main)(void));
// It is judged as an MQTT client of the first broker.
void dejanet_add_client(const char* name, void (*main)(void));
// dejanet's own, on port 1883.
void dejanet_add_broker(const char* name);
// `left` counts the work that dejanet_heal_and_settle() must wait for.
void dejanet_add_backlog(uint32_t (*left)(void));

// For the macros.
void dejanet_register_test(const char* suite, const char* name, const char* file, int line,
                           void (*body)(void));
void dejanet_expect(int holds, const char* condition, const char* file, int line);

// The names of `dejanet list`, with spaces between them. Crashes and power losses strike the nodes
// that run C and have been added so far.
void dejanet_enable_faults(const char* names);
void dejanet_waive(const char* rule);
void dejanet_run_for(uint32_t ms);
void dejanet_heal_and_settle(void);

// NOLINTEND(modernize-redundant-void-arg)

#ifdef __cplusplus
}
#endif

#endif  // DEJANET_TESTING_C_DEJANET_TEST_H_
