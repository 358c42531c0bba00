#include "dejanet/testing/fuzz/step_mutator.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "dejanet/sim/choices.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

constexpr size_t kSteps = 8;
using Answers = std::vector<std::vector<uint64_t>>;  // Those before any step, and then each step's.

// The first draw of a step says how many follow, so in order of asking it moves all later answers.
Answers Play(ChoiceSource& source) {
  Choices choices(source);
  Answers answers = {{choices.Uniform("setting", "world", 1000)}};
  for (uint64_t ordinal = 0; ordinal < kSteps && choices.BeginStep("act", "node", ordinal);) {
    std::vector<uint64_t>& step = answers.emplace_back(1, choices.Uniform("count", "node", 3));
    for (uint64_t i = 0; i < step[0]; ++i) step.push_back(choices.Uniform("size", "node", 70'000));
    step.push_back(choices.Maybe("fault", "node", {1, 1'000'000}));
  }
  return answers;
}

Answers Play(const std::string& input) {
  BytesSource source(input);
  return Play(source);
}

std::string Mutated(const std::string& input, uint64_t seed) {
  MutableRun run(input);
  EXPECT_EQ(Play(run), Play(input));
  return run.Mutated(seed, [](uint64_t number) { return number + 1; });
}

std::set<size_t> Differences(const Answers& a, const Answers& b) {
  std::set<size_t> steps;
  for (size_t step = 0; step <= kSteps; ++step) {
    if (a[step] != b[step]) steps.insert(step);
  }
  return steps;
}

TEST(StepMutator, ChangesAnyOneStepOfAPlainInputAndNoOther) {
  std::string plain;
  for (int i = 0; i < 60; ++i) plain += static_cast<char>(i * 37 + 1);
  std::set<size_t> changed;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::set<size_t> steps = Differences(Play(plain), Play(Mutated(plain, seed)));
    EXPECT_LE(steps.size(), 1);
    changed.merge(steps);
  }
  EXPECT_EQ(changed.size(), kSteps + 1);
}

TEST(StepMutator, BuildsOnItsOwnInputsWhichStaySmall) {
  std::string input = KeyedInput{{{KeyedInput::kRunKey, 7}}}.Bytes();
  int changes = 0;
  bool faulted = false;
  bool copied = false;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    const Answers before = Play(input);
    input = Mutated(input, seed);
    const Answers after = Play(input);
    const std::set<size_t> steps = Differences(before, after);
    ASSERT_LE(steps.size(), 1);
    ASSERT_LE(input.size(), 16 * (4 + 6 * kSteps));  // A seed and five draws for each step.
    for (const size_t step : steps) {
      ++changes;
      faulted |= step > 0 && after[step].back() == 1;
      copied |= after[step].size() > 3 && std::ranges::count(before, after[step]) > 0;
    }
  }
  EXPECT_GT(changes, 1200);
  EXPECT_TRUE(faulted);
  EXPECT_TRUE(copied);
}

TEST(KeyedInput, AnswersAsItsSeedDoesAndIgnoresAnUnfinishedPair) {
  SeededSource seeded(7);
  const std::string input = KeyedInput{{{KeyedInput::kRunKey, 7}}}.Bytes();
  EXPECT_EQ(input, std::string("\x89keyed\r\n\1\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0", 24));
  EXPECT_EQ(Play(input + "rest"), Play(seeded));
  EXPECT_EQ(Play(input.substr(0, input.size() - 1)), Play(""));
}

}  // namespace
}  // namespace dejanet
