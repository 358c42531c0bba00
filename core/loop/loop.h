// The event loop: connections, timers and wakeups on one thread, over any Port.
//
//   Loop loop(port);
//   loop.Listen("", 7, echo);
//   loop.AddTimer(1s, {.repeat = true}, [&] { ++seconds; });
//   while (running) loop.Poll();
//
// A poll costs time in proportion to what is ready or due, however much is idle.

#ifndef DEJANET_CORE_LOOP_LOOP_H_
#define DEJANET_CORE_LOOP_LOOP_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "dejanet/core/base/callback.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/core/loop/connection.h"
#include "dejanet/core/loop/loop_observer.h"
#include "dejanet/core/loop/spsc_ring.h"
#include "dejanet/core/loop/timer_queue.h"
#include "dejanet/core/port/port.h"

namespace dejanet {

class Loop {
 public:
  explicit Loop(Port& port, LoopObserver* observer = nullptr);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  // Frees everything and dispatches nothing, since handlers may be gone. Layers still on a
  // connection get OnRemoved(). See Shutdown() and Connection::Abandon().
  ~Loop();

  Port& port() const { return *port_; }
  // The clock, which stands still during a poll.
  Time now() const { return polling_ ? now_ : port_->Now(); }

  // Both dispatch OPEN before they return. The handler must outlive the connection or the last
  // poll. An accepted connection takes its listener's options.
  Result<Connection*> Listen(std::string_view host, uint16_t port, Handler& handler,
                             const ConnectionOptions& options = {});
  Result<Connection*> Connect(std::string_view host, uint16_t port, Handler& handler,
                              const ConnectionOptions& options = {});
  // Null once the connection has closed.
  Connection* Find(ConnectionId id) const {
    Connection* connection = SlotOf(id) < connections_.size() ? connections_[SlotOf(id)] : nullptr;
    return connection != nullptr && connection->id_ == id ? connection : nullptr;
  }
  size_t connection_count() const { return connection_count_; }

  // A one-shot is freed when it has fired.
  Result<TimerId> AddTimer(Duration period, TimerMode mode, Callback callback);
  // Does nothing if the timer is already gone.
  void CancelTimer(TimerId id);
  size_t timer_count() const { return timers_.size(); }

  // Opens the channel for Wakeup(), with room for about `capacity` bytes of payloads.
  Error EnableWakeup(size_t capacity);
  // From any thread: has the loop's thread dispatch WAKEUP with a copy of `payload`. An id that
  // the loop no longer knows is dropped. A full channel gives kQueueFull, and a payload that
  // would take over half of it kTooLarge.
  Error Wakeup(ConnectionId id, std::string_view payload);

  // Waits for readiness, no longer than `max_wait` or the nearest timer; reads the clock; runs due
  // timers; does one read and one write for each ready connection; closes those that are closing.
  void Poll(Duration max_wait = kForever);
  // When Poll() next has work even if no socket is ready. Time::min() means at once.
  Time NextDeadline() const {
    return first_pending_ != nullptr ? Time::min() : timers_.NextDeadline();
  }

  // Frees the timers unfired and gives every connection its CLOSE. Nothing drains, and the loop
  // takes no new connections or timers afterwards. Not for use inside a handler.
  void Shutdown();

 private:
  friend class Connection;

  Result<Connection*> Create(Handler& handler, const ConnectionOptions& options,
                             Lifecycle::Phase phase);
  Result<Connection*> Open(Connection& connection, Result<Socket> socket);
  void Unlink(Connection& connection);
  void Destroy(Connection& connection);

  // Has the end of this poll, or else the next poll, look at the connection.
  void MarkPending(Connection& connection) {
    if (connection.pending_) return;
    connection.pending_ = true;
    connection.next_pending_ = nullptr;
    (first_pending_ == nullptr ? first_pending_ : last_pending_->next_pending_) = &connection;
    last_pending_ = &connection;
    if (!polling_ && first_pending_ == &connection) port_->Wake();
  }

  void DeliverWakeups();
  void DeliverPolls();
  void LookAhead(std::span<const Readiness> coming) const;
  void HandleReadiness(Connection& connection, const Readiness& ready);
  void AdvanceConnect(Connection& connection, const Readiness& ready);
  void AcceptOne(Connection& listener);
  void ReadOnce(Connection& connection);
  void DiscardInput(Connection& connection);
  void ReceiveDatagram(Connection& connection);
  void WriteOnce(Connection& connection);
  void UpdateInterest(Connection& connection);
  void FinishPending();
  void CloseMarked();
  Connection* TakePending() { return std::exchange(first_pending_, nullptr); }
  void CloseNow(Connection& connection);

  Port* port_;
  LoopObserver* observer_;
  Time now_;
  Connection* first_pending_ = nullptr;
  Connection* last_pending_ = nullptr;
  SpscRing* wakeups_ = nullptr;
  Vector<Connection*> connections_;  // By the slot in their id.
  Vector<ConnectionId> polled_;
  TimerQueue timers_;
  Vector<uint32_t> free_slots_;
  uint64_t created_ = 0;
  uint32_t connection_count_ = 0;
  bool polling_ = false;
  bool shut_down_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_LOOP_H_
