// Tests that are written in C alone.

#include <string.h>

#include "dejanet/testing/c/dejanet_test.h"
#include "tests/unit/client_search/toy_client.h"

DEJANET_C_TEST(Toy, SurvivesTheSearch) {
  dejanet_search_client(ToyMain,
                        DEJANET_ONLY_MQTT_311 | DEJANET_NO_RESENDS | DEJANET_SMALL_PAYLOADS);
}

static DEJANET_SHARED uint32_t boots_synced;
static int boots_in_memory;

static void CountBoots(void) {
  uint32_t boots = 0;
  DEJANET_EXPECT(++boots_in_memory == 1);
  DEJANET_EXPECT(dejanet_store_read("boots", 8 * (size_t)boots_synced, &boots, 4) == 0);
  // Each count has a place of its own, so a torn write cannot harm the one before.
  DEJANET_EXPECT(boots == boots_synced);
  ++boots;
  DEJANET_EXPECT(dejanet_store_write("boots", 8 * (size_t)boots, &boots, 4) == 0);
  DEJANET_EXPECT(dejanet_store_sync("boots") == 0);
  boots_synced = boots;
}

DEJANET_C_TEST(Store, OutlivesPowerLossesAndStaticsDoNot) {
  boots_synced = 0;
  dejanet_add_node("counter", CountBoots);
  dejanet_enable_faults("crash torn-write");
  dejanet_run_for(600000);
  dejanet_heal_and_settle();
  DEJANET_EXPECT(boots_synced > 0);
}

static void FillTheHeap(void) {
  dejanet_limit_heap(100);
  char* memory = dejanet_calloc(6, 10);
  DEJANET_EXPECT(memory != NULL && memory[59] == 0);
  DEJANET_EXPECT(dejanet_malloc(41) == NULL);
  memcpy(memory, "kept", 5);
  DEJANET_EXPECT(dejanet_realloc(memory, 41) == NULL);
  memory = dejanet_realloc(memory, 40);
  DEJANET_EXPECT(strcmp(memory, "kept") == 0 && dejanet_heap_used() == 40);
  dejanet_free(memory);
  DEJANET_EXPECT(dejanet_heap_used() == 0);
}

DEJANET_C_TEST(Heap, KeepsToItsLimit) {
  dejanet_add_node("device", FillTheHeap);
  dejanet_run_for(1);
}
