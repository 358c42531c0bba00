// How the harness learns of a protocol: its rules, its dissector and its kinds of node.
//
//   const bool kRegistered = Register({.name = "echo", .rules = {kEchoDiffers}});
//
// Put that line in a source file that the protocol's users need anyway. A linker leaves out of a
// program any file of a library that nothing refers to. See docs/protocols.md.

#ifndef DEJANET_HARNESS_REGISTRY_H_
#define DEJANET_HARNESS_REGISTRY_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/harness/dissector.h"
#include "dejanet/model/monitors/rule.h"
#include "dejanet/sim/node.h"
#include "dejanet/sim/violation.h"

namespace dejanet {

namespace config {
class Table;
}  // namespace config

// What `[TABLE.NAME]` means in a scenario file.
struct NodeKind {
  // Called in each run for each such node, to give its boot function. State that must survive the
  // node's crashes goes in sim.Make().
  using Factory = std::function<Node::BootFunction(Sim& sim)>;

  std::string table;
  // Reads the keys that it knows. Any other key is reported as a mistake.
  std::function<Factory(config::Table& keys)> read;
};

// What one protocol or library adds.
struct Registry {
  std::string name;
  // Registries are combined in order of this and then of name, so never in order of linking. That
  // decides how rules are listed, and which dissector is asked first. dejanet's own are from 1 up.
  int order = 0;
  // Their texts must last as long as the program.
  std::vector<Rule> rules;
  std::vector<DissectorFactory> dissectors;
  std::vector<NodeKind> node_kinds;
  // Names for Coverage::Count() that --json has even when no run counted them.
  std::vector<std::string_view> counts;
};

// Call it before the first run. It aborts if the registry's name, a rule's or a table's is taken.
// It returns true, so that it can initialise a constant.
bool Register(Registry registry);

// All that has been registered, with the simulator's and the event loop's own rules.
const Registry& Registered();

// Copies a monitor's list of rules, for a Registry.
std::vector<Rule> CopyRules(const auto& pointers) {
  std::vector<Rule> rules;
  rules.reserve(pointers.size());
  for (const Rule* rule : pointers) rules.push_back(*rule);
  return rules;
}

// Null if there is none of that name.
const Rule* FindRule(std::string_view name);
// What must hold, with the standard's statements. Empty for a rule that is not registered.
std::string DemandOf(std::string_view name);
// The same, with the statements of the version that was in use.
std::string DemandOf(const Violation& violation);
std::vector<std::string> StatementsOf(const Violation& violation);
// Of a failure: "must" if a standard demands what it broke, and otherwise "promise".
std::string_view LevelOf(const Violation& violation);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REGISTRY_H_
