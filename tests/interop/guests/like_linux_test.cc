// Random sequences of calls give the same results in a guest as on the real kernel.
// DEJANET_SEQUENCES is how many.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "dejanet/os/temp_folder.h"
#include "dejanet/sim/guest/guest.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

constexpr int kBatch = 500;

std::string Program() { return std::filesystem::absolute("tests/interop/guests/random_calls"); }

std::vector<std::string> OnLinux(int first, int count, bool patient) {
  const TempFolder folder("dejanet-calls");
  const std::string command =
      absl::StrCat("cd '", folder.path().string(), "' && '", Program(), "' ", first, " ", count,
                   patient ? " patient" : "", " </dev/null");
  const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.c_str(), "r"), pclose);
  std::string text;
  for (int byte = 0; (byte = std::fgetc(output.get())) != EOF;) text += static_cast<char>(byte);
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

std::vector<std::string> AsGuest(int first, int count) {
  std::vector<std::string> lines;
  SeededSource source(first);
  Sim sim(source);
  sim.Make<Guest>(
      sim, "guest", guest::Program{{Program(), std::to_string(first), std::to_string(count)}},
      GuestOptions{.on_line = [&](std::string_view line) { lines.emplace_back(line); }});
  sim.faults().Enable(
      FaultOptions{.delays = true, .splits = true, .loss = true, .refusals = true, .resets = true});
  sim.RunFor(std::chrono::minutes(10));
  EXPECT_EQ(sim.violation().value_or(Violation()).detail, "");
  return lines;
}

TEST(Guest, AnswersRandomCallsAsLinuxDoes) {
  const char* wanted = std::getenv("DEJANET_SEQUENCES");
  const int total = wanted != nullptr ? std::stoi(wanted) : kBatch;
  for (int first = 0; first < total && !HasFailure(); first += kBatch) {
    const int count = std::min(kBatch, total - first);
    std::vector<std::string> real = OnLinux(first, count, /*patient=*/false);
    const std::vector<std::string> simulated = AsGuest(first, count);
    ASSERT_EQ(real.size(), count);
    ASSERT_EQ(simulated.size(), count);
    for (int i = 0; i < count; ++i) {
      // On a busy host a packet may arrive after the call that sent it.
      for (const bool patient : {false, true}) {
        if (real[i] != simulated[i]) real[i] = OnLinux(first + i, 1, patient).at(0);
      }
      const auto [ours, theirs] = std::ranges::mismatch(simulated[i], real[i]);
      EXPECT_TRUE(real[i] == simulated[i])
          << std::string(simulated[i].begin(), ours)
          << "\n  as a guest: " << std::string(ours, simulated[i].end()).substr(0, 30)
          << "\n  on Linux:   " << std::string(theirs, real[i].end()).substr(0, 30);
    }
  }
}

}  // namespace
}  // namespace dejanet
