#include "tests/property/random_scenarios/prediction.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "absl/strings/match.h"

namespace dejanet::random_scenarios {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using mqtt::BrokerSettings;
using scenario::Action;
using scenario::CountWithin;
using scenario::GroupSpec;
using scenario::Spec;
using scenario::StepSpec;

constexpr Duration kSettleLimit = 1h;
constexpr Duration kMostSettling = 48h;
constexpr Duration kAcceptPause = 100ms;
constexpr uint32_t kBytesPerPacket = 200;  // For the memory that they take, more than the time.
constexpr uint64_t kSegmentSize = 1460;
constexpr uint64_t kHeaderSize = 30;  // At most, for all of a packet but its names and payload.

// A group of clients, with what the rest of the scenario says about them.
struct Clients {
  Clients(const Spec& scenario, const GroupSpec& of) : spec(scenario), group(of) {
    const auto broker = std::ranges::find(spec.brokers, own.host, &scenario::BrokerSpec::name);
    broker_node = broker - spec.brokers.begin();
    link = group.link.value_or(broker->link.value_or(spec.link));
    brokers = {broker->settings};
    for (Publishing& each : series) each.count = CountWithin(each, spec.duration - group.start);
    for (const StepSpec& step : spec.steps) {
      if (step.action == Action::kUpdate && step.on.first == broker_node) {
        brokers.push_back(step.settings);
      } else if (step.action == Action::kPublish && &GroupOf(spec, step.on.first) == &group) {
        series.push_back(step.publishing);
      }
    }
  }

  uint64_t SizeOf(const std::string& text) const {
    return Expand(text, group, group.nodes.count).size();
  }
  uint64_t SizeOf(const Publishing& message) const {
    return kHeaderSize + SizeOf(message.topic) +
           std::max<uint64_t>(message.size, SizeOf("{name}#1000"));
  }
  uint64_t ConnectSize() const {
    return kHeaderSize + SizeOf("{name}") +
           (own.will ? SizeOf(own.will->topic + own.will->payload) : 0);
  }
  bool tls() const { return UsesTls(*own.transport); }

  const Spec& spec;
  const GroupSpec& group;
  const ClientSettings& own = group.settings;
  uint32_t broker_node;
  LinkOptions link;
  std::vector<BrokerSettings> brokers;  // Their broker's settings, at first and after each update.
  std::vector<Publishing> series = group.publishing;
};

// The longest that `flights` one-way trips with `bytes` in all can take without faults.
Duration Transit(const LinkOptions& link, uint64_t flights, uint64_t bytes) {
  const Duration trip = link.latency + link.jitter + (link.loss.possible() ? 200ms : 0ms);
  const Duration on_the_wire(link.bandwidth == 0 ? 0 : bytes * 1'000'000'000 / link.bandwidth);
  return trip * (flights + bytes / link.buffer) + on_the_wire;
}

uint64_t HandshakeSize(const Clients& clients) {
  return clients.ConnectSize() + kHeaderSize + (clients.tls() ? 3000 : 0) +
         (UsesWebSocket(*clients.own.transport) ? 400 : 0);
}

Duration KeepaliveOf(const ClientSettings& client, const BrokerSettings& broker) {
  const auto or_forever = [](Duration interval) { return interval == 0s ? kForever : interval; };
  return std::min(or_forever(client.keepalive), or_forever(1s * broker.max_keepalive));
}

// How many clients use the same broker, or with `port` the same listener.
uint64_t CountPeers(const Clients& clients, bool port) {
  uint64_t count = 0;
  for (const GroupSpec& group : clients.spec.groups) {
    const ClientSettings& other = group.settings;
    if (other.host == clients.own.host && (!port || other.port == clients.own.port)) {
      count += group.nodes.count;
    }
  }
  return count;
}

// For each way in which a client may never get through its work, words of the finding.
std::vector<std::string> Obstacles(const Clients& clients, const BrokerSettings& broker) {
  std::vector<std::string> found;
  const auto add_if = [&](bool condition, const char* words) {
    if (condition) found.emplace_back(words);
  };
  const auto exceeds = [](uint64_t amount, uint64_t limit) { return limit != 0 && amount > limit; };
  const ClientSettings& own = clients.own;
  add_if(exceeds(clients.ConnectSize(), broker.max_packet_size), "larger than max_packet_size");
  add_if(exceeds(CountPeers(clients, /*port=*/false), broker.max_sessions), "max_sessions");
  const auto listener =
      std::ranges::find(broker.listeners, own.port, &mqtt::ListenerSettings::port);
  add_if(exceeds(CountPeers(clients, /*port=*/true), listener->max_connections), "max_connections");

  const uint64_t flights = 5 + (clients.tls() ? 2 : 0) + (UsesWebSocket(*own.transport) ? 2 : 0);
  const Duration handshake = Transit(clients.link, flights, HandshakeSize(clients));
  // Each refusal pauses accepting, so those who wait in line may all time out and try again.
  const auto zone = std::ranges::find(broker.zones, listener->zone, &mqtt::ZoneSettings::name);
  const bool throttles = !listener->max_conn.unlimited() ||
                         (zone != broker.zones.end() && !zone->max_conn.unlimited());
  const Duration in_line = throttles * kAcceptPause * CountPeers(clients, /*port=*/true);
  add_if(handshake + in_line >= own.connect_timeout, "no CONNACK in time");
  add_if(broker.connect_timeout != 0 && handshake >= 1s * broker.connect_timeout,
         "no CONNECT in time");

  // A ping has half an interval to spare. A long message is no obstacle, as long as it keeps
  // coming.
  const Duration between_segments =
      Transit(clients.link, 2, std::min<uint64_t>(kSegmentSize, clients.link.buffer));
  add_if(between_segments >= KeepaliveOf(own, broker) / 2, "its keepalive ran out");

  // MQTT 3.1.1 has no way to refuse a packet but to close, and the client sends it again.
  if (std::ranges::count(clients.group.versions, Version::k311) == 0) return found;
  add_if(own.will && own.will->retain && !broker.retain_available, "retain_available is false");
  const BrokerSettings usual;
  const bool small_store = broker.max_retained_messages != usual.max_retained_messages ||
                           broker.max_retained_bytes != usual.max_retained_bytes;
  for (const Publishing& series : clients.series) {
    if (std::ranges::max(series.qos) == Qos::kAtMostOnce) continue;
    add_if(exceeds(clients.SizeOf(series), broker.max_packet_size), "larger than max_packet_size");
    add_if(series.retain && !broker.retain_available, "retain_available is false");
    add_if(series.retain && small_store, "no room for its retained message");
  }
  return found;
}

// The most seconds that a message of `size` bytes takes to pass the clients' link and limiters.
double SecondsToCarry(const Clients& clients, uint64_t size) {
  double seconds = Transit(clients.link, 4, size) / 1.0s;
  const auto add = [&](uint64_t tokens, const LimiterOptions& limiter) {
    if (!limiter.unlimited())
      seconds += limiter.rate.interval / 1.0s * tokens / limiter.rate.tokens;
  };
  for (const mqtt::ZoneSettings& zone : clients.brokers.back().zones) {
    add(1, zone.messages);
    add(size, zone.bytes);
  }
  for (const mqtt::ListenerSettings& listener : clients.brokers.back().listeners) {
    add(1, listener.messages);
    add(1, listener.delivery_messages);
    add(size, listener.bytes);
    add(size, listener.delivery_bytes);
  }
  return seconds;
}

// Whether the workload may outlast the time that a run has to settle.
bool IsOverloaded(const Spec& spec) {
  double seconds = 0;
  for (const GroupSpec& group : spec.groups) {
    const Clients senders(spec, group);
    for (const GroupSpec& other : spec.groups) {
      if (&other != &group && other.subscriptions.empty()) continue;
      for (const Publishing& series : senders.series) {
        seconds += SecondsToCarry(Clients(spec, other), senders.SizeOf(series)) * series.count *
                   group.nodes.count;
      }
    }
  }
  return seconds > kMostSettling / 1.0s;
}

// How long the clients may find their broker stopped, down or out of reach.
Duration Downtime(const Clients& clients) {
  const Spec& spec = clients.spec;
  if (!spec.crash.empty() || spec.faults.disk_full || spec.faults.disk_errors) return spec.duration;
  Duration total{};
  for (const StepSpec& step : spec.steps) {
    const Duration left = spec.duration - step.at;
    if (step.action == Action::kStop && step.on.first == clients.broker_node) return left;
    total = std::min(spec.duration, total + std::clamp<Duration>(step.length, 0s, left));
  }
  return spec.faults.partitions || spec.faults.stalls ? spec.duration : total;
}

Duration RetryGap(const Clients& clients) {
  const mqtt::BackoffOptions& backoff = clients.own.backoff;
  if (backoff.retry_at_once) return std::min(3 * clients.link.latency, clients.own.connect_timeout);
  return 1s * std::min(backoff.base_seconds,
                       backoff.max_seconds == 0 ? UINT32_MAX : backoff.max_seconds);
}

bool MayStruggle(const Clients& clients) {
  return std::ranges::any_of(clients.brokers, [&](const BrokerSettings& broker) {
    return !Obstacles(clients, broker).empty();
  });
}

double Packets(const Clients& clients, uint64_t size) {
  return 1 + static_cast<double>(size) / std::min<uint32_t>(kBytesPerPacket, clients.link.buffer);
}

// To send or receive what one of `senders` publishes, at one of `clients`.
double Traffic(const Clients& senders, const Clients& clients) {
  double packets = senders.own.will ? 1 : 0;
  for (const Publishing& series : senders.series) {
    packets += series.count * (3 + Packets(clients, senders.SizeOf(series)));
  }
  return packets;
}

// `length` is that of the run, with its settling.
double WorkOfOne(const Clients& clients, double faults, Duration length) {
  double work = Traffic(clients, clients);
  for (const GroupSpec& group : clients.spec.groups) {
    if (group.settings.host != clients.own.host || group.subscriptions.empty()) continue;
    work += Traffic(clients, Clients(clients.spec, group)) * group.nodes.count;
  }
  Duration keepalive = kForever;
  for (const BrokerSettings& broker : clients.brokers) {
    keepalive = std::min(keepalive, KeepaliveOf(clients.own, broker));
  }
  work += 2.0 * (length / keepalive) + 3.0 * (Downtime(clients) / RetryGap(clients));

  const double connecting = (clients.tls() ? 1000 : 5) + Packets(clients, HandshakeSize(clients));
  work += (1 + faults) * connecting;
  if (!MayStruggle(clients)) return work;
  double resent = 0;
  for (const Publishing& series : clients.series) {
    resent = std::max(resent, Packets(clients, clients.SizeOf(series)));
  }
  return work + (connecting + resent) * (length / RetryGap(clients));
}

}  // namespace

bool IsForeseen(const Spec& spec, const Violation& finding) {
  if (finding.rule != kNeverIdleRule) return false;
  const auto mentions = [&](const std::string& words) {
    return absl::StrContains(finding.detail, words);
  };
  if (mentions("still at work") && IsOverloaded(spec)) return true;
  return std::ranges::any_of(spec.groups, [&](const GroupSpec& group) {
    const Clients clients(spec, group);
    return mentions(": " + group.name + (group.numbered ? "-" : " ")) &&
           std::ranges::any_of(Obstacles(clients, clients.brokers.back()), mentions);
  });
}

uint64_t EstimateWork(const Spec& spec) {
  // Everybody goes on pinging for as long as the slowest group takes to settle.
  Duration settling{};
  for (const GroupSpec& group : spec.groups) {
    const Clients clients(spec, group);
    settling = std::max({settling, 2 * RetryGap(clients), MayStruggle(clients) * kSettleLimit});
  }
  const double random_faults = spec.duration / spec.faults.every;
  const uint32_t nodes = spec.groups.back().nodes.first + spec.groups.back().nodes.count;
  const double faults_each =
      spec.steps.size() / 4.0 + random_faults / (spec.crash.empty() ? nodes : 2);
  double work = 10 * random_faults;
  for (const GroupSpec& group : spec.groups) {
    work +=
        group.nodes.count * WorkOfOne(Clients(spec, group), faults_each, spec.duration + settling);
  }
  return static_cast<uint64_t>(std::min(work, 1e18));
}

}  // namespace dejanet::random_scenarios
