#include "dejanet/hw_models/node/board_node.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "dejanet/harness/registry.h"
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

bool RegisterBoards() {
  RegisterFault(
      kTornFlash,
      {.name = "torn-flash",
       .summary = "a board's flash write or erase is cut short, with only some bits changed",
       .invited_by = &FaultOptions::torn_flash});
  RegisterFault(kWatchdogReset, {"watchdog-reset", "a board restarts at once, and keeps its RAM",
                                 &FaultOptions::watchdog_resets});
  RegisterFault(kUartOverrun, {"uart-overrun", "a board's UART loses bytes from the modem",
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
      label_(std::move(options.label)) {
  sim.AddNode(std::move(name), [this, host = std::move(options.default_host)](Node& node) {
    if (node_ == nullptr) SetUp(node, host);
    Boot();
  });
  sim.engine().AddPeaks([this](Peaks& peaks) {
    const MemoryUse use = board_.memory_use();
    peaks[label_].Raise({.flash = use.flash, .stack = use.peak_stack, .heap = use.peak_heap});
  });
}

void BoardNode::SetUp(Node& node, std::string default_host) {
  node_ = &node;
  node.set_machine(this);
  board_.AttachSemihostingConsole(this);
  if (!board_.uarts().empty()) board_.uart(0).Attach(this);
  if (board_.uarts().size() > 1) {
    modem_.emplace(node, board_.uart(1), std::move(default_host), board_.image().board().modem);
  }
  if (board_.flash() == nullptr) return;
  board_.flash()->OnOperation([this](const NorFlash::Operation&) {
    if (pending_cut_.flash_operations > 0 && --pending_cut_.flash_operations == 0)
      board_.RequestStop();
  });
}

void BoardNode::Boot() {
  const bool had_power = std::exchange(keeps_ram_, false);
  if (!had_power) {
    const uint64_t garbage = sim_->choices().Uniform("garbage", node_->id(), kKindsOfGarbage);
    board_.PowerCycle(0, sim_->now(), garbage);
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
  if (modem_ && had_power && !board_.image().board().modem_shares_reset) {
    modem_->OutliveReset();
  } else if (modem_) {
    modem_->PowerOn();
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
  Time next = kNever;
  if (modem_) {
    next = modem_->Poll();
    if (modem_->connected()) futile_resets_ = 0;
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
  if (fault == kModemOutage) return LoseNetwork(length);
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
  if (!modem_) return;
  if (latency > Duration::zero()) return modem_->set_patient(true);
  if (previous == Duration::zero()) return;
  // A handler may still be waiting to start.
  sim_->InBackground(previous + kSlice, [this] {
    if (latency_ > Duration::zero()) return;
    CatchUp();
    modem_->set_patient(false);
    node_->host().Wake();
  });
}

void BoardNode::LoseNetwork(Duration duration) {
  if (!modem_) return;
  Struck(kModemOutage, "for " + DurationText(duration));
  modem_->LoseNetworkUntil(After(sim_->now(), duration));
}

void BoardNode::Heal() {
  CatchUp();
  // A power loss that has already stopped the board goes ahead, and is brief.
  pending_cut_ = {};
  SetLatency({});
  if (modem_) modem_->LoseNetworkUntil({});
  node_->host().Wake();
}

void BoardNode::RollOverrun() {
  Uart& uart = board_.uart(1);
  if (uart.waiting() == 0) return;
  const uint64_t count = sim_->engine().Roll(kUartOverrun, node_->id(),
                                             std::min<uint64_t>(uart.waiting(), kMostBytesLost));
  if (count == 0) return;
  Struck(kUartOverrun, absl::StrCat("loses ", count, count == 1 ? " byte" : " bytes"));
  uart.Overrun(count);
}

void BoardNode::OnByte(uint8_t byte) {
  if (byte != '\n' && byte != '\r') line_ += static_cast<char>(byte);
  const size_t longest = line_.starts_with(kReportPrefix) ? kLongestReport : kLongestLine;
  if (byte == '\n') return EndLine();
  if (line_.size() == longest) EndLine();
}

void BoardNode::EndLine() {
  if (line_.empty()) return;
  if (!TakeReport(*node_, line_)) node_->Note(line_);
  for (const auto& callback : on_line_) callback(line_);
  line_.clear();
}

void BoardNode::Struck(Fault fault, std::string_view detail) const {
  sim_->engine().Struck(fault, node_->index(), kNoNode, detail);
}

}  // namespace dejanet::hw
