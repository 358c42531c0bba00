// What every monitor shares: the rules that it judges by, and where it reports a broken one.
//
// A monitor is a copyable value with Encode(StateEncoder&). It is told what happened and given a
// Verdicts to report to, and it holds no pointer to anything mutable.

#ifndef DEJANET_MODEL_MONITORS_RULE_H_
#define DEJANET_MODEL_MONITORS_RULE_H_

#include <string>
#include <string_view>

namespace dejanet {

struct Rule {
  std::string_view name;       // Short and stable, such as "window-overrun".
  std::string_view statement;  // Such as "MQTT-3.3.4-9"; empty for a rule of dejanet's own core.
  std::string_view summary;    // What must hold, in one sentence.
};

class Verdicts {
 public:
  // `detail` says who did what, with the numbers.
  virtual void Broken(const Rule& rule, std::string detail) = 0;

 protected:
  ~Verdicts() = default;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_RULE_H_
