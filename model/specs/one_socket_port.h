// A Port with one outgoing stream, whose clock and far end a spec sets by hand.

#ifndef DEJANET_MODEL_SPECS_ONE_SOCKET_PORT_H_
#define DEJANET_MODEL_SPECS_ONE_SOCKET_PORT_H_

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/port/port.h"

namespace dejanet::specs {

struct OneSocketPort final : Port {
  Readiness Pending() const {
    Readiness state = progress;
    state.readable = interest.read && (incoming > 0 || after_incoming != Error::kWouldBlock);
    state.writable = interest.write && (room > 0 || after_incoming == Error::kReset);
    return state;
  }
  bool IsReady() const {
    const Readiness state = Pending();
    return !closed && (state.readable || state.writable || state.resolved || state.connected ||
                       state.failure != Error::kNone);
  }
  void Encode(StateEncoder& out) const {
    out.Add(closed);
    if (closed) return;
    out.Add(progress.resolved, progress.connected, progress.failure, interest.read, interest.write,
            incoming, after_incoming, room);
  }

  Time Now() override { return now; }
  WallTime WallNow() override { return {}; }
  void FillRandom(std::span<char> /*out*/) override {}
  Allocator& allocator() override { return Heap(); }

  std::span<const Readiness> Wait(Duration /*timeout*/) override {
    const size_t count = IsReady() ? 1 : 0;
    reported = Pending();
    progress = {.token = progress.token};
    return {&reported, count};
  }
  void Watch(Socket /*socket*/, Interest wanted, uint64_t token) override {
    interest = wanted;
    progress.token = token;
  }
  void Wake() override {}
  void Lock() override {}
  void Unlock() override {}

  Result<Socket> Connect(Transport, std::string_view, uint16_t, uint64_t token) override {
    progress.token = token;
    return Socket{};
  }
  void Close(Socket /*socket*/) override { closed = true; }
  Result<size_t> Read(Socket /*socket*/, std::span<char> out) override {
    if (incoming == 0) return after_incoming;
    const size_t count = std::min(incoming, out.size());
    std::ranges::fill(out.first(count), 'x');
    incoming -= count;
    return count;
  }
  Result<size_t> Write(Socket /*socket*/, std::string_view bytes) override {
    if (after_incoming == Error::kReset) return Error::kReset;
    if (room == 0) return Error::kWouldBlock;
    const size_t count = std::min(room, bytes.size());
    room -= count;
    return count;
  }

  Result<Socket> Listen(Transport, std::string_view, uint16_t) override {
    return Error::kUnsupported;
  }
  Result<Socket> Accept(Socket /*listener*/) override { return Error::kUnsupported; }
  Result<size_t> ReceiveFrom(Socket, std::span<char>, Address&) override {
    return Error::kUnsupported;
  }
  Error SendTo(Socket, std::string_view, const Address&) override { return Error::kUnsupported; }
  Address LocalAddress(Socket /*socket*/) override { return {}; }
  Address PeerAddress(Socket /*socket*/) override { return {}; }

  Time now;
  Readiness progress;  // Of Connect(), and not yet reported.
  Readiness reported;
  Interest interest;
  size_t incoming = 0;
  Error after_incoming = Error::kWouldBlock;
  size_t room = 0;
  bool closed = false;
};

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_ONE_SOCKET_PORT_H_
