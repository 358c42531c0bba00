#include "dejanet/sim/guest/socket_server.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include "dejanet/sim/guest/guest.h"
#include "dejanet/sim/net/network.h"
#include "dejanet/sim/world.h"

namespace dejanet::guest {
namespace {

// In the order of Tap.
constexpr std::array kTapEvents = {TraceEvent::Kind::kTapped, TraceEvent::Kind::kPlainWrite,
                                   TraceEvent::Kind::kPlainRead, TraceEvent::Kind::kPlainEnd};

int ErrnoOf(Error error) {
  switch (error) {
    case Error::kEndOfStream:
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

}  // namespace

uint32_t SocketServer::AddressOf(const Host& host) {
  return NumberOf(Network::AddressOf(host.index(), 0));
}

std::optional<int64_t> SocketServer::Serve(const Request& request, std::string_view bytes) {
  const auto port = static_cast<uint16_t>(request.value);
  if (request.op == Op::kResolve) return Resolve(bytes);
  if (request.op == Op::kConnect) return Connect(static_cast<uint32_t>(request.value >> 16), port);
  if (request.op == Op::kListen)
    return Adopt(host_->Listen(Transport::kStream, {}, port), {.listens = true}, false);
  if (request.socket >= entries_.size() || !entries_[request.socket].open) return std::nullopt;
  const Socket socket{request.socket};
  if (request.op == Op::kClose) {
    entries_[request.socket].open = false;
    host_->Close(socket);
    return 0;
  }
  MarkStale(request.socket);
  if (!entries_[request.socket].listens) return ServeStream(request, bytes);
  if (request.op != Op::kAccept) return std::nullopt;
  return Adopt(host_->Accept(socket), {}, true);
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
      return AnswerOf(host_->Read(socket, discarded));
    case Op::kPeek:
      return host_->Inspect(socket).unread.copy(mailbox_->requests,
                                                std::min(value, sizeof(mailbox_->requests)));
    case Op::kWrite:
    case Op::kTryWrite:
      return AnswerOf(host_->Write(socket, bytes));
    case Op::kUnacknowledged:
      return host_->Inspect(socket).unacknowledged;
    case Op::kFinishWriting:
      host_->FinishWriting(socket);
      return 0;
    case Op::kTap:
      if (value >= kTapEvents.size()) return std::nullopt;
      host_->TraceTap(socket, kTapEvents[value], bytes);
      return 0;
    default:
      return std::nullopt;
  }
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

int64_t SocketServer::Connect(uint32_t address, uint16_t port) {
  const in_addr number{htonl(address)};
  std::array<char, INET_ADDRSTRLEN> digits{};
  inet_ntop(AF_INET, &number, digits.data(), digits.size());
  const bool local = address == INADDR_ANY || address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  const Host* target = local ? host_ : host_->network().Resolve(*host_, digits.data());
  const Result<Socket> socket = host_->Connect(
      Transport::kStream, target != nullptr ? target->id().text() : digits.data(), port, 0);
  return Adopt(socket, {}, false);
}

int64_t SocketServer::Adopt(Result<Socket> socket, Entry entry, bool connected) {
  if (!socket.ok()) return -ErrnoOf(socket.error());
  if (static_cast<uint32_t>(*socket) >= kMostSockets) return host_->Close(*socket), -EMFILE;
  const auto number = static_cast<uint16_t>(*socket);
  if (number >= entries_.size()) entries_.resize(number + 1);
  entries_[number].open = true;
  entries_[number].listens = entry.listens;
  MarkStale(number);
  SocketView& view = mailbox_->sockets[number];
  std::memset(&view, 0, offsetof(SocketView, bytes));
  const Address peer = host_->PeerAddress(*socket);
  view.peer_address = NumberOf(peer);
  view.peer_port = peer.port;
  view.port = host_->LocalAddress(*socket).port;
  view.connected = connected;
  return number;
}

void SocketServer::MarkStale(uint16_t number) {
  if (!std::exchange(entries_[number].stale, true)) stale_.push_back(number);
}

bool SocketServer::Publish() {
  for (const Readiness& readiness : host_->Wait({})) {
    const auto number = static_cast<uint16_t>(readiness.token);
    SocketView& view = mailbox_->sockets[number];
    view.connected |= readiness.connected;
    if (readiness.failure != Error::kNone) view.connect_error = ErrnoOf(readiness.failure);
    MarkStale(number);
  }
  Mailbox::Header& header = mailbox_->header;
  header.writes_may_be_cut = host_->world().MayStrike(Fault::kShortWrite);
  uint32_t changed = 0;
  has_unread_bytes_ = false;
  refreshing_.swap(stale_);
  for (const uint16_t number : refreshing_) {
    entries_[number].stale = false;
    if (entries_[number].open && Refresh(number)) mailbox_->changed[changed++] = number;
  }
  refreshing_.clear();
  header.changed_count = changed;
  return changed > 0;
}

bool SocketServer::Refresh(uint16_t number) {
  const Socket socket{number};
  const SocketState state = host_->Inspect(socket);
  SocketView& view = mailbox_->sockets[number];
  const bool ended = state.readable && state.unread.empty() && !entries_[number].listens;
  const bool news = state.unread.size() > view.unread || (state.readable && !view.readable) ||
                    (state.writable && !view.writable) || (ended && !view.ended) ||
                    (view.connect_error != 0 && !view.ended);
  view.unread = static_cast<uint32_t>(state.unread.size());
  view.begin = 0;
  view.end = static_cast<uint32_t>(state.unread.copy(view.bytes, sizeof(view.bytes)));
  view.room = static_cast<uint32_t>(state.room);
  view.readable = state.readable;
  view.writable = state.writable;
  view.ended = ended || view.connect_error != 0;
  // The Host reports a level for as long as it lasts, so what is on view already is not watched.
  host_->Watch(socket, {.read = !state.readable, .write = !state.writable}, number);
  if (state.readable) MarkStale(number);
  has_unread_bytes_ |= !state.unread.empty();
  return news;
}

}  // namespace dejanet::guest
