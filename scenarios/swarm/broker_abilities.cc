#include "dejanet/scenarios/swarm/broker_abilities.h"

#include <algorithm>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "dejanet/core/mqtt/topic.h"

namespace dejanet::swarm {
namespace {

// Real time is dear, and the rest of what is drawn is beyond a run's end.
constexpr Duration kLongestLiveWait = 8s;
// In case a run is killed before it has cleared up.
constexpr uint32_t kLongestLiveSession = 3600;

void Shorten(Duration& length) { length = std::clamp(length, -kLongestLiveWait, kLongestLiveWait); }

}  // namespace

std::string Describe(const BrokerAbilities& abilities) {
  std::vector<std::string> parts = {
      !abilities.only_version                  ? "MQTT 3.1.1 and 5"
      : *abilities.only_version == Version::k5 ? "MQTT 5 only"
                                               : "MQTT 3.1.1 only",
      absl::StrCat("QoS up to ", static_cast<int>(abilities.max_qos))};
  const auto say = [&](bool has, const char* what) {
    parts.push_back(absl::StrCat(has ? "" : "no ", what));
  };
  say(abilities.retain, "retained messages");
  say(abilities.wildcards, "wildcards");
  say(abilities.shared_subscriptions, "shared subscriptions");
  if (abilities.only_version != Version::k311) say(abilities.subscription_ids, "subscription ids");
  if (!abilities.any_topic) parts.emplace_back("topics of letters and digits");
  if (!abilities.dollar_topics) parts.emplace_back("no topics that begin with $");
  for (const std::string& filter : abilities.own_topics) parts.push_back("publishes on " + filter);
  parts.emplace_back(abilities.any_client_id ? "any client id" : "ids of letters and digits");
  if (!abilities.empty_client_id) parts.emplace_back("no empty id");
  const auto limit = [&](const char* name, uint32_t value) {
    if (value != 0) parts.push_back(absl::StrCat(name, " ", value));
  };
  limit("Maximum Packet Size", abilities.max_packet_size);
  limit("Receive Maximum", abilities.receive_maximum);
  limit("Topic Alias Maximum", abilities.topic_aliases);
  return absl::StrJoin(parts, "; ");
}

std::string Fitter::FitId(std::string id) const {
  constexpr size_t kLongestPlainId = 23;
  if (!abilities_->any_client_id) std::erase_if(id, [](char c) { return !absl::ascii_isalnum(c); });
  return id.starts_with(prefix_) ? id : (prefix_ + id).substr(0, kLongestPlainId);
}

std::string Fitter::FitTopic(std::string topic) const {
  if (!abilities_->dollar_topics && topic.starts_with('$')) topic.erase(0, 1);
  const auto is_unusual = [](char c) { return c == ' ' || !absl::ascii_isascii(c); };
  if (!abilities_->any_topic) std::ranges::replace_if(topic, is_unusual, 'u');
  return shared() ? absl::StrCat(prefix_, "/", topic) : topic;
}

void Fitter::FitFilters(std::vector<std::string>& filters) const {
  for (std::string& filter : filters) {
    const auto split = mqtt::SplitSharedFilter(filter);
    std::string plain(split ? split->filter : filter);
    std::string share = filter.substr(0, filter.size() - plain.size());
    if (!abilities_->shared_subscriptions) share.clear();
    if (!abilities_->wildcards) absl::StrReplaceAll({{"+", "a"}, {"#", "a"}}, &plain);
    filter = share + FitTopic(std::move(plain));
  }
}

void Fitter::Fit(Message& message) const {
  constexpr uint32_t kMostOverhead = 128;
  message.qos = std::min(message.qos, abilities_->max_qos);
  message.retain &= abilities_->retain;
  if (const uint32_t most = abilities_->max_packet_size; most != 0) {
    message.size = std::min(message.size, most - std::min(most, kMostOverhead));
  }
  message.topic = FitTopic(std::move(message.topic));
  if (!shared()) return;
  // Sizes are drawn to put a packet close to a limit.
  message.size -= std::min(message.size, static_cast<uint32_t>(prefix_.size() + 1));
}

void Fitter::Fit(Subscribe& subscribe) const {
  FitFilters(subscribe.filters);
  if (!abilities_->subscription_ids) subscribe.identifier = 0;
}

void Fitter::Fit(ConnectOptions& options, const ClientSetup& client) const {
  if (abilities_->only_version && options.version != *abilities_->only_version) {
    options.version = *abilities_->only_version;
    options.session_expiry = options.clean_start ? 0 : kNeverExpires;
  }
  if (!options.client_id.empty()) options.client_id = FitId(options.client_id);
  if (options.will) Fit(*options.will);
  if (abilities_->login != Login()) options.login = abilities_->login;
  options.credentials &= abilities_->any_user && options.login == Login();
  if (shared()) options.session_expiry = std::min(options.session_expiry, kLongestLiveSession);
  // Nobody could end a session under an id that the broker has chosen.
  const bool lasts = !options.clean_start || options.session_expiry != 0;
  const bool needs_id = !abilities_->empty_client_id || (shared() && lasts) ||
                        (abilities_->only_version == Version::k311 && !options.clean_start);
  if (options.client_id.empty() && needs_id) options.client_id = client.id;
}

bool Fitter::Fit(Misbehave& stray) const {
  using enum PacketType;
  if (!shared()) return true;
  stray.prefix = prefix_;
  // Damage could turn the names in these into somebody else's.
  constexpr uint16_t kWithNames = mqtt::SetOf(kConnect, kPublish, kSubscribe, kUnsubscribe);
  return stray.flaw || (mqtt::SetOf(stray.type) & kWithNames) == 0;
}

void Fitter::Fit(ClientSetup& client) const {
  client.id = FitId(IdOf(client));
  Fit(client.options, client);
  if (client.subscription) Fit(*client.subscription);
}

bool Fitter::Fit(Step& step, const std::vector<ClientSetup>& clients) const {
  if (auto* publish = std::get_if<Publish>(&step.action)) Fit(publish->message);
  if (auto* subscribe = std::get_if<Subscribe>(&step.action)) Fit(*subscribe);
  if (auto* unsubscribe = std::get_if<Unsubscribe>(&step.action)) FitFilters(unsubscribe->filters);
  if (auto* stray = std::get_if<Misbehave>(&step.action); stray != nullptr && !Fit(*stray)) {
    return false;
  }
  if (auto* connect = std::get_if<Connect>(&step.action); connect != nullptr && connect->options) {
    Fit(*connect->options, clients[step.who]);
  }
  if (!shared()) return true;
  Shorten(step.pause);
  if (auto* wait = std::get_if<Wait>(&step.action)) Shorten(wait->length);
  if (auto* leaving = std::get_if<Disconnect>(&step.action);
      leaving != nullptr && leaving->session_expiry) {
    leaving->session_expiry = std::min(*leaving->session_expiry, kLongestLiveSession);
  }
  auto* strike = std::get_if<Strike>(&step.action);
  if (strike == nullptr) return true;
  Shorten(strike->length);
  // Nothing can be done to the broker itself, and its writes are already made.
  return step.who != kBroker && strike->moment != Strike::Moment::kInsideWrite;
}

}  // namespace dejanet::swarm
