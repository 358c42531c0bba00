#include <set>
#include <string>
#include <vector>

#include "dejanet/os/text.h"
#include "tests/unit/sim/two_nodes.h"

namespace {
size_t allocations = 0;
}  // namespace

// The linker's --wrap fixes these names.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void* __real_malloc(size_t size);
void* __real__Znwm(size_t size);
void* __wrap_malloc(size_t size) { return ++allocations, __real_malloc(size); }
void* __wrap__Znwm(size_t size) { return ++allocations, __real__Znwm(size); }
}
// NOLINTEND(readability-identifier-naming)

namespace dejanet {
namespace {

using std::chrono::hours;
using Runs = TwoNodes;

// Returns whatever it reads. The end that connects starts the rally.
struct Echo final : Handler {
  void OnEvent(Connection& connection, const Event& event) override {
    if (Is<event::Connect>(event)) (void)connection.Send("ping");
    if (!Is<event::Read>(event)) return;
    (void)connection.Send(connection.received());
    connection.Consume(connection.unread());
  }
};

void BootEchoServer(Node& node) { (void)node.loop().Listen("", 7, node.Make<Echo>()); }

// Connects whenever it has no stream, and sends a datagram each second.
void BootEchoClient(Node& node) {
  Echo& echo = node.Make<Echo>();
  Loop& loop = node.loop();
  Connection* datagrams = *loop.Listen("", 7, echo, {.transport = Transport::kDatagram});
  (void)loop.AddTimer(seconds(1), {.repeat = true}, [&loop, &echo, datagrams] {
    if (loop.connection_count() == 1) (void)loop.Connect("echo", 7, echo);
    datagrams->SendTo(Network::AddressOf(0, 9), "hello");
  });
}

Node& AddRally(Sim& sim, Duration latency) {
  sim.network().SetDefaultLink({.latency = latency});
  sim.AddNode("echo", BootEchoServer);
  return sim.AddNode("player", BootEchoClient);
}

uint64_t RunUnderFaults(ChoiceSource& source, FaultCounts& struck) {
  Sim sim(source);
  FaultOptions faults = FaultOptions::NetworkAndClocks();
  faults.crash = {AddRally(sim, milliseconds(100))};
  sim.faults().Enable(faults);
  sim.RunFor(seconds(120));
  EXPECT_FALSE(sim.violation());
  for (size_t i = 0; i < struck.size(); ++i) struck[i] += sim.engine().struck()[i];
  return sim.trace().hash();
}

TEST(Seeds, EachRepeatsItselfDiffersFromOthersAndTogetherStrikeEveryFault) {
  FaultCounts struck{};
  std::set<uint64_t> hashes;
  for (uint64_t seed = 1; seed <= 30; ++seed) {
    SeededSource first(seed), second(seed);
    const uint64_t hash = RunUnderFaults(first, struck);
    EXPECT_EQ(RunUnderFaults(second, struck), hash);
    EXPECT_TRUE(hashes.insert(hash).second);
  }
  // The rest need a disk.
  for (size_t i = 0; i < static_cast<size_t>(Fault::kLostWrite); ++i)
    EXPECT_GT(struck[i], 0) << InfoOf(static_cast<Fault>(i)).name.text();
}

TEST(Seeds, CalmAnswersStrikeNothing) {
  FaultCounts struck{};
  CalmSource source;
  RunUnderFaults(source, struck);
  EXPECT_EQ(struck, FaultCounts{});
}

// How long each of five sends took over a link with jitter, with one of them left out.
std::vector<Duration> TransitTimes(uint64_t left_out) {
  struct Source final : ChoiceSource {
    uint64_t Answer(const Question& question) override { return seeded.Answer(question); }
    bool Takes(const Step& step) override { return step.ordinal != skipped; }
    SeededSource seeded{1};
    uint64_t skipped = 0;
  } source;
  source.skipped = left_out;
  Sim sim(source);
  sim.network().SetDefaultLink({.jitter = milliseconds(100)});
  Recorder player(sim);
  sim.AddNode("echo", BootEchoServer);
  Node& node = sim.AddNode("player", [&](Node& n) { (void)n.loop().Connect("echo", 7, player); });
  sim.RunUntilIdle();
  std::vector<Duration> times;
  for (int i = 0; i < 5; ++i) {
    if (!sim.BeginStep(node, "send")) continue;
    const Time start = sim.now();
    player.Send("x");
    sim.RunUntilIdle();
    times.push_back(player.last - start);
  }
  return times;
}

TEST(Steps, LeavingOneOutDoesNotShiftTheDrawsOfOthers) {
  std::vector<Duration> times = TransitTimes(0);
  EXPECT_EQ(std::set(times.begin(), times.end()).size(), 5);
  times.erase(times.begin() + 1);
  EXPECT_EQ(TransitTimes(2), times);
}

TEST_F(Runs, ASteadyStateAllocatesNothing) {
  const size_t at_start = allocations;
  AddRally(sim, milliseconds(1));
  sim.RunFor(seconds(5));
  const size_t warm = allocations;
  const uint64_t events = sim.trace().size();
  sim.RunFor(seconds(20));
  EXPECT_EQ(allocations, warm);
  EXPECT_GT(warm, at_start);
  EXPECT_GT(sim.trace().size(), events + 20'000);
}

TEST_F(Runs, IdleWaitsForActionsAndBacklogsButNotTimers) {
  uint64_t backlog = 1;
  sim.AddBacklog([&] { return backlog; });
  ASSERT_TRUE(client.loop().AddTimer(seconds(1), {.repeat = true}, [] {}).ok());
  sim.After(hours(2), [&] { sim.InBackground(seconds(30), [&] { backlog = 0; }); });
  sim.InBackground(hours(3), [] { FAIL(); });
  sim.RunUntilIdle();
  EXPECT_FALSE(sim.violation());
  EXPECT_EQ(backlog, 0);
}

TEST_F(Runs, ASpinIsStopped) {
  ASSERT_TRUE(client.loop().AddTimer({}, {.repeat = true}, [] {}).ok());
  sim.RunFor(seconds(1));
  EXPECT_EQ(sim.violation().value().rule, kSpinRule);
}

TEST_F(Runs, AnEndlessRallyIsNeverIdle) {
  AddRally(sim, seconds(1));
  sim.RunFor(seconds(10));
  sim.RunUntilIdle();
  EXPECT_EQ(sim.violation().value().rule, kNeverIdleRule);
}

TEST_F(Runs, AStuckBacklogIsNeverIdle) {
  sim.AddBacklog([] { return 1; });
  sim.set_settle_limit(seconds(30));
  sim.HealAndSettle();
  EXPECT_EQ(sim.violation().value().rule, kNeverIdleRule);
  EXPECT_GE(sim.now(), At(30'000));
  EXPECT_LT(sim.now(), At(60'000));
}

TEST_F(Runs, TheFirstViolationEndsTheRun) {
  sim.After(seconds(1), [&] {
    sim.Fail("first", "");
    sim.Fail("second", "");
  });
  sim.RunFor(seconds(5));
  EXPECT_EQ(sim.violation().value().rule, "first");
  EXPECT_EQ(sim.now(), At(1000));
}

TEST(DurationText, ReadsWhatPeopleWriteAndNothingAmbiguous) {
  EXPECT_EQ(ParseDuration(" 1 min 30S"), seconds(90));
  EXPECT_EQ(ParseDuration("1.5d2h"), hours(38));
  EXPECT_EQ(ParseDuration("0"), seconds(0));
  for (const char* bad : {"", "5", "-1s", "-1d", "d", "1h2d", "inf", "4000d"}) {
    EXPECT_EQ(ParseDuration(bad), std::nullopt) << bad;
  }
}

TEST(Settling, GivesUpOnABacklogThatFallsForEver) {
  CalmSource calm;
  Sim sim(calm);
  sim.set_settle_limit(std::chrono::minutes(1));
  sim.AddBacklog([left = UINT64_MAX]() mutable { return --left; });
  sim.OnSettled([&] { sim.Fail("message-lost", "it was only on its way"); });
  sim.HealAndSettle();
  EXPECT_EQ(sim.violation().value_or(Violation{}).rule, "never-idle");
  EXPECT_GE(sim.now(), Time(std::chrono::minutes(48)));
}

}  // namespace
}  // namespace dejanet
