// A Port whose clock and sockets a test sets by hand, and a fixture that runs a Loop on it.

#ifndef DEJANET_TESTS_UNIT_LOOP_SCRIPTED_PORT_H_
#define DEJANET_TESTS_UNIT_LOOP_SCRIPTED_PORT_H_

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/core/loop/loop.h"
#include "dejanet/core/port/port.h"
#include "gtest/gtest.h"

namespace dejanet {

struct ScriptedSocket {
  Readiness progress;  // Of Connect().
  Interest interest;
  std::string incoming;
  Error after_incoming = Error::kWouldBlock;
  std::string written;
  size_t room = SIZE_MAX;
  Error without_room = Error::kWouldBlock;
  int waiting_connections = 0;
  bool finished_writing = false;
  bool closed = false;
};

struct ScriptedPort final : Port {
  Time Now() override { return now; }
  WallTime WallNow() override { return {}; }
  void FillRandom(std::span<char> /*out*/) override {}
  Allocator& allocator() override { return *memory; }

  std::span<const Readiness> Wait(Duration timeout) override {
    last_timeout = timeout;
    ready.clear();
    for (ScriptedSocket& socket : sockets) {
      Readiness state = std::exchange(socket.progress, {.token = socket.progress.token});
      state.readable =
          socket.interest.read && (!socket.incoming.empty() || socket.waiting_connections > 0 ||
                                   socket.after_incoming != Error::kWouldBlock);
      state.writable = socket.interest.write && socket.room > 0;
      if (!socket.closed) ready.push_back(state);
    }
    return ready;
  }
  void Watch(Socket socket, Interest interest, uint64_t token) override {
    At(socket).interest = interest;
    At(socket).progress.token = token;
  }
  void Wake() override { ++wakes; }
  void Lock() override { mutex.lock(); }
  void Unlock() override { mutex.unlock(); }

  Result<Socket> Listen(Transport, std::string_view, uint16_t) override { return Make(0); }
  Result<Socket> Accept(Socket listener) override {
    if (refusal == Error::kNone) --At(listener).waiting_connections;
    return Make(0);
  }
  Result<Socket> Connect(Transport, std::string_view, uint16_t, uint64_t token) override {
    return Make(token);
  }
  void Close(Socket socket) override { At(socket).closed = true; }
  bool FinishWriting(Socket socket) override {
    return At(socket).finished_writing = can_finish_writing;
  }

  Result<size_t> Read(Socket id, std::span<char> out) override {
    ScriptedSocket& socket = At(id);
    if (socket.incoming.empty()) return socket.after_incoming;
    const size_t count = socket.incoming.copy(out.data(), out.size());
    socket.incoming.erase(0, count);
    return count;
  }
  Result<size_t> Write(Socket id, std::string_view bytes) override {
    ScriptedSocket& socket = At(id);
    if (socket.room == 0) return socket.without_room;
    const size_t count = std::min(socket.room, bytes.size());
    socket.written += bytes.substr(0, count);
    socket.room -= count;
    return count;
  }
  Result<size_t> ReceiveFrom(Socket, std::span<char>, Address&) override {
    return Error::kUnsupported;
  }
  Error SendTo(Socket, std::string_view, const Address&) override { return Error::kUnsupported; }
  Address LocalAddress(Socket) override { return {}; }
  Address PeerAddress(Socket) override { return {}; }

  ScriptedSocket& At(Socket id) {
    ScriptedSocket& socket = sockets.at(static_cast<size_t>(id));
    EXPECT_FALSE(socket.closed);
    return socket;
  }
  Result<Socket> Make(uint64_t token) {
    if (refusal != Error::kNone) return refusal;
    sockets.push_back({.progress = {.token = token}});
    return static_cast<Socket>(sockets.size() - 1);
  }

  Time now;
  Allocator* memory = &Heap();
  Error refusal = Error::kNone;  // Of any new socket.
  bool can_finish_writing = false;
  Duration last_timeout{};
  std::atomic<int> wakes = 0;
  std::deque<ScriptedSocket> sockets;
  std::vector<Readiness> ready;
  std::mutex mutex;
};

// The handler of its own connections, which logs their events' names and then calls `react`.
struct LoopTest : testing::Test, Handler {
  void OnEvent(Connection& connection, const Event& event) override {
    Log(NameOf(event));
    if (react) react(connection, event);
  }
  void Log(std::string_view word) { log.append(log.empty() ? "" : " ").append(word); }

  // What this poll, and anything since the last one, logged.
  std::string Poll() {
    loop->Poll();
    return std::exchange(log, {});
  }
  std::string PollAt(int64_t ms) {
    port.now = Time(std::chrono::milliseconds(ms));
    return Poll();
  }

  Connection& Connected(const ConnectionOptions& options = {}) {
    Connection& connection = **loop->Connect("peer", 1, *this, options);
    socket().progress.resolved = socket().progress.connected = true;
    EXPECT_EQ(Poll(), "OPEN RESOLVE CONNECT");
    return connection;
  }
  ScriptedSocket& socket() { return port.sockets.back(); }

  ScriptedPort port;
  std::string log;
  std::function<void(Connection&, const Event&)> react;
  std::optional<Loop> loop{std::in_place, port};
};

}  // namespace dejanet

#endif  // DEJANET_TESTS_UNIT_LOOP_SCRIPTED_PORT_H_
