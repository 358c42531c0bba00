#include "dejanet/sim/drivers/enumerate.h"

#include <algorithm>
#include <vector>

#include "dejanet/sim/drivers/isolated.h"

namespace dejanet {
namespace {

struct Departure {
  size_t position = 0;  // Among the run's questions.
  uint64_t answer = 0;
};

// Calm but for its departures, which are in order of position.
class DepartingSource final : public ChoiceSource {
 public:
  explicit DepartingSource(const std::vector<Departure>& departures) : departures_(&departures) {}

  uint64_t Answer(const Question& question) override {
    if (question.purpose.hash() == kIntensityPurpose.hash()) return 1;
    maxima_.push_back(question.max);
    const bool departs =
        next_ < departures_->size() && (*departures_)[next_].position + 1 == maxima_.size();
    return departs ? (*departures_)[next_++].answer : 0;
  }

  const std::vector<uint64_t>& maxima() const { return maxima_; }

 private:
  const std::vector<Departure>* departures_;
  size_t next_ = 0;
  std::vector<uint64_t> maxima_;
};

class Enumerator {
 public:
  Enumerator(const Scenario& scenario, const EnumerateOptions& options)
      : scenario_(&scenario), options_(&options) {}

  Enumeration Run() {
    result_.complete = true;
    for (int more = 0; more <= options_->departures && result_.complete; ++more)
      result_.complete = Walk(more);
    return std::move(result_);
  }

 private:
  // Visits each run that adds exactly `more` departures after those made. False means stop.
  bool Walk(int more) {
    DepartingSource source(departures_);
    RecordingSource recorder(source);
    const RunResult run = RunIsolated(*scenario_, recorder);
    if (more == 0) {
      result_.runs.Add(result_.runs.seeds + 1, run);
      if (run.violation) result_.failing_run = recorder.record();
      return !run.violation && (!options_->proceed || options_->proceed(result_.runs));
    }
    for (size_t position = departures_.empty() ? 0 : departures_.back().position + 1;
         position < source.maxima().size(); ++position) {
      const uint64_t max = source.maxima()[position];
      const uint64_t count = std::min(max, options_->width);
      result_.sampled = result_.sampled || count < max;
      for (uint64_t i = 0; i < count; ++i) {
        const auto offset =
            static_cast<uint64_t>(__uint128_t{max - 1} * i / std::max<uint64_t>(count - 1, 1));
        departures_.push_back({position, 1 + offset});
        if (!Walk(more - 1)) return false;
        departures_.pop_back();
      }
    }
    return true;
  }

  const Scenario* scenario_;
  const EnumerateOptions* options_;
  std::vector<Departure> departures_;
  Enumeration result_;
};

}  // namespace

Enumeration Enumerate(const Scenario& scenario, const EnumerateOptions& options) {
  return Enumerator(scenario, options).Run();
}

}  // namespace dejanet
