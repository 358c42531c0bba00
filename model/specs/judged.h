// What joins dejanet's machines and monitors to the checker: a state that keeps the first verdict
// against it, and the bridge between their encodings.

#ifndef DEJANET_MODEL_SPECS_JUDGED_H_
#define DEJANET_MODEL_SPECS_JUDGED_H_

#include <memory>
#include <string>
#include <utility>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/explore/properties.h"
#include "dejanet/model/monitors/rule.h"

namespace dejanet::specs {

class Judged : public Verdicts {
 public:
  void Broken(const Rule& rule, std::string detail) final {
    if (!breach_)
      breach_ = std::make_shared<explore::Breach>(
          explore::Breach{std::string(rule.name), std::move(detail)});
  }
  const explore::Breach* breach() const { return breach_.get(); }
  void PassOn(Verdicts& verdicts) const {
    if (breach_) verdicts.Broken({.name = breach_->rule}, breach_->detail);
  }
  void Encode(explore::Encoder& out) const { out.Add(breach_ != nullptr); }

 private:
  std::shared_ptr<const explore::Breach> breach_;
};

// No rule is ever broken, and none is at rest by the state's Settle(Verdicts&).
template <class State>
void RequireNoBreach(explore::Properties<State>& properties) {
  properties.Always(
      "rules", [](const State& state) { return state.breach() == nullptr; },
      [](const State& state) { return *state.breach(); });
  if constexpr (requires(const State& state, Verdicts& verdicts) { state.Settle(verdicts); }) {
    const auto settled = [](const State& state) {
      Judged verdicts;
      state.Settle(verdicts);
      return verdicts;
    };
    properties.AtRest(
        "settled", [=](const State& state) { return settled(state).breach() == nullptr; },
        [=](const State& state) { return *settled(state).breach(); });
  }
}

// Adds whatever a StateEncoder takes, with times relative to `now`.
template <class... Values>
void EncodeAt(Time now, explore::Encoder& out, const Values&... values) {
  thread_local Buffer bytes(Heap());
  bytes.Clear();
  StateEncoder(bytes, now).Add(values...);
  out.Add(bytes.view());
}

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_JUDGED_H_
