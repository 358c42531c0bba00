#include <iostream>
#include <string>

#include "absl/strings/str_format.h"
#include "dejanet/cli/commands.h"
#include "dejanet/harness/registry.h"
#include "dejanet/hw_models/boards/board_spec.h"
#include "dejanet/model/specs/spec.h"
#include "dejanet/sim/fault.h"

namespace dejanet::cli {
namespace {

void PrintRow(std::string_view name, const std::string& summary) {
  std::cout << absl::StrFormat("  %-26s %s\n", std::string(name), summary);
}

}  // namespace

Exit ListCommand() {
  std::cout << "Models\n";
  for (const specs::Spec& spec : specs::AllSpecs()) {
    PrintRow(spec.name, spec.summary);
    for (const specs::Parameter& parameter : spec.parameters)
      PrintRow("  " + parameter.name + "=" + std::to_string(parameter.usual),
               "  " + parameter.summary);
  }
  std::cout << "\nRules\n";
  for (const Rule& rule : Registered().rules) PrintRow(rule.name, DemandOf(rule.name));
  std::cout << "\nFaults\n";
  for (const Fault fault : AllFaults())
    PrintRow(InfoOf(fault).name.text(), std::string(InfoOf(fault).summary));
  std::cout << "\nBoards\n";
  for (const hw::BoardText& board : hw::BuiltInBoards()) {
    PrintRow(board.name, hw::BuiltInBoard(std::string(board.name))->summary);
  }
  return Exit::kPassed;
}

}  // namespace dejanet::cli
