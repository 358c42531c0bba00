#include "dejanet/sim/c/dejanet.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <string>

#include "dejanet/sim/c/platform.h"
#include "dejanet/sim/sim.h"

using dejanet::internal::Platform;
using dejanet::internal::TaskHeap;
using dejanet::internal::TimeoutOf;

namespace {

size_t Countable(size_t size) { return std::min<size_t>(size, INT32_MAX); }

}  // namespace

int32_t dejanet_connect(const char* host, uint16_t port, uint32_t timeout_ms) {
  Platform& platform = Platform::Enter();
  return host == nullptr ? DEJANET_INVALID : platform.Connect(host, port, TimeoutOf(timeout_ms));
}

void dejanet_close(int32_t connection) { Platform::Enter().Close(connection); }

int32_t dejanet_send(int32_t connection, const void* bytes, size_t size, uint32_t timeout_ms) {
  return Platform::Enter().Send(connection, {static_cast<const char*>(bytes), Countable(size)},
                                TimeoutOf(timeout_ms));
}

int32_t dejanet_receive(int32_t connection, void* bytes, size_t size, uint32_t timeout_ms) {
  return Platform::Enter().Receive(connection, {static_cast<char*>(bytes), Countable(size)},
                                   TimeoutOf(timeout_ms));
}

int32_t dejanet_receive_all(int32_t connection, void* bytes, size_t size, uint32_t timeout_ms) {
  return Platform::Enter().ReceiveAll(connection, {static_cast<char*>(bytes), Countable(size)},
                                      TimeoutOf(timeout_ms));
}

uint32_t dejanet_millis(void) {
  const dejanet::Duration uptime = Platform::Enter().node().Now().time_since_epoch();
  return static_cast<uint32_t>(std::chrono::floor<std::chrono::milliseconds>(uptime).count());
}

void dejanet_sleep(uint32_t ms) { Platform::Enter().Sleep(TimeoutOf(ms)); }

uint32_t dejanet_random(void) {
  dejanet::Node& node = Platform::Enter().node();
  return static_cast<uint32_t>(node.sim().choices().Uniform("random", node.id(), UINT32_MAX));
}

void* dejanet_malloc(size_t size) {
  Platform& platform = Platform::Enter();
  void* memory = platform.heap().Allocate(size);
  if (memory == nullptr) {
    platform.node().Note("has no room for " + std::to_string(size) + " bytes, with " +
                         std::to_string(platform.heap().used()) + " in use");
  }
  return memory;
}

void* dejanet_calloc(size_t count, size_t size) {
  size_t total = 0;
  if (__builtin_mul_overflow(count, size, &total)) return nullptr;
  void* memory = dejanet_malloc(total);
  return memory != nullptr ? std::memset(memory, 0, total) : nullptr;
}

void* dejanet_realloc(void* memory, size_t size) {
  void* moved = dejanet_malloc(size);
  if (moved == nullptr || memory == nullptr) return moved;
  std::memcpy(moved, memory, std::min(size, TaskHeap::SizeOf(memory)));
  dejanet_free(memory);
  return moved;
}

void dejanet_free(void* memory) {
  if (memory != nullptr) TaskHeap::Free(memory);
}

void dejanet_limit_heap(size_t size) { Platform::Enter().heap().set_limit(size); }

size_t dejanet_heap_used(void) { return Platform::Enter().heap().used(); }

void dejanet_note(const char* text) { Platform::Enter().node().Note(text); }

void dejanet_fail(const char* rule, const char* detail) {
  Platform& platform = Platform::Enter();
  platform.node().sim().Fail(
      {.rule = rule, .detail = detail, .subject = std::string(platform.node().name())});
  platform.Sleep(dejanet::kForever);
}
