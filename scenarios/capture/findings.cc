#include "dejanet/scenarios/capture/findings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "dejanet/model/monitors/mqtt/rules.h"

namespace dejanet::capture {
namespace {

// A queue limit, an access rule, a shutdown, a stalled process or a clock that was set would each
// explain some of these, and none of those shows on the wire.
bool NeedsPromise(const Rule& rule) {
  using namespace shadow;  // NOLINT(google-build-using-namespace)
  static constexpr auto kRules = std::to_array<const Rule*>({&kMessageLost,
                                                             &kQos0Lost,
                                                             &kSharedLost,
                                                             &kSlotLeak,
                                                             &kQueueStalled,
                                                             &kRetainedMissing,
                                                             &kWillMissing,
                                                             &kTakeoverWillMissing,
                                                             &kDelayedWillMissing,
                                                             &kSessionLost,
                                                             &kResendMissing,
                                                             &kNeedlessDisconnect,
                                                             &kAcknowledgementMissing,
                                                             &kRequestUnanswered,
                                                             &kWindowBlocksAnswers,
                                                             &kKeepaliveNotEnforced,
                                                             &kPingLate,
                                                             &kWillLate,
                                                             &kWillTooEarly,
                                                             &kWillUnwarranted,
                                                             &kSessionOutlivesExpiry,
                                                             &kExpiredDelivered,
                                                             &kExpiryIntervalWrong,
                                                             &kLeftOpen,
                                                             &kTakeoverLeftOpen,
                                                             &kViolationTolerated});
  return std::ranges::count(kRules, rule.name, &Rule::name) > 0;
}

}  // namespace

void Findings::NotJudged(NodeIndex node, std::string_view note) {
  constexpr std::string_view kPrefix = "not judged: ";
  Doubt((*names_)[node], note.substr(note.starts_with(kPrefix) ? kPrefix.size() : 0));
}

void Findings::Doubt(std::string_view party, std::string_view what) {
  ++report_->coverage.not_judged[{std::string(what), std::string(party)}];
}

void Findings::Blame(const Rule& rule, std::string_view party, std::string_view deed) {
  const bool may_be_innocent =
      (!knows_promise_ && NeedsPromise(rule)) ||
      (rule.name == shadow::kDuplicateOrInvented.name && siblings_.contains(party));
  Add(may_be_innocent ? report_->advice : report_->findings, rule, party, deed);
}

void Findings::Advise(const Rule& rule, std::string_view party, std::string_view deed) {
  Add(report_->advice, rule, party, deed);
}

void Findings::Add(std::vector<Finding>& list, const Rule& rule, std::string_view party,
                   std::string_view deed) {
  Violation violation{.rule = std::string(rule.name),
                      .detail = std::string(party).append(" ").append(deed),
                      .time = now_,
                      .subject = std::string(party),
                      .statements = std::string(rule.statement),
                      .variant = std::string(rule.variant)};
  const auto [place, is_new] =
      places_.try_emplace({&list, violation.finding(), violation.subject}, list.size());
  Finding& finding =
      is_new ? list.emplace_back(Finding{std::move(violation)}) : list[place->second];
  ++finding.count;
  if (finding.frames.size() < Finding::kMostFrames && (is_new || finding.frames.back() != frame_)) {
    finding.frames.push_back(frame_);
  }
}

}  // namespace dejanet::capture
