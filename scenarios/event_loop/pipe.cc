#include "dejanet/scenarios/event_loop/pipe.h"

#include <algorithm>
#include <utility>

#include "dejanet/os/text.h"
#include "dejanet/scenarios/event_loop/rules.h"
#include "dejanet/scenarios/subjects/wrapping.h"

namespace dejanet::event_loop {
namespace {

char PatternAt(uint64_t offset) { return static_cast<char>('a' + (offset + offset / 251) % 26); }

std::string Scrambled(std::string_view bytes) {
  std::string result(bytes);
  for (char& byte : result) byte ^= ' ';
  return result;
}

}  // namespace

Layer::Flow End::Scrambler::OnEvent(const Event& event) {
  if (!Is<event::Read>(event) && !Is<event::Close>(event)) return Flow::kPass;
  const std::string_view below = ReceivedBelow();
  const std::string fresh = Scrambled(below.substr(std::min(below.size(), plain_.size())));
  plain_ += fresh;
  if (Is<event::Read>(event)) Emit(event::Read{fresh.size()});
  return Flow::kAbsorb;
}

void End::Scrambler::Consume(size_t count) {
  plain_.erase(0, count);
  ConsumeBelow(count);
}

bool End::Scrambler::Send(std::string_view bytes) { return SendBelow(Scrambled(bytes)); }

Layer::Flow End::Framer::OnEvent(const Event& event) {
  if (Is<event::Close>(event) || (Is<event::Read>(event) && !until_eof_)) Deliver();
  return Flow::kPass;
}

void End::Framer::Deliver() {
  const std::string message(ReceivedBelow());
  if (message.empty()) return;
  ConsumeBelow(message.size());
  Emit(event::MqttMessage{.payload = message});
}

void End::Listen(uint16_t port) {
  accepts_ = true;
  listener_ = *node_->loop().Listen("", port, *this, plan_.options);
}

void End::Dial(uint16_t port) {
  DEJANET_CHECK(node_->loop().Connect(far_->node_->name(), port, *this, plan_.options).ok());
}

void End::WhenReady(std::function<void(End&)> action) {
  if (!ready_) return agenda_.push_back(std::move(action));
  if (connection_ != nullptr) action(*this);
}

void End::Send(uint32_t count) {
  std::string bytes(count, '\0');
  for (uint32_t i = 0; i < count; ++i) bytes[i] = PatternAt(sent_ + i);
  const bool accepted = connection_->Send(bytes);
  if (accepted) sent_ += count;
  node_->sim().Sometimes("a send is refused at its cap", !accepted && !connection_->closing());
  if (connection_->unsent() > plan_.options.send_cap) {
    Break(kBackPressureIgnored, "queued more than its send cap");
  }
}

void End::Fail(bool keep_open) {
  keeps_open_ = keep_open && !connection_->closing();
  connection_->Fail(Error::kProtocol);
  if (!std::exchange(keeps_open_, false)) return;
  node_->sim().Sometimes("an error is overruled", true);
  if (connection_->closing()) Break(kOverruleLost, "is closing although it called KeepOpen()");
}

void End::Pause(bool paused) {
  paused_ = paused;
  connection_->SetFull(paused);
}

void End::Hoard(bool hoards) {
  hoards_ = hoards;
  if (!hoards && plan_.framing == Framing::kNone) TakeReceived();
}

void End::SwapFraming() {
  if (plan_.framing == Framing::kNone) return;
  Framer& old = framers_.back();
  plan_.framing = plan_.framing == Framing::kUntilEof ? Framing::kEachRead : Framing::kUntilEof;
  connection_->SwapLayer(old, NewFramer());
  if (plan_.framing == Framing::kEachRead) framers_.back().Deliver();
}

void End::Wake(uint32_t count, uint32_t size) {
  for (uint32_t i = 0; i < count; ++i) {
    std::string payload(size, PatternAt(wakeups_sent_++));
    const Error error = node_->loop().Wakeup(connection_->id(), payload);
    node_->sim().Sometimes("the wakeup channel fills", error == Error::kQueueFull);
    if (error == Error::kNone) wakeups_.push_back(std::move(payload));
  }
}

void End::Cooperate() {
  WhenReady([](End& end) {
    end.Pause(false);
    end.Hoard(false);
    if (end.plan_.framing == Framing::kUntilEof) end.SwapFraming();
  });
}

void End::CheckComplete() const {
  if (connection_ == nullptr) return;
  if (!wakeups_.empty()) Break(kWakeupLost, "never got a wakeup");
  if (far_->connection_ != nullptr && !HasDrained() && taken_ != far_->sent_) {
    Break(kStreamIncomplete, "has only " + std::to_string(taken_) + " of " +
                                 Counted(far_->sent_, "byte") + ", with both ends open");
  }
}

bool End::HasDrained() const {
  return connection_ != nullptr ? connection_->lifecycle().lingering()
                                : ending_ == CloseCause::kDrained;
}

void End::HangUp() {
  if (listener_ != nullptr) listener_->Close();
  if (connection_ != nullptr) connection_->Close();
}

void End::OnSocketEvent(const TraceEvent& event) {
  if (event.kind == TraceEvent::Kind::kRead && paused_ && !HasDrained()) {
    Break(kBackPressureIgnored, "was read while it was full");
  }
  if (event.kind == TraceEvent::Kind::kDiscard) {
    const CloseCause cause =
        connection_ != nullptr ? connection_->lifecycle().close_cause() : ending_;
    if (cause == CloseCause::kDrained) {
      Break(kStreamIncomplete, "drained, but its close lost " + Counted(event.value, "byte"));
    }
  }
  if (event.kind == TraceEvent::Kind::kBroken) {
    socket_failed_ |= static_cast<Error>(event.value) != Error::kEndOfStream;
  }
}

void End::OnEvent(Connection& connection, const Event& event) {
  if (connection.is_listener()) {
    if (Is<event::Close>(event)) listener_ = nullptr;
  } else if (Is<event::Open>(event)) {
    OnOpen(connection);
  } else if (const auto* message = std::get_if<event::MqttMessage>(&event)) {
    node_->sim().Sometimes("a message ends at EOF",
                           connection.lifecycle().close_cause() == CloseCause::kEndOfStream);
    Take(message->payload);
  } else if (Is<event::Read>(event)) {
    const size_t cap = plan_.options.receive_cap;
    node_->sim().Sometimes("a receive buffer reaches its cap", connection.unread() == cap);
    if (connection.unread() > cap) Break(kBackPressureIgnored, "holds more than its receive cap");
    if (plan_.framing == Framing::kNone && !hoards_) TakeReceived();
  } else if (const auto* wakeup = std::get_if<event::Wakeup>(&event)) {
    OnWakeup(wakeup->payload);
  } else if (Is<event::Failure>(event)) {
    if (keeps_open_) connection.KeepOpen();
  } else if (Is<event::Close>(event)) {
    OnClose();
  } else if (MakesReady(event) && !std::exchange(ready_, true)) {
    for (const auto& action : std::exchange(agenda_, {})) action(*this);
  }
}

void End::OnOpen(Connection& connection) {
  connection_ = &connection;
  if (accepts_) {
    listener_->Close();
    WrapAccepted(connection, *node_, Over(plan_.transport), {.name = std::string(node_->name())});
  } else {
    WrapOutgoing(connection, *node_, plan_.transport, std::string(far_->node_->name()),
                 /*port=*/80);
  }
  if (plan_.scrambled) connection.PushLayer(scrambler_);
  if (plan_.framing != Framing::kNone) connection.PushLayer(NewFramer());
}

bool End::MakesReady(const Event& event) const {
  if (!accepts_) return Is<event::Connect>(event);
  if (UsesWebSocket(plan_.transport)) return Is<event::WsOpen>(event);
  return UsesTls(plan_.transport) ? Is<event::TlsHandshake>(event) : Is<event::Accept>(event);
}

void End::OnClose() {
  Sim& sim = node_->sim();
  if (plan_.framing == Framing::kNone) {
    sim.Sometimes("bytes are unread at CLOSE", !connection_->received().empty());
    TakeReceived();
  }
  ending_ = std::exchange(connection_, nullptr)->lifecycle().close_cause();
  sim.Sometimes("a drain times out", ending_ == CloseCause::kDrainTimeout);
  if (ending_ != CloseCause::kEndOfStream || socket_failed_ || !far_->HasDrained()) return;
  sim.Sometimes("TLS data comes with EOF", UsesTls(plan_.transport) && far_->sent_ > 0);
  if (taken_ == far_->sent_) return;
  Break(kStreamIncomplete, "had " + std::to_string(taken_) + " of " + Counted(far_->sent_, "byte") +
                               " at CLOSE, although its peer had drained");
}

void End::OnWakeup(std::string_view payload) {
  if (wakeups_.empty() || wakeups_.front() != payload) {
    return Break(kWakeupLost, "got a wakeup that was not the next one sent");
  }
  wakeups_.pop_front();
}

void End::Take(std::string_view bytes) {
  for (const char byte : bytes) {
    if (taken_ == far_->sent_ || byte != PatternAt(taken_)) {
      return Break(kStreamCorrupt, "was given a wrong byte at offset " + std::to_string(taken_));
    }
    ++taken_;
  }
}

void End::TakeReceived() {
  const std::string_view bytes = connection_->received();
  Take(bytes);
  connection_->Consume(bytes.size());
}

void End::Break(const Rule& rule, const std::string& what) const {
  node_->sim().Fail(rule.name, "a connection of " + std::string(node_->name()) + " " + what);
}

}  // namespace dejanet::event_loop
