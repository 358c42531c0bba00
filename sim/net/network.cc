#include "dejanet/sim/net/network.h"

#include <arpa/inet.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "dejanet/core/base/check.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/net/datagram.h"
#include "dejanet/sim/net/stream.h"
#include "dejanet/sim/stable_array.h"

namespace dejanet {
namespace {

constexpr uint32_t kFirstAddress = 0x0a000001;  // 10.0.0.1
constexpr uint64_t kLongestDelayMs = 500;

// From one host to another. kNoNode stands for every host.
using Path = std::pair<NodeIndex, NodeIndex>;

NodeIndex IndexOf(const Host* host) { return host == nullptr ? kNoNode : host->index(); }

}  // namespace

struct Network::Waiter {
  uint64_t turn;  // Those that can go on do so in the order in which they were held up.
  StreamEnd* end;
};

// The scheduler and the hosts point into the first three.
struct Network::Tables {
  std::deque<LinkOptions> links;
  StableArray<Stream> streams;
  std::deque<Datagram> datagrams;
  absl::flat_hash_map<std::string_view, Host*, std::hash<std::string_view>, std::equal_to<>>
      by_name;
  absl::flat_hash_map<Path, uint32_t> cuts;
  // Each waits at just one of the obstacles in its way, so that the end of a partition costs only
  // as much as that partition held up.
  std::map<Path, std::vector<Waiter>> waiters;
  uint64_t turns = 0;
};

Network::Network(World& world)
    : world_(&world), tables_(std::make_unique<Tables>()), default_link_(Keep({})) {}

Network::~Network() = default;

const LinkOptions* Network::Keep(const LinkOptions& link) {
  DEJANET_CHECK(link.latency >= Duration::zero() && link.jitter >= Duration::zero());
  DEJANET_CHECK(link.buffer > 0 && link.buffer <= Buffer::kMaxSize);
  return &tables_->links.emplace_back(link);
}

void Network::SetDefaultLink(const LinkOptions& link) { default_link_ = Keep(link); }

void Network::SetLink(Host& host, const LinkOptions& link) { host.link_ = Keep(link); }

const LinkOptions& Network::LinkBetween(const Host& from, const Host* to) const {
  static constexpr LinkOptions kLoopback{.latency = {}};
  if (to == &from) return kLoopback;
  if (from.link_ != nullptr) return *from.link_;
  return to != nullptr && to->link_ != nullptr ? *to->link_ : *default_link_;
}

void Network::ChangeCut(Host* from, Host* to, int change) {
  DEJANET_CHECK(from != nullptr || to != nullptr);
  uint32_t& count = from == nullptr ? to->cuts_inbound_
                    : to == nullptr ? from->cuts_outbound_
                                    : tables_->cuts[{from->index(), to->index()}];
  if (change < 0 && count == 0) return;
  count += change;
  obstacles_ += change;
  if (count == 0) Release(from, to);
}

void Network::Hold(StreamEnd& end) { Wait({tables_->turns++, &end}); }

void Network::Wait(const Waiter& waiter) {
  const Host& from = *waiter.end->far().host;
  const Host& to = *waiter.end->host;
  Path obstacle(from.index(), to.index());
  if (!to.powered_ || to.cuts_inbound_ > 0) {
    obstacle.first = kNoNode;
  } else if (from.cuts_outbound_ > 0) {
    obstacle.second = kNoNode;
  }
  tables_->waiters[obstacle].push_back(waiter);
}

void Network::Release(const Host* from, const Host* to) {
  auto entry = tables_->waiters.extract({IndexOf(from), IndexOf(to)});
  if (entry.empty()) return;
  std::ranges::sort(entry.mapped(), {}, &Waiter::turn);
  Retry(entry.mapped());
}

void Network::Retry(const std::vector<Waiter>& waiters) {
  for (const Waiter& waiter : waiters) {
    StreamEnd& end = *waiter.end;
    if (!end.held_up()) continue;  // Its stream has closed or timed out since.
    if (CanReach(*end.far().host, *end.host)) {
      end.Resume();
    } else {
      Wait(waiter);
    }
  }
}

bool Network::IsObstructed(const Host& from, const Host& to) const {
  if (!to.powered_) return true;
  if (&from == &to) return false;
  if (from.cuts_outbound_ > 0 || to.cuts_inbound_ > 0) return true;
  const auto cut = tables_->cuts.find({from.index(), to.index()});
  return cut != tables_->cuts.end() && cut->second > 0;
}

void Network::Heal() {
  tables_->cuts.clear();
  obstacles_ = 0;
  for (Host* host : hosts_) {
    host->cuts_inbound_ = host->cuts_outbound_ = 0;
    if (!host->powered_) ++obstacles_;
  }
  for (size_t i = 0; i < tables_->streams.size(); ++i) {
    tables_->streams[i].initiator.Heal();
    tables_->streams[i].acceptor.Heal();
  }
  std::vector<Waiter> all;
  for (const auto& [obstacle, waiters] : std::exchange(tables_->waiters, {})) {
    all.insert(all.end(), waiters.begin(), waiters.end());
  }
  std::ranges::sort(all, {}, [](const Waiter& waiter) {
    return std::pair(IndexOf(waiter.end->host), waiter.turn);
  });
  Retry(all);
}

Address Network::AddressOf(NodeIndex node, uint16_t port) {
  const uint32_t ip = kFirstAddress + node;
  Address address{.port = port};
  address.ip[10] = address.ip[11] = 0xff;
  for (int i = 0; i < 4; ++i) address.ip[12 + i] = static_cast<uint8_t>(ip >> (24 - 8 * i));
  return address;
}

Host* Network::Find(const Address& address) const {
  uint32_t ip = 0;
  for (int i = 12; i < 16; ++i) ip = ip << 8 | address.ip[i];
  const NodeIndex node = ip - kFirstAddress;
  return node < hosts_.size() && AddressOf(node, address.port) == address ? hosts_[node] : nullptr;
}

Host* Network::Find(std::string_view name) const {
  const auto found = tables_->by_name.find(name);
  return found == tables_->by_name.end() ? nullptr : found->second;
}

NodeIndex Network::Attach(Host& host) {
  const bool name_is_new = tables_->by_name.emplace(host.id().text(), &host).second;
  DEJANET_CHECK(name_is_new);
  hosts_.push_back(&host);
  return static_cast<NodeIndex>(hosts_.size() - 1);
}

Host* Network::Resolve(Host& asker, std::string_view name) const {
  if (Host* host = Find(name)) return host;
  if (name == "localhost" || name == "127.0.0.1") return &asker;
  Address address = AddressOf(0, 0);
  return inet_pton(AF_INET, std::string(name).c_str(), &address.ip[12]) == 1 ? Find(address)
                                                                             : nullptr;
}

bool Network::LookupFails(Host& asker) {
  if (world_->Roll(Fault::kLookupFailure, asker.id()) == 0) return false;
  world_->Struck(Fault::kLookupFailure, asker.index());
  return true;
}

Duration Network::DrawLateness(const Host& from, NodeIndex to, const LinkOptions& link) {
  static constexpr Name kJitter = "jitter";
  Duration lateness{};
  if (link.jitter > Duration::zero())
    lateness = world_->choices().Delay(kJitter, from.id(), link.jitter);
  if (const uint64_t delay_ms = world_->Roll(Fault::kDelay, from.id(), kLongestDelayMs)) {
    const Duration delay = std::chrono::milliseconds(delay_ms);
    world_->Struck(Fault::kDelay, from.index(), to, "by " + DurationText(delay));
    lateness += delay;
  }
  return lateness;
}

uint64_t Network::DrawLosses(const Host& from, NodeIndex to, const LinkOptions& link,
                             uint64_t most) {
  static constexpr Name kLinkLoss = "link-loss";
  uint64_t losses = world_->choices().Maybe(kLinkLoss, from.id(), link.loss);
  if (losses == 0) losses = world_->Roll(Fault::kLoss, from.id(), most);
  if (losses != 0) world_->Struck(Fault::kLoss, from.index(), to);
  return losses;
}

StreamEnd& Network::Connect(Host& from, Host* to, std::string_view name, uint16_t port) {
  if (idle_streams_.empty()) {
    idle_streams_.push_back(static_cast<uint32_t>(stream_count_++));
    tables_->streams.Add(world_->memory());
  }
  const uint32_t stream = idle_streams_.back();
  idle_streams_.pop_back();
  Stream& ends = tables_->streams[stream];
  ends.initiator.Connect(ends.acceptor, stream, from, to, name, port);
  return ends.initiator;
}

Datagram& Network::TakeDatagram() {
  if (idle_datagrams_.empty()) return tables_->datagrams.emplace_back();
  Datagram& datagram = *idle_datagrams_.back();
  idle_datagrams_.pop_back();
  return datagram;
}

}  // namespace dejanet
