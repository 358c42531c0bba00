#include "dejanet/testing/model_check.h"

#include <filesystem>
#include <iostream>
#include <string>

#include "dejanet/harness/model_runner.h"
#include "dejanet/harness/report/counterexample.h"
#include "dejanet/testing/test_context.h"

namespace dejanet {
namespace {

// A test may check several models, and a replay file says which. GoogleTest clears a test's
// properties whenever it is run again, which makes them the place to count.
std::string NameNextModel() {
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  int number = 1;
  for (int i = 0; i < result.test_property_count(); ++i) {
    const testing::TestProperty& property = result.GetTestProperty(i);
    if (property.key() == std::string("models")) number += std::stoi(property.value());
  }
  testing::Test::RecordProperty("models", number);
  return explore::NumberedName(internal::CurrentTestName(), number - 1);
}

testing::AssertionResult Replay(const explore::AnyModel& model, const std::string& name) {
  const std::optional<ReplayFile> replay = internal::ReplayForThisTest();
  if (!replay || !replay->model || replay->model->name != name) return testing::AssertionSuccess();
  const absl::StatusOr<explore::Replayed> replayed = ReplayModel(model, *replay->model);
  if (!replayed.ok())
    return testing::AssertionFailure() << "DEJANET_REPLAY: " << replayed.status().message();
  if (replayed->violation)
    return testing::AssertionFailure() << "\n" << ReplayedText(*replayed, {});
  std::cout << ReplayedText(*replayed, {});
  return testing::AssertionSuccess();
}

std::string Save(const explore::Counterexample& found, const std::string& name) {
  if (found.kind == explore::PropertyKind::kReachable) return "";
  const std::string test = internal::CurrentTestName();
  const absl::StatusOr<std::string> file = SaveCounterexample(
      found, {.test = test, .model = ModelReplay{name}}, internal::OutputFolder());
  if (!file.ok()) return std::string(file.status().message()) + "\n";
  return "Saved as " + internal::WhereSaved(*file) + "\nReplay it, by that file's full path:\n  " +
         internal::RerunCommand(test, "DEJANET_REPLAY=FILE") + "\n";
}

}  // namespace

testing::AssertionResult Holds(const explore::AnyModel& model, const explore::Options& options) {
  const std::string name = NameNextModel();
  if (!internal::Environment("DEJANET_REPLAY").empty()) return Replay(model, name);
  const explore::Result result = explore::Search(model, options);
  if (result.passed()) return testing::AssertionSuccess() << SearchText(result);
  return testing::AssertionFailure()
         << "\n"
         << (result.violation
                 ? CounterexampleText(*result.violation, {}) + Save(*result.violation, name)
                 : "The search is incomplete: it stopped at the " + LimitName(result.limit) +
                       " limit\n")
         << SearchText(result);
}

}  // namespace dejanet
