// What every monitor shares: the rules that it judges by, and where it reports a broken one.
//
// A monitor is a copyable value with Encode(StateEncoder&). It is told what happened and given a
// Verdicts to report to, and it holds no pointer to anything mutable.

#ifndef DEJANET_MODEL_MONITORS_RULE_H_
#define DEJANET_MODEL_MONITORS_RULE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dejanet {

struct Rule {
  std::string_view name;  // Short and stable, such as "window-overrun".
  // What a standard demands, such as "MQTT-3.3.4-7, MQTT-3.3.4-9". Empty if none does.
  std::string_view statement;
  std::string_view summary;  // What must hold, in one sentence.
  std::string_view variant;  // As it is reported: a word that tells its causes apart, or empty.
};

// All that a monitor can say of one breach. Its views last for the call that it is given to.
struct Breach {
  Rule rule;
  std::string_view party;
  std::string_view deed;
  // What the monitor can no longer be sure of: one session of the party's, or with zero all of
  // them. Unless `taints`, the breach ends with the packet in which it shows.
  uint64_t session = 0;
  bool taints = true;
  std::optional<uint32_t> socket;  // Where it showed.
  // Words in the timeline's lines of the packets that it rests on: those between the socket's two
  // nodes, and those of anybody.
  std::vector<std::string> near_clues;
  std::vector<std::string> far_clues;
  std::string missing;  // A packet that was due by now, if that is the breach.
};

class Occasions;

class Verdicts {
 public:
  // `detail` says who did what, with the numbers.
  virtual void Broken(const Rule& rule, std::string detail) = 0;
  // For a monitor that knows the party at fault. `deed` follows its name in a sentence.
  virtual void Blame(const Rule& rule, std::string_view party, std::string_view deed) {
    Broken(rule, std::string(party).append(" ").append(deed));
  }
  // For a monitor that can go on after it.
  virtual void Charge(const Breach& breach) { Blame(breach.rule, breach.party, breach.deed); }
  // As Blame(), for what is only recommended, or disputed. It fails nothing.
  virtual void Advise(const Rule& /*rule*/, std::string_view /*party*/, std::string_view /*deed*/) {
  }
  // One thing that the party did cannot be judged. `what` names it: "a message that ...".
  virtual void Doubt(std::string_view /*party*/, std::string_view /*what*/) {}

  // Where a monitor notes the situations that it has judged. Null if nobody asks.
  Occasions* occasions() const { return occasions_; }

 protected:
  ~Verdicts() = default;
  void set_occasions(Occasions* occasions) { occasions_ = occasions; }

 private:
  Occasions* occasions_ = nullptr;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_RULE_H_
