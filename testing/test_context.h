// The running GoogleTest and its environment, for the files of this folder.

#ifndef DEJANET_TESTING_TEST_CONTEXT_H_
#define DEJANET_TESTING_TEST_CONTEXT_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "dejanet/sim/drivers/replay_file.h"

namespace dejanet::internal {

// Empty if it is not set.
std::string Environment(const char* name);
// Nothing if it is not set. Fails the test if it is not a whole number from `least` to `most`.
std::optional<uint64_t> NumberFrom(const char* variable, uint64_t least,
                                   uint64_t most = UINT64_MAX);

// "Suite.Name".
std::string CurrentTestName();
// At the line where the test is defined.
void FailTest(const std::string& message);

// Bazel's undeclared outputs, or else dejanet-out.
std::filesystem::path OutputFolder();
// Where the user will find a file that was saved there.
std::string WhereSaved(const std::filesystem::path& file);
// Runs `test` again with `setting`, which is NAME=VALUE, in its environment.
std::string RerunCommand(const std::string& test, const std::string& setting);

// The file that DEJANET_REPLAY names, if it is of the current test. Otherwise the test is skipped,
// or failed if the file is bad or no test in this program has its name.
std::optional<ReplayFile> ReplayForThisTest();

// Whether the program's filter has a pattern that matches "Suite.Name", but would miss the cases
// "Suite.Name/SHARD". It works before main(), when GoogleTest has yet to read its flags.
bool FilterNeedsPlainName(const std::string& test);

// Has the program fail if its filter matches none of its tests. Further calls do nothing.
void FailIfFilterMatchesNothing();

}  // namespace dejanet::internal

#endif  // DEJANET_TESTING_TEST_CONTEXT_H_
