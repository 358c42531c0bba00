#include "dejanet/scenarios/confirm/broker_relay.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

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
  // Under Nagle's algorithm, the broker's next write is waiting for this acknowledgement.
  SetOption(socket, IPPROTO_TCP, TCP_QUICKACK, 1);
  return true;
}

bool IsPing(std::string_view bytes) {
  return bytes == std::string_view("\xC0\0", 2) || bytes == std::string_view("\xD0\0", 2);
}

}  // namespace

BrokerRelay::BrokerRelay(Sim& sim, Stage& stage, MqttJudge& judge, BrokerProcess& process,
                         const BrokerPromise& promise)
    : sim_(&sim), stage_(&stage), judge_(&judge), process_(&process), promise_(promise) {
  sim.AddNode(std::string(kBrokerName.text()), [this](Node& node) { Boot(node); });
  sim.trace().Observe(*this);
  stage.Add(*this);
}

void BrokerRelay::Stop() {
  wanted_ = false;
  stop_due_ = serving();
}

void BrokerRelay::Update(const mqtt::BrokerSettings& /*settings*/) {
  stage_->GiveUp(absl::FailedPreconditionError("it changes the settings of a running broker"));
}

uint64_t BrokerRelay::Backlog() const {
  return !serving() || stop_due_ || sim_->now() < busy_until_ ? 1 : 0;
}

void BrokerRelay::OnTrace(Time now, const TraceEvent& event) {
  if (event.kind == Kind::kHeal || event.kind == Kind::kClose ||
      (event.kind == Kind::kWrite && !IsPing(event.bytes))) {
    busy_until_ = After(now, promise_.slack);
  }
  if (event.kind != Kind::kCrash || event.node != node_->index()) return;
  process_->Kill();
  links_.clear();  // The node closes its own sockets.
  listener_.reset();
  stop_due_ = stopping_ = paused_ = false;
}

void BrokerRelay::Boot(Node& node) {
  node_ = &node;
  lateness_ = stage_->Lateness();
  judge_->AddBroker(node, promise_, {swarm::kFirstPort});
  if (wanted_) {
    Launch();
  } else {
    judge_->monitor().Stopped(judge_->At(node));
  }
}

void BrokerRelay::Launch() {
  if (const absl::Status status = process_->Start(); !status.ok()) return stage_->GiveUp(status);
  listener_ = *node_->host().Listen(Transport::kStream, "", swarm::kFirstPort);
  last_look_.reset();
  HearOut();
  judge_->monitor().Started(judge_->At(*node_));
}

void BrokerRelay::BeginStopping() {
  stopping_ = true;
  judge_->monitor().Stopped(judge_->At(*node_));
  process_->Signal(SIGTERM);
  HearOut();
}

void BrokerRelay::StopListening() {
  if (listener_) node_->host().Close(*std::exchange(listener_, std::nullopt));
  stopping_ = false;
}

void BrokerRelay::Pump() {
  if (!node_->up() || over()) return;
  if (paused_ != node_->stalled()) {
    paused_ = !paused_;
    process_->Signal(paused_ ? SIGSTOP : SIGCONT);
  }
  HearOut();
  if (paused_ || over()) return;
  if (std::exchange(stop_due_, false)) BeginStopping();
  if (wanted_ && !process_->running() && !over()) Launch();
  AcceptAll();
  // The links take turns. Any hand-over may end any of them.
  for (size_t idle = 0; idle < links_.size() && !over();) {
    links_.splice(links_.end(), links_, links_.begin());
    idle = HandOver(links_.back()) ? 0 : idle + 1;
  }
}

void BrokerRelay::AcceptAll() {
  while (listener_ && !over()) {
    const Result<Socket> socket = node_->host().Accept(*listener_);
    if (!socket.ok()) return;
    Descriptor real = process_->Connect();
    if (!real.valid() && stopping_) {
      node_->host().Close(*socket);
      return StopListening();
    }
    if (!real.valid()) {
      return stage_->GiveUp(absl::FailedPreconditionError("the broker has stopped listening"));
    }
    SetOption(real, IPPROTO_TCP, TCP_NODELAY, 1);
    SetOption(real, SOL_SOCKET, SO_SNDTIMEO, timeval{.tv_sec = kPatience.count()});
    links_.push_back({*socket, std::move(real)});
    HearOut();
  }
}

// Gives the broker the link's next packet, or as much as has come of it, or the link's end. False
// if there is none of these.
bool BrokerRelay::HandOver(Link& link) {
  if (link.client_ended) return false;
  Host& host = node_->host();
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
  if (error == Error::kNone) {
    Send(link, packet);
  } else if (error == Error::kEndOfStream) {
    link.client_ended = true;
    shutdown(link.real.get(), SHUT_WR);
  } else {
    SetOption(link.real, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1});  // Closing then resets it.
    host.Close(link.socket);
    links_.remove_if([gone = &link](const Link& each) { return &each == gone; });
  }
  HearOut();
  return true;
}

// If the broker has closed the connection, HearOut() finds that.
void BrokerRelay::Send(const Link& link, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(link.real.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) {
      return stage_->GiveUp(absl::FailedPreconditionError("the broker has stopped reading"));
    }
    if (count < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void BrokerRelay::HearOut() {
  if (!AwaitSilence()) {
    return stage_->GiveUp(absl::UnavailableError("the broker did not come to rest within " +
                                                 DurationText(kPatience)));
  }
  KeepTime();
  const std::optional<int> end = process_->Reap();
  for (const std::string& line : process_->TakeOutput()) node_->Note(line);
  if (end && (serving() || (WIFSIGNALED(*end) && WTERMSIG(*end) != SIGTERM))) {
    return sim_->Fail(WIFSIGNALED(*end) ? kCrashRule : kGuestExitRule,
                      "broker ended with " + DescribeEnd(*end));
  }
  if (end) StopListening();
  // The order between connections cannot be seen. An end may call for a will elsewhere, so ends go
  // first, and first of all those that came with the fewest bytes.
  std::vector<Link*> ended;
  for (Link& link : links_) {
    if (link.broker_ended) ended.push_back(&link);
  }
  std::ranges::sort(ended, {}, [](const Link* link) { return link->heard.size(); });
  for (Link* link : ended) {
    PassOn(*link);
    node_->host().Close(link->socket);
  }
  links_.remove_if([](const Link& link) { return link.broker_ended; });
  for (Link& link : links_) PassOn(link);
}

// Until the broker has all that it was sent, is at rest, and has then written nothing more.
bool BrokerRelay::AwaitSilence() {
  for (const Time deadline = BootTime() + kPatience; BootTime() < deadline;) {
    const bool delivered = std::ranges::none_of(
        links_, [](const Link& link) { return !link.broker_ended && HasUnsent(link.real); });
    const bool at_rest = delivered && process_->AtRest();
    bool news = false;
    for (Link& link : links_) {
      const size_t before = link.heard.size();
      if (link.broker_ended || before > kMostHeard) continue;
      link.broker_ended = !Receive(link.real, link.heard);
      news = news || link.broker_ended || link.heard.size() > before;
    }
    if (at_rest && !news) return true;
    if (!news) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

// A packet at a time, as most brokers write, so that recorded noise meets the same packets.
void BrokerRelay::PassOn(Link& link) {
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
    // The broker did write it, since it has yet to hear that the connection is broken.
    node_->host().TraceTap(link.socket, Kind::kWrite, packet);
  }
}

// The monitors go by the node's clock, which has to be the broker's: the real one.
void BrokerRelay::KeepTime() {
  const Duration before = std::exchange(lateness_, stage_->Lateness());
  node_->host().clock().StepMonotonic(lateness_ - before);
  const Time now = BootTime();
  if (serving() && last_look_) stage_->NoteBlindSpell(now - *last_look_);
  last_look_ = now;
}

}  // namespace dejanet::confirm
