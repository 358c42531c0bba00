#include "dejanet/testing/rapidcheck_driver.h"

#include <cstdint>

#include <filesystem>
#include <optional>
#include <string>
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

class GeneratorSource final : public ChoiceSource {
 public:
  uint64_t Answer(const Question& question) override {
    // The odds are a seed's, at any size; RapidCheck's part is the randomness and the shrinking.
    return *rc::Gen<uint64_t>(
        [max = question.max, odds = question.nonzero](rc::Random random, int /*size*/) {
          const uint64_t answer = SeededSource(random.next()).Answer({.max = max, .nonzero = odds});
          return rc::shrinkable::shrinkRecur(
              answer, [](uint64_t value) { return rc::shrink::towards<uint64_t>(value, 0); });
        });
  }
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
  GeneratorSource generated;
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
    RC_FAIL("The run broke " + ViolationText(*violation, {}) +
            TimelineText(playback.timeline, violation, {}) +
            (replay ? "" : Save(playback, violation->rule)));
  }
}

}  // namespace dejanet
