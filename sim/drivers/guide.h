// Steers a sweep towards what it has yet to see. It keeps the recordings of the runs that came to
// new states, and makes later runs from those by changing a few of their steps.
//
// A sweep goes in rounds, and a round draws only on what earlier ones kept. So every run depends
// on its seed and the seeds before it, and not on how many processes there are.

#ifndef DEJANET_SIM_DRIVERS_GUIDE_H_
#define DEJANET_SIM_DRIVERS_GUIDE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <unordered_set>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/sim/drivers/record.h"

namespace dejanet {

class Guide {
 public:
  // The first runs are those of `inherited`, as from an earlier sweep. `on_kept` is told of each
  // other recording that is kept.
  explicit Guide(std::vector<Recording> inherited = {},
                 std::function<void(const Recording&)> on_kept = {});

  // Begins a round at the run of this index, and returns how many runs it should have.
  uint64_t BeginRound(uint64_t index);
  // Of any run in a round that has begun. It must not outlive the guide.
  std::unique_ptr<ChoiceSource> SourceOf(uint64_t index, uint64_t seed) const;
  // Whether that run is the seed's own, as it would be with no guide.
  bool IsPlain(uint64_t index, uint64_t seed) const;

  // Returns whether any of them is new.
  bool Note(std::span<const uint64_t> states);
  void Keep(uint64_t index, Recording record);

  size_t states() const { return seen_.size(); }
  size_t kept() const { return corpus_.size(); }

 private:
  class Mutant;
  struct Entry {
    explicit Entry(Recording whole);

    Recording record;
    ReplaySource answers;
    std::vector<uint64_t> steps;   // The keys of those that were taken.
    std::vector<uint64_t> series;  // The keys of all.
  };

  size_t CorpusAt(uint64_t index) const;

  std::deque<Entry> inherited_;
  std::deque<Entry> corpus_;
  std::map<uint64_t, size_t> rounds_;  // The size of the corpus, by the index of the first run.
  std::unordered_set<uint64_t> seen_;
  std::function<void(const Recording&)> on_kept_;
};

// The guide begins with the folder's recordings, and adds those that it keeps. The first failure
// to do that goes into `saved`, which must outlive it. With no folder, nothing lasts.
absl::StatusOr<std::unique_ptr<Guide>> GuideWithCorpus(const std::filesystem::path& folder,
                                                       absl::Status& saved);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_GUIDE_H_
