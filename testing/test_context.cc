#include "dejanet/testing/test_context.h"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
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

bool HasTest(const std::string& name) {
  const testing::UnitTest& program = *testing::UnitTest::GetInstance();
  for (int i = 0; i < program.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *program.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      if (NameOf(*suite.GetTestInfo(j)) == name) return true;
    }
  }
  return false;
}

void SkipTest() { GTEST_SKIP() << "the replay file is of another test"; }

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
  } else if (HasTest(replay->test)) {
    SkipTest();
  } else {
    FailTest(Printable(absl::StrCat(
        "DEJANET_REPLAY: ", path,
        replay->test.empty() ? " is not of a test; give it to `dejanet replay`"
                             : " is of " + replay->test + ", which this program does not have")));
  }
  return std::nullopt;
}

}  // namespace dejanet::internal
