#include "dejanet/model/specs/spec.h"

#include <algorithm>

#include "dejanet/model/specs/two_phase.h"

namespace dejanet::specs {
namespace {

Spec TwoPhaseSpec() {
  return {"two-phase",
          "Two-phase commit: the tutorial and the benchmark.",
          {{"managers", 3, 1, TwoPhase::kMostManagers, "resource managers"},
           {"may_crash", 0, 0, 1, "whether the coordinator may crash"},
           {"must_decide", 0, 0, 1, "whether every manager must decide in the end"}},
          [](const Values& values) {
            return Erase(TwoPhase{values.at("managers"), values.at("may_crash") != 0,
                                  values.at("must_decide") != 0});
          }};
}

}  // namespace

Values Spec::UsualValues() const {
  Values values;
  for (const Parameter& parameter : parameters) values[parameter.name] = parameter.usual;
  return values;
}

std::span<const Spec> AllSpecs() {
  static const std::vector<Spec> specs = {QuotaSpec(),      Qos2CrashSpec(), TakeoverSpec(),
                                          BackoffSpec(),    LimiterSpec(),   TimerSpec(),
                                          CloseOrderSpec(), TwoPhaseSpec()};
  return specs;
}

const Spec* FindSpec(const std::string& name) {
  const auto found = std::ranges::find(AllSpecs(), name, &Spec::name);
  return found == AllSpecs().end() ? nullptr : &*found;
}

}  // namespace dejanet::specs
