// Internal. The side of a run that drivers, machines and judges use, and that a scenario does not.
// Sim::engine() gives it.

#ifndef DEJANET_SIM_ENGINE_H_
#define DEJANET_SIM_ENGINE_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/loop/loop_observer.h"
#include "dejanet/sim/peaks.h"
#include "dejanet/sim/world.h"

namespace dejanet {

class Node;
struct Coverage;

class Engine : public World {
 public:
  using World::World;

  // Runs the next event if it is due by `limit`.
  bool RunNext(Time limit) {
    if (!scheduler().RunNext(limit)) return false;
    ++events_;
    return true;
  }
  // How many events have run. It may be read from a signal handler.
  const volatile uint64_t& events() const { return events_; }

  // The scenario is waiting for this time.
  void set_running_to(Time time) { running_to_ = time; }
  // Before this time no event is due, and the scenario cannot act.
  Time QuietUntil() { return std::min(running_to_, scheduler().NextDue()); }

  // For work that schedules itself: the run is not idle until EndWork(), which is due in `length`.
  void BeginWork(Duration length) {
    AddWork(1);
    last_work_due_ = std::max(last_work_due_, After(now(), length));
  }
  void EndWork() { AddWork(-1); }
  Time last_work_due() const { return last_work_due_; }

  // Each boot gives the node's loop an observer from `factory`.
  using LoopObserverFactory = std::function<std::shared_ptr<LoopObserver>(Node&)>;
  void ObserveLoops(LoopObserverFactory factory) { loop_observers_ = std::move(factory); }
  std::shared_ptr<LoopObserver> MakeLoopObserver(Node& node) const {
    return loop_observers_ ? loop_observers_(node) : nullptr;
  }

  // See Sim::Sometimes().
  void Mark(Name name, bool reached) {
    auto mark = std::partition_point(marks_.begin(), marks_.end(), [&](const auto& known) {
      return known.first.hash() < name.hash();
    });
    if (mark == marks_.end() || mark->first.hash() != name.hash())
      mark = marks_.emplace(mark, name, false);
    mark->second = mark->second || reached;
  }
  // Whether each was reached, by name.
  std::vector<std::pair<std::string_view, bool>> Marks() const {
    std::vector<std::pair<std::string_view, bool>> marks;
    marks.reserve(marks_.size());
    for (const auto& [name, reached] : marks_) marks.emplace_back(name.text(), reached);
    return marks;
  }

  // For a guided search, which keeps the runs that come to new states. Any numbers will do.
  void CollectStates(std::vector<uint64_t>& states) { states_ = &states; }
  bool collects_states() const { return states_ != nullptr; }
  void Reach(uint64_t state) { states_->push_back(state); }

  // For the summary of a sweep. The readers are called when the run is over.
  void AddPeaks(std::function<void(Peaks&)> reader) { peak_readers_.push_back(std::move(reader)); }
  Peaks ReadPeaks() const {
    Peaks peaks;
    for (const auto& reader : peak_readers_) reader(peaks);
    return peaks;
  }

  // The readers are called when the run is over. See sim/coverage.h.
  using CoverageReader = std::function<void(Coverage&)>;
  void OnCoverage(CoverageReader reader) { coverage_readers_.push_back(std::move(reader)); }
  const std::vector<CoverageReader>& coverage_readers() const { return coverage_readers_; }

 private:
  uint64_t events_ = 0;
  std::vector<uint64_t>* states_ = nullptr;
  Time running_to_;
  Time last_work_due_;
  LoopObserverFactory loop_observers_;
  std::vector<std::pair<Name, bool>> marks_;  // In order of their hashes.
  std::vector<std::function<void(Peaks&)>> peak_readers_;
  std::vector<CoverageReader> coverage_readers_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_ENGINE_H_
