#include "dejanet/harness/registry.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_split.h"
#include "dejanet/model/monitors/close_order_monitor.h"
#include "dejanet/model/monitors/timer_monitor.h"

namespace dejanet {
namespace {

Registry SimulatorRules() {
  return {.name = "simulator",
          .order = 40,
          .rules = {
              {kSpinRule, "",
               "Code waits for something; it does not keep itself busy while no time passes."},
              {kNeverIdleRule, "", "Once faults have healed, the work left to do comes to an end."},
              {kCrashRule, "", "The code under test does not crash, abort or exit."},
              {kHangRule, "", "The code under test returns to the simulator."},
              {kLeakRule, "", "A run frees what it allocates. Checked under AddressSanitizer."},
              {kNondeterminismRule, "", "A seed gives the same run in every process."},
          }};
}

template <class T>
void Append(const std::vector<T>& more, std::vector<T>& all) {
  all.insert(all.end(), more.begin(), more.end());
}

class Catalogue {
 public:
  // Built on first use, since Register() runs before main(), and never destroyed.
  static Catalogue& Get() {
    static auto* const catalogue = new Catalogue;
    return *catalogue;
  }

  void Add(Registry registry) {
    Claim("registry", registry.name);
    for (const Rule& rule : registry.rules) Claim("rule", rule.name);
    for (const NodeKind& kind : registry.node_kinds) Claim("node kind", kind.table);
    parts_.push_back(std::move(registry));
    std::ranges::sort(parts_, {}, [](const Registry& r) { return std::tie(r.order, r.name); });
    combined_ = {};
    for (const Registry& part : parts_) {
      Append(part.rules, combined_.rules);
      Append(part.dissectors, combined_.dissectors);
      Append(part.node_kinds, combined_.node_kinds);
      Append(part.counts, combined_.counts);
    }
  }

  const Registry& combined() const { return combined_; }

 private:
  Catalogue() {
    Add({.name = "timers", .order = 20, .rules = CopyRules(TimerMonitor::Rules())});
    Add({.name = "close-order", .order = 21, .rules = CopyRules(CloseOrderMonitor::Rules())});
    Add(SimulatorRules());
  }

  // If the later of two were to win, a run would depend on the order of linking.
  void Claim(std::string_view what, std::string_view name) {
    const std::string claim = std::string(what).append(" \"").append(name).append("\"");
    if (claims_.insert(claim).second) return;
    std::fprintf(stderr, "the %s is registered twice\n", claim.c_str());
    std::abort();
  }

  std::vector<Registry> parts_;
  std::set<std::string> claims_;
  Registry combined_;
};

std::string CitationOf(const Violation& violation) {
  const Rule* rule = FindRule(violation.rule);
  return violation.statements.value_or(rule == nullptr ? "" : std::string(rule->statement));
}

}  // namespace

bool Register(Registry registry) {
  Catalogue::Get().Add(std::move(registry));
  return true;
}

const Registry& Registered() { return Catalogue::Get().combined(); }

const Rule* FindRule(std::string_view name) {
  const std::vector<Rule>& rules = Registered().rules;
  const auto found = std::ranges::find(rules, name, &Rule::name);
  return found == rules.end() ? nullptr : &*found;
}

std::string DemandOf(std::string_view name) { return DemandOf(Violation{std::string(name)}); }

std::string DemandOf(const Violation& violation) {
  const Rule* rule = FindRule(violation.rule);
  if (rule == nullptr) return "";
  const std::string cited = CitationOf(violation);
  return std::string(rule->summary) + (cited.empty() ? "" : " [" + cited + "]");
}

std::vector<std::string> StatementsOf(const Violation& violation) {
  return absl::StrSplit(CitationOf(violation), ", ", absl::SkipEmpty());
}

std::string_view LevelOf(const Violation& violation) {
  return CitationOf(violation).empty() ? "promise" : "must";
}

}  // namespace dejanet
