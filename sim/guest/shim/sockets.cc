#include "dejanet/sim/guest/shim/sockets.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "dejanet/sim/guest/shim/clock.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {
namespace {

using guest::SocketView;

constexpr int kTypeFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int kUsualBufferSize = 212'992;

constinit Immortal<std::vector<Socket*>> by_number;

template <class T>
Word CopyOut(const T& value, void* out, socklen_t* size) {
  if (out == nullptr) return 0;
  std::memcpy(out, &value, std::min<size_t>(*size, sizeof(value)));
  *size = sizeof(value);
  return 0;
}

class TcpSocket final : public Socket {
 public:
  ~TcpSocket() override { Release(); }

  uint32_t Events() const override {
    if (stage_ == Stage::kFresh) return POLLOUT | POLLHUP;
    if (view().connect_error != 0) return POLLIN | POLLOUT | POLLERR | POLLHUP;
    const bool ended = view().ended || finished_reading_;
    return (view().readable || ended ? POLLIN : 0) | (ended ? POLLRDHUP : 0) |
           (view().writable ? POLLOUT : 0) | (ended && finished_writing_ ? POLLHUP : 0);
  }

  size_t Unread() const override { return stage_ == Stage::kStream ? view().unread : 0; }
  size_t Unacknowledged() const override {
    return stage_ == Stage::kStream ? Ask(Op::kUnacknowledged, number_) : 0;
  }

  Word Read(std::span<char> out, bool peek) override {
    if (const Word problem = CheckConnected(-ENOTCONN)) return problem;
    SocketView& shown = view();
    if (shown.unread == 0) {
      if (shown.ended) return Reported(Ask(Op::kReadEnd, number_), 0);
      return finished_reading_ ? 0 : -EAGAIN;
    }
    if (peek) return Peek(out);
    size_t total = 0;
    while (total < out.size() && shown.unread > 0) {
      if (shown.begin == shown.end) Ask(Op::kRefresh);
      const auto count =
          static_cast<uint32_t>(std::min<size_t>(shown.end - shown.begin, out.size() - total));
      std::memcpy(&out[total], &shown.bytes[shown.begin], count);
      total += count;
      shown.begin += count;
      shown.unread -= count;
      shown.readable = shown.unread > 0;
      Post(Op::kConsume, number_, count);
    }
    return static_cast<Word>(total);
  }

  Word Write(std::string_view bytes) override {
    if (const Word problem = CheckConnected(-EPIPE)) return problem;
    if (finished_writing_) return -EPIPE;
    if (bytes.size() >= view().room || mailbox->header.writes_may_be_cut) {
      const Word count = Reported(Ask(Op::kTryWrite, number_, 0, bytes), -EPIPE);
      // After a short write, a program may wait for an edge, even if there is room left.
      if (count > 0 && std::cmp_less(count, bytes.size())) Changed();
      return count;
    }
    view().room -= bytes.size();
    Post(Op::kWrite, number_, 0, bytes);
    return static_cast<Word>(bytes.size());
  }

  Word Bind(const sockaddr_in& address) override {
    if (stage_ != Stage::kFresh || address.sin_family != AF_INET) return -EINVAL;
    port_ = ntohs(address.sin_port);
    return 0;
  }

  Word Listen() override {
    if (stage_ != Stage::kFresh) return stage_ == Stage::kListening ? 0 : -EINVAL;
    return Become(Stage::kListening, Ask(Op::kListen, 0, port_));
  }

  Word Accept(sockaddr* peer, socklen_t* size, int flags) override {
    if (stage_ != Stage::kListening) return -EINVAL;
    if (!view().readable) {
      if (const Word problem = AwaitEvents(*this, POLLIN)) return problem;
    }
    const auto accepted = std::make_shared<TcpSocket>();
    if (const Word problem = accepted->Become(Stage::kStream, Ask(Op::kAccept, number_)))
      return problem;
    accepted->receive_timeout = receive_timeout;
    accepted->send_timeout = send_timeout;
    accepted->GetName(/*of_peer=*/true, peer, size);
    return Install(accepted, flags);
  }

  Word Connect(const sockaddr_in& address) override {
    if (stage_ == Stage::kListening) return -EISCONN;
    if (stage_ == Stage::kStream) {
      const Word problem = CheckConnected(0);
      if (problem != 0) return problem == -EAGAIN ? -EALREADY : problem;
      return std::exchange(success_unreported_, false) ? 0 : -EISCONN;
    }
    if (address.sin_family != AF_INET) return -EAFNOSUPPORT;
    const int64_t target = int64_t{ntohl(address.sin_addr.s_addr)} << 16 | ntohs(address.sin_port);
    if (const Word problem = Become(Stage::kStream, Ask(Op::kConnect, 0, target))) return problem;
    const Word waited = AwaitEvents(*this, POLLOUT);
    success_unreported_ = waited != 0;
    return waited == 0 ? -TakeError() : waited == -EAGAIN ? -EINPROGRESS : waited;
  }

  Word Shutdown(int how) override {
    if (connection() < 0) return -ENOTCONN;
    finished_reading_ |= how != SHUT_WR;
    if (how != SHUT_RD && !std::exchange(finished_writing_, true))
      Post(Op::kFinishWriting, number_);
    Changed();
    return 0;
  }

  Word GetName(bool of_peer, sockaddr* out, socklen_t* size) override {
    if (of_peer && connection() < 0) return -ENOTCONN;
    const uint16_t port = of_peer                   ? view().peer_port
                          : stage_ == Stage::kFresh ? port_
                                                    : view().port;
    const uint32_t address = of_peer                    ? view().peer_address
                             : stage_ == Stage::kStream ? mailbox->header.address
                                                        : INADDR_ANY;
    return CopyOut(sockaddr_in{AF_INET, htons(port), {htonl(address)}}, out, size);
  }

  int connection() const override {
    return stage_ == Stage::kStream && view().connected ? number_ : -1;
  }

 private:
  enum class Stage : uint8_t { kFresh, kListening, kStream };

  SocketView& view() const { return mailbox->sockets[number_]; }

  Word Peek(std::span<char> out) const {
    const SocketView& shown = view();
    Word count = std::min<Word>(shown.unread, std::ssize(out));
    const char* bytes = shown.bytes + shown.begin;
    if (count > shown.end - shown.begin) {
      count = Ask(Op::kPeek, number_, count);
      bytes = mailbox->requests;
    }
    std::memcpy(out.data(), bytes, count);
    return count;
  }

  Word Become(Stage stage, Word number) {
    if (number < 0) return number;
    stage_ = stage;
    number_ = static_cast<uint16_t>(number);
    if (by_number->size() <= number_) by_number->resize(number_ + 1);
    (*by_number)[number_] = this;
    return 0;
  }

  void Release() {
    if (std::exchange(stage_, Stage::kFresh) == Stage::kFresh) return;
    (*by_number)[number_] = nullptr;
    Post(Op::kClose, number_);
  }

  // A failed connect is reported once, and leaves the socket as new.
  int TakeError() override {
    const int error = stage_ == Stage::kStream ? view().connect_error : 0;
    if (error != 0) Release();
    return error;
  }

  Word CheckConnected(Word if_never) {
    if (stage_ != Stage::kStream) return if_never;
    if (view().connect_error != 0) return -TakeError();
    return view().connected ? 0 : -EAGAIN;
  }

  // So is the failure of a connection.
  Word Reported(Word result, Word from_then_on) {
    if (result >= 0 || result == -EAGAIN) return result;
    return std::exchange(failure_reported_, true) ? from_then_on : result;
  }

  Stage stage_ = Stage::kFresh;
  uint16_t number_ = 0;
  uint16_t port_ = 0;
  bool finished_reading_ = false;
  bool finished_writing_ = false;
  bool failure_reported_ = false;
  bool success_unreported_ = false;  // By connect().
};

}  // namespace

Word Socket::Bind(const sockaddr_in& /*address*/) {
  GiveUp("bound a Unix socket, which is not simulated");
}

Word Socket::GetName(bool /*of_peer*/, sockaddr* out, socklen_t* size) {
  return CopyOut(sa_family_t{AF_UNIX}, out, size);
}

Word Socket::SetOption(int level, int name, const void* value, socklen_t size) {
  if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO)) {
    if (size < sizeof(timeval)) return -EINVAL;
    (name == SO_RCVTIMEO ? receive_timeout : send_timeout) =
        NanosOf(*static_cast<const timeval*>(value));
    return 0;
  }
  int number = 0;
  std::memcpy(&number, value, std::min<size_t>(size, sizeof(number)));
  const std::pair key(level, name);
  std::erase_if(options_, [&](const auto& option) { return option.first == key; });
  options_.emplace_back(key, number);
  return 0;
}

Word Socket::GetOption(int level, int name, void* value, socklen_t* size) {
  const auto set = std::ranges::find(options_, std::pair(level, name),
                                     [](const auto& option) { return option.first; });
  if (set != options_.end()) return CopyOut(set->second, value, size);
  if (level == IPPROTO_TCP && name == TCP_NODELAY) return CopyOut(0, value, size);
  if (level != SOL_SOCKET) return -ENOPROTOOPT;
  if (name == SO_RCVTIMEO) return CopyOut(TimevalOf(receive_timeout), value, size);
  if (name == SO_SNDTIMEO) return CopyOut(TimevalOf(send_timeout), value, size);
  if (name == SO_ERROR) return CopyOut(TakeError(), value, size);
  if (name == SO_TYPE) return CopyOut(int{SOCK_STREAM}, value, size);
  if (name == SO_RCVBUF || name == SO_SNDBUF) return CopyOut(kUsualBufferSize, value, size);
  if (name == SO_REUSEADDR || name == SO_KEEPALIVE) return CopyOut(0, value, size);
  return -ENOPROTOOPT;
}

Word OpenSocket(int domain, int type, int protocol) {
  if (domain == AF_INET6) return -EAFNOSUPPORT;
  if (domain == AF_UNIX) return Install(std::make_shared<Socket>(), type & kTypeFlags);
  if (domain != AF_INET) GiveUpOnCall("a socket of the address family", domain);
  if ((type & ~kTypeFlags) == SOCK_DGRAM) GiveUp("opened a UDP socket, which is not simulated");
  if ((type & ~kTypeFlags) != SOCK_STREAM) GiveUpOnCall("a socket of the type", type & ~kTypeFlags);
  if (protocol != 0 && protocol != IPPROTO_TCP) return -EPROTONOSUPPORT;
  return Install(std::make_shared<TcpSocket>(), type & kTypeFlags);
}

void OnSocketChanged(uint16_t number) {
  if (number < by_number->size() && (*by_number)[number] != nullptr)
    (*by_number)[number]->Changed();
}

}  // namespace dejanet::shim
