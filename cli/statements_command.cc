#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "dejanet/cli/commands.h"
#include "dejanet/model/monitors/mqtt_statements.h"
#include "nlohmann/json.hpp"

namespace dejanet::cli {
namespace {

using enum Judgement::Extent;
using Json = nlohmann::ordered_json;
using Role = std::pair<std::string, Judgement MqttStatement::*>;

std::vector<Role> Roles() {
  return {{"broker", &MqttStatement::broker}, {"client", &MqttStatement::client}};
}

const char* NumberOf(mqtt::Version version) {
  return version == mqtt::Version::k5 ? "5.0" : "3.1.1";
}

Json JsonOf(const MqttStatement& statement) {
  Json row = {{"version", NumberOf(statement.version)}, {"id", statement.id}};
  for (const auto& [name, role] : Roles()) {
    const Judgement& judgement = statement.*role;
    row[name] = NameOf(judgement.extent);
    if (!judgement.rule.empty()) row[name + "_rule"] = judgement.rule;
    if (!judgement.reason.empty()) row[name + "_reason"] = judgement.reason;
  }
  return row;
}

void PrintSection(const std::vector<MqttStatement>& statements, mqtt::Version version,
                  const Role& role) {
  std::cout << "MQTT " << NumberOf(version) << ", for a " << role.first << "\n";
  int observable = 0;
  int judged = 0;
  for (const MqttStatement& statement : statements) {
    const auto& [extent, rule, reason] = statement.*role.second;
    if (statement.version != version || extent == kNotApplicable) continue;
    observable += extent == kUnobservable ? 0 : 1;
    judged += extent == kJudged ? 1 : 0;
    std::cout << absl::StrFormat("  %-14s %-13s", statement.id, std::string(NameOf(extent))) << rule
              << (rule.empty() || reason.empty() ? "" : ": ") << reason << "\n";
  }
  std::cout << "  Judged: " << judged << " of the " << observable << " that can be observed.\n\n";
}

}  // namespace

Exit ListStatementsCommand(bool json) {
  const std::vector<MqttStatement> statements = MqttStatements();
  if (json) {
    Json rows = Json::array();
    for (const MqttStatement& statement : statements) rows.push_back(JsonOf(statement));
    std::cout << rows.dump(2) << "\n";
    return Exit::kPassed;
  }
  for (const Role& role : Roles()) {
    PrintSection(statements, mqtt::Version::k5, role);
    PrintSection(statements, mqtt::Version::k311, role);
  }
  return Exit::kPassed;
}

}  // namespace dejanet::cli
