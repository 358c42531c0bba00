// The stores of dejanet.h. Each is the first bank of a Storage on the node's disk.

#include <algorithm>
#include <chrono>
#include <string>

#include "dejanet/sim/c/dejanet.h"
#include "dejanet/sim/c/platform.h"
#include "dejanet/sim/disk.h"

namespace {

using dejanet::Error;
using dejanet::Storage;
using dejanet::internal::Platform;

constexpr size_t kLargestStore = 1 << 30;
constexpr std::chrono::milliseconds kCheckGap(1);

// Gives 0, or else DEJANET_IO. Another task may have the store open while it waits for a sync.
template <class Use>
int32_t WithStore(const char* name, Use use) {
  Platform& platform = Platform::Enter();
  if (name == nullptr || *name == '\0') return DEJANET_INVALID;
  dejanet::Result<Storage*> store = platform.node().disk().Open(name);
  for (; !store.ok(); store = platform.node().disk().Open(name)) platform.Sleep(kCheckGap);
  const Error error = use(**store);
  (*store)->Close();
  return error == Error::kNone ? 0 : DEJANET_IO;
}

// What lies beyond the end reads as zeros.
Error Read(Storage& store, size_t offset, std::span<char> out) {
  std::ranges::fill(out, 0);
  const size_t size = *store.Size(0);
  if (offset >= size) return Error::kNone;
  return store.Read(0, offset, out.first(std::min(out.size(), size - offset)));
}

}  // namespace

int32_t dejanet_store_read(const char* name, size_t offset, void* bytes, size_t size) {
  return WithStore(
      name, [&](Storage& store) { return Read(store, offset, {static_cast<char*>(bytes), size}); });
}

int32_t dejanet_store_write(const char* name, size_t offset, const void* bytes, size_t size) {
  if (offset > kLargestStore || size > kLargestStore - offset) return DEJANET_INVALID;
  return WithStore(name, [&](Storage& store) {
    constexpr size_t kUnit = Storage::kWriteUnit;
    const size_t lead = offset % kUnit;
    std::string units((lead + size + kUnit - 1) / kUnit * kUnit, 0);
    if (const Error error = Read(store, offset - lead, units); error != Error::kNone) return error;
    units.replace(lead, size, static_cast<const char*>(bytes), size);
    return store.Write(0, offset - lead, units);
  });
}

int32_t dejanet_store_erase(const char* name) {
  return WithStore(name, [](Storage& store) { return store.Erase(0); });
}

int32_t dejanet_store_sync(const char* name) {
  return WithStore(name, [](Storage& store) {
    bool done = false;
    const Error error = store.Sync([&done] { done = true; });
    if (error != Error::kWouldBlock) return error;
    while (!done) dejanet::Task::Current()->Sleep(kCheckGap);
    return store.SyncResult();
  });
}
