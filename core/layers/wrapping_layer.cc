#include "dejanet/core/layers/wrapping_layer.h"

#include <algorithm>
#include <utility>

namespace dejanet {
namespace {

constexpr size_t kLargestIdleBuffer = 128 << 10;

}  // namespace

Layer::Flow WrappingLayer::OnEvent(const Event& event) {
  if (const auto* read = std::get_if<event::Read>(&event)) {
    OnRead(read->count);
  } else if (Is<event::Connect>(event) && is_client()) {
    StartHandshake();
  } else {
    return Flow::kPass;
  }
  return Flow::kAbsorb;
}

void WrappingLayer::OnRead(size_t count) {
  if (receiving()) {
    if (count == 0) {
      EndOfInnerStream();
    } else {
      Unwrap();
    }
  }
  Announce();
  if (ended_) ConsumeBelow(ReceivedBelow().size());
  Trim(inner_);
  if (inner_.size() < connection().options().receive_cap) return;
  at_cap_ = true;
  SetAtCap(true);
}

void WrappingLayer::Consume(size_t count) {
  inner_.Consume(count);
  if (at_cap_ && inner_.size() < connection().options().receive_cap) {
    at_cap_ = false;
    SetAtCap(false);
  }
  if (ended_) DrainUnlessPaused();
}

bool WrappingLayer::Send(std::string_view bytes) {
  if (said_last_word_ || connection().closing()) return false;
  if (established_) return bytes.empty() || Wrap(bytes);
  return bytes.size() <= connection().options().send_cap - early_.size() && early_.Append(bytes);
}

bool WrappingLayer::OnDrained() {
  if (!established_) return early_.empty() || ended_;
  if (!std::exchange(said_last_word_, true)) SayGoodbye();
  return true;
}

void WrappingLayer::Establish(const Event& announcement) {
  established_ = true;
  if (!early_.empty() && !Wrap(early_.view())) {
    return Abort(Error::kQueueFull, "no room for what was sent during the handshake");
  }
  early_.Release();
  Emit(announcement);
  if (is_client() && !connection().closing()) Emit(event::Connect{});
}

bool WrappingLayer::Receive(std::string_view bytes) {
  if (!inner_.Append(bytes)) {
    Abort(Error::kOutOfMemory, {});
    return false;
  }
  unannounced_ += bytes.size();
  return true;
}

void WrappingLayer::Announce() {
  const size_t count = std::min(std::exchange(unannounced_, 0), inner_.size());
  if (count > 0) Emit(event::Read{count});
}

void WrappingLayer::EndOfInnerStream() {
  Announce();
  ended_ = true;
  Emit(event::Read{0});
  DrainUnlessPaused();
}

// A paused reader would not yet have met the end of a plain stream either.
void WrappingLayer::DrainUnlessPaused() {
  const bool at_cap = inner_.size() >= connection().options().receive_cap;
  if (!connection().full() && !at_cap && !connection().closing()) connection().Drain();
}

void WrappingLayer::Abort(Error error, std::string_view detail) {
  Announce();
  ended_ = said_last_word_ = true;
  if (connection().closing()) return;
  connection().Fail(error, detail);
  connection().KeepOpen();
  connection().Drain();
}

void WrappingLayer::Trim(Buffer& buffer) {
  if (buffer.empty() && buffer.capacity() > kLargestIdleBuffer) buffer.Release();
}

}  // namespace dejanet
