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
  std::string_view name;  // Short and stable, such as "window-overrun".
  // What a standard demands, such as "MQTT-3.3.4-7, MQTT-3.3.4-9". Empty if none does.
  std::string_view statement;
  std::string_view summary;  // What must hold, in one sentence.
  std::string_view variant;  // As it is reported: a word that tells its causes apart, or empty.
};

class Verdicts {
 public:
  // `detail` says who did what, with the numbers.
  virtual void Broken(const Rule& rule, std::string detail) = 0;
  // For a monitor that knows the party at fault. `deed` follows its name in a sentence.
  virtual void Blame(const Rule& rule, std::string_view party, std::string_view deed) {
    Broken(rule, std::string(party).append(" ").append(deed));
  }
  // The same for what is only recommended, or disputed. It fails nothing.
  virtual void Advise(const Rule& /*rule*/, std::string_view /*party*/, std::string_view /*deed*/) {
  }
  // One thing that the party did cannot be judged. `what` names it: "a message that ...".
  virtual void Doubt(std::string_view /*party*/, std::string_view /*what*/) {}

 protected:
  ~Verdicts() = default;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_RULE_H_
