#include "dejanet/sim/guest/kernel/unix.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "dejanet/sim/guest/kernel/paths.h"
#include "dejanet/sim/guest/kernel/threads.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {
namespace {

class UnixSocket;

constexpr size_t kCapacity = kUsualBufferSize;

// Null for a path whose socket has closed. An abstract name begins with a zero byte.
constinit Immortal<std::map<std::string, UnixSocket*>> names;

std::string_view PathIn(std::string_view address) {
  address.remove_prefix(std::min(address.size(), sizeof(sa_family_t)));
  return address.starts_with('\0') ? address : address.substr(0, address.find('\0'));
}

std::string KeyOf(std::string_view path) {
  return path.starts_with('\0') ? std::string(path) : WholePath(AT_FDCWD, path);
}

class UnixSocket final : public Socket {
 public:
  explicit UnixSocket(int type) : Socket(AF_UNIX, type) {}

  ~UnixSocket() override {
    if (const auto named = names->find(key_); named != names->end() && named->second == this) {
      named->second = nullptr;
      if (key_.starts_with('\0')) names->erase(named);
    }
    for (const auto& waiting : backlog_) {
      if (waiting->peer_ != nullptr) waiting->peer_->error_ = ECONNRESET;
    }
    if (peer_ != nullptr) std::erase(peer_->senders_, this);
    for (UnixSocket* sender : senders_) {
      sender->peer_ = nullptr;
      if (type() == SOCK_DGRAM) continue;
      sender->finished_reading_ = sender->finished_writing_ = true;
      if (!inbox_.empty()) sender->error_ = ECONNRESET;
      sender->Changed(kAnyEvent);
    }
  }

  void Join(UnixSocket& peer) {
    if (peer_ != nullptr) std::erase(peer_->senders_, this);
    peer_ = &peer;
    peer_name_ = peer.name_;
    peer.senders_.push_back(this);
  }

  uint32_t Events() const override {
    if (listens()) return backlog_.empty() && !finished_reading_ ? 0 : POLLIN;
    uint32_t events = (inbox_.empty() ? 0 : POLLIN) | (error_ != 0 ? POLLERR : 0);
    if (finished_reading_) events |= POLLIN | POLLRDHUP | (finished_writing_ ? POLLHUP : 0);
    if (!connected() && type() != SOCK_DGRAM) events |= POLLHUP;
    return events | (peer_ == nullptr || peer_->unread_ < kCapacity ? POLLOUT : 0);
  }
  size_t Unread() const override {
    return type() == SOCK_DGRAM && !inbox_.empty() ? inbox_.front().bytes.size() : unread_;
  }

  Word Read(std::span<char> out, Envelope& envelope) override {
    if (!connected() && type() != SOCK_DGRAM) return type() == SOCK_STREAM ? -EINVAL : -ENOTCONN;
    if (error_ != 0 && (inbox_.empty() || has_messages())) return -TakeError();
    if (inbox_.empty()) return finished_reading_ ? 0 : -EAGAIN;
    size_t total = 0;
    for (auto piece = inbox_.begin(); piece != inbox_.end();) {
      const size_t count = piece->bytes.copy(out.data() + total, out.size() - total);
      total += count;
      envelope.address = piece->sender;
      envelope.descriptions = piece->descriptions;
      if (has_messages()) envelope.cut_off = piece->bytes.size() - count;
      piece = envelope.peek ? piece + 1 : Consume(count + envelope.cut_off);
      if (has_messages() || total == out.size() || !envelope.descriptions.empty()) break;
    }
    return static_cast<Word>(total);
  }

  Word Write(std::string_view bytes, Envelope& envelope) override {
    UnixSocket* target = peer_;
    if (type() == SOCK_DGRAM && !envelope.address.empty()) {
      if (const Word problem = LookUp(envelope.address, target)) return problem;
    } else if (!connected()) {
      return -ENOTCONN;
    }
    if (error_ != 0 && has_messages()) return -TakeError();
    if (finished_writing_) return -EPIPE;
    if (target == nullptr) return peer_name_.clear(), -ECONNREFUSED;
    if (target->finished_reading_) return -EPIPE;
    if (bytes.empty() && !has_messages()) return 0;
    if (bytes.size() > kCapacity && has_messages()) return -EMSGSIZE;
    if (target->unread_ >= kCapacity) {
      // poll() knows only of a peer's room.
      if (target != peer_ && !nonblocking)
        GiveUp("waited to send a Unix datagram to an address, which is not simulated");
      return -EAGAIN;
    }
    bytes = bytes.substr(0, kCapacity);
    target->inbox_.push_back(
        {std::string(bytes), key_.empty() ? "" : name_, std::move(envelope.descriptions)});
    envelope.descriptions.clear();
    target->unread_ += bytes.size();
    target->Changed(POLLIN);
    return std::ssize(bytes);
  }

  Word Bind(std::string_view address) override {
    if (!key_.empty()) return -EINVAL;
    const std::string path =
        PathIn(address).empty() ? '\0' + std::to_string(NextId()) : std::string(PathIn(address));
    const std::string key = KeyOf(path);
    if (key.empty()) return -ENOENT;
    if (!IsInFolder(key) && names->contains(key)) return -EADDRINUSE;
    if (IsInFolder(key)) {
      LeaveOriginal();
      const Word made = Real(SYS_mknod, RealPath(key).c_str(), S_IFSOCK | ACCESSPERMS);
      if (made < 0) return made == -EEXIST ? -EADDRINUSE : made;
    }
    (*names)[key_ = key] = this;
    name_ += path.starts_with('\0') ? path : path + '\0';
    return 0;
  }

  Word Listen(int /*backlog*/) override {
    if (type() == SOCK_DGRAM) return -EOPNOTSUPP;
    if (key_.empty() || connected()) return -EINVAL;
    listens_ = true;
    return 0;
  }

  Word Accept(std::shared_ptr<Socket>& accepted) override {
    if (type() == SOCK_DGRAM) return -EOPNOTSUPP;
    if (!listens_) return -EINVAL;
    if (backlog_.empty()) return finished_reading_ && !nonblocking ? -EINVAL : -EAGAIN;
    accepted = std::move(backlog_.front());
    backlog_.pop_front();
    return 0;
  }

  Word Connect(std::string_view address) override {
    UnixSocket* target = nullptr;
    if (const Word problem = LookUp(address, target)) return problem;
    if (type() == SOCK_DGRAM) return Join(*target), 0;
    if (!target->listens_ || target->finished_reading_) return -ECONNREFUSED;
    if (connected() || listens_) return listens_ ? -EINVAL : -EISCONN;
    UnixSocket& server = *target->backlog_.emplace_back(std::make_shared<UnixSocket>(type()));
    server.name_ = target->name_;
    server.Join(*this);
    Join(server);
    target->Changed(POLLIN);
    return 0;
  }

  Word Shutdown(int how) override {
    finished_reading_ |= how != SHUT_WR;
    finished_writing_ |= how != SHUT_RD;
    Changed(kAnyEvent);
    if (peer_ == nullptr || type() == SOCK_DGRAM) return 0;
    peer_->finished_reading_ |= how != SHUT_RD;
    peer_->finished_writing_ |= how != SHUT_WR;
    peer_->Changed(kAnyEvent);
    return 0;
  }

  std::string Name() const override { return name_; }
  std::string PeerName() const override { return peer_name_; }
  bool connected() const override { return !peer_name_.empty(); }
  bool listens() const override { return listens_; }

 private:
  struct Piece {
    std::string bytes;
    std::string sender;
    std::vector<std::shared_ptr<Description>> descriptions;
  };

  int TakeError() override { return std::exchange(error_, 0); }

  Word LookUp(std::string_view address, UnixSocket*& found) const {
    const std::string key = KeyOf(PathIn(address));
    const auto named = names->find(key);
    const bool exists = IsInFolder(key) ? Real(SYS_access, RealPath(key).c_str(), F_OK) == 0
                                        : named != names->end();
    if (!exists) return key.starts_with('\0') ? -ECONNREFUSED : -ENOENT;
    found = named != names->end() ? named->second : nullptr;
    if (found == nullptr) return -ECONNREFUSED;
    return found->type() == type() ? 0 : -EPROTOTYPE;
  }

  // From the first piece. Gives the one that is then first.
  std::deque<Piece>::iterator Consume(size_t count) {
    unread_ -= count;
    inbox_.front().descriptions.clear();
    if (inbox_.front().bytes.erase(0, count).empty()) {
      inbox_.pop_front();
      for (const UnixSocket* sender : senders_) sender->Changed(POLLOUT);
    }
    return inbox_.begin();
  }

  std::string key_;
  std::string name_{BytesOf(sa_family_t{AF_UNIX})};
  std::string peer_name_;
  UnixSocket* peer_ = nullptr;
  std::vector<UnixSocket*> senders_;  // Those whose peer it is.
  std::deque<std::shared_ptr<UnixSocket>> backlog_;
  std::deque<Piece> inbox_;
  size_t unread_ = 0;
  int error_ = 0;
  bool listens_ = false;
  bool finished_reading_ = false;
  bool finished_writing_ = false;
};

}  // namespace

std::shared_ptr<Socket> NewUnixSocket(int type) { return std::make_shared<UnixSocket>(type); }

std::pair<std::shared_ptr<Socket>, std::shared_ptr<Socket>> NewUnixPair(int type) {
  const auto first = std::make_shared<UnixSocket>(type);
  const auto second = std::make_shared<UnixSocket>(type);
  first->Join(*second);
  second->Join(*first);
  return {first, second};
}

bool IsSocketName(std::string_view path) { return !names->empty() && names->contains(KeyOf(path)); }
bool RemoveSocketName(std::string_view path) {
  return !names->empty() && names->erase(KeyOf(path)) > 0;
}

}  // namespace dejanet::shim
