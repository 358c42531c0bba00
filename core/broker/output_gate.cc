#include "dejanet/core/broker/output_gate.h"

#include <algorithm>

#include "dejanet/core/base/check.h"

namespace dejanet::mqtt {

void OutputGate::Batch::Clear() {
  constexpr size_t kLargestKept = size_t{4} << 20;
  items.clear();
  bytes.clear();
  bytes_read = 0;
  if (bytes.capacity() <= kLargestKept) return;
  items.shrink_to_fit();
  bytes.shrink_to_fit();
}

void OutputGate::Hold(PeerId peer, std::string_view packet, uint16_t new_id) {
  const auto index = static_cast<size_t>(peer);
  lanes_.resize(std::max(lanes_.size(), index + 1));
  Lane& lane = lanes_[index];
  lane.held += packet.size() + 1;
  if (new_id != 0) {
    lane.new_ids.resize(std::max<size_t>(lane.new_ids.size(), new_id + 1));
    lane.new_ids[new_id] = true;
  }
  Latest().items.push_back({peer, lane.epoch, static_cast<uint32_t>(packet.size()), new_id});
  Latest().bytes.append(packet);
}

void OutputGate::Forget(PeerId peer) {
  if (!HoldsAnyFor(peer)) return;
  Lane& lane = lanes_[static_cast<size_t>(peer)];
  lane = {.epoch = lane.epoch + 1};
}

void OutputGate::BeginCommit() {
  DEJANET_CHECK(!committing_);
  std::swap(first_, second_);
  committing_ = true;
  uncommitted_ = false;
}

void OutputGate::Encode(StateEncoder& out) const {
  out.Add(uncommitted_, committing_, overloaded());
  for (const Batch* batch : {&first_, &second_}) {
    ForEach(*batch,
            [&](const Item& item, std::string_view packet) { out.Add(true, item.peer, packet); });
    out.Add(false);
  }
}

}  // namespace dejanet::mqtt
