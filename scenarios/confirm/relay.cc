#include "dejanet/scenarios/confirm/relay.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>
#include <utility>
#include <vector>

#include "dejanet/core/posix/poller.h"
#include "dejanet/os/text.h"

namespace dejanet::confirm {
namespace {

using Kind = TraceEvent::Kind;

constexpr std::chrono::seconds kPatience(20);
constexpr size_t kMostHeard = 64 << 20;
constexpr uint32_t kLargestRead = 64 << 10;

template <class Value>
void SetOption(const Descriptor& socket, int level, int name, const Value& value) {
  setsockopt(socket.get(), level, name, &value, sizeof(value));
}

bool HasUnsent(const Descriptor& socket) {
  int unsent = 0;
  return ioctl(socket.get(), SIOCOUTQNSD, &unsent) == 0 && unsent > 0;
}

// Appends what has arrived. False at the stream's end.
bool Receive(const Descriptor& socket, std::string& bytes) {
  std::array<char, kLargestRead> buffer;  // NOLINT(*-member-init): recv() fills what is used.
  const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && errno == EAGAIN;
  bytes.append(buffer.data(), count);
  // Under Nagle's algorithm, the process's next write is waiting for this acknowledgement.
  SetOption(socket, IPPROTO_TCP, TCP_QUICKACK, 1);
  return true;
}

}  // namespace

bool MayCallForWork(const TraceEvent& event) {
  using std::literals::operator""sv;
  const bool is_ping = event.bytes == "\xC0\0"sv || event.bytes == "\xD0\0"sv;
  return event.kind == Kind::kHeal || event.kind == Kind::kClose ||
         (event.kind == Kind::kWrite && !is_ping);
}

Relay::Relay(Sim& sim, Stage& stage, Counterpart& process)
    : sim_(&sim), stage_(&stage), process_(&process) {
  stage.Add(*this);
}

void Relay::OnBoot(Node& node) {
  node_ = &node;
  lateness_ = stage_->Lateness();
}

void Relay::OnCrash() {
  process_->Kill();
  links_.clear();  // The node closes its own sockets.
  paused_ = false;
}

void Relay::Pump() {
  if (!node_->up() || over()) return;
  if (paused_ != node_->stalled()) {
    paused_ = !paused_;
    process_->Signal(paused_ ? SIGSTOP : SIGCONT);
  }
  HearOut();
  if (paused_ || over()) return;
  TakeTurn();
  // The links take turns. Any hand-over may end any of them.
  for (size_t idle = 0; idle < links_.size() && !over();) {
    links_.splice(links_.end(), links_, links_.begin());
    idle = HandOver(links_.back()) ? 0 : idle + 1;
  }
  if (!held_) return;
  Release();
  HearOut();
}

void Relay::Hold() {
  if (std::exchange(held_, true)) return;
  process_->Signal(SIGSTOP);
  const Time deadline = BootTime() + kPatience;
  while (!process_->AtRest(kForever) && BootTime() < deadline) std::this_thread::yield();
}

void Relay::Release() {
  if (held_) process_->Signal(SIGCONT);
  held_ = false;
}

void Relay::Join(Socket socket, Descriptor real, bool open) {
  SetOption(real, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(real, SOL_SOCKET, SO_SNDTIMEO, timeval{.tv_sec = kPatience.count()});
  links_.push_back({socket, std::move(real), open});
  HearOut();
}

// Gives the process the link's next packet, or as much as has come of it, or the link's end. False
// if there is none of these.
bool Relay::HandOver(Link& link) {
  if (link.peer_ended) return false;
  Host& host = node_->host();
  if (!link.open && host.Inspect(link.socket).failure == Error::kNone) return false;
  std::string packet;
  Error error = Error::kNone;
  do {
    std::string piece(std::min(link.framer.safe_size(), kLargestRead), '\0');
    const Result<size_t> count = host.Read(link.socket, piece);
    if (!count.ok()) error = count.error();
    piece.resize(count.ok() ? *count : 0);
    link.framer.Feed(piece);
    packet += piece;
  } while (link.framer.unfinished() != 0 && host.Unread(link.socket) > 0);

  if (error == Error::kWouldBlock) return false;
  if (stage_->together()) Hold();
  if (error == Error::kNone) {
    Send(link, packet);
  } else if (error == Error::kEndOfStream) {
    link.peer_ended = true;
    shutdown(link.real.get(), SHUT_WR);
  } else {
    SetOption(link.real, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1});  // Closing then resets it.
    host.Close(link.socket);
    links_.remove_if([gone = &link](const Link& each) { return &each == gone; });
  }
  last_traffic_ = BootTime();
  if (!held_) HearOut();
  return true;
}

// If the process has closed the connection, HearOut() finds that.
void Relay::Send(const Link& link, std::string_view bytes) {
  while (!bytes.empty()) {
    const int flags = MSG_NOSIGNAL | (held_ ? MSG_DONTWAIT : 0);
    const ssize_t count = send(link.real.get(), bytes.data(), bytes.size(), flags);
    if (count < 0 && errno == EAGAIN && held_) {
      Release();  // Only it can make room.
      continue;
    }
    if (count < 0 && errno == EAGAIN) {
      return stage_->GiveUp(
          absl::FailedPreconditionError("the " + process_->role() + " has stopped reading"));
    }
    if (count < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void Relay::HearOut() {
  if (!AwaitSilence()) {
    return stage_->GiveUp(absl::UnavailableError(
        "the " + process_->role() + " did not come to rest within " + DurationText(kPatience)));
  }
  KeepTime();
  OnRest();
  if (over()) return;
  // The order between connections cannot be seen. An end may call for a will elsewhere, so ends go
  // first, and first of all those that came with the fewest bytes.
  std::vector<Link*> ended;
  for (Link& link : links_) {
    if (link.process_ended) ended.push_back(&link);
  }
  std::ranges::sort(ended, {}, [](const Link* link) { return link->heard.size(); });
  for (Link* link : ended) {
    PassOn(*link);
    node_->host().Close(link->socket);
  }
  links_.remove_if([](const Link& link) { return link.process_ended; });
  for (Link& link : links_) PassOn(link);
  OnHeardOut();
}

// Until the process has all that it was sent, is at rest, and has then written nothing more.
bool Relay::AwaitSilence() {
  for (const Time deadline = BootTime() + kPatience; BootTime() < deadline;) {
    const bool delivered = std::ranges::none_of(
        links_, [](const Link& link) { return !link.process_ended && HasUnsent(link.real); });
    const bool at_rest = delivered && process_->AtRest(BootTime() - last_traffic_);
    bool news = false;
    for (Link& link : links_) {
      const size_t before = link.heard.size();
      if (link.process_ended || before > kMostHeard) continue;
      link.process_ended = !Receive(link.real, link.heard);
      news = news || link.process_ended || link.heard.size() > before;
    }
    if (at_rest && !news) return true;
    if (news) last_traffic_ = BootTime();
    if (!news) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

// A packet at a time, as most programs write, so that recorded noise meets the same packets.
void Relay::PassOn(Link& link) {
  link.open = link.open || node_->host().Inspect(link.socket).writable;
  if (!link.open) return;
  const std::string heard = std::exchange(link.heard, {});
  for (std::string_view rest = heard; !rest.empty();) {
    size_t size = 0;
    do {
      const std::string_view piece = rest.substr(size, link.heard_framer.safe_size());
      link.heard_framer.Feed(piece);
      size += piece.size();
    } while (link.heard_framer.unfinished() != 0 && size < rest.size());
    const std::string_view packet = rest.substr(0, size);
    rest.remove_prefix(size);
    if (node_->host().Write(link.socket, packet).ok()) continue;
    // The process did write it, since it has yet to hear that the connection is broken.
    node_->host().TraceTap(link.socket, Kind::kWrite, packet);
  }
}

// The monitors go by the node's clock, which has to be the process's: the real one.
void Relay::KeepTime() {
  const Duration before = std::exchange(lateness_, stage_->Lateness());
  node_->host().clock().StepMonotonic(lateness_ - before);
  const Time now = BootTime();
  if (serving() && last_look_) stage_->NoteBlindSpell(now - *last_look_);
  last_look_ = now;
}

}  // namespace dejanet::confirm
