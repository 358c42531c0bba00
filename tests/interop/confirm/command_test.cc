// `dejanet confirm`, on what `dejanet run` finds in Debian's Mosquitto.

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/os/files.h"
#include "dejanet/sim/drivers/replay_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/interop/server.h"

namespace dejanet::interop {
namespace {

using testing::HasSubstr;

constexpr char kScenario[] = R"(
[swarm]
without = ["waits", "restarts", "crashes", "clock-faults", "network-faults", "network-noise"]

[broker.broker]
command = ["mosquitto", "-c", "{mosquitto.conf}"]
)";

// The exit status and the output.
std::pair<int, std::string> Confirm(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {Dejanet(), "confirm"});
  Process process(std::move(arguments));
  const int status = process.Wait();
  return {status, process.Output()};
}

TEST(ConfirmCommand, SaysForEachFileWhetherItsRuleBrokeAgain) {
  const Folder folder;
  // Where `run` notes that this command is trusted.
  setenv("XDG_STATE_HOME", folder.Path("state").c_str(), /*replace=*/1);
  Process run({Dejanet(), "run", folder.Write("mosquitto.toml", kScenario), "--jobs", "1", "--out",
               folder.Path("out")});
  ASSERT_EQ(run.Wait(), 1) << run.Output();
  std::string found;
  for (const std::filesystem::path& path :
       std::filesystem::directory_iterator(folder.Path("out"))) {
    if (path.extension() == ".replay") found = path;
  }
  ReplayFile replay = ReadReplayFile(ReadWholeFile(found).value(), found).value();
  const std::string rule = std::exchange(replay.rule, "invented");
  const std::string mislabelled = folder.Write("mislabelled.replay", WriteReplayFile(replay));
  replay.record = {};
  const std::string calm = folder.Write("calm.replay", WriteReplayFile(replay));

  EXPECT_THAT(Confirm({found}),
              testing::Pair(1, HasSubstr(": confirmed: the real broker broke " + rule + " too")));
  EXPECT_THAT(Confirm({calm}), testing::Pair(0, HasSubstr("did not break invented, or any rule")));
  EXPECT_THAT(Confirm({"--json", found, mislabelled}),
              testing::Pair(2, testing::AllOf(HasSubstr(R"("verdict": "confirmed")"),
                                              HasSubstr(R"("verdict": "another-rule")"))));
}

// The rarest takes about a thousand seeds. New draws may call for another range.
TEST(MosquittoExample, FindsKnownBugs) {
  const Folder folder;
  Process run({Dejanet(), "run", "examples/guests/mosquitto.toml", "--seeds", "1200", "--shard",
               "1/2", "--keep-going", "--no-shrink", "--json", "--out", folder.Path("out")});
  ASSERT_EQ(run.Wait(), 1) << run.Output();
  for (const std::string rule : {"window-overrun", "queue-stalled"}) {
    EXPECT_THAT(run.Output(), HasSubstr(R"("rule": ")" + rule + '"'));
  }
  // Only a reason code that Mosquitto need not send would reach this mark.
  EXPECT_THAT(run.Output(), testing::Not(HasSubstr("the broker ends a silent connection")));
}

TEST(ConfirmCommand, NamesWhatIsWrongWithItsInput) {
  const Folder folder;
  const std::string own = folder.Write(
      "own.replay", WriteReplayFile({.scenario = "s.toml", .files = {{"s.toml", "[swarm]\n"}}}));
  EXPECT_THAT(Confirm({own}), testing::Pair(2, HasSubstr("has no single guest broker or client")));
  EXPECT_THAT(Confirm({folder.Path("s.toml")}), testing::Pair(2, HasSubstr("is a scenario")));
  EXPECT_THAT(Confirm({folder.Path("gone.replay")}), testing::Pair(2, HasSubstr("gone.replay")));
}

}  // namespace
}  // namespace dejanet::interop
