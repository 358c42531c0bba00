#include <string>

#include "dejanet/sim/drivers/record.h"
#include "dejanet/sim/drivers/replay_file.h"
#include "dejanet/sim/drivers/run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using testing::HasSubstr;

Scenario Draws(int per_step) {
  return [per_step](Sim& sim) {
    Node& node = sim.AddNode("capteur d'été", [](Node&) {});
    node.Note(std::to_string(sim.choices().Uniform("start", node.id(), UINT64_MAX)));
    for (int step = 0; step < 3; ++step) {
      if (!sim.BeginStep(node, "poke")) continue;
      for (int i = 0; i < per_step; ++i)
        node.Note(std::to_string(sim.choices().Uniform("coin", node.id(), 1)));
    }
  };
}

Recording RecordOf(const Scenario& scenario, uint64_t seed) {
  SeededSource source(seed);
  RecordingSource recorder(source);
  RunOnce(scenario, recorder);
  return recorder.record();
}

std::string ErrorOf(const std::string& text) {
  return std::string(ReadReplayFile(text, "f.replay").status().message());
}

TEST(Replay, AFileGivesTheSameRunWithoutItsSeed) {
  const ReplayFile written{
      .scenario = "a b.toml",
      .files = {{"a b.toml", "\n# '''\"\"\" \\ é\r\n\tx = 1\x01\n"}, {"blob", "caf\xe9"}},
      .seed = UINT64_MAX,
      .rule = "some-rule",
      .record = RecordOf(Draws(20), 5)};
  const absl::StatusOr<ReplayFile> read = ReadReplayFile(WriteReplayFile(written), "f.replay");
  ASSERT_TRUE(read.ok()) << read.status();
  EXPECT_TRUE(*read == written);
  ReplaySource source(read->record);
  EXPECT_EQ(RunOnce(Draws(20), source).summary.trace_hash,
            RunSeed(Draws(20), 5).summary.trace_hash);
  EXPECT_FALSE(source.divergence());
}

TEST(Replay, SaysWhereChangedCodeDivergedAndGoesOnCalmly) {
  const Recording record = RecordOf(Draws(2), 5);
  ReplaySource source(record);
  RecordingSource recorder(source);
  RunOnce(Draws(3), recorder);
  EXPECT_EQ(source.divergence(),
            "draw 3 of \"coin\" for capteur d'été, after poke 1 of capteur d'été");
  std::vector<uint64_t> expected = record.steps[3].series[0].answers;
  expected.push_back(0);
  EXPECT_EQ(recorder.record().steps[3].series[0].answers, expected);
}

TEST(Replay, LeavingOutAStepKeepsTheAnswersOfTheOthers) {
  Recording record = RecordOf(Draws(20), 5);
  record.steps[2].taken = false;
  record.steps[2].series.clear();
  ReplaySource source(record);
  RecordingSource recorder(source);
  RunOnce(Draws(20), recorder);
  EXPECT_TRUE(recorder.record() == record);
}

TEST(Replay, BadFilesGetTheirLineAndCause) {
  const std::string head = "dejanet_replay = 1\ntest = 'A.B'\n";
  EXPECT_THAT(ErrorOf("duration = '1s'"), HasSubstr("not a replay file"));
  EXPECT_THAT(ErrorOf("\ndejanet_replay = 3"), HasSubstr("f.replay:2: this file has format 3"));
  EXPECT_THAT(ErrorOf("dejanet_replay = 1"), HasSubstr("either a test, a scenario or a model"));
  EXPECT_THAT(ErrorOf(head + "[start"), HasSubstr("f.replay:3: "));
  EXPECT_THAT(ErrorOf(head + "[start]\n'a b' = '1 x'"),
              HasSubstr("f.replay:4: expected a number, not \"x\""));
  EXPECT_THAT(ErrorOf(head + "[start]\n'a b' = '0*99999999999'"), HasSubstr("answers at most"));
  EXPECT_THAT(ErrorOf(head + "[[step]]\ntaken = false"), HasSubstr("no id"));
}

TEST(Replay, AFileCutAtAnyByteIsRefused) {
  const std::string whole = WriteReplayFile(
      {.scenario = "s", .files = {{"s", "[swarm]\n"}}, .record = RecordOf(Draws(3), 5)});
  // The last byte is a line break, which nothing needs.
  for (size_t size = 0; size + 1 < whole.size(); ++size)
    EXPECT_THAT(ErrorOf(whole.substr(0, size)), HasSubstr("cut short")) << size;
}

TEST(Replay, ACounterexampleSurvivesItsFile) {
  const ModelReplay model{"quota", {{"messages", "3"}}, 1, {"a \"b\"", "c\nd"}, 1};
  const auto read = ReadReplayFile(WriteReplayFile({.rule = "ends", .model = model}), "f");
  ASSERT_TRUE(read.ok()) << read.status();
  EXPECT_TRUE(read->model == model);
  EXPECT_THAT(ErrorOf("dejanet_replay = 1\n[model]\nname = 'm'\nloop_start = 1"),
              HasSubstr("f.replay:4: the loop starts after the last step"));
}

TEST(Replay, AFileSavedOnWindowsReadsTheSame) {
  const auto read = ReadReplayFile(
      "\xef\xbb\xbf"
      "dejanet_replay = 1\r\ntest = 'A.B'\r\n[start]\r\n'a b' = '0*2 7'\r\n",
      "f");
  ASSERT_TRUE(read.ok()) << read.status();
  EXPECT_THAT(read->record.steps[0].series[0].answers, testing::ElementsAre(0, 0, 7));
}

TEST(ReplayFile, ABandwidthInFormat1StillMeansBytes) {
  const auto replay = ReadReplayFile(R"(dejanet_replay = 1
scenario = "s.toml"
[files]
"s.toml" = 'link = { bandwidth = "8kb/s" } # bandwidth b'
)",
                                     "old.replay");
  ASSERT_TRUE(replay.ok()) << replay.status();
  EXPECT_EQ(replay->files.at("s.toml"), R"(link = { bandwidth = "8kB/s" } # bandwidth b)");
}

}  // namespace
}  // namespace dejanet
