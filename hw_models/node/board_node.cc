#include "dejanet/hw_models/node/board_node.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "dejanet/core/base/check.h"
#include "dejanet/harness/registry.h"
#include "dejanet/hw_models/node/modem.h"
#include "dejanet/hw_models/node/packet_adapter.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/console/input.h"
#include "dejanet/sim/console/reports.h"

namespace dejanet::hw {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr Duration kSlice = milliseconds(1);
constexpr Duration kTickPeriod = milliseconds(int64_t{1} << 32);
constexpr size_t kLongestLine = 500;
constexpr uint64_t kMostLatencyMicroseconds = 200;
constexpr uint64_t kKindsOfGarbage = 16;
constexpr uint64_t kMostBytesLost = 8;
constexpr uint64_t kMostInstructionsToWait = 100'000;
constexpr uint64_t kMostOperationsToWait = 48;

Fault OutageOf(AdapterKind kind) { return kind == AdapterKind::kModem ? kModemOutage : kLinkDrop; }

void RegisterPacketFaults() {
  constexpr uint32_t kOneFrameIn = 50;
  RegisterFault(kFrameLoss, {"frame-loss", "a frame to or from a board's own IP stack is lost",
                             &FaultOptions::frame_loss, kOneFrameIn});
  RegisterFault(kFrameRepeat, {"frame-repeat", "such a frame arrives twice",
                               &FaultOptions::frame_repeats, kOneFrameIn});
  RegisterFault(kFrameReordering, {"frame-reordering", "such a frame is overtaken by the next",
                                   &FaultOptions::frame_reordering, kOneFrameIn});
  RegisterFault(kFrameDelay, {"frame-delay", "such a frame is late, and so are those behind it",
                              &FaultOptions::frame_delays, kOneFrameIn});
  RegisterFault(kLinkDrop, {"link-drop", "a board's Ethernet or SLIP link is down for a while",
                            &FaultOptions::link_drops});
  RegisterFault(kLeaseExpiry, {"lease-expiry", "a board's DHCP lease is brief, and is not renewed",
                               &FaultOptions::lease_expiry, /*one_in=*/8});
}

bool RegisterBoards() {
  RegisterPacketFaults();
  RegisterFault(
      kTornFlash,
      {.name = "torn-flash",
       .summary = "a board's flash write or erase is cut short, with only some bits changed",
       .invited_by = &FaultOptions::torn_flash});
  RegisterFault(kWatchdogReset, {"watchdog-reset", "a board restarts at once, and keeps its RAM",
                                 &FaultOptions::watchdog_resets});
  RegisterFault(kUartOverrun, {"uart-overrun", "a board's UART loses bytes from its adapter",
                               &FaultOptions::uart_overruns, /*one_in=*/1000});
  RegisterFault(kInterruptLatency,
                {"interrupt-latency", "a board's interrupt handlers start late for a while",
                 &FaultOptions::interrupt_latency});
  RegisterFault(kModemOutage, {"modem-outage", "a board's modem loses its network for a while",
                               &FaultOptions::modem_outages});
  Register({.name = "boards",
            .order = 50,
            .rules = {{kFirmwareExitRule, "", "Firmware does not exit with a status other than 0."},
                      {kFirmwareDeadRule, "",
                       "Firmware does not hang or keep rebooting once the faults have healed."}}});
  Registry cpus{.name = "cpus", .order = 70};
  for (const FailureRule& rule : kFailureRules) cpus.rules.push_back({rule.name, "", rule.summary});
  return Register(std::move(cpus));
}

[[maybe_unused]] const bool kRegistered = RegisterBoards();

}  // namespace

BoardNode::BoardNode(Sim& sim, std::string name, std::shared_ptr<const Image> image,
                     BoardNodeOptions options)
    : sim_(&sim),
      board_(std::move(image), {.start = sim.now(), .handle_faults = options.handle_faults}),
      adapter_kind_(options.adapter.value_or(board_.image().board().adapter)),
      label_(options.label) {
  DEJANET_CHECK(board_.image().board().CanHave(adapter_kind_));
  sim.AddNode(std::move(name), [this, options = std::move(options)](Node& node) {
    if (node_ == nullptr) SetUp(node, options);
    Boot();
  });
  sim.engine().AddPeaks([this](Peaks& peaks) {
    const MemoryUse use = board_.memory_use();
    peaks[label_].Raise({.flash = use.flash, .stack = use.peak_stack, .heap = use.peak_heap});
  });
  if (sim.engine().collects_states()) WatchEdges();
}

// The boards that run one image share its states.
void BoardNode::WatchEdges() {
  constexpr size_t kEdgeBits = 1 << 16;
  edges_.resize(kEdgeBits);
  board_.CollectEdges(edges_);
  sim_->engine().OnCoverage([this](Coverage& /*coverage*/) {
    const uint64_t image = Name(label_).hash();
    for (size_t edge = 0; edge < edges_.size(); ++edge) {
      if (edges_[edge]) sim_->engine().Reach(Mix(image, edge));
    }
  });
}

void BoardNode::SetUp(Node& node, const BoardNodeOptions& options) {
  node_ = &node;
  node.set_machine(this);
  board_.AttachSemihostingConsole(this);
  if (!board_.uarts().empty()) board_.uart(0).Attach(this);
  board_.set_serial_number(Ipv4Of(node.index()));
  Connect(options);
  if (board_.flash() == nullptr) return;
  board_.flash()->OnOperation([this](const NorFlash::Operation&) {
    if (pending_cut_.flash_operations > 0 && --pending_cut_.flash_operations == 0)
      board_.RequestStop();
  });
}

void BoardNode::Connect(const BoardNodeOptions& options) {
  const BoardSpec& spec = board_.image().board();
  const GatewayOptions gateway{options.default_host, options.listens};
  if (adapter_kind_ == AdapterKind::kModem) {
    adapter_ = std::make_unique<Modem>(*node_, board_.uart(1), options.default_host, spec.modem);
  } else if (adapter_kind_ == AdapterKind::kSlip) {
    adapter_ = MakeSlipAdapter(*node_, board_.uart(1), spec.slip, gateway);
  } else if (adapter_kind_ == AdapterKind::kEthernet) {
    adapter_ = MakeEthernetAdapter(*node_, *board_.ethernet(), gateway);
  }
}

void BoardNode::NameUnpluggedEthernet() {
  const EthernetMac* mac = board_.ethernet();
  if (mac == nullptr || !mac->is_used() || adapter_kind_ == AdapterKind::kEthernet) return;
  if (std::exchange(named_unplugged_, true)) return;
  constexpr std::string_view kText =
      R"(its Ethernet, which has no cable without adapter = "ethernet")";
  node_->Note(std::string("uses ").append(kText));
  sim_->trace().CountNotJudged(node_->index(), kText);
}

void BoardNode::Boot() {
  const bool had_power = std::exchange(keeps_ram_, false);
  if (!had_power) {
    const uint64_t garbage = sim_->choices().Uniform("garbage", node_->id(), kKindsOfGarbage);
    board_.PowerCycle(0, sim_->now(), garbage);
    const auto& parts = board_.image().board().peripherals;
    if (std::ranges::count(parts, &kStm32Rng, &PeripheralSpec::kind) > 0) {
      const uint64_t entropy = sim_->choices().Uniform("entropy", node_->id(), UINT32_MAX);
      board_.Seed(Mix(node_->id().hash() + boots_, entropy));
    }
  }
  booted_at_ = node_->Now();
  if (const Duration uptime = booted_at_.time_since_epoch(); uptime > Duration::zero()) {
    const Duration to_wrap = kTickPeriod - uptime % kTickPeriod;
    board_.WrapCountersAfter(to_wrap);
    if (!board_.image().rtos().tick_setters.empty() &&
        sim_->choices().Maybe("rtos-tick", node_->id(), {7, 8}) != 0) {
      board_.WrapRtosTickAfter(to_wrap);
    }
  }
  ++boots_;
  halted_ = power_due_ = typing_ = false;
  const bool shares_reset =
      adapter_kind_ == AdapterKind::kModem && board_.image().board().modem_shares_reset;
  if (adapter_ && had_power && !shares_reset) {
    adapter_->OutliveReset();
  } else if (adapter_) {
    adapter_->PowerOn();
  }
  node_->host().Wake();
}

Time BoardNode::Poll() {
  CatchUp();
  if (power_due_) {
    sim_->faults().CutPower(*node_, pending_cut_.down_for);
    return kNever;
  }
  if (restarted_) {
    ++futile_resets_;
    // To its peers and the monitors, a reset is a brief loss of power.
    node_->CutPower();
    keeps_ram_ = true;
    sim_->After({}, [this] { node_->Boot(); });
    return kNever;
  }
  if (node_->input() != nullptr && !board_.uarts().empty()) TypeCommand(*node_->input());
  NameUnpluggedEthernet();
  Time next = kNever;
  if (adapter_) {
    next = adapter_->Poll();
    if (adapter_->connected()) futile_resets_ = 0;
    RollOverrun();
  }
  return std::min(next, After(board_.NextWork(), kSlice));
}

// The console has flow control, so firmware that never reads it takes nothing.
void BoardNode::TypeCommand(Input& input) {
  Uart& console = board_.uart(0);
  if (typing_ && console.waiting() == 0) {
    typing_ = false;
    input.Take();
  }
  if (typing_ || input.empty()) return;
  typing_ = true;
  console.Send(input.Next()->text() + '\n');
}

void BoardNode::CatchUp() {
  for (Stop stop = Stop::kNone; stop != Stop::kTime && !halted_;) {
    const RunLimits limits{.until = sim_->now(),
                           .instructions = pending_cut_.instruction - board_.instructions()};
    stop = debugger_ != nullptr ? debugger_->Run(board_, limits) : board_.Run(limits);
    OnStop(stop);
  }
}

void BoardNode::OnStop(Stop stop) {
  switch (stop) {
    case Stop::kInstructions:
    case Stop::kRequested:
      halted_ = power_due_ = true;
      return;
    case Stop::kSoftwareReset:
    case Stop::kWatchdogReset:
      EndLine();
      if (std::exchange(restarted_, true)) return;
      return node_->Note(stop == Stop::kSoftwareReset ? "resets itself" : "its watchdog runs out");
    case Stop::kExited:
      EndLine();
      halted_ = true;
      if (board_.exit_status() == 0) return node_->Note("exits");
      return node_->Blame(kFirmwareExitRule,
                          absl::StrCat("exited with status ", board_.exit_status()));
    case Stop::kFailed:
      EndLine();
      halted_ = true;
      if (board_.failure().value().kind == FailureKind::kNotModelled) {
        return sim_->GiveUp(board_.failure().value().rule(),
                            std::string(node_->name()) + ": " + board_.DescribeFailure());
      }
      return sim_->Fail({.rule = std::string(board_.failure().value().rule()),
                         .detail = std::string(node_->name()) + ": " + board_.DescribeFailure(),
                         .subject = std::string(node_->name())});
    default:
      return;
  }
}

void BoardNode::Halt() {
  CatchUp();
  // A board that has reset itself is already printing the lines of its next boot.
  if (!restarted_) {
    // Half a report would name another message.
    if (line_.starts_with(kReportPrefix)) line_.clear();
    EndLine();
  }
  if (adapter_) adapter_->TraceInput();
  TearFlash();
  halted_ = true;
  restarted_ = false;
  pending_cut_ = {};
}

void BoardNode::TearFlash() {
  NorFlash* flash = board_.flash();
  if (flash == nullptr || !flash->operation()) return;
  const NorFlash::Operation operation = *flash->operation();
  const uint64_t tear = sim_->choices().Maybe("tear", node_->id(), {7, 8}, UINT16_MAX);
  flash->Interrupt(tear);
  if (tear == 0) return;
  Struck(kTornFlash, absl::StrCat(operation.is_erase ? "erase" : "write", " at 0x",
                                  absl::Hex(operation.range.base)));
}

void BoardNode::SetDrift(int32_t ppm) {
  CatchUp();
  board_.SetClockError(ppm);
}

void BoardNode::Strike(Fault fault, Duration length, const FaultOptions& options) {
  if (fault == Fault::kPowerLoss) return AimPowerLoss(length, options.torn_flash);
  if (fault == kWatchdogReset) return ResetByWatchdog();
  if (fault == kModemOutage || fault == kLinkDrop) {
    if (fault == OutageOf(adapter_kind_)) LoseNetwork(length);
    return;
  }
  const uint64_t latency =
      sim_->choices().Uniform("latency", node_->id(), kMostLatencyMicroseconds);
  if (latency > 0) DelayInterrupts(microseconds(latency), length);
}

// A moment picked by the clock would nearly always find the CPU asleep.
void BoardNode::AimPowerLoss(Duration down_for, bool at_flash) {
  Choices& choices = sim_->choices();
  if (at_flash) {
    const uint64_t n = choices.Maybe("at-flash", node_->id(), {1, 2}, kMostOperationsToWait);
    if (n > 0) return CutPowerAtFlashOperation(n, down_for);
  }
  const uint64_t n = choices.Maybe("at-instruction", node_->id(), {3, 4}, kMostInstructionsToWait);
  if (n > 0) return CutPowerAfter(n, down_for);
  sim_->faults().CutPower(*node_, down_for);
}

void BoardNode::CutPowerAfter(uint64_t instructions, Duration down_for) {
  CatchUp();
  pending_cut_ = {.instruction = board_.instructions() + instructions, .down_for = down_for};
  node_->host().Wake();
}

void BoardNode::CutPowerAtFlashOperation(uint64_t n, Duration down_for) {
  CatchUp();
  pending_cut_ = {.flash_operations = n, .down_for = down_for};
  node_->host().Wake();
}

void BoardNode::ResetByWatchdog() {
  if (!node_->up()) return;
  Struck(kWatchdogReset, "");
  node_->CutPower();
  board_.Reset();
  keeps_ram_ = true;
  sim_->faults().Boot(*node_);
}

void BoardNode::DelayInterrupts(Duration latency, Duration duration) {
  CatchUp();
  Struck(kInterruptLatency, "of " + DurationText(latency) + " for " + DurationText(duration));
  SetLatency(latency);
  latency_until_ = After(sim_->now(), duration);
  node_->host().Wake();
  sim_->InBackground(duration, [this] {
    if (sim_->now() != latency_until_) return;
    CatchUp();
    SetLatency({});
    node_->host().Wake();
  });
}

// Lost bytes are a fault of their own, which a scenario may not have asked for.
void BoardNode::SetLatency(Duration latency) {
  board_.SetInterruptLatency(latency);
  const Duration previous = std::exchange(latency_, latency);
  if (!adapter_) return;
  if (latency > Duration::zero()) return adapter_->set_patient(true);
  if (previous == Duration::zero()) return;
  // A handler may still be waiting to start.
  sim_->InBackground(previous + kSlice, [this] {
    if (latency_ > Duration::zero()) return;
    CatchUp();
    adapter_->set_patient(false);
    node_->host().Wake();
  });
}

void BoardNode::LoseNetwork(Duration duration) {
  if (!adapter_) return;
  Struck(OutageOf(adapter_kind_), "for " + DurationText(duration));
  adapter_->LoseNetworkUntil(After(sim_->now(), duration));
}

void BoardNode::Heal() {
  CatchUp();
  // A power loss that has already stopped the board goes ahead, and is brief.
  pending_cut_ = {};
  SetLatency({});
  if (adapter_) adapter_->Heal();
  node_->host().Wake();
}

void BoardNode::RollOverrun() {
  if (adapter_->uart() == nullptr || adapter_->uart()->waiting() == 0) return;
  Uart& uart = *adapter_->uart();
  const uint64_t count = sim_->engine().Roll(kUartOverrun, node_->id(),
                                             std::min<uint64_t>(uart.waiting(), kMostBytesLost));
  if (count == 0) return;
  Struck(kUartOverrun, absl::StrCat("loses ", count, count == 1 ? " byte" : " bytes"));
  uart.Overrun(count);
  adapter_->OnUartOverrun();
}

void BoardNode::OnByte(uint8_t byte) {
  if (byte != '\n' && byte != '\r') line_ += static_cast<char>(byte);
  const size_t longest = line_.starts_with(kReportPrefix) ? kLongestReport : kLongestLine;
  if (byte == '\n') return EndLine();
  if (line_.size() == longest) EndLine();
}

void BoardNode::EndLine() {
  if (line_.empty()) return;
  if (adapter_ && node_->up() && line_.starts_with(kReportPrefix)) adapter_->TraceInput();
  if (!TakeReport(*node_, line_)) node_->Note(line_);
  for (const auto& callback : on_line_) callback(line_);
  line_.clear();
}

void BoardNode::Struck(Fault fault, std::string_view detail) const {
  sim_->engine().Struck(fault, node_->index(), kNoNode, detail);
}

}  // namespace dejanet::hw
