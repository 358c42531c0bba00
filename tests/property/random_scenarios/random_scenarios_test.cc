// Runs random scenario files, each under a cap on time and memory, and checks every verdict.
// DEJANET_SCENARIOS says how many, and DEJANET_FIRST_SCENARIO from which seed on.

#include <sys/resource.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <string>

#include "absl/base/config.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/drivers/isolated.h"
#include "gtest/gtest.h"
#include "tests/property/random_scenarios/generator.h"
#include "tests/property/random_scenarios/prediction.h"

namespace dejanet::random_scenarios {
namespace {

uint64_t Setting(const char* name, uint64_t usual) {
  const char* text = std::getenv(name);
  return text == nullptr ? usual : std::stoull(text);
}

// Far above what any of these scenarios needs. A sanitizer is slow, and reserves terabytes.
void CapThisProcess() {
#if !defined(ABSL_HAVE_ADDRESS_SANITIZER) && !defined(ABSL_HAVE_THREAD_SANITIZER)
  constexpr rlimit kCpuSeconds{60, 61};
  constexpr rlimit kBytes{rlim_t{2} << 30, rlim_t{2} << 30};
  if (setrlimit(RLIMIT_CPU, &kCpuSeconds) != 0 || setrlimit(RLIMIT_AS, &kBytes) != 0) std::abort();
#endif
}

std::optional<Violation> RunCapped(const LoadedScenario& loaded, uint64_t seed) {
  SeededSource source(seed);
  const auto capped = [&](Sim& sim) {
    CapThisProcess();
    loaded.run(sim);
  };
  return RunIsolated(capped, source).violation;
}

// Returns the scenario file's path.
std::string Write(const Generated& scenario, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (const auto& [name, text] : scenario.files) std::ofstream(folder / name) << text;
  return folder / kScenarioFile;
}

// Returns the command that runs it again.
std::string Save(const Generated& scenario, uint64_t seed) {
  const char* outputs = std::getenv("TEST_UNDECLARED_OUTPUTS_DIR");
  const std::filesystem::path folder =
      absl::StrCat(outputs != nullptr ? outputs : testing::TempDir(), "/scenario-", seed);
  return absl::StrCat("dejanet run ", Write(scenario, folder), " --seed ", seed);
}

// Nothing, if the verdict is right.
std::string Objection(const Generated& scenario, const LoadedScenario& loaded,
                      const std::optional<Violation>& finding) {
  const std::string& due = scenario.must_break;
  if (!finding) return due.empty() ? "" : "it passed, but must break " + due;
  const bool right = finding->rule == kNeverIdleRule ? (due.empty() || due == kNeverIdleRule) &&
                                                           IsForeseen(*loaded.spec, *finding)
                                                     : finding->rule == due;
  return right ? "" : finding->rule + ": " + finding->detail;
}

TEST(RandomScenarios, GetTheRightVerdicts) {
  const uint64_t first = Setting("DEJANET_FIRST_SCENARIO", 1);
  const uint64_t count = Setting("DEJANET_SCENARIOS", 150);
  std::map<std::string, int> verdicts;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const Generated scenario = Generate(seed);
    const absl::StatusOr<LoadedScenario> loaded =
        LoadScenario(Write(scenario, testing::TempDir() + "/random-scenario"));
    std::string objection(loaded.status().message());
    if (loaded.ok()) {
      const std::optional<Violation> finding = RunCapped(*loaded, seed);
      ++verdicts[finding ? finding->rule : "passed"];
      objection = Objection(scenario, *loaded, finding);
    }
    if (!objection.empty()) ADD_FAILURE() << Save(scenario, seed) << "\n  " << objection;
  }
  std::cout << absl::StrJoin(verdicts, "\n", absl::PairFormatter(": ")) << "\n";
}

}  // namespace
}  // namespace dejanet::random_scenarios
