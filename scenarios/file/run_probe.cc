#include "dejanet/scenarios/file/run_probe.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dejanet/os/child.h"
#include "dejanet/os/message.h"
#include "dejanet/scenarios/file/read_broker.h"
#include "dejanet/scenarios/swarm/probe.h"
#include "dejanet/sim/drivers/isolated.h"

namespace dejanet::scenario {
namespace {

bool NeedsProbe(const Spec& spec) {
  if (spec.swarm) return !spec.brokers.empty();
  return spec.brokers.size() > 1 && std::ranges::any_of(spec.brokers, [](const BrokerSpec& each) {
           return each.guest.has_value();
         });
}

absl::StatusOr<std::string> Findings(const Spec& spec) {
  std::vector<swarm::ProbedBroker> brokers;
  brokers.reserve(spec.brokers.size());
  for (const BrokerSpec& broker : spec.brokers) {
    brokers.push_back({broker.name, AdapterOf(broker), broker.settings, broker.abilities});
  }
  absl::StatusOr<swarm::ProbeResult> result;
  CalmSource calm;
  const RunResult run =
      RunWatched([&](Sim& sim) { result = swarm::Probe(sim, brokers, spec.swarm.has_value()); },
                 calm, kHangLimit);
  // A guest's trouble will show again in the first seed, with a timeline.
  if (LiveBrokerOf(spec) != nullptr && run.violation)
    return absl::UnavailableError(run.violation->detail);
  if (!result.ok()) return result.status();
  std::string text = "joined = [";
  for (const auto& [one, other] : result->joined)
    absl::StrAppend(&text, "[\"", one, "\", \"", other, "\"], ");
  text += "]\n";
  if (result->abilities) text += "[abilities]\n" + WriteAbilities(*result->abilities);
  return text;
}

}  // namespace

absl::StatusOr<std::string> RunProbe(const Spec& spec) {
  if (!NeedsProbe(spec)) return "";
  process::Child child(
      [&](process::Outbox& outbox) {
        const absl::StatusOr<std::string> text = Findings(spec);
        const std::string words = text.value_or(std::string(text.status().message()));
        outbox.Send(process::MessageWriter().Put(text.ok(), words).bytes());
      },
      process::Child::Output::kCaptured);
  const std::optional<std::string_view> message = child.Receive();
  if (!message) return "";
  process::MessageReader reader(*message);
  const bool succeeded = reader.Take<bool>();
  std::string words(reader.TakeText());
  if (succeeded) return words;
  return absl::FailedPreconditionError(words);
}

}  // namespace dejanet::scenario
