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
// The test fails at the first seed that breaks a monitor's rule or an expectation, shrinks that
// run, and prints its timeline and the command that replays it. It also fails if no seed tested
// some subject. Seeds run in processes of their own, so the body cannot pass anything from one seed
// to another, or back to the test program.
// docs/replay.md lists the variables, such as DEJANET_SEEDS, that steer it.

#ifndef DEJANET_TESTING_DEJANET_TEST_H_
#define DEJANET_TESTING_DEJANET_TEST_H_

#include <functional>

#include "dejanet/sim/sim.h"
#include "gtest/gtest.h"

namespace dejanet {

// What DEJANET_TEST does, for the current test. For a TEST_F or a TEST_P.
void RunSeeds(const std::function<void(Sim&)>& body);

namespace internal {

bool RegisterSeededTest(const char* suite, const char* name, const char* file, int line,
                        const std::function<void(Sim&)>& body);

}  // namespace internal
}  // namespace dejanet

#define DEJANET_TEST(suite, name)                                                \
  static void DejanetTest##suite##_##name(::dejanet::Sim& sim);                  \
  [[maybe_unused]] static const bool kDejanetTest##suite##_##name =              \
      ::dejanet::internal::RegisterSeededTest(#suite, #name, __FILE__, __LINE__, \
                                              &DejanetTest##suite##_##name);     \
  static void DejanetTest##suite##_##name([[maybe_unused]] ::dejanet::Sim& sim)

#endif  // DEJANET_TESTING_DEJANET_TEST_H_
