#include "dejanet/scenarios/reproducer/fixes.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "dejanet/core/base/quote.h"
#include "dejanet/scenarios/reproducer/python_text.h"
#include "dejanet/sim/console/line.h"

namespace dejanet::reproducer {
namespace {

constexpr char kTheMessage[] = "the message";

struct Entry {
  const char* rules;
  const char* patterns;
  Lack lack = Lack::kMissing;
};

constexpr auto kEntries = std::to_array<Entry>({
    {"message-lost qos0-lost shared-message-lost queue-stalled slot-leak retained-missing "
     "will-missing takeover-will-missing delayed-will-missing",
     kTheMessage},
    {"takeover-without-reason disconnect-lost", "DISCONNECT"},
    {"request-unanswered", "CONNACK SUBACK UNSUBACK PINGRESP"},
    {"window-blocks-answers", "SUBACK UNSUBACK PINGRESP PUBACK PUBREC PUBCOMP", Lack::kAmiss},
    {"acknowledgement-missing reconnect-loop", "PUBACK PUBREC PUBCOMP"},
    {"resend-missing", "PUBLISH(dup=True) PUBREL"},
    {"never-reconnects", "OPEN"},
    {"will-late qos-wrong subscription-id-wrong", kTheMessage, Lack::kAmiss},
    {"connection-left-open violation-tolerated keepalive-not-enforced takeover-left-open "
     "dead-link-unnoticed inbound-window-overrun",
     "CLOSE", Lack::kAmiss},
    {"ping-late", "PINGREQ", Lack::kAmiss},
    // With these fixed, the guilty packet still comes, but after the one that it had overtaken.
    {"message-reordered", "PUBLISH REPORT(line=\"received\")", Lack::kNone},
    {"resend-reordered", "PUBLISH(dup=True) PUBREL", Lack::kNone},
    {"acknowledgement-reordered", "PUBACK PUBREC PUBREL", Lack::kNone},
});

// A finding quotes a short payload whole, and the start of a long one.
bool Names(const std::string& detail, std::string_view payload) {
  constexpr size_t kLongestExcerpt = 64;
  for (size_t size = 1; size <= std::min(payload.size(), kLongestExcerpt); ++size) {
    const char* rest = size < payload.size() ? "... on " : " on ";
    if (absl::StrContains(detail, "message " + QuoteBytes(payload.substr(0, size)) + rest))
      return true;
  }
  return false;
}

// A client passes a message on to its broker, or else to its application.
std::vector<std::string> PatternsOfMessage(const Violation& finding, bool is_broker,
                                           const std::set<std::string>& payloads) {
  std::vector<std::string> patterns;
  for (const std::string& payload : payloads) {
    if (!Names(finding.detail, payload)) continue;
    patterns.push_back(Call("PUBLISH", {"payload=" + BytesLiteral(payload)}));
    const std::string report = Line("received").Add("payload", payload).text();
    if (!is_broker) patterns.push_back(Call("REPORT", {"line=" + StringLiteral(report)}));
  }
  if (!patterns.empty()) return patterns;
  if (is_broker) return {"PUBLISH"};
  return {"PUBLISH", "REPORT(line=\"received\")"};
}

}  // namespace

Fixes FixesFor(const Violation& finding, bool is_broker, const std::set<std::string>& payloads) {
  for (const Entry& entry : kEntries) {
    const std::set<std::string> rules = absl::StrSplit(entry.rules, ' ');
    if (!rules.contains(finding.rule)) continue;
    if (std::string_view(entry.patterns) == kTheMessage)
      return {PatternsOfMessage(finding, is_broker, payloads), entry.lack};
    return {absl::StrSplit(entry.patterns, ' '), entry.lack};
  }
  return {};
}

}  // namespace dejanet::reproducer
