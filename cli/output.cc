#include "dejanet/cli/output.h"

#include <array>
#include <iostream>
#include <set>

#include "dejanet/harness/registry.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/model/monitors/mqtt_exercise.h"
#include "dejanet/os/text.h"
#include "nlohmann/json.hpp"

namespace dejanet::cli {
namespace {

using Json = nlohmann::ordered_json;

Json NullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json JsonOf(const SweepFailure& failure, std::string_view level) {
  const Violation& violation = failure.violation;
  return {{"seed", failure.seed},
          {"rule", violation.rule},
          {"finding", violation.finding()},
          {"level", level},
          {"subject", NullIfEmpty(violation.subject)},
          {"statements", StatementsOf(violation)},
          {"detail", violation.detail},
          {"count", failure.count}};
}

Json JsonOf(const std::vector<Gap>& gaps) {
  Json list = Json::array();
  for (const Gap& gap : gaps) list.push_back({{"subject", gap.subject}, {"reason", gap.reason}});
  return list;
}

void AddCoverage(const SweepResult& result, const Shortfall& shortfall, Json& json) {
  json["counts"] = Json::object();
  for (const std::string_view name : Registered().counts) json["counts"][std::string(name)] = 0;
  for (const auto& [name, count] : result.coverage.counts) json["counts"][name] = count;
  json["never_struck"] = Json::array();
  for (const Fault fault : NeverStruck(result))
    json["never_struck"].push_back(std::string(InfoOf(fault).name.text()));
  json["unjudged"] = Json::array();
  for (const auto& [what, count] : result.coverage.not_judged) {
    const auto& [reason, subject] = what;
    json["unjudged"].push_back(
        {{"subject", NullIfEmpty(subject)}, {"reason", reason}, {"count", count}});
  }
  json["untested"] = JsonOf(shortfall.untested);
  json["warnings"] = JsonOf(shortfall.warnings);
}

std::string TitleOf(PartyKind kind) {
  return std::string(kind.version == mqtt::Version::k5 ? "MQTT 5, " : "MQTT 3.1.1, ") +
         (kind.is_dejanet ? "dejanet's " : "the ") + (kind.is_broker ? "broker" : "client") +
         (kind.is_dejanet ? "" : " under test");
}

Json ExerciseJson(const SweepResult& result) {
  using Status = StatementExercise::Status;
  constexpr std::array kNames = {"exercised", "unknown", "unreached", "unjudged"};
  std::set<std::string_view> broken;
  for (const auto* findings : {&result.failures, &result.known}) {
    for (const SweepFailure& each : *findings) broken.insert(each.violation.rule);
  }
  Json json = Json::object();
  for (size_t index = 0; index < PartyKind::kCount; ++index) {
    const PartyKind kind = PartyKind::At(index);
    for (auto [id, rule, status] : ExerciseOf(kind, result.coverage.met)) {
      // Some situations show only in what a sound party does about them.
      if (status == Status::kUnreached && broken.contains(rule)) status = Status::kUnknown;
      json[TitleOf(kind)][kNames[static_cast<size_t>(status)]].push_back(id);
    }
  }
  return json;
}

}  // namespace

Exit BadInput(const absl::Status& status) {
  std::cerr << PrintableLines(std::string(status.message()), "");
  return Exit::kBadInput;
}

void Warn(std::string_view text) { std::cerr << "warning: " << Printable(text) << "\n"; }

absl::Status ErrorOf(const SweepFailure& failure) {
  const bool out_of_memory = failure.violation.outcome == RunOutcome::kOutOfMemory;
  return absl::FailedPreconditionError(
      failure.violation.detail + "\nSeed " + std::to_string(failure.seed) +
      " could not be simulated, so there is no verdict. " +
      (out_of_memory ? "Allow it more memory, or use fewer nodes or --jobs."
                     : "`replay` with that seed shows its output."));
}

std::string JsonText(const SweepResult& result, const std::vector<FailureRow>& failures,
                     const Shortfall& shortfall, const JsonExtras& extras) {
  Json json = {{"seeds", result.seeds},
               {"complete", extras.complete},
               {"virtual_seconds", result.virtual_time.count()},
               {"trace_hash", HashText(result.trace_hash)},
               {"faults", Json::object()},
               {"not_judged", result.not_judged},
               {"unreached", result.Unreached()},
               {"reached", Json::array()},
               {"failures", Json::array()},
               {"known", Json::array()},
               {"known_unseen", extras.known_unseen}};
  for (const auto& [name, reached] : result.marks) {
    if (reached) json["reached"].push_back(name);
  }
  for (const SweepFailure& known : result.known)
    json["known"].push_back(JsonOf(known, LevelOf(known.violation)));
  for (const Fault fault : AllFaults()) {
    json["faults"][std::string(InfoOf(fault).name.text())] =
        result.faults[static_cast<size_t>(fault)];
  }
  for (const auto& [image, peak] : result.peaks) {
    json["firmware"][image] = {{"flash", peak.flash}, {"stack", peak.stack}, {"heap", peak.heap}};
  }
  for (const auto& [failure, steps, replay_file, frames, page] : failures) {
    Json& row = json["failures"].emplace_back(JsonOf(failure, LevelOf(failure.violation)));
    row["steps"] = steps;
    row["replay_file"] = NullIfEmpty(replay_file);
    if (!frames.empty()) row["frames"] = frames;
    if (!page.empty()) row["page"] = page;
  }
  json["advice"] = Json::array();
  for (const SweepFailure& advice : result.advice)
    json["advice"].push_back(JsonOf(advice, "advice"));
  for (const FailureRow& advice : extras.advice) {
    json["advice"].emplace_back(JsonOf(advice.failure, "advice"))["frames"] = advice.frames;
  }
  AddCoverage(result, shortfall, json);
  if (extras.has_occasions) json["statements"] = ExerciseJson(result);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace dejanet::cli
