#include "dejanet/testing/test_context.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"
#include "gtest/gtest.h"

namespace dejanet::internal {
namespace {

const testing::TestInfo& CurrentTest() {
  return *testing::UnitTest::GetInstance()->current_test_info();
}

std::string NameOf(const testing::TestInfo& test) {
  return absl::StrCat(test.test_suite_name(), ".", test.name());
}

const testing::TestInfo* FindTest(const std::string& name) {
  const testing::UnitTest& program = *testing::UnitTest::GetInstance();
  for (int i = 0; i < program.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *program.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      if (NameOf(*suite.GetTestInfo(j)) == name) return suite.GetTestInfo(j);
    }
  }
  return nullptr;
}

// If the filter leaves the file's own test out, every test would skip and the program would pass.
void SkipFor(const testing::TestInfo& owner) {
  if (!owner.should_run() && !owner.is_in_another_shard())
    return FailTest("DEJANET_REPLAY: the filter leaves out the file's test, " + NameOf(owner));
  GTEST_SKIP() << "the replay file is of another test";
}

std::string Filter() {
  constexpr std::string_view kFlag = "--gtest_filter=";
  std::string filter = Environment("GTEST_FILTER");
  std::ifstream arguments("/proc/self/cmdline");
  for (std::string argument; std::getline(arguments, argument, '\0');) {
    if (argument.starts_with(kFlag)) filter = argument.substr(kFlag.size());
  }
  return filter;
}

class EmptyRunListener final : public testing::EmptyTestEventListener {
  // The first test that matches goes to shard 0, so only the other shards may rightly have none.
  void OnTestProgramStart(const testing::UnitTest& program) override {
    const std::string shard = Environment("GTEST_SHARD_INDEX");
    if (program.test_to_run_count() > 0 || (!shard.empty() && shard != "0")) return;
    if (program.reportable_disabled_test_count() > 0) return;
    ADD_FAILURE() << "No verdict: the filter " << Quote(GTEST_FLAG_GET(filter))
                  << " matches no test";
  }
};

}  // namespace

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<uint64_t> NumberFrom(const char* variable, uint64_t least, uint64_t most) {
  const std::string text = Environment(variable);
  uint64_t number = 0;
  if (text.empty()) return std::nullopt;
  if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return number;
  FailTest(absl::StrCat(variable, ": \"", Printable(text), "\" is not a whole number from ", least,
                        most == UINT64_MAX ? " up" : " to " + WithCommas(most)));
  return std::nullopt;
}

std::string CurrentTestName() { return NameOf(CurrentTest()); }

void FailTest(const std::string& message) {
  ADD_FAILURE_AT(CurrentTest().file(), CurrentTest().line()) << message;
}

std::filesystem::path OutputFolder() {
  const std::string outputs = Environment("TEST_UNDECLARED_OUTPUTS_DIR");
  return outputs.empty() ? "dejanet-out" : outputs;
}

std::string WhereSaved(const std::filesystem::path& file) {
  const std::string target = Environment("TEST_TARGET");
  if (target.empty()) return file;
  std::string folder = absl::StrReplaceAll(target, {{"//:", ""}, {"//", ""}, {":", "/"}});
  if (!Environment("TEST_TOTAL_SHARDS").empty() || !Environment("TEST_RANDOM_SEED").empty())
    folder += "/*";
  return absl::StrCat(file.filename().string(), " in bazel-testlogs/", folder,
                      "/test.outputs/outputs.zip");
}

std::string RerunCommand(const std::string& test, const std::string& setting) {
  const std::string target = Environment("TEST_TARGET");
  if (target.empty())
    return absl::StrCat(setting, " ", ShellWord(program_invocation_name),
                        " --gtest_filter=", ShellWord(test));
  return absl::StrCat("bazel test ", ShellWord(target), " --test_filter=", ShellWord(test),
                      " --test_env=", setting);
}

std::optional<ReplayFile> ReplayForThisTest() {
  const std::string path = Environment("DEJANET_REPLAY");
  const absl::StatusOr<std::string> text = ReadWholeFile(path);
  absl::StatusOr<ReplayFile> replay = text.ok() ? ReadReplayFile(*text, path) : text.status();
  if (!replay.ok()) {
    FailTest("DEJANET_REPLAY: " + Printable(std::string(replay.status().message())));
  } else if (replay->test == CurrentTestName()) {
    return *std::move(replay);
  } else if (const testing::TestInfo* owner = FindTest(replay->test)) {
    SkipFor(*owner);
  } else {
    FailTest(Printable(absl::StrCat(
        "DEJANET_REPLAY: ", path,
        replay->test.empty() ? " is not of a test; give it to `dejanet replay`"
                             : " is of " + replay->test + ", which this program does not have")));
  }
  return std::nullopt;
}

bool FilterNeedsPlainName(const std::string& test) {
  const std::vector<std::string> patterns = absl::StrSplit(Filter(), absl::ByAnyChar(":-"));
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), test.c_str(), 0) == 0 &&
           fnmatch(pattern.c_str(), (test + "/0").c_str(), 0) != 0;
  });
}

void FailIfFilterMatchesNothing() {
  [[maybe_unused]] static const bool once = [] {
    testing::UnitTest::GetInstance()->listeners().Append(new EmptyRunListener);
    return true;
  }();
}

}  // namespace dejanet::internal
