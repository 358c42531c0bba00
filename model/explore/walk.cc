#include "dejanet/model/explore/walk.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <stdexcept>
#include <utility>

namespace dejanet::explore {
namespace {

std::vector<Change> Changes(const Facts& before, const Facts& after) {
  std::map<std::string, std::string> old(before.all().begin(), before.all().end());
  std::vector<Change> changes;
  for (const auto& [fact, value] : after.all()) {
    if (old[fact] != value) changes.push_back({fact, old[fact], value});
    old.erase(fact);
  }
  for (const auto& [fact, value] : old) {
    if (!value.empty()) changes.push_back({fact, value, ""});
  }
  return changes;
}

}  // namespace

std::string NumberedName(const std::string& name, size_t earlier) {
  return earlier == 0 ? name : name + " #" + std::to_string(earlier + 1);
}

Walk::Walk(const AnyModel& model, uint64_t initial_state, bool partial_order, Observer observer)
    : model_(&model),
      observer_(std::move(observer)),
      parts_(std::make_unique<PartStore>(PartStore::Mode::kRecompute)),
      request_{.parts = parts_.get(), .names = true, .partial_order = partial_order},
      state_(model.NewList()) {
  model.Begin(request_, expansion_);
  if (initial_state >= expansion_.successors->size())
    throw std::invalid_argument("the model has no initial state " + std::to_string(initial_state));
  path_.initial_state = initial_state;
  Enter(static_cast<uint32_t>(initial_state), path_.initial_facts);
}

void Walk::Enter(uint32_t successor, std::vector<Change>& changes) {
  const uint64_t fingerprint = expansion_.fingerprints.at(successor);
  state_->Clear();
  state_->Take(*expansion_.successors, {&successor, 1});
  const Facts before = std::exchange(facts_, model_->Describe(*state_));
  changes = Changes(before, facts_);
  if (observer_) observer_(path_);
  model_->Expand(*state_, request_, expansion_);
  visits_.push_back({fingerprint, expansion_.parents.front()});
  possible_steps_.clear();
  std::map<std::string, size_t> uses;
  for (const StepName& name : expansion_.names) {
    possible_steps_.push_back(NumberedName(name.text, uses[name.text]++));
    if (name.fair) visits_.back().fair_steps.push_back(name.text);
  }
}

void Walk::Take(size_t step) {
  path_.steps.push_back({possible_steps_.at(step)});
  visits_.back().taken = expansion_.names[step].text;
  Enter(static_cast<uint32_t>(step), path_.steps.back().changes);
}

bool Walk::Take(const std::string& name) {
  const auto step = std::ranges::find(possible_steps_, name);
  if (step == possible_steps_.end()) return false;
  Take(step - possible_steps_.begin());
  return true;
}

bool Walk::ClosedAFairLoop() const {
  if (!path_.loop_start) return false;
  const std::span<const Visit> loop = std::span(visits_).subspan(*path_.loop_start);
  const auto is_starved = [&](const std::string& step) {
    return std::ranges::all_of(loop, [&](const Visit& visit) {
      return visit.taken != step && std::ranges::count(visit.fair_steps, step) > 0;
    });
  };
  return loop.front().fingerprint == loop.back().fingerprint &&
         std::ranges::none_of(loop.front().fair_steps, is_starved);
}

PropertySet Walk::NeverMet() const {
  PropertySet owed = model_->PropertiesOf(PropertyKind::kEventually);
  PropertySet failed_throughout_loop = ~PropertySet{0};
  for (size_t i = 0; i < visits_.size(); ++i) {
    owed = (owed | visits_[i].judged.triggered) & visits_[i].judged.failed;
    if (i >= path_.loop_start) failed_throughout_loop &= visits_[i].judged.failed;
  }
  return owed & failed_throughout_loop;
}

std::optional<Counterexample> Walk::Violation() const {
  PropertySet broken = visits_.back().judged.failed & model_->safety();
  if (broken == 0 && ClosedAFairLoop()) broken = NeverMet();
  if (broken == 0) return std::nullopt;
  const size_t property = std::countr_zero(broken);
  auto [rule, detail] = model_->Explain(property, *state_);
  return Counterexample{model_->properties()[property].kind, std::move(rule), std::move(detail),
                        path_};
}

Replayed Replay(const AnyModel& model, uint64_t initial_state,
                const std::vector<std::string>& steps, std::optional<uint64_t> loop_start,
                const Walk::Observer& observer) {
  Walk walk(model, initial_state, /*partial_order=*/false, observer);
  for (size_t i = 0;; ++i) {
    if (loop_start == i) walk.StartLoop();
    std::optional<Counterexample> violation = walk.Violation();
    if (violation || i == steps.size()) return {walk.path(), std::move(violation)};
    if (!walk.Take(steps[i])) return {walk.path(), std::nullopt, steps[i]};
  }
}

}  // namespace dejanet::explore
