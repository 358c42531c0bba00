#include "dejanet/sim/faults.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/disk.h"
#include "dejanet/sim/machine.h"
#include "dejanet/sim/net/stream.h"
#include "dejanet/sim/sim.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

constexpr uint64_t kMostDriftPpm = 20'000;  // An uncalibrated RC oscillator.
constexpr uint64_t kMostMsBeforeWrap = 30'000;
// So that a clock neither overflows nor reads a date before 1970, however many steps add up.
constexpr Duration kMostClockError = std::chrono::years(50);

// As much of a step as a clock can take that is `error` ahead of true time.
Duration Bounded(Duration step, Duration error) {
  return std::clamp(step, std::min(-kMostClockError - error, Duration::zero()),
                    std::max(kMostClockError - error, Duration::zero()));
}

uint64_t WholeMs(Duration duration) { return std::max<int64_t>(1, duration / milliseconds(1)); }

// By number. It is filled in before any code runs, since RegisterFault() comes before main().
constinit std::array<FaultInfo, kMostFaults> fault_infos = {{
    {"delay", "bytes arrive late: later writes merge with them, later datagrams overtake"},
    {"split", "one write arrives in pieces"},
    {"short-write", "the socket takes only part of a write"},
    {"loss", "a segment waits for its retransmission, or a datagram is lost"},
    {"duplicate", "a datagram arrives twice"},
    {"refusal", "a connection is refused although the peer listens"},
    {"lookup-failure", "a name lookup fails"},
    {"reset", "a connection is reset, losing the bytes in transit"},
    {"half-open", "a connection goes dead and neither end is told"},
    {"partition", "a node is cut off in both directions for a while"},
    {"one-way-partition", "a node can only send, or only receive, for a while"},
    {"drift", "a node's clocks run fast or slow"},
    {"tick-wrap", "a node boots just before its 32-bit millisecond tick wraps"},
    {"clock-step", "a node's monotonic clock jumps either way"},
    {"wall-clock-step", "a node's wall clock jumps either way"},
    {"stall", "a node runs no code for a while"},
    {"crash", "a node's process dies, its sockets close, and it restarts"},
    {"power-loss", "a node dies without a word to its peers, and reboots"},
    {"lost-write", "a power loss undoes all that was written to the disk but not synced"},
    {.name = "torn-write",
     .summary = "a power loss leaves some pieces of it, and garbage in others",
     .invited_by = &FaultOptions::torn_writes},
    {"slow-sync", "the disk takes longer to sync"},
    {"disk-error", "a write, erase or sync fails"},
    {"disk-full", "a disk takes no writes for a while"},
}};

}  // namespace

const FaultInfo& InfoOf(Fault fault) { return fault_infos.at(static_cast<size_t>(fault)); }

std::vector<Fault> AllFaults() {
  std::vector<Fault> faults;
  for (size_t i = 0; i < kMostFaults; ++i) {
    if (!fault_infos[i].name.text().empty()) faults.push_back(static_cast<Fault>(i));
  }
  return faults;
}

bool RegisterFault(Fault fault, const FaultInfo& info) {
  for (const Fault other : AllFaults())
    DEJANET_CHECK(other != fault && InfoOf(other).name.text() != info.name.text());
  fault_infos.at(static_cast<size_t>(fault)) = info;
  return true;
}

FaultOptions FaultOptions::Network() {
  return {.delays = true,
          .splits = true,
          .loss = true,
          .refusals = true,
          .lookup_failures = true,
          .resets = true,
          .half_open = true,
          .partitions = true};
}

FaultOptions FaultOptions::NetworkAndClocks() {
  FaultOptions options = Network();
  options.drift = options.tick_wrap = options.clock_steps = options.stalls = true;
  return options;
}

FaultOptions FaultOptions::WithHardware() const {
  FaultOptions options = *this;
  options.drift = options.tick_wrap = options.torn_flash = options.watchdog_resets = true;
  options.uart_overruns = options.interrupt_latency = options.modem_outages = true;
  return options;
}

FaultOptions FaultOptions::WithPackets() const {
  FaultOptions options = *this;
  options.frame_loss = options.frame_repeats = options.frame_reordering = true;
  options.frame_delays = options.link_drops = options.lease_expiry = true;
  return options;
}

void Faults::Enable(FaultOptions options) {
  options_ = std::move(options);
  ++enablings_;
  sim_->engine().ClearOdds();
  sim_->choices().set_cause({});
  if (options_.delays) EnablePerOperation(Fault::kDelay, 50);
  if (options_.splits) {
    EnablePerOperation(Fault::kSplit, 20);
    EnablePerOperation(Fault::kShortWrite, 20);
  }
  if (options_.loss) {
    EnablePerOperation(Fault::kLoss, 200);
    EnablePerOperation(Fault::kDuplicate, 50);
  }
  if (options_.refusals) EnablePerOperation(Fault::kRefusal, 16);
  if (options_.lookup_failures) EnablePerOperation(Fault::kLookupFailure, 16);
  if (options_.tick_wrap) EnablePerOperation(Fault::kTickWrap, 8);
  if (options_.drift) DriftClocks();
  if (options_.resets) EnableTimed(Fault::kReset);
  if (options_.half_open) EnableTimed(Fault::kHalfOpen);
  if (options_.partitions) {
    EnableTimed(Fault::kPartition);
    EnableTimed(Fault::kOneWayPartition);
  }
  if (options_.clock_steps) {
    EnableTimed(Fault::kClockStep);
    EnableTimed(Fault::kWallClockStep);
  }
  if (options_.stalls) EnableTimed(Fault::kStall);
  if (options_.slow_disk) EnablePerOperation(Fault::kSlowSync, 50);
  if (options_.disk_errors) EnablePerOperation(Fault::kDiskError, 200);
  if (options_.disk_full) EnableTimed(Fault::kDiskFull);
  if (!options_.crash.empty()) {
    EnableTimed(Fault::kCrash);
    EnableTimed(Fault::kPowerLoss);
  }
  EnableHardware();
  NoteEnabled();
}

// DrawIntensity() has noted the rest. These may be asked for and yet draw nothing.
void Faults::NoteEnabled() {
  for (size_t i = 0; i < kMostFaults; ++i) {
    for (const auto option : {fault_infos[i].enabled_by, fault_infos[i].invited_by}) {
      if (option != nullptr && options_.*option) ever_enabled_.set(i);
    }
  }
}

void Faults::EnableHardware() {
  machines_.clear();
  for (NodeIndex i = 0; i < sim_->node_count(); ++i) {
    if (sim_->node(i).hardware() != nullptr) machines_.emplace_back(sim_->node(i));
  }
  std::vector<Fault> timed;
  for (const Fault fault : AllFaults()) {
    const FaultInfo& info = InfoOf(fault);
    if (info.enabled_by == nullptr || !(options_.*info.enabled_by)) continue;
    if (info.one_in == 0) {
      timed.push_back(fault);
    } else {
      EnablePerOperation(fault, info.one_in);
    }
  }
  if (machines_.empty()) return;
  for (const Fault fault : timed) EnableTimed(fault);
}

void Faults::Heal() {
  Enable({});
  ++healings_;
  sim_->trace().Add({.kind = TraceEvent::Kind::kHeal});
  for (NodeIndex i = 0; i < sim_->node_count(); ++i) {
    Node& node = sim_->node(i);
    if (node.stalled()) node.Stall(Duration::zero());
    if (node.host().has_disk()) {
      node.disk().FillUntil({});
      node.disk().AtWrite(0, nullptr);
    }
    if (node.hardware() != nullptr) node.hardware()->Heal();
    node.Boot();
  }
  sim_->network().Heal();
}

// How many times its base rate the fault strikes at in this run: 0, 1 or 4.
uint64_t Faults::DrawIntensity(Fault fault) {
  // Duplicates come with `loss` unasked, and most scenarios have no datagrams.
  if (fault != Fault::kDuplicate) ever_enabled_.set(static_cast<size_t>(fault));
  const uint64_t level = sim_->choices().Maybe(kIntensityPurpose, InfoOf(fault).name, {3, 4}, 2);
  return level * level;
}

void Faults::EnablePerOperation(Fault fault, uint32_t one_in) {
  sim_->engine().SetOdds(fault, {static_cast<uint32_t>(DrawIntensity(fault)), one_in});
}

void Faults::EnableTimed(Fault fault) {
  if (const uint64_t intensity = DrawIntensity(fault))
    ScheduleNext(fault, options_.every / intensity);
}

void Faults::ScheduleNext(Fault fault, Duration mean_gap) {
  const uint64_t gap_ms =
      sim_->choices().Maybe("gap", InfoOf(fault).name, kAlways, 2 * WholeMs(mean_gap));
  if (gap_ms == 0) return;
  sim_->InBackground(milliseconds(gap_ms), [this, fault, mean_gap, enabling = enablings_] {
    if (enabling != enablings_) return;
    ScheduleNext(fault, mean_gap);
    StrikeAtRandom(fault);
  });
}

void Faults::StrikeAtRandom(Fault fault) {
  Choices& choices = sim_->choices();
  uint64_t ordinal = 0;
  if (sim_->node_count() == 0 || !choices.BeginStep(InfoOf(fault).name, kFaultOwner, ordinal))
    return;
  const bool kills = fault == Fault::kCrash || fault == Fault::kPowerLoss;
  const bool of_hardware = InfoOf(fault).enabled_by != nullptr;
  const auto* group = kills ? &options_.crash : of_hardware ? &machines_ : nullptr;
  const size_t candidates = group != nullptr ? group->size() : sim_->node_count();
  const auto victim =
      static_cast<NodeIndex>(choices.Uniform("victim", kFaultOwner, candidates - 1));
  Node& node = group != nullptr ? (*group)[victim].get() : sim_->node(victim);
  if (!node.up()) return;
  if (fault == Fault::kReset || fault == Fault::kHalfOpen) return Disconnect(node, fault);

  const Duration length = DrawLength(fault, node);
  if (node.hardware() != nullptr && (of_hardware || fault == Fault::kPowerLoss)) {
    return node.hardware()->Strike(fault, length, options_);
  }
  if (fault == Fault::kDiskFull) {
    if (node.host().has_disk()) FillDisk(node, length);
    return;
  }
  if (fault == Fault::kPowerLoss && options_.torn_writes && node.host().has_disk()) {
    const uint64_t write = choices.Uniform("at-write", node.id(), 3);
    if (write != 0 && choices.Uniform("in-sync", node.id(), 1) != 0) {
      return node.disk().AtSync([this, &node, length] { CutPower(node, length); });
    }
    if (write != 0) return CutPowerAtWrite(node, write, length);
  }
  if (kills) return Kill(node, fault, length);
  if (fault == Fault::kStall) return Stall(node, length);
  if (fault == Fault::kPartition) return Partition(node, length);
  const bool other_way = choices.Uniform("direction", node.id(), 1) != 0;
  if (fault == Fault::kClockStep) return StepClock(node, other_way ? -length : length);
  if (fault == Fault::kWallClockStep) return StepWallClock(node, other_way ? -length : length);
  Partition(node, length, other_way ? Direction::kInbound : Direction::kOutbound);
}

// As many are brief as are long: the scale is drawn first.
Duration Faults::DrawLength(Fault fault, const Node& node) {
  constexpr uint64_t kScales = 3;
  const uint64_t scale = sim_->choices().Uniform("scale", node.id(), kScales - 1);
  const uint64_t longest =
      std::max<uint64_t>(1, WholeMs(options_.longest) >> 4 * (kScales - 1 - scale));
  return milliseconds(1 + sim_->choices().Uniform(InfoOf(fault).name, node.id(), longest - 1));
}

void Faults::DriftClocks() {
  const Chance chance{static_cast<uint32_t>(DrawIntensity(Fault::kDrift)), 4};
  for (NodeIndex i = 0; i < sim_->node_count(); ++i) {
    Node& node = sim_->node(i);
    const auto draw =
        static_cast<int32_t>(sim_->choices().Maybe("drift", node.id(), chance, 2 * kMostDriftPpm));
    if (draw == 0) continue;
    const int32_t ppm = draw % 2 == 0 ? -draw / 2 : (draw + 1) / 2;
    sim_->engine().Struck(Fault::kDrift, i, kNoNode, std::to_string(ppm) + " ppm");
    node.SetDrift(ppm);
  }
}

void Faults::Boot(Node& node) {
  if (node.up()) return;
  const uint64_t ms_to_wrap = sim_->engine().Roll(Fault::kTickWrap, node.id(), kMostMsBeforeWrap);
  if (ms_to_wrap == 0) return node.Boot();
  sim_->engine().Struck(Fault::kTickWrap, node.index(), kNoNode,
                        "in " + DurationText(milliseconds(ms_to_wrap)));
  node.Boot(milliseconds((uint64_t{1} << 32) - ms_to_wrap));
}

void Faults::Partition(Node& node, Duration duration, Direction direction) {
  Cut(node, nullptr, duration, direction);
}

void Faults::Partition(Node& a, Node& b, Duration duration, Direction as_seen_by_a) {
  Cut(a, &b, duration, as_seen_by_a);
}

void Faults::Cut(Node& node, Node* other, Duration duration, Direction direction) {
  const char* what = direction == Direction::kBoth      ? ""
                     : direction == Direction::kInbound ? "receives nothing "
                                                        : "sends nothing ";
  sim_->engine().Struck(direction == Direction::kBoth ? Fault::kPartition : Fault::kOneWayPartition,
                        node.index(), other == nullptr ? kNoNode : other->index(),
                        what + ("for " + DurationText(duration)));
  const auto change = [this, near = &node.host(), far = other == nullptr ? nullptr : &other->host(),
                       direction](void (Network::*operation)(Host*, Host*)) {
    if (direction != Direction::kInbound) (sim_->network().*operation)(near, far);
    if (direction != Direction::kOutbound) (sim_->network().*operation)(far, near);
  };
  change(&Network::Cut);
  sim_->InBackground(duration, [this, change, healing = healings_] {
    if (healing == healings_) change(&Network::Mend);
  });
}

void Faults::Disconnect(Node& node, Fault fault) {
  const std::vector<StreamEnd*> connections = node.host().Connections();
  if (connections.empty()) return;
  StreamEnd& end =
      *connections[sim_->choices().Uniform("connection", node.id(), connections.size() - 1)];
  sim_->engine().Struck(fault, node.index(), end.far().host->index());
  if (fault == Fault::kReset) return end.Reset();
  end.Sever();
}

void Faults::Crash(Node& node, Duration down_for) { Kill(node, Fault::kCrash, down_for); }

void Faults::CutPower(Node& node, Duration down_for) { Kill(node, Fault::kPowerLoss, down_for); }

void Faults::CutPowerAtWrite(Node& node, uint64_t n, Duration down_for) {
  node.disk().AtWrite(n, [this, &node, down_for] { CutPower(node, down_for); });
}

void Faults::FillDisk(Node& node, Duration duration) {
  sim_->engine().Struck(Fault::kDiskFull, node.index(), kNoNode, "for " + DurationText(duration));
  node.disk().FillUntil(After(sim_->now(), duration));
}

void Faults::Kill(Node& node, Fault fault, Duration down_for) {
  if (!node.up()) return;
  sim_->engine().Struck(fault, node.index(), kNoNode, "down for " + DurationText(down_for));
  if (fault == Fault::kCrash) {
    node.Crash();
  } else {
    node.CutPower();
  }
  sim_->InBackground(down_for, [this, &node, healing = healings_, cause = sim_->choices().cause()] {
    sim_->choices().set_cause(cause);
    if (healing == healings_) Boot(node);
  });
}

void Faults::Stall(Node& node, Duration duration) {
  if (!node.up() || node.stalled() || node.hardware() != nullptr) return;
  sim_->engine().Struck(Fault::kStall, node.index(), kNoNode, "for " + DurationText(duration));
  node.Stall(duration);
}

void Faults::StepClock(Node& node, Duration by) {
  // Linux promises a program that its monotonic clock never goes back.
  if (node.hardware() != nullptr || (node.machine() != nullptr && by < Duration::zero())) return;
  by = Bounded(by, node.Now() - sim_->now());
  sim_->engine().Struck(Fault::kClockStep, node.index(), kNoNode, "by " + DurationText(by));
  node.StepClock(by);
}

void Faults::StepWallClock(Node& node, Duration by) {
  const WallTime true_date = sim_->date() + sim_->now().time_since_epoch();
  by = Bounded(by, node.host().WallNow() - true_date);
  sim_->engine().Struck(Fault::kWallClockStep, node.index(), kNoNode, "by " + DurationText(by));
  node.StepWallClock(by);
}

}  // namespace dejanet
