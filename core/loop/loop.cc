// The loop's tables: connections, timers and the wakeup channel. The poll is in loop_poll.cc.

#include "dejanet/core/loop/loop.h"

#include <cstring>

#include "dejanet/core/base/check.h"
#include "dejanet/core/loop/deadline_queue.h"

namespace dejanet {
namespace {

using Phase = Lifecycle::Phase;

}  // namespace

Loop::Loop(Port& port, LoopObserver* observer)
    : port_(&port),
      observer_(observer),
      connections_(port.allocator()),
      polled_(port.allocator()),
      timers_(port.allocator()),
      free_slots_(port.allocator()) {}

Loop::~Loop() {
  observer_ = nullptr;
  // A departing layer may close other connections, which must not join a list of freed ones.
  for (Connection* connection : connections_) {
    if (connection != nullptr) connection->pending_ = true;
  }
  for (Connection* connection : connections_) {
    if (connection == nullptr) continue;
    port_->Close(connection->socket_);
    Unlink(*connection);
    Destroy(*connection);
  }
  if (wakeups_ != nullptr) {
    port_->allocator().Free(wakeups_->memory().data(), wakeups_->memory().size());
    port_->allocator().Delete(wakeups_);
  }
}

Result<Connection*> Loop::Listen(std::string_view host, uint16_t port, Handler& handler,
                                 const ConnectionOptions& options) {
  const Result<Connection*> listener = Create(handler, options, Phase::kListening);
  if (!listener.ok()) return listener;
  return Open(**listener, port_->Listen(options.transport, host, port));
}

Result<Connection*> Loop::Connect(std::string_view host, uint16_t port, Handler& handler,
                                  const ConnectionOptions& options) {
  const Result<Connection*> connection = Create(handler, options, Phase::kResolving);
  if (!connection.ok()) return connection;
  const auto token = static_cast<uint64_t>((*connection)->id());
  return Open(**connection, port_->Connect(options.transport, host, port, token));
}

Result<Connection*> Loop::Create(Handler& handler, const ConnectionOptions& options, Phase phase) {
  if (shut_down_ || options.receive_cap == 0) return Error::kInvalidArgument;
  if (free_slots_.empty()) {
    const size_t slot = connections_.size();
    if (slot == DeadlineQueue::kMaxSlots) return Error::kOutOfSockets;
    if (!free_slots_.Reserve(slot + 1) || !connections_.PushBack(nullptr))
      return Error::kOutOfMemory;
    DEJANET_CHECK(free_slots_.PushBack(static_cast<uint32_t>(slot)));
  }
  auto* connection = port_->allocator().New<Connection>(*this, handler, options, phase);
  if (connection == nullptr) return Error::kOutOfMemory;
  connection->id_ = ConnectionId{DeadlineQueue::Ticket(++created_, free_slots_.back())};
  connections_[free_slots_.back()] = connection;
  free_slots_.PopBack();
  ++connection_count_;
  return connection;
}

Result<Connection*> Loop::Open(Connection& connection, Result<Socket> socket) {
  if (!socket.ok()) {
    Unlink(connection);
    Destroy(connection);
    return socket.error();
  }
  connection.socket_ = *socket;
  MarkPending(connection);
  connection.Dispatch(event::Open{});
  return &connection;
}

void Loop::Unlink(Connection& connection) {
  CancelTimer(connection.timer_);
  connection.lifecycle_.Advance(Phase::kClosed);
  connection.pending_ = true;  // So that nothing can list it again.
  connections_[SlotOf(connection.id_)] = nullptr;
  DEJANET_CHECK(free_slots_.PushBack(SlotOf(connection.id_)));
  --connection_count_;
}

void Loop::Destroy(Connection& connection) {
  connection.ReleaseLayers();
  port_->allocator().Delete(&connection);
}

Result<TimerId> Loop::AddTimer(Duration period, TimerMode mode, Callback callback) {
  if (shut_down_ || !callback) return Error::kInvalidArgument;
  mode.autodelete = true;
  const Result<TimerId> id = timers_.Add(period, mode, callback);
  if (!id.ok()) return id;
  if (observer_ != nullptr) observer_->OnTimerAdded(*id, period, mode);
  if (!polling_) port_->Wake();
  return id;
}

void Loop::CancelTimer(TimerId id) {
  if (timers_.Cancel(id) && observer_ != nullptr) observer_->OnTimerCancelled(id);
}

Error Loop::EnableWakeup(size_t capacity) {
  if (wakeups_ != nullptr || capacity > Buffer::kMaxSize) return Error::kInvalidArgument;
  Allocator& allocator = port_->allocator();
  auto* memory = static_cast<char*>(allocator.Allocate(capacity));
  if (memory == nullptr) return Error::kOutOfMemory;
  wakeups_ = allocator.New<SpscRing>(std::span(memory, capacity));
  if (wakeups_ != nullptr) return Error::kNone;
  allocator.Free(memory, capacity);
  return Error::kOutOfMemory;
}

Error Loop::Wakeup(ConnectionId id, std::string_view payload) {
  if (id == ConnectionId{} || wakeups_ == nullptr) return Error::kInvalidArgument;
  if (sizeof(id) + payload.size() > wakeups_->largest_record()) return Error::kTooLarge;
  port_->Lock();  // The ring takes one producer at a time.
  char* room = wakeups_->Reserve(sizeof(id) + payload.size());
  if (room != nullptr) {
    std::memcpy(room, &id, sizeof(id));
    if (!payload.empty()) std::memcpy(room + sizeof(id), payload.data(), payload.size());
    wakeups_->Commit(sizeof(id) + payload.size());
  }
  port_->Unlock();
  if (room == nullptr) return Error::kQueueFull;
  port_->Wake();
  return Error::kNone;
}

void Loop::DeliverWakeups() {
  // At most a ringful, so that a busy producer cannot starve the sockets.
  size_t delivered = 0;
  while (delivered <= wakeups_->memory().size()) {
    std::optional<std::string_view> record = wakeups_->Peek();
    if (!record) return;
    delivered += record->size();
    ConnectionId id{};
    std::memcpy(&id, record->data(), sizeof(id));
    record->remove_prefix(sizeof(id));
    if (Connection* connection = Find(id)) connection->Dispatch(event::Wakeup{*record});
    wakeups_->Delete();
  }
  port_->Wake();
}

void Loop::Shutdown() {
  if (shut_down_) return;
  shut_down_ = true;
  if (observer_ != nullptr) observer_->OnShutdownBegin();
  timers_.Clear();
  for (Connection* connection : connections_) {
    if (connection != nullptr) connection->CloseFor(CloseCause::kShutdown);
  }
  Poll(Duration::zero());
  if (observer_ != nullptr) observer_->OnShutdownEnd();
}

}  // namespace dejanet
