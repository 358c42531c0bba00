#include "dejanet/scenarios/swarm/probe.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "dejanet/scenarios/subjects/promises.h"
#include "dejanet/scenarios/swarm/caller.h"
#include "dejanet/scenarios/swarm/packets.h"

namespace dejanet::swarm {
namespace {

using mqtt::PropertyId;

constexpr char kProbeId[] = "dejanetprobe";

// A bridge speaks MQTT under an id of its own. A proxy passes the probe's on, and the nodes of a
// cluster meet on other ports.
class LinkWatch final : private TraceObserver {
 public:
  LinkWatch(Sim& sim, const std::vector<ProbedBroker>& brokers) : brokers_(&brokers) {
    sim.trace().Watch(*this);
  }

  const std::set<std::pair<std::string, std::string>>& joined() const { return joined_; }

 private:
  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    using enum TraceEvent::Kind;
    const size_t count = brokers_->size();
    if (event.node >= count || event.peer >= count || event.node == event.peer) return;
    const ProbedBroker& near = (*brokers_)[event.node];
    const bool on_other_port =
        event.kind == kAccept && std::ranges::count(PortsOf(near.settings), event.value) == 0;
    const bool passes_on = event.initiator && (event.kind == kWrite || event.kind == kPlainWrite) &&
                           event.bytes.starts_with('\x10') &&
                           event.bytes.find(kProbeId) != std::string_view::npos;
    if (on_other_port || passes_on) {
      joined_.insert(std::minmax(near.name, (*brokers_)[event.peer].name));
    }
  }

  const std::vector<ProbedBroker>* brokers_;  // In the order of their nodes.
  std::set<std::pair<std::string, std::string>> joined_;
};

bool Accepts(const std::optional<mqtt::Connack>& connack) {
  return connack && !IsFailure(connack->reason);
}

class Interview {
 public:
  Interview(Sim& sim, const ProbedBroker& broker, std::string prefix, Caller& caller)
      : sim_(&sim),
        broker_(&broker),
        caller_(&caller),
        prefix_(std::move(prefix)),
        topic_(prefix_ + (prefix_.empty() ? "" : "/") + "probe"),
        found_{.login = broker.abilities.login} {}

  // False if it never answers.
  absl::StatusOr<bool> AwaitStart() {
    const bool live = broker_->adapter.capabilities.live;
    const Time end = sim_->now() + (live ? 2s : 3min);
    std::optional<Reason> refusal;
    bool reached = false;
    for (Duration gap = 10ms; sim_->now() < end && !sim_->violation(); gap += gap / 2) {
      for (const Version version : {Version::k5, Version::k311}) {
        if (broker_->abilities.only_version.value_or(version) != version) continue;
        const std::optional<mqtt::Connack> connack = Connect({.version = version_ = version});
        if (Accepts(connack)) return true;
        reached |= caller_->reached();
        // With a margin, as other schedules of its threads may take longer.
        if (!live && !caller_->reached())
          found_.starts_in = sim_->now().time_since_epoch() + 2 * gap;
        if (connack && (!refusal || connack->reason != Reason::kUnsupportedProtocolVersion)) {
          refusal = connack->reason;
        }
      }
      sim_->RunFor(gap);
      if (!live) found_.starts_in = std::max(found_.starts_in, sim_->now().time_since_epoch());
    }
    if (refusal) return Refusal(*refusal);
    if (!reached || sim_->violation()) return false;
    return absl::UnavailableError(broker_->name + " takes connections, but sent no CONNACK");
  }

  BrokerAbilities Conduct() {
    const Version other = version_ == Version::k5 ? Version::k311 : Version::k5;
    if (!Accepts(Connect({.version = other}))) {
      found_.only_version = version_;
    } else {
      version_ = Version::k5;
    }
    found_.any_client_id = Accepts(Connect({.client_id = prefix_ + "a-b", .version = version_}));
    found_.empty_client_id = Accepts(
        caller_->Connect(broker_->name, port(), {.version = version_, .login = found_.login}));
    if (found_.login == Login()) {
      // Some brokers keep a session for the user who began it.
      Connect({.version = version_, .clean_start = false, .session_expiry = 60});
      found_.any_user = Accepts(Connect({.version = version_, .credentials = true}));
    }
    if (const auto connack = Connect({.version = version_})) ReadLimits(connack->properties);
    found_.any_topic = TakesTopic(topic_ + " \u00E9\uFEFF");
    if (prefix_.empty()) found_.dollar_topics = TakesTopic("$x/probe");
    TrySubscriptions();
    if (prefix_.empty() && found_.wildcards) FindOwnTopics();
    caller_->Disconnect();
    return found_;
  }

 private:
  uint16_t port() const { return PortsOf(broker_->settings).front(); }

  std::optional<mqtt::Connack> Connect(ConnectOptions options) {
    if (options.client_id.empty()) options.client_id = prefix_ + kProbeId;
    options.login = found_.login;
    return caller_->Connect(broker_->name, port(), options);
  }

  absl::Status Refusal(Reason reason) const {
    const bool of_user =
        reason == Reason::kBadUserNameOrPassword || reason == Reason::kNotAuthorized;
    const char* remedy = !of_user                ? ""
                         : found_.login.username ? "; check its username and password"
                                                 : "; give it a username and a password";
    return absl::FailedPreconditionError(absl::StrCat(
        broker_->name, " refuses every client, with the reason: ", std::string(NameOf(reason)),
        remedy));
  }

  void ReadLimits(mqtt::Properties properties) {
    const auto number = [&](PropertyId id, uint32_t usual) {
      return properties.Number(id).value_or(usual);
    };
    found_.max_qos = static_cast<Qos>(number(PropertyId::kMaximumQos, 2));
    found_.retain = number(PropertyId::kRetainAvailable, 1) != 0;
    found_.wildcards = number(PropertyId::kWildcardSubscriptionAvailable, 1) != 0;
    found_.shared_subscriptions = number(PropertyId::kSharedSubscriptionAvailable, 1) != 0;
    found_.subscription_ids = number(PropertyId::kSubscriptionIdentifierAvailable, 1) != 0;
    found_.max_packet_size = number(PropertyId::kMaximumPacketSize, 0);
    found_.receive_maximum = static_cast<uint16_t>(number(PropertyId::kReceiveMaximum, 0));
    found_.topic_aliases = static_cast<uint16_t>(number(PropertyId::kTopicAliasMaximum, 0));
  }

  // On a new connection, since a broker may close at what it lacks. Returns what it grants.
  std::optional<Qos> Subscribed(const std::string& filter, Qos qos = Qos::kAtMostOnce) {
    if (!Accepts(Connect({.version = version_}))) return std::nullopt;
    caller_->Send(BytesOf(Subscribe{{filter}, {.qos = qos}}, 1, version_));
    const auto suback = caller_->Await<mqtt::Suback>();
    if (!suback || suback->reasons.empty() || IsFailure(suback->reason(0))) return std::nullopt;
    return static_cast<Qos>(suback->reason(0));
  }

  // A broker may close the connection instead, and a client would then resend it for ever.
  bool TakesTopic(std::string_view topic) {
    if (!Accepts(Connect({.version = version_}))) return true;
    caller_->Send(BytesOf(mqtt::Publish{.topic = topic}, version_));
    sim_->RunFor(50ms);
    caller_->Send(BytesOf(mqtt::Pingreq{}, version_));
    return caller_->Await<mqtt::Pingresp>().has_value();
  }

  void Post(std::string_view payload, bool retain) {
    caller_->Send(
        BytesOf(mqtt::Publish{.topic = topic_, .payload = payload, .retain = retain}, version_));
  }

  // MQTT 5 has a broker say what it lacks, and the search holds it to the rest. MQTT 3.1.1 has no
  // such words, so there it shows only in use.
  void TrySubscriptions() {
    if (version_ == Version::k5) return;
    found_.max_qos = Subscribed(topic_, Qos::kExactlyOnce).value_or(Qos::kAtLeastOnce);
    found_.wildcards = Subscribed(topic_ + "/+").has_value();
    found_.shared_subscriptions = Subscribed("$share/g/" + topic_).has_value();
    Post("shared", /*retain=*/false);
    found_.shared_subscriptions &= caller_->Await<mqtt::Publish>().has_value();
    Subscribed(topic_);
    Post("retained", /*retain=*/true);
    found_.retain = caller_->Await<mqtt::Publish>().has_value();
    if (!found_.retain) return;
    sim_->RunFor(100ms);
    found_.retain = Subscribed(topic_) && caller_->Await<mqtt::Publish>();
    Post("", /*retain=*/true);
  }

  // Some brokers announce each subscription and each new topic, under a name without a $.
  void FindOwnTopics() {
    constexpr int kMostMessages = 64;
    if (!Subscribed("#")) return;
    const std::string fresh = topic_ + "/new";
    caller_->Send(BytesOf(Subscribe{{fresh}}, 2, version_));
    caller_->Send(BytesOf(mqtt::Publish{.topic = fresh}, version_));
    std::set<std::string> filters;
    for (int i = 0; i < kMostMessages; ++i) {
      const std::optional<mqtt::Publish> heard = caller_->Await<mqtt::Publish>();
      if (!heard) break;
      const std::string_view root = heard->topic.substr(0, heard->topic.find('/'));
      const bool is_word = !root.empty() && std::ranges::all_of(root, [](char c) {
        return absl::ascii_isalnum(c) || c == '_' || c == '-';
      });
      if (is_word && !root.starts_with(topic_)) filters.insert(std::string(root) + "/#");
    }
    found_.own_topics.assign(filters.begin(), filters.end());
  }

  Sim* sim_;
  const ProbedBroker* broker_;
  Caller* caller_;
  std::string prefix_;
  std::string topic_;
  Version version_ = Version::k5;
  BrokerAbilities found_;
};

struct Nobody final : BrokerObserver {};

}  // namespace

absl::StatusOr<ProbeResult> Probe(Sim& sim, const std::vector<ProbedBroker>& brokers,
                                  bool wants_abilities) {
  constexpr Duration kTimeToMeet = 30s;
  auto& testbed = sim.Make<Testbed>(sim);
  const auto& watch = sim.Make<LinkWatch>(sim, brokers);
  std::vector<std::string> prefixes;
  for (const ProbedBroker& broker : brokers) {
    BrokerAdapter unjudged = broker.adapter;
    unjudged.promise.conduct = Conduct::kUnjudged;
    prefixes.push_back(
        unjudged.Add(testbed, broker.name, broker.settings, sim.Make<Nobody>()).prefix());
  }
  ProbeResult result;
  std::map<MqttTransport, Caller*> callers;
  for (size_t i = 0; i < brokers.size(); ++i) {
    const MqttTransport transport = TransportOf(mqtt::ListenersOf(brokers[i].settings).front());
    Caller*& caller = callers[transport];
    if (caller == nullptr) caller = &sim.Make<Caller>(sim, transport);
    Interview interview(sim, brokers[i], prefixes[i], *caller);
    const absl::StatusOr<bool> started = interview.AwaitStart();
    if (i > 0 || !wants_abilities) continue;
    if (!started.ok()) return started.status();
    if (*started) result.abilities = interview.Conduct();
    if (sim.violation()) result.abilities.reset();
  }
  if (brokers.size() > 1) sim.RunFor(kTimeToMeet);
  result.joined = watch.joined();
  return result;
}

}  // namespace dejanet::swarm
