#include "dejanet/scenarios/swarm/history.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <utility>

namespace dejanet::swarm {
namespace {

using enum Feature;
using enum Repetition::Names;

struct Recipe {
  History history;
  Features needs;
  Features spoilers;
};

// Replay files hold places in this list: add at its end.
constexpr std::array kRecipes = std::to_array<Recipe>({
    {History::kNone},
    {History::kUptime, {kClockFaults}},
    {History::kQueue, {kSessions, kQos1}, {kHugePayloads, kTls}},
    {History::kSubscriptions, {kTopics}, {kHugePayloads}},
    {History::kRetained, {kRetain, kTopics}, {kHugePayloads}},
    {History::kDepartedClients,
     {kSessions, kSessionExpiry, kWills, kWaits},
     {kScriptedBroker, kHugePayloads, kTls}},
    {History::kJournal,
     {kPersistence, kRetain, kQos1, kHugePayloads, kCrashes},
     {kScriptedBroker, kLimiters, kNetworkNoise, kRestrictions, kTls}},
});

// Such a seed is dear, so nothing may stop its messages or slow them down.
constexpr Recipe kWrapping = {
    History::kWraparound,
    {kQos1},
    {kWindows, kByteLimits, kQueues, kRestrictions, kLimiters, kRefusals, kWithholding, kOddities,
     kIllegal, kNetworkNoise, kPersistence, kPowerCuts, kWebSocket, kTls, kHugePayloads}};

constexpr char kTopic[] = "a";
constexpr uint32_t kLongestQueue = 1200;  // Beyond the usual limit of 1,000.
constexpr uint32_t kMostNames = 100;
constexpr uint32_t kPastTheWrap = 66'000;

// The first client writes, since somebody else's is always the first.
constexpr uint32_t kWriter = 0;
uint32_t ReaderIn(const Setup& setup) { return static_cast<uint32_t>(setup.clients.size() - 1); }

Step Repeated(uint32_t who, Action action, uint32_t rounds, Repetition::Names names = kSame) {
  return {who, std::move(action), 20ms, {rounds, names}};
}

Step Once(uint32_t who, Action action) { return Repeated(who, std::move(action), 1); }

// Counts of milliseconds run over at 2^31 and 2^32. The later steps take the clock across.
Step DrawUptime(const Parts& parts) {
  using std::chrono::milliseconds;
  const auto uptime = parts.Any<Duration>(
      "uptime", {std::chrono::weeks(2), milliseconds(1LL << 31), milliseconds(1LL << 32)});
  const auto left = parts.Any<Duration>("left", {100ms, 2s, 10s, 50s});
  return Once(parts.Flip("on-client", {1, 2}) ? kWriter : kBroker,
              Strike{.fault = Fault::kClockStep, .length = uptime - left});
}

std::optional<Step> DrawDepartedClients(const Parts& parts, const Setup& setup,
                                        const std::string& stamp) {
  const auto scripted = std::ranges::find(setup.clients, false, &ClientSetup::real);
  if (scripted == setup.clients.end()) return std::nullopt;
  ConnectOptions options = parts.DrawOptions(*scripted, stamp);
  options.client_id = IdOf(*scripted);
  return Repeated(static_cast<uint32_t>(scripted - setup.clients.begin()),
                  Connect{std::move(options)}, 1 + parts.UpTo("rounds", kMostNames), kLasting);
}

// What is drawn off each size covers its record's own bytes, give or take a few steps' worth.
Step DrawJournal(const Parts& parts, Message message) {
  constexpr uint32_t kRounds = 16;
  constexpr uint32_t kSize = (1 << 20) / kRounds;
  message.topic = "journal";
  message.retain = true;
  message.size = kSize - 120 - parts.UpTo("short-by", 40);
  return Repeated(kWriter, Publish{std::move(message)}, kRounds);
}

// Nearly all answers give the whole count, and the lower ones are there to shrink to.
Step DrawWraparound(const Parts& parts, const Setup& setup, Message message) {
  const bool by_broker = setup.greeting && parts.Flip("on-broker", {1, 4});
  return Repeated(by_broker ? kBroker : kWriter, Publish{std::move(message)},
                  1 + std::min(parts.UpTo("rounds", 30 * kPastTheWrap), kPastTheWrap));
}

std::optional<Step> DrawBulk(const Parts& parts, History history, const Setup& setup,
                             const std::string& stamp) {
  const Message plain{.topic = kTopic, .stamp = stamp, .qos = Qos::kAtLeastOnce};
  switch (history) {
    case History::kQueue: {
      Message message = parts.DrawMessage(stamp);
      message.topic = kTopic;
      return Repeated(kWriter, Publish{std::move(message)},
                      1 + parts.UpTo("rounds", kLongestQueue));
    }
    case History::kSubscriptions: {
      Subscribe subscribe = parts.DrawSubscribe();
      return Repeated(kWriter, std::move(subscribe), 1 + parts.UpTo("rounds", kMostNames),
                      kLasting);
    }
    case History::kRetained: {
      Message message = parts.DrawMessage(stamp);
      message.retain = true;
      return Repeated(kWriter, Publish{std::move(message)}, 1 + parts.UpTo("rounds", kMostNames),
                      kLasting);
    }
    case History::kDepartedClients:
      return DrawDepartedClients(parts, setup, stamp);
    case History::kJournal:
      return DrawJournal(parts, plain);
    case History::kWraparound:
      return DrawWraparound(parts, setup, plain);
    default:
      return DrawUptime(parts);
  }
}

}  // namespace

History DrawHistory(const Dice& dice, bool wraps, Features& features, Features& without) {
  const Recipe& recipe = wraps ? kWrapping : dice.AnyOf("history", kRecipes);
  if (without.HasAnyOf(recipe.needs)) return History::kNone;
  features.Add(recipe.needs);
  without.Add(recipe.spoilers);
  return recipe.history;
}

void CastHistory(History history, Setup& setup) {
  if (history != History::kWraparound) return;
  // One QoS 2 exchange then stays open throughout, and a counter comes round to its id.
  setup.broker_habits.withholds = SetOf(PacketType::kPubcomp);
  for (ClientSetup& client : setup.clients) {
    if (!client.real) client.habits.withholds = SetOf(PacketType::kPubcomp);
    if (!client.foreign) client.subscription.reset();  // Each would add as many copies again.
  }
}

// A reader subscribes, then it leaves or an exchange is left open, and then comes the bulk.
std::optional<Step> DrawPastStep(const Parts& parts, History history, const Setup& setup,
                                 uint64_t number) {
  const std::string stamp = "m" + std::to_string(number);
  if (number == kStepsOfHistory) return DrawBulk(parts, history, setup, stamp);
  if (history != History::kQueue && history != History::kWraparound) return std::nullopt;
  if (number == 1) return Once(ReaderIn(setup), Subscribe{{kTopic}, {.qos = Qos::kExactlyOnce}});
  if (history == History::kQueue) return Once(ReaderIn(setup), Disconnect{});
  if (!parts.Flip("left-open", parts.With(kQos2, {2, 3}))) return std::nullopt;
  return Once(kWriter, Publish{{.topic = kTopic, .stamp = stamp, .qos = Qos::kExactlyOnce}});
}

}  // namespace dejanet::swarm
