#include "dejanet/testing/fuzz/step_mutator.h"

#include <algorithm>
#include <map>
#include <optional>
#include <random>

namespace dejanet {
namespace {

enum class Edit : uint8_t { kRedrawOne, kVaryOne, kRedrawStep, kCalmStep, kCopyStep, kCount };

}  // namespace

uint64_t MutableRun::Answer(const Question& question) {
  const uint64_t answer = std::min(source_.Answer(question), question.max);
  draws_.push_back({KeyedInput::KeyOf(question), question.step,
                    Mix(question.purpose.hash(), question.index), question.max, answer});
  return answer;
}

// It holds only what the run has used, so that inputs do not grow with each change.
KeyedInput MutableRun::Keyed() const {
  const std::optional<KeyedInput> given = KeyedInput::From(input_);
  KeyedInput keyed;
  const auto keep = [&](uint64_t key) {
    const auto found = given->values.find(key);
    if (found != given->values.end()) keyed.values.insert(*found);
  };
  if (given) keep(KeyedInput::kRunKey);
  for (const Draw& draw : draws_) {
    if (given) {
      keep(draw.step);
      keep(draw.key);
    } else if (draw.answer != 0) {
      keyed.values[draw.key] = draw.answer;
    }
  }
  return keyed;
}

std::string MutableRun::Mutated(uint64_t seed,
                                const std::function<uint64_t(uint64_t)>& vary) const {
  KeyedInput input = Keyed();
  if (draws_.empty()) return input.Bytes();
  std::mt19937_64 dice(seed);
  // By step first, or those with many draws would get nearly all the changes.
  std::map<uint64_t, std::vector<const Draw*>> by_step;
  for (const Draw& draw : draws_) by_step[draw.step].push_back(&draw);
  const auto any_step = [&] {
    return std::next(by_step.begin(), static_cast<ptrdiff_t>(dice() % by_step.size()));
  };
  const auto& [step, draws] = *any_step();
  const auto edit = static_cast<Edit>(dice() % static_cast<uint64_t>(Edit::kCount));
  if (edit == Edit::kRedrawOne || edit == Edit::kVaryOne) {
    // Whatever its odds, so that what is rare gets its turn.
    const Draw& draw = *draws[dice() % draws.size()];
    const uint64_t number = edit == Edit::kVaryOne ? vary(draw.answer) : dice();
    input.values[draw.key] = draw.max == UINT64_MAX ? number : number % (draw.max + 1);
    return input.Bytes();
  }
  for (const Draw* draw : draws) input.values.erase(draw->key);
  input.values[step] = edit == Edit::kCalmStep ? 0 : dice();
  if (edit != Edit::kCopyStep) return input.Bytes();
  const std::vector<const Draw*>& others = any_step()->second;
  for (const Draw* draw : draws) {
    const auto like = std::ranges::find(others, draw->role, &Draw::role);
    if (like != others.end()) input.values[draw->key] = (*like)->answer;
  }
  return input.Bytes();
}

}  // namespace dejanet
