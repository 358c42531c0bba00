#include "dejanet/testing/rapidcheck_driver.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/harness/loop_judge.h"
#include "dejanet/harness/playback.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/files.h"
#include "dejanet/os/terminal.h"
#include "dejanet/os/text.h"
#include "dejanet/testing/test_context.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"

namespace dejanet {
namespace {

// All of a run's draws, as one value for RapidCheck to shrink and to print.
struct Draws {
  std::optional<uint64_t> seed;  // Of further ones. Once it has been shrunk, those are zero.
  std::shared_ptr<std::vector<uint64_t>> answers;  // The run adds to them.
};

// NOLINTNEXTLINE(readability-identifier-naming): RapidCheck looks for this name.
void showValue(const Draws& draws, std::ostream& out) {
  out << Counted(draws.answers->size(), "draw");
}

rc::Seq<Draws> Smaller(const Draws& draws) {
  using Answers = std::vector<uint64_t>;
  const auto lower = [](uint64_t answer) { return rc::shrink::towards<uint64_t>(answer, 0); };
  const auto wrap = [](Answers answers) {
    return Draws{.answers = std::make_shared<Answers>(std::move(answers))};
  };
  return rc::seq::map(rc::seq::concat(rc::shrink::removeChunks(*draws.answers),
                                      rc::shrink::eachElement(*draws.answers, lower)),
                      wrap);
}

Draws Generate() {
  return *rc::Gen<Draws>([](rc::Random random, int /*size*/) {
    return rc::shrinkable::shrinkRecur(
        Draws{random.next(), std::make_shared<std::vector<uint64_t>>()}, &Smaller);
  });
}

// The odds are a seed's, at any size; RapidCheck's part is the randomness and the shrinking.
class DrawnSource final : public ChoiceSource {
 public:
  explicit DrawnSource(Draws draws) : draws_(std::move(draws)) {}

  uint64_t Answer(const Question& question) override {
    std::vector<uint64_t>& answers = *draws_.answers;
    if (next_ == answers.size()) {
      if (!draws_.seed) return 0;
      answers.push_back(SeededSource(*draws_.seed + next_)
                            .Answer({.max = question.max, .nonzero = question.nonzero}));
    }
    return std::min(answers[next_++], question.max);
  }

 private:
  Draws draws_;
  size_t next_ = 0;
};

// Each failing case replaces the file of the one before, and the last is the smallest.
std::string Save(const Playback& playback, const std::string& rule) {
  if (testing::UnitTest::GetInstance()->current_test_info() == nullptr) return "";
  const std::string test = internal::CurrentTestName();
  const std::filesystem::path file = internal::OutputFolder() / (FileStem(test) + ".replay");
  std::error_code ignored;  // Writing the file reports the same cause.
  std::filesystem::create_directories(file.parent_path(), ignored);
  const absl::Status saved = WriteWholeFile(
      file, WriteReplayFile({.test = test, .rule = rule, .record = playback.record}));
  if (!saved.ok()) return Printable(std::string(saved.message())) + "\n";
  return "Saved as " + internal::WhereSaved(file) + "\n";
}

}  // namespace

void CheckScenario(const std::function<void(Sim&)>& scenario) {
  DrawnSource generated(Generate());
  std::optional<ReplayFile> replay;
  std::optional<ReplaySource> recorded;
  if (!internal::Environment("DEJANET_REPLAY").empty()) {
    replay = internal::ReplayForThisTest();
    if (!replay) return;
    recorded.emplace(replay->record);
  }
  ChoiceSource& source = recorded ? static_cast<ChoiceSource&>(*recorded) : generated;
  const Playback playback = PlayHere(WithLoopsJudged(scenario), source, /*break_at=*/0);
  if (const std::optional<Violation>& violation = playback.result.violation) {
    const std::string story = "The run broke " + ViolationText(*violation, {}) +
                              TimelineText(playback.timeline, violation, {}) +
                              (replay ? "" : Save(playback, violation->rule));
    RC_FAIL(story);
  }
}

}  // namespace dejanet
