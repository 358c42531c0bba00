// expect.min_received allows for a first SUBSCRIBE that a fault has delayed, and for no more.

#include <string>

#include "absl/strings/str_cat.h"
#include "dejanet/scenarios/scenario_file.h"
#include "dejanet/sim/drivers/run.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

// The source sends ten messages on "t", one each second, and as many on another topic.
std::string Verdict(int least, const std::string& more, const std::string& series = "") {
  const std::string text = absl::StrCat(R"(
    duration = "10s"
    broker.hub = {}
    clients.source.publish = [
      { topic = "other", every = "1s" }, { topic = "t", every = "1s", qos = 1)",
                                        series, R"( }]
    [clients.sink]
    subscribe = { topic = "t", qos = 1 }
    expect.min_received = )",
                                        least, "\n", more);
  const absl::StatusOr<LoadedScenario> loaded = LoadScenario("s.toml", {{"s.toml", text}});
  if (!loaded.ok()) return std::string(loaded.status().message());
  const RunResult run = RunSeed(loaded->run, 1);
  if (run.violation) return run.violation->rule;
  return run.coverage.not_judged.empty() ? "kept" : "not judged";
}

std::string Step(const char* at, const char* action, const char* on, const char* length) {
  return absl::StrCat("[[step]]\nat = '", at, "'\ndo = '", action, "'\non = '", on, "'\nfor = '",
                      length, "'\n");
}

constexpr char kBroken[] = "expect-min-received";

TEST(MinReceived, AllowsForJustTheMessagesThatADelayedSubscribeMissed) {
  EXPECT_EQ(Verdict(10, ""), "kept");
  for (const char* action : {"partition", "stall", "crash"}) {
    const std::string fault = Step("1ms", action, "sink", "3500ms");
    EXPECT_EQ(Verdict(7, fault), "kept") << action;
    EXPECT_EQ(Verdict(10, fault), "not judged") << action;
    EXPECT_EQ(Verdict(11, fault), kBroken) << action;
  }
}

TEST(MinReceived, DoesNotAllowForTheMessageThatIsRetained) {
  const std::string fault = Step("1ms", "stall", "sink", "3500ms");
  EXPECT_EQ(Verdict(10, fault, ", retain = true"), "not judged");
  EXPECT_EQ(Verdict(11, fault, ", retain = true"), kBroken);
}

TEST(MinReceived, DoesNotAllowForALateStartOrASlowLink) {
  EXPECT_EQ(Verdict(10, "start = '3500ms'\n" + Step("1ms", "stall", "sink", "3600ms")), kBroken);
  EXPECT_EQ(Verdict(10, "link.latency = '500ms'\n"), kBroken);
  EXPECT_EQ(Verdict(10, "link.latency = '500ms'\n" + Step("1ms", "stall", "source", "1ms")),
            kBroken);
}

TEST(MinReceived, DoesNotAllowForALaterLoss) {
  EXPECT_EQ(Verdict(10, Step("1ms", "stall", "sink", "1500ms") + Step("5s", "crash", "sink", "2s")),
            kBroken);
}

}  // namespace
}  // namespace dejanet
