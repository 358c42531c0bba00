#include "dejanet/sim/guest/socket_server.h"

#include <arpa/inet.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <string>
#include <utility>

#include "dejanet/sim/net/network.h"
#include "dejanet/sim/world.h"

namespace dejanet::guest {
namespace {

constexpr Duration kTimeWait = std::chrono::minutes(1);

// In the order of Tap.
constexpr std::array kTapEvents = {TraceEvent::Kind::kTapped, TraceEvent::Kind::kPlainWrite,
                                   TraceEvent::Kind::kPlainRead, TraceEvent::Kind::kPlainEnd};

int ErrnoOf(Error error) {
  switch (error) {
    case Error::kNone:
      return 0;
    case Error::kWouldBlock:
      return EAGAIN;
    case Error::kAddressInUse:
      return EADDRINUSE;
    case Error::kOutOfSockets:
      return EMFILE;
    case Error::kRefused:
      return ECONNREFUSED;
    case Error::kReset:
      return ECONNRESET;
    case Error::kTimedOut:
      return ETIMEDOUT;
    default:
      return EHOSTUNREACH;
  }
}

int64_t AnswerOf(Result<size_t> count) {
  return count.ok() ? static_cast<int64_t>(*count) : -ErrnoOf(count.error());
}

uint32_t NumberOf(const Address& address) {
  uint32_t number = 0;
  std::memcpy(&number, &address.ip[12], sizeof(number));
  return ntohl(number);
}

Address AddressIn(int64_t packed) {
  Address address = Network::AddressOf(0, static_cast<uint16_t>(packed));
  const uint32_t number = htonl(static_cast<uint32_t>(packed >> 16));
  std::memcpy(&address.ip[12], &number, sizeof(number));
  return address;
}

}  // namespace

uint32_t SocketServer::AddressOf(const Host& host) {
  return NumberOf(Network::AddressOf(host.index(), 0));
}

std::optional<int64_t> SocketServer::Serve(const Request& request, std::string_view bytes) {
  const auto port = static_cast<uint16_t>(request.value);
  if (request.op == Op::kResolve) return Resolve(bytes);
  if (request.op == Op::kPortIsHeld) return IsPortHeld(port);
  if (request.op == Op::kConnect) return Connect(AddressIn(request.value));
  if (request.op == Op::kListen)
    return Adopt(host_->Listen(Transport::kStream, {}, port), Kind::kListener);
  if (request.op == Op::kOpenDatagrams)
    return Adopt(host_->Listen(Transport::kDatagram, {}, port), Kind::kDatagrams);
  const Kind kind =
      request.socket < entries_.size() ? entries_[request.socket].kind : Kind::kClosed;
  if (kind == Kind::kClosed) return std::nullopt;
  const Socket socket{request.socket};
  if (request.op == Op::kClose) {
    NoteEnding(request.socket);
    entries_[request.socket].kind = Kind::kClosed;
    host_->Close(socket);
    return 0;
  }
  MarkStale(request.socket);
  if (kind == Kind::kDatagrams) return ServeDatagrams(request, bytes);
  if (kind != Kind::kListener) return ServeStream(request, bytes);
  if (request.op == Op::kAccept) return Adopt(host_->Accept(socket), Kind::kAccepted);
  if (request.op != Op::kSetBacklog) return std::nullopt;
  host_->LimitBacklog(socket, request.value);
  return 0;
}

std::optional<int64_t> SocketServer::ServeStream(const Request& request, std::string_view bytes) {
  const Socket socket{request.socket};
  std::array<char, sizeof(SocketView::bytes)> discarded;  // NOLINT(*-member-init)
  const auto value = static_cast<size_t>(request.value);
  switch (request.op) {
    case Op::kConsume:
      if (value > discarded.size()) return std::nullopt;
      return AnswerOf(host_->Read(socket, {discarded.data(), value}));
    case Op::kReadEnd:
      MeetEnd(request.socket);
      return 0;
    case Op::kPeek:
      return host_->Inspect(socket).unread.copy(memory_->mailbox().requests,
                                                std::min(value, sizeof(Mailbox::requests)));
    case Op::kWrite:
    case Op::kTryWrite:
      return AnswerOf(host_->Write(socket, bytes));
    case Op::kUnacknowledged:
      host_->SendIsAdvancing(socket);  // So that the trace shows what the guest learns.
      return host_->Inspect(socket).unacknowledged;
    case Op::kFinishWriting:
      NoteEnding(request.socket);
      host_->FinishWriting(socket);
      return 0;
    case Op::kConfigure: {
      TcpOptions options;
      bytes.copy(reinterpret_cast<char*>(&options), sizeof(options));
      host_->Configure(socket, options);
      return 0;
    }
    case Op::kTap:
      if (value >= kTapEvents.size()) return std::nullopt;
      host_->TraceTap(socket, kTapEvents[value], bytes);
      return 0;
    default:
      return std::nullopt;
  }
}

std::optional<int64_t> SocketServer::ServeDatagrams(const Request& request,
                                                    std::string_view bytes) {
  const Socket socket{request.socket};
  if (request.op == Op::kSendDatagram)
    return -ErrnoOf(host_->SendTo(socket, bytes, AddressIn(request.value)));
  if (request.op != Op::kReceiveDatagram) return std::nullopt;
  Address sender;
  const Result<size_t> size = host_->ReceiveFrom(socket, memory_->mailbox().requests, sender);
  SocketView& view = memory_->ViewOf(request.socket);
  view.peer_address = NumberOf(sender);
  view.peer_port = sender.port;
  return AnswerOf(size);
}

bool SocketServer::IsPortHeld(uint16_t port) const {
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].kind == Kind::kAccepted &&
        memory_->ViewOf(static_cast<uint16_t>(i)).port == port)
      return true;
  }
  const auto held = held_until_.find(port);
  return held != held_until_.end() && host_->world().now() < held->second;
}

void SocketServer::MeetEnd(uint16_t number) {
  const SocketState state = host_->Inspect(Socket{number});
  if ((!state.finished && state.failure == Error::kNone) ||
      std::exchange(entries_[number].met_end, true))
    return;
  host_->TraceEnd(Socket{number});
}

// A program may learn from poll() that its peer has gone, and close without reading.
void SocketServer::NoteEnding(uint16_t number) {
  Entry& entry = entries_[number];
  if (entry.kind < Kind::kDialled) return;
  const SocketView& view = memory_->ViewOf(number);
  const bool is_first = !view.finished && view.error == 0;
  if (view.connected && !is_first) MeetEnd(number);
  if (entry.kind == Kind::kAccepted && is_first && view.unread == 0)
    held_until_[view.port] = host_->world().now() + kTimeWait;
}

void SocketServer::Forget() {
  for (size_t i = 0; i < entries_.size(); ++i) {
    const SocketView& view = memory_->ViewOf(static_cast<uint16_t>(i));
    if (entries_[i].kind == Kind::kAccepted && !view.finished && view.error == 0) {
      held_until_[view.port] = host_->world().now() + kTimeWait;
    }
  }
  entries_.clear();
  stale_.clear();
}

int64_t SocketServer::Resolve(std::string_view name) const {
  const Host* found = host_->network().Resolve(*host_, name);
  if (found == nullptr) {
    host_->world().trace().Add(
        {.kind = TraceEvent::Kind::kUnknownName, .node = host_->index(), .bytes = name});
    return -ENOENT;
  }
  return host_->network().LookupFails(*host_) ? -EAGAIN : int64_t{AddressOf(*found)};
}

int64_t SocketServer::Connect(const Address& address) {
  std::array<char, INET_ADDRSTRLEN> digits{};
  inet_ntop(AF_INET, &address.ip[12], digits.data(), digits.size());
  const Host* target = host_->network().Find(address);
  const std::string_view name = target != nullptr ? target->id().text() : digits.data();
  return Adopt(host_->Connect(Transport::kStream, name, address.port, 0), Kind::kDialled);
}

int64_t SocketServer::Adopt(Result<Socket> socket, Kind kind) {
  if (!socket.ok()) return -ErrnoOf(socket.error());
  if (static_cast<uint32_t>(*socket) >= kMostSockets) return host_->Close(*socket), -EMFILE;
  const auto number = static_cast<uint16_t>(*socket);
  if (number >= entries_.size()) entries_.resize(number + 1);
  entries_[number] = {kind, entries_[number].stale};
  MarkStale(number);
  host_->Watch(*socket, {}, number);
  SocketView& view = memory_->ViewOf(number);
  std::memset(&view, 0, offsetof(SocketView, bytes));
  const Address peer = host_->PeerAddress(*socket);
  view.peer_address = NumberOf(peer);
  view.peer_port = peer.port;
  view.port = host_->LocalAddress(*socket).port;
  view.connected = kind == Kind::kAccepted;
  return number;
}

void SocketServer::MarkStale(uint16_t number) {
  if (!std::exchange(entries_[number].stale, true)) stale_.push_back(number);
}

bool SocketServer::Publish() {
  Mailbox& mailbox = memory_->mailbox();
  mailbox.header.writes_may_be_cut = host_->world().MayStrike(Fault::kShortWrite);
  uint32_t count = 0;
  do {
    for (const Readiness& readiness : host_->Wait({})) {
      const auto number = static_cast<uint16_t>(readiness.token);
      memory_->ViewOf(number).connected |= readiness.connected;
      MarkStale(number);
    }
    refreshing_.swap(stale_);
    for (const uint16_t number : refreshing_) {
      entries_[number].stale = false;
      if (entries_[number].kind == Kind::kClosed) continue;
      if (const uint16_t events = Refresh(number)) mailbox.news[count++] = {number, events};
    }
    refreshing_.clear();
  } while (host_->HasReadySocket());
  mailbox.header.news_count = count;
  return count > 0;
}

// Gives the events that are new.
uint16_t SocketServer::Refresh(uint16_t number) {
  const Socket socket{number};
  const SocketState state = host_->Inspect(socket);
  SocketView& view = memory_->ViewOf(number);
  const auto unread = static_cast<uint32_t>(state.unread.size() + state.waiting);
  const int error = ErrnoOf(state.failure);
  uint16_t events =
      (unread > view.unread ? POLLIN : 0) | (state.writable && !view.writable ? POLLOUT : 0);
  if (state.finished != view.finished || error != view.error) events = UINT16_MAX;
  view.unread = unread;
  view.begin = 0;
  view.end = static_cast<uint32_t>(state.unread.copy(view.bytes, sizeof(view.bytes)));
  view.room = static_cast<uint32_t>(state.room);
  view.readable = state.readable;
  view.writable = state.writable;
  view.finished = state.finished;
  view.error = error;
  view.is_quiet = !state.blocks_peer && !host_->world().trace().reads_may_have_effects();
  // The Host reports a level for as long as it lasts, so what is on view already is not watched.
  host_->Watch(socket, {.read = !state.readable, .write = !state.writable}, number);
  if (state.readable) MarkStale(number);
  return events;
}

}  // namespace dejanet::guest
