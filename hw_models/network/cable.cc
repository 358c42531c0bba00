#include "dejanet/hw_models/network/cable.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/hw_models/node/board_faults.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/sim.h"

namespace dejanet::hw {
namespace {

using std::chrono::milliseconds;

// Ethernet at 100 Mbit/s, through a switch.
constexpr Duration kTimePerByte = std::chrono::nanoseconds(80);
constexpr Duration kTimePerFrame = std::chrono::microseconds(10);
constexpr uint64_t kLongestDelayMs = 500;
constexpr Duration kLongestWaitToBeOvertaken = milliseconds(300);
// As a switch's buffer, it drops what does not fit.
constexpr size_t kMostFrames = 256;

}  // namespace

std::optional<Time> Cable::Send(std::string frame) {
  const Time now = node_->sim().now();
  const auto roll = [&](Fault fault, uint64_t most = 1) {
    return node_->sim().engine().Roll(fault, node_->id(), most);
  };
  if (frames_.size() >= kMostFrames) return now;
  if (roll(kFrameLoss) != 0) {
    Struck(kFrameLoss);
    return now;
  }
  if (!overtaken_ && roll(kFrameReordering) != 0) {
    Struck(kFrameReordering);
    overtaken_ = {now + kLongestWaitToBeOvertaken, std::move(frame)};
    return overtaken_->arrival;
  }
  const Duration delay = milliseconds(roll(kFrameDelay, kLongestDelayMs));
  if (delay != Duration::zero()) Struck(kFrameDelay, " by " + DurationText(delay));
  Enqueue(frame, delay);
  if (roll(kFrameRepeat) != 0) {
    Struck(kFrameRepeat);
    Enqueue(std::move(frame), {});
  }
  if (overtaken_) Enqueue(std::exchange(overtaken_, std::nullopt)->bytes, {});
  if (delay == Duration::zero()) return std::nullopt;
  return frames_.back().arrival;
}

void Cable::Enqueue(std::string bytes, Duration delay) {
  Time start = node_->sim().now() + delay;
  if (!frames_.empty()) start = std::max(start, frames_.back().arrival);
  const Duration travel = kTimePerFrame + kTimePerByte * static_cast<int64_t>(bytes.size());
  frames_.push_back({start + travel, std::move(bytes)});
}

std::optional<std::string> Cable::Receive() {
  const Time now = node_->sim().now();
  if (overtaken_ && overtaken_->arrival <= now) {
    return std::exchange(overtaken_, std::nullopt)->bytes;
  }
  if (frames_.empty() || frames_.front().arrival > now) return std::nullopt;
  std::string bytes = std::move(frames_.front().bytes);
  frames_.pop_front();
  return bytes;
}

Time Cable::next_arrival() const {
  return std::min(frames_.empty() ? kNever : frames_.front().arrival,
                  overtaken_ ? overtaken_->arrival : kNever);
}

void Cable::Clear() {
  frames_.clear();
  overtaken_.reset();
}

void Cable::Struck(Fault fault, std::string_view detail) const {
  node_->sim().engine().Struck(fault, node_->index(), kNoNode,
                               std::string(direction_).append(detail));
}

}  // namespace dejanet::hw
