#include "dejanet/sim/engine.h"

namespace dejanet {

std::shared_ptr<LoopObserver> Engine::MakeLoopObserver(Node& node) const {
  return loop_observers_ ? loop_observers_(node) : nullptr;
}

void Engine::BeginWork(Duration length) {
  AddWork(1);
  last_work_due_ = std::max(last_work_due_, After(now(), length));
}

void Engine::Mark(Name name, bool reached) {
  auto mark = std::partition_point(marks_.begin(), marks_.end(), [&](const auto& known) {
    return known.first.hash() < name.hash();
  });
  if (mark == marks_.end() || mark->first.hash() != name.hash())
    mark = marks_.emplace(mark, name, false);
  mark->second = mark->second || reached;
}

std::vector<std::pair<std::string_view, bool>> Engine::Marks() const {
  std::vector<std::pair<std::string_view, bool>> marks;
  marks.reserve(marks_.size());
  for (const auto& [name, reached] : marks_) marks.emplace_back(name.text(), reached);
  return marks;
}

Peaks Engine::ReadPeaks() const {
  Peaks peaks;
  for (const auto& reader : peak_readers_) reader(peaks);
  return peaks;
}

}  // namespace dejanet
