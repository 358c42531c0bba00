#include "tests/property/random_scenarios/generator.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/scenario_file.h"
#include "tests/property/random_scenarios/prediction.h"

namespace dejanet::random_scenarios {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Values = std::vector<std::string>;

// Compilers order a call's arguments differently, so no call here has two that draw.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Below(uint64_t bound) { return engine_() % bound; }
  bool Percent(uint64_t chance) { return Below(100) < chance; }
  template <class T>
  T Any(std::initializer_list<T> values) {
    return values.begin()[Below(values.size())];
  }
  template <class T>
  const T& AnyOf(const std::vector<T>& values) {
    return values[Below(values.size())];
  }

 private:
  std::mt19937_64 engine_;
};

// The entries of one TOML table. Values are written as in the file, with their quotes.
class Keys {
 public:
  explicit Keys(Dice& dice) : dice_(&dice) {}

  void Set(const std::string& key, const absl::AlphaNum& value) {
    // TOML would take these for the parts of a table, where `listener` is a list.
    const char* quote = key.starts_with("listener.") ? "'" : "";
    entries_.push_back(absl::StrCat(quote, key, quote, " = ", value));
  }
  void Any(const std::string& key, const Values& values) { Set(key, dice_->AnyOf(values)); }
  void Maybe(uint64_t percent, const std::string& key, const Values& values) {
    if (dice_->Percent(percent)) Any(key, values);
  }

  bool Has(const std::string& start) const {
    return std::ranges::any_of(entries_, [&](const auto& each) { return each.starts_with(start); });
  }
  void Drop(const std::string& key) {
    std::erase_if(entries_, [&](const auto& each) { return each.starts_with(key + " ="); });
  }
  size_t size() const { return entries_.size(); }
  std::string Lines() const { return absl::StrJoin(entries_, "\n") + "\n"; }
  std::string Under(const std::string& name) const { return "\n[" + name + "]\n" + Lines(); }
  std::string Inline() const { return "{ " + absl::StrJoin(entries_, ", ") + " }"; }

 private:
  Dice* dice_;
  Values entries_;
};

std::string Quoted(const std::string& text) { return "'" + text + "'"; }
std::string Quoted(Duration duration) { return Quoted(DurationText(duration)); }
std::string List(const Values& values) { return "[\n  " + absl::StrJoin(values, ",\n  ") + ",\n]"; }

Values Switches() { return {"true", "false"}; }
Values Topics() {
  return {"'t'", "'t'", "'t/{name}'", "'t/{number}'", "'a/{number}/b'", "'/'", "'$own/{number}'"};
}

void DrawLink(Keys& keys, const std::string& prefix) {
  keys.Maybe(60, prefix + "latency", {"'1us'", "'100us'", "'5ms'", "'40ms'", "'300ms'", "'2s'"});
  keys.Maybe(35, prefix + "jitter", {"0", "'1ms'", "'50ms'", "'1s'"});
  keys.Maybe(30, prefix + "bandwidth", {"0", "300", "'2KB/s'", "'64KB/s'", "'10MB/s'"});
  keys.Maybe(30, prefix + "buffer", {"1", "7", "100", "'1KB'", "'16KB'", "'4MB'"});
  keys.Maybe(25, prefix + "loss", {"'0%'", "'0.5%'", "'10%'", "'100%'"});
}

void DrawWindow(Keys& keys, uint64_t percent) {
  keys.Maybe(percent, "max_inflight_messages", {"0", "1", "2", "5", "100", "65535"});
  keys.Maybe(percent, "max_queued_messages", {"0", "1", "3", "20", "5000"});
  keys.Maybe(percent / 2, "max_inflight_bytes", {"0", "1", "100", "20000"});
  keys.Maybe(percent / 2, "max_queued_bytes", {"0", "1", "300", "50000"});
}

void DrawLimiter(Dice& dice, Keys& keys, const std::string& name) {
  const bool bytes = name.ends_with("bytes");
  keys.Any(name + "_rate", bytes ? Values{"'100/s'", "'5KB/2s'", "'1mb/m'", "'infinity'"}
                                 : Values{"1", "'10/s'", "'3/100ms'", "'20/m'", "'infinity'"});
  if (!dice.Percent(35)) return;
  keys.Any(name + "_burst", bytes ? Values{"'10kb/m'", "500", "0"} : Values{"'20/m'", "5", "0"});
}

// Those that a running broker can take too.
void DrawBrokerOptions(Dice& dice, Keys& keys, const std::vector<int>& ports, uint64_t percent) {
  DrawWindow(keys, 3 * percent);
  keys.Maybe(2 * percent, "queue_qos0_messages", Switches());
  keys.Maybe(percent, "max_packet_size", {"0", "40", "200", "2000", "100000"});
  keys.Maybe(percent, "retain_available", Switches());
  keys.Maybe(percent, "connect_timeout", {"0", "1", "10", "600"});
  keys.Maybe(percent, "max_keepalive", {"0", "2", "60", "65535"});
  keys.Maybe(percent, "max_topic_alias", {"0", "1", "65535"});
  keys.Maybe(percent / 2, "max_sessions", {"0", "2", "50"});
  keys.Maybe(percent, "max_subscriptions", {"0", "1", "2"});
  keys.Maybe(percent, "max_retained_messages", {"0", "1", "5"});
  keys.Maybe(percent, "max_retained_bytes", {"0", "600", "10000"});
  keys.Maybe(percent, "allow_anonymous", Switches());
  const std::string listener =
      dice.Percent(50) ? "" : absl::StrCat("listener.", dice.AnyOf(ports), ".");
  keys.Maybe(percent / 2, listener + "max_connections", {"0", "2", "50"});
  if (!listener.empty()) keys.Maybe(30, listener + "zone", {"'default'", "'edge'"});
  for (const char* name :
       {"max_conn", "messages", "bytes", "subscribes", "delivery_messages", "delivery_bytes"}) {
    if (dice.Percent(percent)) DrawLimiter(dice, keys, listener + name);
  }
  const std::string zone = dice.Any({"zone.default.", "zone.default.", "zone.edge."});
  for (const char* name : {"max_conn", "messages", "bytes"}) {
    if (dice.Percent(percent)) DrawLimiter(dice, keys, zone + name);
  }
}

void DrawClientSettings(Dice& dice, Keys& keys) {
  keys.Maybe(60, "version", {"'5'", "'3.1.1'", "['5', '3.1.1']", "['3.1.1', '5', '5']"});
  keys.Maybe(60, "clean_start", {"false", "false", "true"});
  keys.Maybe(35, "persistence", {"true", "true", "false"});
  keys.Maybe(25, "session_expiry", {"0", "'1s'", "'30s'", "'1h'", "'3650d'"});
  keys.Maybe(50, "keepalive", {"0", "'1s'", "'5s'", "'30s'", "'10m'", "'65535s'"});
  keys.Maybe(20, "connect_timeout", {"'20ms'", "'2s'", "'10s'", "'5m'", "'1h'"});
  if (keys.Has("version = '3.1.1'")) keys.Drop("session_expiry");
  DrawWindow(keys, 25);
  if (dice.Percent(10)) {
    keys.Set("backoff", "'none'");
  } else if (dice.Percent(50)) {
    keys.Maybe(70, "backoff.base", {"'1s'", "'3s'", "'1m'", "'1d'"});
    keys.Maybe(70, "backoff.max", {"'1s'", "'10s'", "'5m'", "'1d'"});
    keys.Maybe(50, "backoff.curve", {"'linear'", "'quadratic'"});
    keys.Maybe(50, "backoff.jitter", Switches());
  }
  if (!dice.Percent(35)) return;
  keys.Any("will.topic", Topics());
  keys.Maybe(80, "will.payload", {"''", "'gone'", "'{name} is gone'"});
  keys.Maybe(70, "will.qos", {"0", "1", "2"});
  keys.Maybe(35, "will.retain", Switches());
}

void DrawMessage(Keys& keys) {
  keys.Any("topic", Topics());
  keys.Maybe(85, "qos", {"0", "1", "2", "[0, 1, 2]", "[2, 1]"});
  keys.Maybe(40, "size", {"0", "30", "128", "500", "'5KB'", "'20KB'", "'300KB'"});
  keys.Maybe(30, "retain", Switches());
}

// One scenario, drawn from top to bottom.
class Draft {
 public:
  Draft(Dice& dice, uint64_t largest_group) : dice_(dice), largest_group_(largest_group) {}

  Generated Write() && {
    duration_ = dice_.Any<Duration>({3s, 10s, 30s, 1min, 1min, 5min, 20min, 1h, 48h, 87600h});
    if (dice_.Percent(3)) duration_ = dice_.Any<Duration>({0s, 50ms});
    if (duration_ != 1min) root_.Set("duration", Quoted(duration_));
    if (dice_.Percent(35)) DrawLink(root_, "link.");
    AddBroker("hub");
    if (dice_.Percent(15)) AddBroker("spare_hub");
    for (const char* name : {"sensor", "logger", "café", "x-ray"}) {
      AddGroup(name);
      if (dice_.Percent(35)) break;
    }
    const bool calm = dice_.Percent(30);
    if (!calm) AddFaults();
    for (int left = dice_.Any({0, 1, 2, 4, 8, 20}); left > 0; --left) AddStep();
    if (dice_.Percent(35)) AddWitness(calm);
    if (!steps_.empty()) root_.Set("step", List(steps_));
    out_.files[kScenarioFile] = root_.Lines() + tables_;
    return std::move(out_);
  }

 private:
  struct Broker {
    std::string name;
    std::vector<int> ports;
    Values transports;  // For each port.
  };

  // Up to `most`. Round parts of it are common, so that things happen at the same instant.
  Duration UpTo(Duration most) {
    const int64_t parts = dice_.Any({2, 10, 1000});
    return most / parts * static_cast<int64_t>(dice_.Below(parts + 1));
  }

  std::string AnyNode(bool one) {
    return dice_.Percent(35) ? dice_.AnyOf(brokers_).name : dice_.AnyOf(one ? clients_ : groups_);
  }

  void AddBroker(const std::string& name) {
    Broker broker{name, dice_.Any<std::vector<int>>({{1883}, {1883}, {80}, {1883, 8883, 443}})};
    Keys keys(dice_);
    if (dice_.Percent(10)) {
      Keys conf(dice_);
      DrawWindow(conf, 50);
      out_.files[name + ".conf"] = absl::StrReplaceAll(conf.Lines(), {{" =", ""}});
      keys.Set("config", Quoted(name + ".conf"));
    }
    if (broker.ports != std::vector{1883}) {
      keys.Set("listener", "[" + absl::StrJoin(broker.ports, ", ") + "]");
    }
    const bool wrapped = dice_.Percent(35);
    for (size_t i = 0; i < broker.ports.size(); ++i) {
      broker.transports.push_back(wrapped ? dice_.Any({"'tcp'", "'tls'", "'ws'", "'wss'"})
                                          : "'tcp'");
    }
    if (wrapped) keys.Set("transport", "[" + absl::StrJoin(broker.transports, ", ") + "]");
    if (broker.transports.back() == "'tls'") keys.Maybe(30, "require_certificate", Switches());
    keys.Maybe(45, "persistence", {"true", "true", "true", "false"});
    keys.Maybe(5, "persistence_file", {"'sessions'"});
    DrawBrokerOptions(dice_, keys, broker.ports, dice_.Any({0, 4, 12}));
    if (dice_.Percent(15)) DrawLink(keys, "link.");
    has_disk_ |= keys.Has("persistence = true");
    tables_ += keys.Under("broker." + name);
    brokers_.push_back(std::move(broker));
  }

  void AddGroup(const std::string& name) {
    Keys keys(dice_);
    groups_.push_back(name);
    // The first group gives the scenario its size.
    const uint64_t most = groups_.size() == 1 || dice_.Percent(25) ? largest_group_ : 2;
    if (const uint64_t count = most - dice_.Below(most / 2 + 1); count > 1 || dice_.Percent(30)) {
      keys.Set("count", count);
      clients_.push_back(absl::StrCat(name, "-", 1 + dice_.Below(count)));
    } else {
      clients_.push_back(name);
    }
    const Broker& broker = dice_.AnyOf(brokers_);
    if (&broker != &brokers_.front() || dice_.Percent(10)) keys.Set("broker", Quoted(broker.name));
    const size_t listener = dice_.Below(broker.ports.size());
    keys.Maybe(40, "port", {absl::StrCat(broker.ports[listener])});
    keys.Maybe(40, "transport", {broker.transports[listener]});
    DrawClientSettings(dice_, keys);
    if (dice_.Percent(25)) DrawLink(keys, "link.");
    const Duration start = dice_.Percent(25) ? UpTo(duration_) : 0s;
    if (start != 0s) keys.Set("start", Quoted(start));
    if (dice_.Percent(25)) keys.Set("spread", Quoted(UpTo(duration_ - start)));
    if (!keys.Has("count =")) keys.Drop("spread");
    has_disk_ |= keys.Has("persistence = true");
    Values filters(dice_.Any({0, 1, 1, 2, 3}));
    for (std::string& filter : filters) filter = DrawSubscription();
    if (!filters.empty()) keys.Set("subscribe", List(filters));
    Values series(dice_.Any({0, 1, 1, 1, 2, 3}));
    for (std::string& each : series) each = DrawSeries(duration_ - start);
    if (!series.empty()) keys.Set("publish", List(series));
    tables_ += keys.Under("clients." + Quoted(name));
  }

  std::string DrawSubscription() {
    Keys keys(dice_);
    keys.Any("topic", dice_.Percent(50) ? Topics()
                                        : Values{"'#'", "'t/#'", "'t/+'", "'+/{number}/#'", "'+/+'",
                                                 "'$share/g/#'", "'$share/{number}/t'"});
    keys.Maybe(85, "qos", {"0", "1", "2"});
    return keys.Inline();
  }

  std::string DrawSeries(Duration time_left) {
    Keys keys(dice_);
    DrawMessage(keys);
    const Duration every = std::max<Duration>(100us, time_left / dice_.Any({1, 3, 10, 40, 300}));
    const bool regular = dice_.Percent(70);
    if (regular) keys.Set("every", Quoted(every));
    keys.Maybe(regular ? 25 : 75, "count", {"1", "3", "25", "200", "3000"});
    if (dice_.Percent(regular ? 30 : 80) || every > time_left) {
      keys.Set("delay", Quoted(UpTo(time_left)));
    }
    return keys.Inline();
  }

  void AddFaults() {
    Keys keys(dice_);
    for (const char* family : {"network", "clocks", "disk", "hardware"}) {
      keys.Maybe(55, family, {"true", "true", "true", "false"});
    }
    for (const char* kind : {"delays", "splits", "loss", "refusals", "lookup_failures", "resets",
                             "half_open", "partitions", "drift", "tick_wrap", "clock_steps",
                             "stalls", "slow_disk", "disk_errors", "disk_full", "torn_writes"}) {
      keys.Maybe(12, kind, Switches());
    }
    Values victims(dice_.Any({0, 1, 1, 3}));
    for (std::string& victim : victims) victim = Quoted(AnyNode(dice_.Percent(30)));
    if (!victims.empty()) keys.Set("crash", "[" + absl::StrJoin(victims, ", ") + "]");
    const Duration every = std::max<Duration>(10ms, duration_ / dice_.Any({2, 5, 20, 100}));
    keys.Maybe(70, "every", {Quoted(every)});
    keys.Maybe(50, "longest", {"'1ms'", "'1s'", "'3m'", "'20m'", "'1d'", "'3650d'"});
    DropIdleFaults(keys);
    tables_ += keys.Under("faults");
  }

  // A setting that cannot take effect is bad input.
  void DropIdleFaults(Keys& keys) const {
    keys.Drop("hardware");
    for (const char* key : {"disk", "slow_disk", "disk_errors", "disk_full", "torn_writes"}) {
      if (!has_disk_) keys.Drop(key);
    }
    const auto on = [&](const std::string& kind, const std::string& family) {
      return keys.Has((keys.Has(kind + " =") ? kind : family) + " = true");
    };
    if (keys.Has("crash =") || on("partitions", "network") || on("clock_steps", "clocks") ||
        on("stalls", "clocks") || on("disk_full", "disk")) {
      return;
    }
    keys.Drop("longest");
    if (!on("resets", "network") && !on("half_open", "network")) keys.Drop("every");
  }

  void AddStep() {
    const std::string action =
        dice_.Any({"update", "stop", "start", "publish", "crash", "power-loss", "partition",
                   "partition", "stall", "clock-step", "wall-clock-step", "reset", "half-open"});
    const Broker& broker = dice_.AnyOf(brokers_);
    const bool one = dice_.Percent(30);
    std::string on = AnyNode(one);
    if (action == "update") on = broker.name;
    if (action == "publish") on = dice_.AnyOf(one ? clients_ : groups_);
    const Duration at = UpTo(duration_);
    Keys keys = Step(at, action, on);
    if (action == "update") {
      const size_t bare = keys.size();
      while (keys.size() == bare) DrawBrokerOptions(dice_, keys, broker.ports, 8);
    } else if (action == "publish") {
      DrawMessage(keys);
      keys.Maybe(60, "count", {"1", "5", "100"});
    } else if (action.ends_with("clock-step")) {
      const Duration by = dice_.Any<Duration>({0s, 1ms, 2s, 45s, 1h, 4800h, 87600h});
      keys.Set("by", Quoted(dice_.Percent(50) ? by : -by));
    } else if (action == "stop" && dice_.Percent(75)) {
      steps_.push_back(Step(at + UpTo(duration_ - at), "start", on).Inline());
    } else if (action == "crash" || action == "power-loss" || action == "stall" ||
               action == "partition") {
      const Duration part = UpTo(duration_);
      keys.Set("for", Quoted(dice_.Any<Duration>({part, part, 0s, 3ms, 2s, 3min, 87600h})));
    }
    if (action == "partition") {
      keys.Maybe(35, "from", {Quoted(AnyNode(/*one=*/true))});
      if (keys.Has("from = " + Quoted(on)) || keys.Has("from = " + Quoted(on + "-1")))
        keys.Drop("from");
      keys.Maybe(50, "direction", {"'both'", "'inbound'", "'outbound'"});
    }
    steps_.push_back(keys.Inline());
  }

  Keys Step(Duration at, const std::string& action, const std::string& on) {
    Keys keys(dice_);
    keys.Set("at", Quoted(at));
    keys.Set("do", Quoted(action));
    keys.Set("on", Quoted(on));
    return keys;
  }

  // A client and a broker of their own, which never crash. The client hears each of its own QoS 2
  // messages exactly once under any other fault, so what they can be expected to do is known.
  void AddWitness(bool calm) {
    Keys broker(dice_);
    Keys client(dice_);
    const uint64_t count = 3 + dice_.Below(18);  // All fit the client's window at once.
    client.Set("broker", "'court'");
    client.Set("version", "'3.1.1'");
    client.Set("clean_start", "false");
    client.Set("link", "{ latency = '1ms', jitter = 0, bandwidth = 0, buffer = 9999, loss = 0 }");
    client.Set("subscribe", "{ topic = 'w', qos = 2 }");
    Values series = {absl::StrCat("{ topic = 'w', qos = 2, size = 99, count = ", count, " }")};
    if (dice_.Percent(60)) {
      client.Set("expect.min_received", count);
      client.Set("expect.max_dropped", 0);
      broker.Set("expect", "{ max_dropped = 0, max_refusals = 0 }");
      if (calm) client.Set("expect.max_attempts", 1);
      if (calm) client.Set("expect.reconnected_within", 0);
      if (calm && duration_ > 0s) client.Set("expect.connected_by", "'5ms'");
    } else {
      out_.must_break = BreakRule(broker, client, series, count, calm && duration_ > 0s);
    }
    if (out_.must_break == kNeverIdleRule && dice_.Percent(30)) {
      root_.Set("waive", Quoted(std::exchange(out_.must_break, "")));
    }
    client.Set("publish", List(series));
    tables_ += broker.Under("broker.court") + client.Under("clients.witness");
  }

  // Returns the rule. `timed` says that the run has a duration, and no fault that delays anything.
  std::string BreakRule(Keys& broker, Keys& client, Values& series, uint64_t count, bool timed) {
    switch (dice_.Below(timed ? 9 : 6)) {
      case 0:
      case 1:
        client.Set("expect.min_received", count + 1);
        return "expect-min-received";
      case 2:
        broker.Set("max_packet_size", 99);
        return std::string(kNeverIdleRule);
      case 3:
        client.Set("expect.max_attempts", 0);
        return "expect-max-attempts";
      case 4:
        client.Set("expect.connected_by", Quoted(std::min<Duration>(duration_, 4ms)));
        return "expect-connected-by";
      case 5:
        series.emplace_back("{ topic = 'sent while offline', qos = 0 }");
        client.Set("expect.max_dropped", 0);
        return "expect-max-dropped";
      case 6:
        broker.Set("max_inflight_messages", 1);
        broker.Set("max_queued_messages", 1);
        broker.Set("expect.max_dropped", count - 3);
        return "expect-max-dropped";
      case 7:
        client.Set("count", 2);
        broker.Set("max_conn_rate", 1);
        broker.Set("expect.max_refusals", 0);
        return "expect-max-refusals";
      default:
        steps_.push_back(Step(10ms, "reset", "witness").Inline());
        client.Set("expect.reconnected_within", "'1s'");
        return "expect-reconnected-within";
    }
  }

  Dice& dice_;
  uint64_t largest_group_;
  Duration duration_{};
  bool has_disk_ = false;
  Keys root_{dice_};
  std::string tables_;
  Values steps_;
  std::vector<Broker> brokers_;
  Values groups_;
  Values clients_;  // One of each group.
  Generated out_;
};

}  // namespace

Generated Generate(uint64_t seed) {
  Dice dice(seed);
  uint64_t largest_group = dice.Any({1, 1, 2, 3, 3, 6, 6, 15, 40});
  if (dice.Percent(4)) largest_group = dice.Any({200, 200, 600, 3000});
  // Some draws ask for hours of work, such as a ping each second for ten years.
  const uint64_t budget = dice.Any({20'000, 100'000, 500'000}) + 200 * largest_group;
  while (true) {
    Generated drawn = Draft(dice, largest_group).Write();
    const absl::StatusOr<LoadedScenario> loaded = LoadScenario(kScenarioFile, drawn.files);
    if (!loaded.ok() || EstimateWork(*loaded->spec) <= budget) return drawn;
  }
}

}  // namespace dejanet::random_scenarios
