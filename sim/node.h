// A simulated machine. Its boot function builds everything that it runs, so a crash discards all
// of that and a reboot starts afresh.
//
//   Node& server = sim.AddNode("server", [](Node& node) {
//     (void)node.loop().Listen("", 7, node.Make<Echo>());
//   });

#ifndef DEJANET_SIM_NODE_H_
#define DEJANET_SIM_NODE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/vector.h"
#include "dejanet/core/loop/loop.h"
#include "dejanet/sim/belongings.h"
#include "dejanet/sim/memory_pool.h"
#include "dejanet/sim/net/host.h"
#include "dejanet/sim/scheduler.h"

namespace dejanet {

class Hardware;
class Input;
class Machine;
class Sim;

// A quantity for the HTML report to plot. Those of one `plot` share a chart.
struct Gauge {
  std::string plot;
  std::string label;  // After the node's name. May be empty.
  int64_t value = 0;
};

class Node final : private Schedulable {
 public:
  using BootFunction = std::function<void(Node&)>;

  Node(Sim& sim, std::string name, BootFunction boot);
  ~Node();

  Sim& sim() const { return *sim_; }
  std::string_view name() const { return host_.id().text(); }
  // The owner of its draws and steps.
  const Name& id() const { return host_.id(); }
  NodeIndex index() const { return host_.index(); }
  Host& host() { return host_; }
  Disk& disk() { return host_.disk(); }  // sim/disk.h
  // Its own monotonic clock, which starts at zero with each boot.
  Time Now() { return host_.Now(); }
  bool up() const { return loop_.has_value() && !crash_pending_; }
  bool stalled() const;
  // Counts its stalls and clock steps, after which its timers may run late through no fault of
  // their own.
  uint32_t disturbances() const { return disturbances_; }

  // Only while it is up.
  Loop& loop() { return loop_.value(); }

  // From then on it runs the machine (sim/machine.h), and not its loop.
  void set_machine(Machine* machine) { machine_ = machine; }
  Machine* machine() const { return machine_; }
  Hardware* hardware() const;
  // Null unless something gives its program commands (sim/console/input.h).
  Input* input() const { return input_; }
  void set_input(Input* input) { input_ = input; }

  // Builds an object in the node's memory. A crash destroys them, newest first, then the loop.
  template <class T, class... Args>
  T& Make(Args&&... args) {
    return memory_.Make<T>(std::forward<Args>(args)...);
  }

  // The bytes that it holds through Make() and its port's allocator.
  size_t memory_in_use() const { return nearby_.in_use(); }

  // Runs `action` as the node's own code: now, or when its stall ends, or never if it is down.
  template <class Action>
  void Run(Action action) {
    if (stalled()) {
      deferred_.emplace_back(std::move(action));
    } else if (up()) {
      action();
    }
  }

  // Puts a line on the timeline.
  void Note(std::string_view text);
  // As Sim::Fail(), with this node as the subject. `deed` follows its name in a sentence.
  void Blame(std::string_view rule, std::string_view deed);
  // Holds until the node crashes. Only a report calls `read`, which must change nothing.
  void SetGauges(std::function<std::vector<Gauge>()> read) { gauges_ = std::move(read); }
  std::vector<Gauge> ReadGauges() const { return gauges_ ? gauges_() : std::vector<Gauge>(); }

  // The process dies and its sockets close. From the node's own code, that waits for the poll to
  // end.
  void Crash() { Stop(/*powered=*/true); }
  // As Crash(), but peers hear nothing until they next send to the rebooted node.
  void CutPower() { Stop(/*powered=*/false); }
  // Does nothing if it is up. `uptime` is what its monotonic clock starts at.
  void Boot(Duration uptime = {});
  // Runs no code for this long, while its clocks and sockets go on. Zero ends a stall.
  void Stall(Duration duration);
  void StepClock(Duration by);
  void StepWallClock(Duration by);
  void SetDrift(int32_t ppm);

 private:
  friend class Sim;
  friend class PeriodicAction;
  friend class ClientMember;  // Sets `owner_`.

  // Its timers' next deadline, or the end of its stall.
  class WakeUp final : public Schedulable {
   public:
    explicit WakeUp(Node& node) : node_(&node) {}
    void OnDue() override;
    void Prefetch(int hops) const override { node_->Prefetch(hops); }

   private:
    Node* node_;
  };

  struct StepCount {
    uint64_t kind;
    uint64_t count;
  };

  // Room for a typical client, its connection and a message in flight.
  static constexpr size_t kNearbyBytes = 2240;

  void OnDue() override;
  void Prefetch(int hops) const override;
  void Stop(bool powered);
  void Discard();
  // The ordinal of its next step of this kind.
  uint64_t CountStep(const Name& kind) const;
  void PollMachine();
  void ScheduleNextPoll();

  World* world_;
  Machine* machine_ = nullptr;
  Time stalled_until_;
  Time wake_up_for_ = kNever;  // On its own clock.
  uint32_t disturbances_ = 0;
  bool polling_ = false;
  bool crash_pending_ = false;
  std::vector<std::function<void()>> deferred_;
  NearbyMemory nearby_;
  mutable Vector<StepCount> steps_{nearby_};
  Host host_;
  std::optional<Loop> loop_;
  WakeUp wake_up_{*this};
  Sim* sim_;
  Input* input_ = nullptr;
  const void* owner_ = nullptr;  // Outlives its crashes, and is prefetched with it.
  BootFunction boot_;
  std::function<std::vector<Gauge>()> gauges_;
  std::shared_ptr<LoopObserver> loop_observer_;
  Belongings memory_{nearby_};
  alignas(std::max_align_t) char nearby_bytes_[kNearbyBytes];
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NODE_H_
