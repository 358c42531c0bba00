// What a power loss does to the files of guests and tasks.

#include <set>
#include <string>

#include "dejanet/sim/guest/task_files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/interop/guests/trial.h"

namespace dejanet {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using testing::ElementsAre;
using testing::IsSupersetOf;

constexpr uint64_t kSeeds = 40;

// What the guest finds after it has saved "new" over "old" in this way, and then been struck.
std::set<std::string> Survivors(const char* way, Duration delay = 1s,
                                decltype(&Faults::Crash) strike = &Faults::CutPower) {
  std::set<std::string> found;
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    Trial trial(seed);
    guest::Program program = Probe({"save", way});
    program.files["state"] = "old";
    Guest& guest = trial.Add("guest", program);
    trial.sim.After(delay, [&] { (trial.sim.faults().*strike)(guest, 1s); });
    trial.sim.RunFor(delay + 5s);
    found.insert(trial.lines.at(1));
  }
  return found;
}

TEST(GuestDisk, LosesWhatWasNotSynced) {
  EXPECT_THAT(Survivors("rename"), IsSupersetOf({"found ", "found new", "found old"}));
  EXPECT_THAT(Survivors("sync-and-rename"), ElementsAre("found new", "found old"));
  EXPECT_THAT(Survivors("overwrite"), ElementsAre("found new", "found old"));
  EXPECT_THAT(Survivors("map"), ElementsAre("found new", "found old"));
}

TEST(GuestDisk, KeepsWhatWasSyncedOrWrittenBack) {
  for (const char* way : {"sync-all", "o-sync", "msync"})
    EXPECT_THAT(Survivors(way), ElementsAre("found new")) << way;
  EXPECT_THAT(Survivors("rename", 31s), ElementsAre("found new"));
  EXPECT_THAT(Survivors("rename", 1s, &Faults::Crash), ElementsAre("found new"));
}

TEST(GuestDisk, FillsUpAndHasVirtualTimesAndOneOrder) {
  Trial trial;
  Guest& guest = trial.Add("guest", Probe({"log"}));
  trial.sim.After(1500ms, [&] { trial.sim.faults().FillDisk(guest, 1s); });
  trial.sim.RunFor(1min);
  EXPECT_THAT(trial.lines, ElementsAre("1893456001", "ENOSPC", "1893456003", "a b c log"));
}

std::set<std::string> SurvivorsOfATask(bool syncs_file, bool syncs_folder) {
  std::set<std::string> found;
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    SeededSource source(seed);
    Sim sim(source);
    Node& node = sim.AddNode("node", [](Node&) {});
    auto& files = sim.Make<TaskFiles>(node);
    Spawn(node, [&](Task& task) {
      absl::Status status = files.Write("new", "a longer text");
      status.Update(files.Write("new", "he"));
      status.Update(files.Append("new", "llo"));
      if (syncs_file) status.Update(files.Sync(task, "new"));
      status.Update(files.Rename("new", "state"));
      if (syncs_folder) status.Update(files.Sync(task, "."));
      EXPECT_EQ(status, absl::OkStatus());
      EXPECT_EQ(sim.now(), Time(1ms * (int{syncs_file} + int{syncs_folder})));
      EXPECT_TRUE(absl::IsInvalidArgument(files.Write("../outside", "")));
    });
    sim.After(1s, [&] { sim.faults().CutPower(node, 1s); });
    sim.RunFor(5s);
    found.insert(files.Read("state").value_or("no file"));
  }
  return found;
}

TEST(TaskFiles, NeedBothSyncsToOutliveAPowerLoss) {
  EXPECT_THAT(SurvivorsOfATask(true, true), ElementsAre("hello"));
  EXPECT_THAT(SurvivorsOfATask(true, false), ElementsAre("hello", "no file"));
  EXPECT_THAT(SurvivorsOfATask(false, true), IsSupersetOf({"", "hello"}));
}

}  // namespace
}  // namespace dejanet
