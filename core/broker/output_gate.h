// Holds back all that a broker sends after a record, until that record is durable.
//
// It does not ask which packets depend on which records. Everything waits, in order, so no client
// can learn of a change that a crash could still undo.

#ifndef DEJANET_CORE_BROKER_OUTPUT_GATE_H_
#define DEJANET_CORE_BROKER_OUTPUT_GATE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/broker/ids.h"

namespace dejanet::mqtt {

class OutputGate {
 public:
  bool shut() const { return uncommitted_ || committing_; }
  bool uncommitted() const { return uncommitted_; }
  bool committing() const { return committing_; }

  void OnRecord() { uncommitted_ = true; }
  // What is read while the gate is shut may be waiting in memory as records.
  void OnRead(size_t size) { Latest().bytes_read += size; }
  bool overloaded() const { return first_.bytes_read + second_.bytes_read > kMostRead; }

  // Only while shut. An empty packet stands for closing the connection. `new_id` is the packet
  // identifier of a PUBLISH that has never been sent, or zero.
  void Hold(PeerId peer, std::string_view packet, uint16_t new_id = 0);
  bool HoldsNewId(PeerId peer, uint16_t id) const {
    if (!HoldsAnyFor(peer)) return false;
    const std::vector<bool>& ids = lanes_[static_cast<size_t>(peer)].new_ids;
    return id < ids.size() && ids[id];
  }
  size_t held_bytes() const { return first_.bytes.size() + second_.bytes.size(); }
  bool HoldsAnyFor(PeerId peer) const { return HeldFor(peer) > 0; }
  bool IsFullFor(PeerId peer) const { return HeldFor(peer) >= kMostHeld; }
  // Discards what is held for a connection that has gone.
  void Forget(PeerId peer);

  void BeginCommit();
  // Calls `release(PeerId, std::string_view packet)` for all that waited for that commit.
  template <class Release>
  void EndCommit(Release release) {
    committing_ = false;
    ForEach(first_, [&](const Item& item, std::string_view packet) {
      Lane& lane = lanes_[static_cast<size_t>(item.peer)];
      lane.held -= packet.size() + 1;
      if (item.new_id != 0) lane.new_ids[item.new_id] = false;
      release(item.peer, packet);
    });
    first_.Clear();
  }

  void Encode(StateEncoder& out) const;

 private:
  static constexpr size_t kMostHeld = size_t{256} << 10;
  static constexpr size_t kMostRead = size_t{32} << 20;

  struct Item {
    PeerId peer;
    uint32_t epoch;
    uint32_t size;
    uint16_t new_id;
  };
  struct Batch {
    std::vector<Item> items;
    std::string bytes;
    size_t bytes_read = 0;

    void Clear();
  };
  struct Lane {
    size_t held = 0;     // Bytes, and one more for each item.
    uint32_t epoch = 0;  // Items of an earlier one were for an earlier connection.
    std::vector<bool> new_ids;
  };

  Batch& Latest() { return uncommitted_ ? second_ : first_; }
  size_t HeldFor(PeerId peer) const {
    const auto index = static_cast<size_t>(peer);
    return index < lanes_.size() ? lanes_[index].held : 0;
  }

  template <class Visit>
  void ForEach(const Batch& batch, const Visit& visit) const {
    std::string_view rest = batch.bytes;
    for (const Item& item : batch.items) {
      const bool live = item.epoch == lanes_[static_cast<size_t>(item.peer)].epoch;
      if (live) visit(item, rest.substr(0, item.size));
      rest.remove_prefix(item.size);
    }
  }

  Batch first_;   // Waits for the commit under way.
  Batch second_;  // Waits for the next.
  std::vector<Lane> lanes_;
  bool uncommitted_ = false;
  bool committing_ = false;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_OUTPUT_GATE_H_
