// DEJANET_TEST is a GoogleTest whose body runs once for each seed, with a fresh `sim`.
//
//   DEJANET_TEST(Echo, SurvivesResets) {
//     sim.AddNode("server", BootServer);
//     sim.AddNode("client", BootClient);
//     sim.faults().Enable({.resets = true});
//     sim.RunFor(1min);
//     sim.HealAndSettle();
//     EXPECT_EQ(...);
//   }
//
// The test fails at the first seed that breaks a monitor's rule or an expectation, and prints that
// seed's timeline and the command that replays it. Seeds run in processes of their own, so the body
// cannot pass anything from one seed to another, or back to the test program.
//
//   DEJANET_SEEDS=N      runs seeds 1 to N; the default is 100
//   DEJANET_SEED=S       runs seed S alone, in the test's own process, where a debugger can follow
//   DEJANET_REPLAY=FILE  does the same for a replay file

#ifndef DEJANET_TESTING_DEJANET_TEST_H_
#define DEJANET_TESTING_DEJANET_TEST_H_

#include "gtest/gtest.h"
#include "sim/sim.h"

namespace dejanet::internal {

void RunTestBody(void (*body)(Sim&));

}  // namespace dejanet::internal

#define DEJANET_TEST(suite, name)                                                       \
  static void DejanetTest##suite##_##name(::dejanet::Sim& sim);                         \
  TEST(suite, name) { ::dejanet::internal::RunTestBody(&DejanetTest##suite##_##name); } \
  static void DejanetTest##suite##_##name([[maybe_unused]] ::dejanet::Sim& sim)

#endif  // DEJANET_TESTING_DEJANET_TEST_H_
