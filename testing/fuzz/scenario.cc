#include "dejanet/testing/fuzz/scenario.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>

#include "dejanet/harness/loop_judge.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/testing/fuzz/step_mutator.h"

// Null without libFuzzer, which alone calls the mutator.
extern "C" [[gnu::weak]] int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace dejanet {
namespace {

// Of so many mutations, one is a new seed: single steps are a slow way to a different run.
constexpr unsigned kMutationsPerNewSeed = 16;

// libFuzzer mostly mutates the input that it has just run.
std::optional<MutableRun> latest_run;

// With libFuzzer's own mutations, which know the numbers that the code compares with.
uint64_t Vary(uint64_t number) {
  LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&number), sizeof(number), sizeof(number));
  return number;
}

// Nothing if the target does not give its whole input to a scenario.
std::optional<std::string> MutatedBySteps(const uint8_t* data, size_t size, unsigned seed) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (!latest_run || latest_run->input() != input) LLVMFuzzerTestOneInput(data, size);
  if (!latest_run || latest_run->input() != input) return std::nullopt;
  if (seed % kMutationsPerNewSeed == 0) return KeyedInput{{{KeyedInput::kRunKey, seed}}}.Bytes();
  return latest_run->Mutated(seed, Vary);
}

}  // namespace

void FuzzScenario(const std::function<void(Sim&)>& scenario, std::string_view input,
                  std::string_view advice) {
  const RunResult run = RunOnce(WithLoopsJudged(scenario), latest_run.emplace(input));
  if (!run.violation) return;
  std::cerr << "The input broke " << ViolationText(*run.violation, {}) << advice << "\n";
  std::abort();
}

}  // namespace dejanet

// It is linked with FuzzScenario(), so other targets keep libFuzzer's mutator. It is weak, so a
// target may have its own.
extern "C" [[gnu::weak]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                                        unsigned seed) {
  const std::optional<std::string> mutated = dejanet::MutatedBySteps(data, size, seed);
  if (!mutated || mutated->size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(*mutated, data);
  return mutated->size();
}
