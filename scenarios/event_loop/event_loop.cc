#include "dejanet/scenarios/event_loop/event_loop.h"

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/harness/registry.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/event_loop/pipe.h"
#include "dejanet/scenarios/event_loop/rules.h"
#include "dejanet/scenarios/event_loop/timers.h"
#include "dejanet/scenarios/swarm/dice.h"
#include "dejanet/scenarios/swarm/step_line.h"

namespace dejanet::event_loop {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using swarm::Dice;

constexpr Name kOwner = "event-loop";
constexpr std::array<Name, 2> kNodeNames = {"left", "right"};
constexpr std::array<Name, 2> kPipeNames = {"pipe-1", "pipe-2"};
constexpr uint16_t kDatagramPort = 9;
constexpr uint16_t kFirstPort = 1001;  // Each pipe has the next.
constexpr size_t kWakeupCapacity = 256;
constexpr Duration kCalmPause = 20ms;
constexpr Duration kLongestDrain = 10s;

constexpr std::array kMarks = std::to_array<Name>(
    {"a timer cancels another", "a send is refused at its cap", "an error is overruled",
     "the wakeup channel fills", "a message ends at EOF", "a receive buffer reaches its cap",
     "bytes are unread at CLOSE", "a drain times out", "TLS data comes with EOF",
     "a loop shuts down with timers and connections", "a datagram arrives"});

PipePlan DrawPipe(const Dice& dice) {
  using enum MqttTransport;
  PipePlan plan;
  plan.transport = dice.Pick("transport", {1, 8}, {kTcp, kWs, kWs, kTls, kTls, kWss});
  plan.scrambled = dice.Flip("scrambled", {1, 3});
  plan.framing = dice.Any("framing", {Framing::kNone, Framing::kEachRead, Framing::kUntilEof});
  ConnectionOptions& options = plan.options;
  options.drain_timeout = dice.Pick<Duration>("drain", {1, 2}, {kLongestDrain, 1s, 1ms});
  if (plan.transport != kTcp) return plan;  // A handshake would not fit.
  options.receive_cap =
      dice.Pick<uint32_t>("receive-cap", {1, 3}, {options.receive_cap, 16, 128, 1000});
  options.send_cap = dice.Pick<uint32_t>("send-cap", {1, 4}, {options.send_cap, 1, 128, 1000});
  return plan;
}

std::string Describe(const PipePlan& plan) {
  const ConnectionOptions usual;
  std::string text = kTransportNames[static_cast<size_t>(plan.transport)];
  if (plan.scrambled) text += ", scrambled";
  if (plan.framing == Framing::kEachRead) text += ", a message for each read";
  if (plan.framing == Framing::kUntilEof) text += ", one message that ends at EOF";
  if (plan.options.receive_cap != usual.receive_cap) {
    text += ", receive cap " + std::to_string(plan.options.receive_cap);
  }
  if (plan.options.send_cap != usual.send_cap) {
    text += ", send cap " + std::to_string(plan.options.send_cap);
  }
  return text;
}

// Outlives its node's shutdowns.
class Machine final : private Handler {
 public:
  Machine(Sim& sim, Name name)
      : node_(&sim.AddNode(std::string(name.text()), [this](Node& node) { Boot(node); })),
        timers_(*node_) {}

  Node& node() const { return *node_; }
  Timers& timers() { return timers_; }

  void SendDatagram(const Machine& to) const {
    (void)datagrams_->SendTo(Network::AddressOf(to.node_->index(), kDatagramPort), kDatagram);
  }

  void ShutDownAndReboot() {
    Loop& loop = node_->loop();
    node_->sim().Sometimes("a loop shuts down with timers and connections",
                           timers_.live() > 0 && loop.connection_count() > 1);
    timers_.Forget();
    loop.Shutdown();
    CheckHolds(/*connections=*/0);
    node_->Crash();
    node_->sim().After({}, [this] { node_->Boot(); });
  }

  void CheckHolds(size_t connections) const {
    const Loop& loop = node_->loop();
    if (loop.timer_count() == timers_.live() && loop.connection_count() == connections) return;
    node_->Blame(kLoopHoards.name, "holds " + Counted(loop.timer_count(), "timer") + " and " +
                                       Counted(loop.connection_count(), "connection") +
                                       ", of which " + std::to_string(timers_.live()) + " and " +
                                       std::to_string(connections) + " are live");
  }

 private:
  static constexpr std::string_view kDatagram = "hello";

  void Boot(Node& node) {
    DEJANET_CHECK(node.loop().EnableWakeup(kWakeupCapacity) == Error::kNone);
    datagrams_ = *node.loop().Listen("", kDatagramPort, *this, {.transport = Transport::kDatagram});
  }

  void OnEvent(Connection& /*connection*/, const Event& event) override {
    const auto* datagram = std::get_if<event::Datagram>(&event);
    if (datagram == nullptr) return;
    node_->sim().Sometimes("a datagram arrives", true);
    if (datagram->bytes != kDatagram) node_->sim().Fail(kStreamCorrupt.name, "a datagram changed");
  }

  Connection* datagrams_ = nullptr;
  Node* node_;
  Timers timers_;
};

class Director final : private TraceObserver {
 public:
  explicit Director(Sim& sim) : sim_(&sim), dice_(sim.choices(), kOwner) {}

  void Run(const Options& options) {
    for (const Name mark : kMarks) sim_->Sometimes(mark, false);
    sim_->trace().Observe(*this);
    for (size_t i = 0; i < kGroups.size(); ++i) {
      has_group_[i] = sim_->choices().Maybe("feature", kGroups[i].name, kGroups[i].chance) != 0;
    }
    for (size_t i = 0; i < plans_.size(); ++i)
      plans_[i] = DrawPipe({sim_->choices(), kPipeNames[i]});
    const bool noise = dice_.Flip("noise", {1, 4});
    sim_->network().SetDefaultLink(
        {.buffer =
             dice_.Pick<uint32_t>("socket-buffer", {1, 2}, {LinkOptions().buffer, 4096, 256})});
    sim_->faults().Enable({.delays = noise,
                           .splits = noise,
                           .loss = noise,
                           .refusals = noise,
                           .lookup_failures = noise,
                           .tick_wrap = noise});
    const uint32_t steps = 1 + dice_.UpTo("steps", options.most_steps - 1);
    for (uint32_t i = 0; i < steps && !sim_->violation(); ++i) NextStep();
    if (!sim_->violation()) Finish();
  }

 private:
  // Kinds of step that a seed has or lacks together.
  enum Group : uint8_t { kTimers, kTraffic, kEndings, kPressure, kOddments, kClocks, kOutages };
  struct GroupInfo {
    Name name;
    Chance chance;
  };
  static constexpr std::array kGroups = std::to_array<GroupInfo>({{"timers", {2, 3}},
                                                                  {"traffic", {2, 3}},
                                                                  {"endings", {1, 2}},
                                                                  {"back-pressure", {1, 3}},
                                                                  {"oddments", {1, 3}},
                                                                  {"clock-faults", {1, 2}},
                                                                  {"outages", {1, 4}}});
  struct Kind {
    Group group;
    void (Director::*take)();
  };

  void NextStep() {
    // Each as often as it should come. Replay files hold places in this list: add at its end.
    static constexpr std::array kKinds = std::to_array<Kind>({{kTimers, &Director::Wait},
                                                              {kTimers, &Director::Wait},
                                                              {kTimers, &Director::AddTimer},
                                                              {kTimers, &Director::AddTimer},
                                                              {kTimers, &Director::AddTimer},
                                                              {kTimers, &Director::CancelTimer},
                                                              {kTraffic, &Director::Send},
                                                              {kTraffic, &Director::Send},
                                                              {kTraffic, &Director::Send},
                                                              {kEndings, &Director::EndPipe},
                                                              {kPressure, &Director::Press},
                                                              {kPressure, &Director::Press},
                                                              {kOddments, &Director::Wake},
                                                              {kOddments, &Director::Rearrange},
                                                              {kOddments, &Director::SendDatagram},
                                                              {kClocks, &Director::Disturb},
                                                              {kClocks, &Director::Disturb},
                                                              {kOutages, &Director::ShutDown},
                                                              {kOutages, &Director::Cut}});
    if (!sim_->choices().BeginStep("step", kOwner, number_)) return;
    const uint32_t place = dice_.UpTo("action", kKinds.size());
    if (place == 0 || !has_group_[kKinds[place - 1].group]) return;
    side_ = dice_.UpTo("node", 1);
    const auto pause =
        dice_.Pick<Duration>("pause", {1, 3}, {kCalmPause, 0ms, 0ms, 1ms, 3ms, 100ms});
    (this->*kKinds[place - 1].take)();
    // An application may make several calls between two polls.
    if (dice_.Flip("no-poll", {1, 4}) && machine().node().up()) return;
    sim_->RunFor(pause);
  }

  Machine& MachineOn(size_t side) {
    if (!machines_[side]) machines_[side].emplace(*sim_, kNodeNames[side]);
    return *machines_[side];
  }
  Machine& machine() { return MachineOn(side_); }

  // Puts the step on the timeline, and runs it as the node's code.
  void Do(std::string_view kind, const std::string& line, std::function<void()> action) {
    swarm::AddStepLine(machine().node(), kind, number_, line);
    machine().node().Run(std::move(action));
  }

  // The same on one end of a pipe, which is opened first if need be.
  void DoOnPipe(std::string_view kind, const std::string& line, std::function<void(End&)> action) {
    const size_t slot = dice_.Flip("pipe", {1, 4}) ? 1 : 0;
    Pipe*& pipe = current_[slot];
    if (pipe == nullptr || pipe->ends[0].ended() || pipe->ends[side_].ended()) pipe = &Open(slot);
    Do(kind, std::string(kPipeNames[slot].text()) + ": " + line,
       [end = &pipe->ends[side_], action = std::move(action)] { end->WhenReady(action); });
  }

  Pipe& Open(size_t slot) {
    Node& left = MachineOn(0).node();
    Node& right = MachineOn(1).node();
    const auto port = static_cast<uint16_t>(kFirstPort + pipes_.size());
    Pipe& pipe = pipes_.emplace_back(left, right, plans_[slot]);
    left.Note("opens " + std::string(kPipeNames[slot].text()) + ": " + Describe(plans_[slot]));
    right.Run([&pipe, port] { pipe.ends[1].Listen(port); });
    left.Run([&pipe, port] { pipe.ends[0].Dial(port); });
    return pipe;
  }

  void Wait() {
    const auto length = dice_.Any<Duration>("wait", {100ms, 1ms, 30ms, 250ms, 1s, 3s, 11s});
    Do("wait", DurationText(length) + " pass", [] {});
    sim_->RunFor(length);
  }

  void AddTimer() {
    using enum TimerPlan::Deed;
    TimerPlan plan;
    plan.period =
        dice_.Any<Duration>("period", {100ms, 100ms, 0ms, 1ms, 10ms, 20ms, 40ms, 1s, 24h});
    plan.mode.repeat = dice_.Flip("repeat", {3, 5});
    plan.mode.run_now = dice_.Flip("run-now", {1, 4});
    plan.firings = dice_.Any<uint32_t>("firings", {50, 1, 2, 5});
    plan.deed = dice_.Pick("deed", {1, 3}, {kNothing, kCancelOldest, kCancelNewest, kAddOneShot});
    constexpr std::array kDeeds = {"", ", that cancels the oldest", ", that cancels the newest",
                                   ", that adds a one-shot"};
    Do("timer",
       "adds a timer of " + DurationText(plan.period) +
           (plan.mode.repeat ? ", " + Counted(plan.firings, "time") : "") +
           (plan.mode.run_now ? ", run now" : "") + kDeeds[static_cast<size_t>(plan.deed)],
       [timers = &machine().timers(), plan] { timers->Add(plan); });
  }

  void CancelTimer() {
    const bool newest = dice_.Flip("newest", {1, 2});
    Do("cancel", newest ? "cancels its newest timer" : "cancels its oldest timer",
       [timers = &machine().timers(), newest] { timers->Cancel(newest); });
  }

  void Send() {
    auto size = dice_.Any<uint32_t>("size", {1, 5, 16, 17, 126, 128, 1000, 5000});
    size += dice_.Pick<uint32_t>("huge", {1, 40}, {0, 16'384, 70'000});
    const bool drains = dice_.Flip("drains", {1, 3});
    DoOnPipe("send", "sends " + Counted(size, "byte") + (drains ? " and drains" : ""),
             [size, drains](End& end) {
               end.Send(size);
               if (drains) end.Drain();
             });
  }

  void EndPipe() {
    switch (dice_.UpTo("ending", 3)) {
      case 0:
        return DoOnPipe("close", "closes", &End::Close);
      case 1:
        return DoOnPipe("drain", "drains", &End::Drain);
      case 2:
        return DoOnPipe("fail", "fails", [](End& end) { end.Fail(/*keep_open=*/false); });
      default:
        return DoOnPipe("fail", "fails, and overrules that", [](End& end) { end.Fail(true); });
    }
  }

  void Press() {
    const bool on = !dice_.Flip("off", {1, 3});
    if (dice_.Flip("hoard", {1, 2})) {
      DoOnPipe("hoard", on ? "stops consuming" : "consumes", [on](End& end) { end.Hoard(on); });
    } else {
      DoOnPipe("pause", on ? "is full" : "is not full", [on](End& end) { end.Pause(on); });
    }
  }

  void Wake() {
    const auto count = dice_.Any<uint32_t>("count", {1, 2, 5, 20});
    const auto size = dice_.Any<uint32_t>("size", {1, 0, 7, 40, 100, 200});
    DoOnPipe("wake", Counted(count, "wakeup") + " of " + Counted(size, "byte"),
             [count, size](End& end) { end.Wake(count, size); });
  }

  void Rearrange() {
    const uint32_t change = dice_.UpTo("change", 2);
    if (change == 0) return DoOnPipe("swap", "swaps its top layer", &End::SwapFraming);
    DoOnPipe("polls", change == 1 ? "wants polls" : "wants no polls",
             [change](End& end) { end.WantPolls(change == 1); });
  }

  void SendDatagram() {
    const Machine& to = MachineOn(1 - side_);
    Do("datagram", "sends a datagram", [from = &machine(), &to] { from->SendDatagram(to); });
  }

  void ShutDown() {
    // A stalled node would put it off, and then run later actions on a loop that is shut.
    if (machine().node().stalled()) return;
    Do("shutdown", "shuts down", [self = &machine()] { self->ShutDownAndReboot(); });
  }

  void Disturb() {
    Node& node = machine().node();
    const auto length = dice_.Any<Duration>(
        "length", {10ms, 1ms, 30ms, 99ms, 100ms, 101ms, 180ms, 200ms, 250ms, 1s, 5s});
    const uint32_t fault = dice_.UpTo("fault", 5);
    if (fault < 2) return sim_->faults().Stall(node, length);
    const Duration by = fault % 2 == 0 ? length : -length;
    if (fault < 4) {
      sim_->faults().StepClock(node, by);
    } else {
      sim_->faults().StepWallClock(node, by);
    }
  }

  void Cut() {
    const auto length = dice_.Pick<Duration>("partition", {1, 2}, {0s, 50ms, 2s, 15s});
    Node& node = machine().node();
    if (length == 0s) {
      sim_->faults().Reset(node);
    } else {
      sim_->faults().Partition(node, length);
    }
  }

  void Finish() {
    sim_->choices().set_cause({});
    sim_->faults().Heal();
    sim_->RunFor(kCalmPause);
    ForEachEnd(&End::Cooperate);
    sim_->RunFor(kLongestDrain + 1s);
    sim_->RunUntilIdle();
    ForEachEnd(&End::CheckComplete);
    ForEachEnd(&End::HangUp);
    sim_->HealAndSettle();
    for (std::optional<Machine>& each : machines_) {
      if (!each) continue;
      each->timers().CheckNoneOverdue();
      each->CheckHolds(/*connections=*/1);
    }
  }

  void ForEachEnd(const std::function<void(End&)>& action) {
    for (Pipe& pipe : pipes_) {
      for (End& end : pipe.ends) action(end);
    }
  }

  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    using enum TraceEvent::Kind;
    if (event.kind == kConnect) {
      if (event.stream >= by_stream_.size()) by_stream_.resize(event.stream + 1);
      by_stream_[event.stream] = &pipes_[event.value - kFirstPort];
    } else if (event.kind == kRead || event.kind == kBroken || event.kind == kDiscard) {
      by_stream_[event.stream]->ends[event.initiator ? 0 : 1].OnSocketEvent(event);
    }
  }

  Sim* sim_;
  Dice dice_;
  std::array<bool, kGroups.size()> has_group_{};
  std::array<PipePlan, kPipeNames.size()> plans_;
  std::array<std::optional<Machine>, 2> machines_;  // Each from its first use.
  std::deque<Pipe> pipes_;
  std::array<Pipe*, kPipeNames.size()> current_{};
  std::vector<Pipe*> by_stream_;
  uint64_t number_ = 0;  // Of the present step, and the node that takes it.
  size_t side_ = 0;
};

[[maybe_unused]] const bool kRegistered =
    Register({.name = "event-loop", .order = 30, .rules = CopyRules(kRules)});

}  // namespace

void Run(Sim& sim, const Options& options) { sim.Make<Director>(sim).Run(options); }

}  // namespace dejanet::event_loop
