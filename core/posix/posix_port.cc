// Waiting, reading and writing. How sockets come to be is in posix_port_opening.cc.

#include "dejanet/core/posix/posix_port.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/posix/file_storage.h"

namespace dejanet {

Result<std::unique_ptr<PosixPort>> PosixPort::Create(Resolver resolver) {
  std::unique_ptr<PosixPort> port(new PosixPort(std::move(resolver)));
  if (!port->poller_.Open()) return ErrorFromErrno(errno);
  return port;
}

PosixPort::PosixPort(Resolver resolver) : lookups_(*this, std::move(resolver)) {}

PosixPort::~PosixPort() = default;

WallTime PosixPort::WallNow() {
  return WallTime(std::chrono::system_clock::now().time_since_epoch());
}

void PosixPort::FillRandom(std::span<char> out) {
  while (!out.empty()) {
    const ssize_t count = getrandom(out.data(), out.size(), 0);
    DEJANET_CHECK(count >= 0 || errno == EINTR);
    out = out.subspan(std::max<ssize_t>(count, 0));
  }
}

void PosixPort::Post(const void* owner, Callback callback) {
  const std::lock_guard lock(mutex_);
  posted_.emplace_back(owner, callback);
  has_posted_ = true;
  Wake();
}

void PosixPort::Revoke(const void* owner) {
  const std::lock_guard lock(mutex_);
  std::erase_if(posted_, [&](const auto& post) { return post.first == owner; });
  has_posted_ = !posted_.empty();
}

// Only one for each wait, because it may revoke the next.
bool PosixPort::RunPosted() {
  if (!has_posted_) return false;
  std::unique_lock lock(mutex_);
  if (posted_.empty()) return false;
  const Callback callback = posted_.front().second;
  posted_.erase(posted_.begin());
  has_posted_ = !posted_.empty();
  lock.unlock();
  callback();
  return true;
}

std::span<const Readiness> PosixPort::Wait(Duration timeout) {
  if (RunPosted() || !notices_.empty()) timeout = Duration::zero();
  ready_.clear();
  for (const epoll_event& event : poller_.Wait(timeout, held_)) {
    if (event.data.u64 == Poller::kOwnKey) continue;
    const auto socket = static_cast<Socket>(event.data.u64);
    const Entry& entry = At(socket);
    if (entry.stage == Stage::kConnecting) {
      FinishConnect(socket);
      continue;
    }
    const bool broken = (event.events & (EPOLLERR | EPOLLHUP)) != 0;
    ready_.push_back({.token = entry.token,
                      .readable = entry.interest.read && (broken || (event.events & EPOLLIN)),
                      .writable = entry.interest.write && (broken || (event.events & EPOLLOUT))});
  }
  if (!lookups_.idle()) {
    for (Lookups::Answer& answer : lookups_.TakeAnswers()) {
      OnResolved(answer.socket, std::move(answer.addresses));
    }
  }
  for (const Notice& notice : notices_) {
    ready_.emplace_back(notice.readiness).token = At(notice.socket).token;
  }
  notices_.clear();
  return ready_;
}

void PosixPort::Watch(Socket socket, Interest interest, uint64_t token) {
  Entry& entry = At(socket);
  entry.interest = interest;
  entry.token = token;
  if (entry.stage == Stage::kOpen) ApplyInterest(socket);
}

void PosixPort::ApplyInterest(Socket socket) {
  const Entry& entry = At(socket);
  const auto [read, write] = entry.interest;
  if (SetEvents(socket, (read ? +EPOLLIN : 0U) | (write ? +EPOLLOUT : 0U))) return;
  // The kernel has no room to watch it. End the stream, or its owner would wait for ever.
  shutdown(entry.fd.get(), SHUT_RDWR);
  Notify(socket, {.readable = read, .writable = write});
}

bool PosixPort::SetEvents(Socket socket, uint32_t events) {
  Entry& entry = At(socket);
  if (!poller_.Change(entry.fd.get(), entry.events, events, static_cast<uint64_t>(socket))) {
    return false;
  }
  entry.events = events;
  return true;
}

PosixPort::Entry& PosixPort::At(Socket socket) {
  const auto index = static_cast<size_t>(socket);
  DEJANET_CHECK(index < entries_.size() && entries_[index].stage != Stage::kFree);
  return entries_[index];
}

Socket PosixPort::Add(Entry entry) {
  if (free_.empty()) {
    free_.push_back(static_cast<Socket>(entries_.size()));
    entries_.emplace_back();
  }
  const Socket socket = free_.back();
  free_.pop_back();
  entries_[static_cast<size_t>(socket)] = std::move(entry);
  return socket;
}

void PosixPort::Close(Socket socket) {
  if (At(socket).stage == Stage::kResolving) lookups_.Cancel(socket);
  // close() alone leaves it in the set while a forked child still has a copy.
  SetEvents(socket, 0);
  std::erase_if(notices_, [&](const Notice& notice) { return notice.socket == socket; });
  At(socket) = {};
  free_.push_back(socket);
}

bool PosixPort::FinishWriting(Socket socket) { return shutdown(At(socket).fd.get(), SHUT_WR) == 0; }

Result<size_t> PosixPort::Read(Socket socket, std::span<char> out) {
  const Entry& entry = At(socket);
  if (entry.transport != Transport::kStream || out.empty()) return Error::kInvalidArgument;
  if (entry.stage != Stage::kOpen) return Error::kWouldBlock;
  const ssize_t count = recv(entry.fd.get(), out.data(), out.size(), 0);
  if (count > 0) return static_cast<size_t>(count);
  return count == 0 ? Error::kEndOfStream : ErrorFromErrno(errno);
}

Result<size_t> PosixPort::Write(Socket socket, std::string_view bytes) {
  Entry& entry = At(socket);
  if (entry.transport != Transport::kStream || bytes.empty()) return Error::kInvalidArgument;
  if (entry.stage != Stage::kOpen) return Error::kWouldBlock;
  const ssize_t count = send(entry.fd.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0) return ErrorFromErrno(errno);
  entry.progress.OnWritten(count);
  return static_cast<size_t>(count);
}

bool PosixPort::SendIsAdvancing(Socket socket) {
  Entry& entry = At(socket);
  int unacknowledged = 0;
  return ioctl(entry.fd.get(), SIOCOUTQ, &unacknowledged) == 0 &&
         entry.progress.HasAdvanced(unacknowledged);
}

// ECONNREFUSED on a datagram socket is news of an earlier datagram, which is simply lost.
Result<size_t> PosixPort::ReceiveFrom(Socket socket, std::span<char> out, Address& from) {
  const Entry& entry = At(socket);
  if (entry.transport != Transport::kDatagram) return Error::kInvalidArgument;
  if (entry.stage != Stage::kOpen) return Error::kWouldBlock;
  SocketAddress sender;
  socklen_t size = sizeof(sender);
  const ssize_t count = recvfrom(entry.fd.get(), out.data(), out.size(), 0, sender.data(), &size);
  if (count < 0) return errno == ECONNREFUSED ? Error::kWouldBlock : ErrorFromErrno(errno);
  from = sender.ToAddress();
  return static_cast<size_t>(count);
}

Error PosixPort::SendTo(Socket socket, std::string_view bytes, const Address& to) {
  const Entry& entry = At(socket);
  if (entry.transport != Transport::kDatagram) return Error::kInvalidArgument;
  if (entry.stage != Stage::kOpen || to.port == 0) return Error::kUnreachable;
  const SocketAddress target(to, entry.family);
  while (sendto(entry.fd.get(), bytes.data(), bytes.size(), 0, target.data(), target.size()) < 0) {
    if (errno != ECONNREFUSED) return ErrorFromErrno(errno);
  }
  return Error::kNone;
}

Address PosixPort::LocalAddress(Socket socket) {
  SocketAddress local;
  socklen_t size = sizeof(local);
  return getsockname(At(socket).fd.get(), local.data(), &size) == 0 ? local.ToAddress() : Address{};
}

}  // namespace dejanet
