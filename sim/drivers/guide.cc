#include "dejanet/sim/drivers/guide.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/os/files.h"
#include "dejanet/sim/drivers/replay_file.h"

namespace dejanet {
namespace {

// Short rounds learn sooner, and long ones start fewer processes.
constexpr uint64_t kShortestRound = 64;
constexpr uint64_t kLongestRound = 1024;
// Of so many runs, one is a plain seed: a corpus never has every way to begin.
constexpr uint64_t kRunsPerPlainSeed = 3;
constexpr size_t kLargestCorpus = 20'000;
// Those of a large fleet would fill the memory, and change little in a mutant.
constexpr size_t kMostSeries = 20'000;

class Dice {
 public:
  explicit Dice(uint64_t seed) : seed_(seed) {}

  size_t Below(size_t count) {
    return SeededSource(seed_).Answer(
        {.purpose = "guide", .owner = "guide", .index = ++draws_, .max = count - 1});
  }

 private:
  uint64_t seed_;
  uint32_t draws_ = 0;
};

}  // namespace

// A recording with a few edits. What the recording lacks is drawn from the seed. No step is left
// out, as a test's expectations may count on all of them.
class Guide::Mutant final : public ChoiceSource {
 public:
  Mutant(const Entry& parent, uint64_t seed) : parent_(&parent), seeded_(seed) {}

  void Edit(Dice& dice, const Entry& donor) {
    const auto any = [&](const std::vector<uint64_t>& keys) {
      return keys[dice.Below(keys.size())];
    };
    const std::vector<uint64_t>& steps = parent_->steps;
    const size_t kind = dice.Below(5);
    if (steps.empty() || donor.steps.empty() || kind == 0) {
      if (!parent_->series.empty()) forced_.push_back(any(parent_->series));
      return;
    }
    const size_t place = dice.Below(steps.size());
    if (kind == 1) return loans_.push_back({steps[place], parent_, any(steps)});
    if (kind == 2) return loans_.push_back({steps[place], &donor, any(donor.steps)});
    // One step is drawn afresh, or all from there on.
    const size_t end = kind == 3 ? place + 1 : steps.size();
    redrawn_.insert(steps.begin() + place, steps.begin() + end);
  }

  uint64_t Answer(const Question& question) override {
    Question asked = question;
    if (std::ranges::count(forced_, question.series_key()) > 0) {
      asked.nonzero = {};  // So that what is rare gets its turn.
      return seeded_.Answer(asked);
    }
    if (redrawn_.contains(question.step)) return seeded_.Answer(question);
    const Entry* entry = parent_;
    if (const auto loan = std::ranges::find(loans_, question.step, &Loan::step);
        loan != loans_.end()) {
      entry = loan->lender;
      asked.step = loan->lent;
    }
    const std::optional<uint64_t> recorded = entry->answers.Recorded(asked);
    return recorded && *recorded <= question.max ? *recorded : seeded_.Answer(question);
  }

 private:
  // A step gets the answers of another.
  struct Loan {
    uint64_t step;
    const Entry* lender;
    uint64_t lent;
  };

  const Entry* parent_;
  SeededSource seeded_;
  std::vector<uint64_t> forced_;  // Series.
  std::vector<Loan> loans_;
  std::unordered_set<uint64_t> redrawn_;
};

Guide::Entry::Entry(Recording whole) : record(std::move(whole)), answers(record) {
  for (const Recording::StepRecord& step : record.steps) {
    const uint64_t key = step.key();
    if (key != kNoStep && step.taken) steps.push_back(key);
    for (const Recording::Series& each : step.series) {
      series.push_back(Question{Name(each.purpose), Name(each.owner), key}.series_key());
    }
  }
}

Guide::Guide(std::vector<Recording> inherited, std::function<void(const Recording&)> on_kept)
    : on_kept_(std::move(on_kept)) {
  for (Recording& record : inherited) inherited_.emplace_back(std::move(record));
}

uint64_t Guide::BeginRound(uint64_t index) {
  rounds_[index] = corpus_.size();
  return std::clamp(index / 2, kShortestRound, kLongestRound);
}

size_t Guide::CorpusAt(uint64_t index) const {
  return std::prev(rounds_.upper_bound(index))->second;
}

bool Guide::IsPlain(uint64_t index, uint64_t seed) const {
  return index >= inherited_.size() &&
         (CorpusAt(index) == 0 || Dice(~seed).Below(kRunsPerPlainSeed) == 0);
}

std::unique_ptr<ChoiceSource> Guide::SourceOf(uint64_t index, uint64_t seed) const {
  if (index < inherited_.size()) return std::make_unique<Mutant>(inherited_[index], seed);
  if (IsPlain(index, seed)) return std::make_unique<SeededSource>(seed);
  Dice dice(seed);
  // The later a state was first seen, the rarer it is.
  const auto pick = [&]() -> const Entry& {
    const size_t one = dice.Below(CorpusAt(index));
    return corpus_[std::max(one, dice.Below(CorpusAt(index)))];
  };
  auto mutant = std::make_unique<Mutant>(pick(), seed);
  for (size_t edits = size_t{2} << dice.Below(3); edits > 0; --edits) mutant->Edit(dice, pick());
  return mutant;
}

bool Guide::Note(std::span<const uint64_t> states) {
  const size_t before = seen_.size();
  seen_.insert(states.begin(), states.end());
  return seen_.size() > before;
}

void Guide::Keep(uint64_t index, Recording record) {
  if (corpus_.size() == kLargestCorpus) return;
  record.passed_over.clear();
  const Entry& entry = corpus_.emplace_back(std::move(record));
  if (entry.series.size() > kMostSeries) return corpus_.pop_back();
  if (on_kept_ && index >= inherited_.size()) on_kept_(entry.record);
}

absl::StatusOr<std::unique_ptr<Guide>> GuideWithCorpus(const std::filesystem::path& folder,
                                                       absl::Status& saved) {
  namespace fs = std::filesystem;
  static constexpr char kExtension[] = ".recording";
  if (folder.empty()) return std::make_unique<Guide>();
  std::error_code error;
  fs::create_directories(folder, error);
  std::set<fs::path> paths;  // In the same order on any machine.
  if (!error) paths.insert(fs::directory_iterator(folder, error), {});
  if (error) return absl::ErrnoToStatus(error.value(), folder.string());
  std::vector<Recording> inherited;
  for (const fs::path& path : paths) {
    if (path.extension() != kExtension) continue;
    const absl::StatusOr<std::string> text = ReadWholeFile(path);
    if (!text.ok()) return text.status();
    absl::StatusOr<ReplayFile> file = ReadReplayFile(*text, path.string());
    if (!file.ok()) return file.status();
    inherited.push_back(std::move(file->record));
  }
  // Named by their contents, so that shards can share the folder.
  return std::make_unique<Guide>(std::move(inherited), [folder, &saved](const Recording& record) {
    const std::string text = WriteReplayFile({.test = "corpus", .record = record});
    const std::string name =
        absl::StrCat(absl::Hex(Name(text).hash(), absl::kZeroPad16), kExtension);
    if (saved.ok()) saved = WriteWholeFile(folder / name, text);
  });
}

}  // namespace dejanet
