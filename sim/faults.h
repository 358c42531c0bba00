// Faults, at random or by hand.
//
//   sim.faults().Enable({.resets = true, .partitions = true, .crash = {broker}});
//   sim.faults().Partition(sensor, 30s);
//
// Each seed draws how hard each enabled kind strikes, and leaves some kinds out altogether: a few
// faults at a time reach corners that all of them at once would drown.

#ifndef DEJANET_SIM_FAULTS_H_
#define DEJANET_SIM_FAULTS_H_

#include <bitset>
#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/fault.h"

namespace dejanet {

class Node;
class Sim;

// The owner of the steps that are random faults, and the purpose of the draws that switch them on.
inline constexpr Name kFaultOwner = "faults";
inline constexpr Name kIntensityPurpose = "intensity";

struct FaultOptions {
  bool delays = false;
  bool splits = false;  // And short writes.
  bool loss = false;    // And duplicated datagrams.
  bool refusals = false;
  bool lookup_failures = false;
  bool resets = false;
  bool half_open = false;
  bool partitions = false;  // One-way and two-way.
  bool drift = false;
  bool tick_wrap = false;
  bool clock_steps = false;  // Monotonic and wall.
  bool stalls = false;
  bool slow_disk = false;
  bool disk_errors = false;
  bool disk_full = false;
  // Has some power losses of nodes with a disk wait for one of its next writes.
  bool torn_writes = false;
  // These five strike emulated boards. The first has some power losses wait for a flash operation.
  bool torn_flash = false;
  bool watchdog_resets = false;
  bool uart_overruns = false;
  bool interrupt_latency = false;
  bool modem_outages = false;
  // These six strike nodes that have a TCP/IP stack of their own.
  bool frame_loss = false;
  bool frame_repeats = false;
  bool frame_reordering = false;
  bool frame_delays = false;
  bool link_drops = false;
  bool lease_expiry = false;
  // Nodes that may crash or lose power, and then reboot.
  std::vector<std::reference_wrapper<Node>> crash;

  // The mean time between two faults of one kind, in the calmer seeds.
  Duration every = std::chrono::seconds(20);
  // The longest partition, stall, clock step or time to reboot.
  Duration longest = std::chrono::seconds(20);

  static FaultOptions Network();
  static FaultOptions NetworkAndClocks();
  FaultOptions WithHardware() const;
  FaultOptions WithPackets() const;
};

class Faults {
 public:
  enum class Direction : uint8_t { kBoth, kInbound, kOutbound };

  explicit Faults(Sim& sim) : sim_(&sim) {}

  // Replaces the options in force. Drift applies to the nodes that exist now, and the tick wrap to
  // those that boot from now on.
  void Enable(FaultOptions options);
  // Stops new faults, ends partitions and stalls, resets half-open connections, and boots the nodes
  // that are down.
  void Heal();

  // These count as faults in the summary, and show as faults on the timeline.
  void Partition(Node& node, Duration duration, Direction direction = Direction::kBoth);
  void Partition(Node& a, Node& b, Duration duration, Direction as_seen_by_a = Direction::kBoth);
  void Crash(Node& node, Duration down_for);
  void CutPower(Node& node, Duration down_for);
  // In the middle of the `n`-th write or erase from now on its disk, counting from 1.
  void CutPowerAtWrite(Node& node, uint64_t n, Duration down_for);
  void FillDisk(Node& node, Duration duration);
  // Neither of these two has any effect on Hardware, and a Machine's clock never steps back.
  void Stall(Node& node, Duration duration);
  void StepClock(Node& node, Duration by);
  void StepWallClock(Node& node, Duration by);
  // Each strikes one of the node's connections, if it has any.
  void Reset(Node& node) { Disconnect(node, Fault::kReset); }
  void MakeHalfOpen(Node& node) { Disconnect(node, Fault::kHalfOpen); }

  // Boots the node, perhaps just before its tick wraps.
  void Boot(Node& node);

  // By number: those that any Enable() so far has asked for.
  const std::bitset<kMostFaults>& ever_enabled() const { return ever_enabled_; }

 private:
  void NoteEnabled();
  uint64_t DrawIntensity(Fault fault);
  void EnablePerOperation(Fault fault, uint32_t one_in);
  void EnableTimed(Fault fault);
  void ScheduleNext(Fault fault, Duration mean_gap);
  void StrikeAtRandom(Fault fault);
  void EnableHardware();
  void DriftClocks();
  Duration DrawLength(Fault fault, const Node& node);
  void Cut(Node& node, Node* other, Duration duration, Direction direction);
  void Disconnect(Node& node, Fault fault);
  void Kill(Node& node, Fault fault, Duration down_for);

  Sim* sim_;
  FaultOptions options_;
  std::vector<std::reference_wrapper<Node>> machines_;
  uint64_t enablings_ = 0;  // Events from before the latest Enable() or Heal() do nothing.
  uint64_t healings_ = 0;
  std::bitset<kMostFaults> ever_enabled_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_FAULTS_H_
