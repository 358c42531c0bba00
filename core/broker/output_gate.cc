#include "core/broker/output_gate.h"

#include <algorithm>

#include "core/base/check.h"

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

void OutputGate::Hold(PeerId peer, std::string_view packet) {
  const auto index = static_cast<size_t>(peer);
  lanes_.resize(std::max(lanes_.size(), index + 1));
  lanes_[index].held += packet.size() + 1;
  Latest().items.push_back({peer, lanes_[index].epoch, static_cast<uint32_t>(packet.size())});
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
    ForEach(*batch, [&](PeerId peer, std::string_view packet) { out.Add(true, peer, packet); });
    out.Add(false);
  }
}

}  // namespace dejanet::mqtt
