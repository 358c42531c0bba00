// A node's disk, which outlives its crashes. Code reaches it through Port::OpenStorage().
//
//   node.disk().set_options({.sync_latency = 5ms});
//   sim.faults().CutPowerAtWrite(node, 3, /*down_for=*/1s);
//
// What is written but not synced survives a crash of the process. When the power fails, a draw
// decides: it all survives, it is all lost, or it is torn.

#ifndef DEJANET_SIM_DISK_H_
#define DEJANET_SIM_DISK_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/port/storage.h"

namespace dejanet {

class Host;

struct DiskOptions {
  Duration sync_latency = std::chrono::milliseconds(1);
  // Of each bank, as in flash. By default there is no limit, as with files.
  size_t capacity = SIZE_MAX;
};

class Disk {
 public:
  explicit Disk(Host& host);
  ~Disk();

  void set_options(const DiskOptions& options) { options_ = options; }
  // Writes and erases so far.
  uint64_t writes() const { return writes_; }
  // Calls `action` in the middle of the `n`-th write or erase from now, counting from 1. It
  // replaces any earlier one.
  void AtWrite(uint64_t n, std::function<void()> action);
  // The same, just before the next sync would end. What was sent as it began is then on its way.
  void AtSync(std::function<void()> action);
  // Writes give kNoSpace until this true time.
  void FillUntil(Time time) { full_until_ = time; }

  // A bank as it now reads, and a way to plant or damage one while the node is down.
  std::string_view Contents(std::string_view name, int bank);
  void SetContents(std::string_view name, int bank, std::string bytes);

  // What a power loss does to all that was not synced. The first is the calm answer.
  enum class Fate : uint8_t { kKept, kLost, kTorn };

  // For a store of another shape, such as a guest's folder.
  bool full() const;
  bool may_fail() const;  // If not, it need ask nothing before a write.
  bool Fails(std::string_view operation) const;
  void CountWrite();
  // Returns how long it will take.
  Duration BeginSync();
  Fate DrawFate() const;

  // For the host.
  Result<Storage*> Open(std::string_view name);
  void DeliverSyncs();
  void OnProcessEnded();

 private:
  class Store;
  class SyncEnd;

  Store& Find(std::string_view name);

  Host* host_;
  DiskOptions options_;
  Time full_until_;
  uint64_t writes_ = 0;
  uint64_t action_at_ = 0;  // Zero for a sync.
  std::function<void()> action_;
  std::unique_ptr<SyncEnd> sync_end_;
  std::map<std::string, std::unique_ptr<Store>, std::less<>> stores_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_DISK_H_
