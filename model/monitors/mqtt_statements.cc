#include "dejanet/model/monitors/mqtt_statements.h"

#include <array>
#include <map>
#include <span>
#include <utility>

#include "absl/strings/str_split.h"
#include "dejanet/core/base/check.h"
#include "dejanet/model/monitors/mqtt/rules.h"

namespace dejanet {
namespace shadow {
namespace {

using enum Judgement::Extent;

// Statements that fare alike. One that a role does not list binds only the other role.
struct Row {
  Judgement::Extent extent;
  const Rule* rule;
  std::string_view in_5;
  std::string_view in_311;
  std::string_view reason;
};

constexpr char kNoMethod[] = "The search knows no authentication method that a broker has.";
constexpr char kNoReauthentication[] = "The search never has a client authenticate again.";
constexpr char kInside[] = "It turns on what happens inside the party.";
constexpr char kNoRoom[] = "The format cannot express a longer string.";
constexpr char kGeneral[] = "It says nothing about the packets of a connection.";

// A statement about what a client sends counts here if a broker has to enforce it.
constexpr Row kOfBrokers[] = {
    {kJudged, &kViolationTolerated,
     "1.5.4-1,2 1.5.5-1 1.5.7-1 2.1.3-1 2.2.1-3 3.1.0-1,2 3.1.2-1,2,3,9,11,12,13,16,17,18,19 "
     "3.1.3-3,4,11,12 3.1.4-1 3.3.1-2,4 3.3.2-1,2,7,8,13,14,19 3.3.4-6 3.6.1-1 3.8.1-1 "
     "3.8.3-1,2,4,5 3.10.1-1 3.10.3-1,2 3.15.1-1 4.7.0-1 4.7.1-1,2 4.7.3-1,2 4.8.2-1,2 4.13.1-1 "
     "6.0.0-1",
     "1.5.3-1,2 2.2.2-1,2 2.3.1-1 3.1.0-1,2 3.1.2-1,3,9,11,13,14,15,18,19,20,21,22 3.1.3-3,4,10,11 "
     "3.3.1-2,4 3.3.2-1,2 3.6.1-1 3.8.1-1 3.8.3-1,3,4 3.10.1-1 3.10.3-1,2 3.14.1-1 4.7.1-1,2,3 "
     "4.7.3-1,2 4.8.0-1 6.0.0-1"},
    {kJudged, &kMalformedPacket,
     "2.2.2-1 3.2.2-1,6,8 3.4.2-1 3.5.2-1 3.6.2-1 3.7.2-1 3.9.3-2 3.11.3-2 3.14.2-1,2 4.3.1-1",
     "3.2.2-4 3.9.3-2 4.3.1-1"},
    {kJudged, &kWebSocketMisused, "6.0.0-4", "6.0.0-4"},
    {kJudged, &kHandshakeOrder, "3.2.0-1,2 3.14.0-1", "3.2.0-1"},
    {kJudged, &kAuthWrong, "4.12.0-1,5,6", ""},
    {kJudged, &kWronglyRefused, "3.1.3-5 3.2.2-9,10 3.3.2-12", "3.1.3-5"},
    {kJudged, &kRefusedDataUsed, "3.1.4-6", "3.1.4-5"},
    {kJudged, &kAssignedIdWrong, "3.1.3-6,7 3.2.2-16", "3.1.3-8"},
    {kJudged, &kNeedlessDisconnect, "6.0.0-2", "6.0.0-2"},
    {kJudged, &kPacketAfterDisconnect, "3.14.4-1", ""},
    {kJudged, &kLeftOpen, "3.1.3-8 3.1.4-2 3.2.2-7 3.14.4-2 4.13.2-1", "3.2.2-5"},
    {kJudged, &kTakeoverLeftOpen, "3.1.4-3", "3.1.4-2"},
    {kJudged, &kKeepaliveNotEnforced, "3.1.2-22 3.2.2-22", "3.1.2-24"},
    {kJudged, &kRequestUnanswered, "3.1.4-5 3.8.4-1 3.10.4-4,5 3.12.4-1",
     "3.1.4-4 3.8.4-1 3.10.4-4,5 3.12.4-1"},
    {kJudged, &kSubackMismatch, "2.2.1-6 3.8.4-2,6,7 3.9.3-1 3.11.3-1",
     "2.3.1-7 3.8.4-2,5 3.9.3-1"},
    {kJudged, &kPacketTooLarge,
     "3.1.2-24 3.2.2-19,20 3.4.2-2,3 3.5.2-2,3 3.6.2-2,3 3.7.2-2,3 3.9.2-1,2 3.11.2-1,2 3.14.2-3,4",
     ""},
    {kJudged, &kTopicAliasInvalid, "3.1.2-26,27 3.3.2-11", ""},
    {kJudged, &kFeatureUnavailable, "3.2.2-12,13", ""},
    {kJudged, &kUnrequestedInformation, "3.1.2-28,29", ""},
    {kJudged, &kWindowOverrun, "3.3.4-9 4.9.0-1,2", ""},
    {kJudged, &kWindowBlocksAnswers, "3.3.4-10 4.9.0-3", ""},
    {kJudged, &kSessionInvented, "3.1.2-4,6 3.1.4-4 3.2.2-2", "3.1.2-6 3.1.4-3 3.2.2-1,3"},
    {kJudged, &kSessionLost, "3.1.2-5,23 3.1.3-2 3.2.2-3", "3.1.2-4 3.1.3-2 3.2.2-2 4.1.0-1"},
    {kJudged, &kSessionOutlivesExpiry, "4.1.0-2", ""},
    {kJudged, &kWillMissing, "3.1.2-7,8", "3.1.2-8"},
    {kJudged, &kWillUnwarranted, "3.1.2-10 3.1.3-9 3.14.4-3", "3.1.2-10,12 3.14.4-3"},
    {kJudged, &kMessageLost, "3.1.2-25 3.8.4-5 4.1.0-1 4.3.2-5 4.3.3-9,12 4.5.0-1",
     "3.1.2-5 3.8.3-2 3.8.4-4 4.1.0-2 4.5.0-1"},
    {kJudged, &kDuplicateOrInvented, "1.5.4-3 2.2.1-2 3.3.2-3 3.10.4-1,2,6 4.3.3-10 4.7.3-4",
     "1.5.3-3 2.3.1-5 3.3.2-3 3.10.4-1,2,6 4.3.3-2 4.7.3-4"},
    {kJudged, &kMessageReordered, "4.6.0-5,6", "4.6.0-5"},
    {kJudged, &kPacketIdInUse, "2.2.1-4 4.3.2-1 4.3.3-1", "2.3.1-4"},
    {kJudged, &kDupMissing, "3.3.1-1", "3.3.1-1"},
    {kJudged, &kDupOnFirstSend, "3.3.1-3 4.3.2-2 4.3.3-2", "3.3.1-3"},
    {kJudged, &kResendMissing, "3.10.4-3 4.3.2-3 4.3.3-4,5,7 4.4.0-1 4.8.2-4",
     "3.10.4-3 4.3.2-1 4.3.3-1 4.4.0-1"},
    {kJudged, &kPubrelPremature, "4.3.3-3", ""},
    {kJudged, &kPublishAfterPubrel, "4.3.3-6", ""},
    {kJudged, &kAcknowledgementMissing, "3.3.4-1 4.3.2-4 4.3.3-8,11,13", "3.3.4-1 3.3.5-2 4.3.2-2"},
    {kJudged, &kAcknowledgementInvented, "2.2.1-5", "2.3.1-6"},
    {kJudged, &kAcknowledgementReordered, "", "4.6.0-6"},
    {kJudged, &kQosWrong, "3.3.4-2 3.8.4-3,8 4.8.2-3", "3.3.5-1 3.8.4-6"},
    {kJudged, &kNoLocalIgnored, "3.8.3-3", ""},
    {kJudged, &kDollarTopicMatched, "4.7.2-1", "4.7.2-1"},
    {kJudged, &kSubscriptionIdWrong, "3.3.4-3,4,5", ""},
    {kJudged, &kPropertiesAltered, "3.1.3-10 3.3.2-4,15,16,17,18,20", ""},
    {kJudged, &kExpiredDelivered, "3.3.2-5", ""},
    {kJudged, &kExpiryIntervalWrong, "3.3.2-6", ""},
    {kJudged, &kRetainedMissing, "3.1.2-15 3.3.1-5,9 3.8.4-4", "3.1.2-7,17 3.3.1-5,6 3.8.4-3"},
    {kJudged, &kRetainedUnexpected, "3.1.2-14 3.3.1-6,7,8,10,11", "3.1.2-16 3.3.1-7,10,11,12"},
    {kJudged, &kRetainFlagWrong, "3.3.1-12,13", "3.3.1-8,9"},
    {kJudged, &kSharedDuplicate, "4.8.2-6", ""},
    {kPartly, &kViolationTolerated, "3.14.1-1", "",
     "It has to close, but its DISCONNECT 0x81 is not demanded."},
    {kPartly, &kViolationTolerated, "", "3.1.2-2 3.1.4-1",
     "It has to close, but its CONNACK is not judged, since MQTT 5 asks for another."},
    {kPartly, &kDupOnFirstSend, "4.4.0-2", "",
     "A resend on a later connection passes, as the refusal may have been lost with the first."},
    {kPartly, &kMalformedPacket, "3.15.2-1", "", kNoMethod},
    {kPartly, &kPacketTooLarge, "3.15.2-2,3", "", kNoMethod},
    {kPartly, &kLeftOpen, "4.12.0-4", "", kNoMethod},
    {kPartly, &kAuthWrong, "4.12.0-2", "", kNoMethod},
    {kMissing, nullptr, "4.12.1-2", "", kNoMethod},
    {kMissing, nullptr, "4.8.2-5", "", "A shared message is not followed once a member has left."},
    {kUnobservable, nullptr, "", "3.1.3-6", "MQTT 3.1.1 never shows the id that a broker assigns."},
    {kUnobservable, nullptr, "", "3.1.3-9 3.2.2-6 4.8.0-2", kInside},
    {kUnobservable, nullptr, "4.7.3-3", "4.7.3-3", kNoRoom},
    {kUnobservable, nullptr, "4.2.0-1", "7.0.0-1,2 7.1.1-1", kGeneral},
};

constexpr Row kOfClients[] = {
    {kJudged, &kMalformedPacket,
     "1.5.4-1,2 1.5.5-1 1.5.7-1 2.1.3-1 2.2.2-1 3.1.2-1,9,11,12,13,16,17,18,19 3.1.3-1,3,4,11,12 "
     "3.3.1-2,4 3.3.2-1,2,8,13,14,19 3.3.4-6 3.4.2-1 3.5.2-1 3.6.1-1 3.6.2-1 3.7.2-1 3.8.1-1 "
     "3.8.3-1,2,4 3.10.1-1 3.10.3-1,2 3.14.2-1 3.15.2-1 4.3.1-1 4.7.0-1 4.7.1-1,2 "
     "4.7.3-1,2 4.8.2-1,2",
     "1.5.3-1,2 2.2.2-1 2.3.1-1 3.1.2-9,11,13,14,15,18,19,20,21,22 3.1.3-1,3,4,10,11 3.3.1-2,4 "
     "3.3.2-1,2 3.6.1-1 3.8.1-1 3.8.3-1,3 3.10.1-1 3.10.3-1,2 4.3.1-1 4.7.1-1,2,3 4.7.3-1,2"},
    {kJudged, &kWebSocketMisused, "6.0.0-1,3", "6.0.0-1,3"},
    {kJudged, &kViolationTolerated, "3.2.2-4 3.15.1-1", "2.2.2-2 4.8.0-1"},
    {kJudged, &kHandshakeOrder, "3.1.0-1,2", "3.1.0-1,2"},
    {kJudged, &kAuthWrong, "3.1.2-30 4.12.0-3,5,7", ""},
    {kJudged, &kPacketAfterDisconnect, "3.14.4-1", "3.14.4-2"},
    {kJudged, &kLeftOpen, "3.14.4-2 4.13.2-1", "3.14.4-1"},
    {kJudged, &kPingLate, "3.1.2-20,21 3.2.2-21", "3.1.2-23"},
    {kJudged, &kPacketTooLarge, "3.2.2-15 3.4.2-2,3 3.5.2-2,3 3.6.2-2,3 3.7.2-2,3 3.14.2-3,4", ""},
    {kJudged, &kTopicAliasInvalid, "3.2.2-17,18 3.3.2-9", ""},
    {kJudged, &kFeatureUnavailable, "3.2.2-11,14", ""},
    {kJudged, &kWindowOverrun, "3.3.4-7 4.9.0-1,2", ""},
    {kJudged, &kWindowBlocksAnswers, "3.3.4-8 4.9.0-3", ""},
    {kJudged, &kSessionNotDiscarded, "3.1.2-4 3.2.2-5", "3.1.2-6"},
    {kJudged, &kReconnectLoop, "3.3.2-10 6.0.0-2", "6.0.0-2"},
    {kJudged, &kPacketIdInUse, "2.2.1-3 4.3.2-1 4.3.3-1", "2.3.1-2"},
    {kJudged, &kDupMissing, "3.3.1-1", "3.3.1-1"},
    {kJudged, &kDupOnFirstSend, "3.3.1-3 4.3.2-2 4.3.3-2", "3.3.1-3"},
    {kJudged, &kResendMissing, "3.1.2-23 4.1.0-1 4.3.2-3 4.3.3-4,5,7 4.4.0-1",
     "2.3.1-3 3.1.2-4 4.1.0-1,2 4.3.2-1 4.3.3-1 4.4.0-1"},
    {kJudged, &kResendReordered, "4.6.0-1", "4.6.0-1"},
    {kJudged, &kPubrelPremature, "4.3.3-3", ""},
    {kJudged, &kPublishAfterPubrel, "4.3.3-6", ""},
    {kJudged, &kPubrelAfterRefusal, "4.4.0-2", ""},
    {kJudged, &kAcknowledgementMissing, "3.3.4-1 4.3.2-4 4.3.3-8,11,13 4.5.0-2",
     "3.3.4-1 4.3.2-2 4.5.0-2"},
    {kJudged, &kAcknowledgementInvented, "2.2.1-5", "2.3.1-6"},
    {kJudged, &kAcknowledgementReordered, "4.6.0-2,3,4", "4.6.0-2,3,4"},
    {kJudged, &kDuplicateOrInvented, "1.5.4-3 2.2.1-2 4.3.3-10", "1.5.3-3 2.3.1-5 4.3.3-2"},
    {kJudged, &kMessageLost, "4.3.2-5 4.3.3-9,12", ""},
    {kPartly, &kAssignedIdWrong, "", "3.1.3-7", "The search never asks a library for that."},
    {kPartly, &kAuthWrong, "4.12.1-1", "", kNoReauthentication},
    {kPartly, &kPacketTooLarge, "3.15.2-2,3", "", kNoReauthentication},
    {kMissing, nullptr, "4.12.1-2", "", kNoReauthentication},
    {kMissing, nullptr, "3.3.2-7 3.14.1-1", "",
     "MQTT 5 only recommends that a client close on a faulty packet, so what follows one passes."},
    {kUnobservable, nullptr, "3.1.3-2", "3.1.3-2 4.8.0-2", kInside},
    {kUnobservable, nullptr, "4.7.3-3", "4.7.3-3", kNoRoom},
    {kUnobservable, nullptr, "4.2.0-1", "7.0.0-1,2 7.1.2-1", kGeneral},
};

// By version, and then by the numbers of the id.
using Table = std::map<std::pair<bool, std::vector<int>>, MqttStatement>;

void Enter(const Row& row, mqtt::Version version, Judgement MqttStatement::* role, Table& table) {
  const bool old = version == mqtt::Version::k311;
  for (const std::string& id : StatementsIn(old ? row.in_311 : row.in_5)) {
    const std::vector<std::string> parts = absl::StrSplit(id, absl::ByAnyChar("-."));
    std::vector<int> numbers;
    for (const std::string& part : std::span(parts).subspan(1)) numbers.push_back(std::stoi(part));
    MqttStatement& statement =
        table.try_emplace({old, numbers}, MqttStatement{version, id}).first->second;
    DEJANET_CHECK((statement.*role).extent == kNotApplicable);
    statement.*role = {row.extent, row.rule == nullptr ? "" : row.rule->name, row.reason};
  }
}

}  // namespace
}  // namespace shadow

std::vector<MqttStatement> MqttStatements() {
  shadow::Table table;
  for (const mqtt::Version version : {mqtt::Version::k5, mqtt::Version::k311}) {
    for (const auto& row : shadow::kOfBrokers) Enter(row, version, &MqttStatement::broker, table);
    for (const auto& row : shadow::kOfClients) Enter(row, version, &MqttStatement::client, table);
  }
  std::vector<MqttStatement> statements;
  statements.reserve(table.size());
  for (auto& [place, statement] : table) statements.push_back(std::move(statement));
  return statements;
}

std::string_view NameOf(Judgement::Extent extent) {
  constexpr std::array kNames = {"judged", "partly", "missing", "unobservable", "not-applicable"};
  return kNames[static_cast<size_t>(extent)];
}

std::vector<std::string> StatementsIn(std::string_view list) {
  std::vector<std::string> ids;
  const std::vector<std::string> groups = absl::StrSplit(std::string(list), ' ', absl::SkipEmpty());
  for (const std::string& group : groups) {
    const size_t start = group.find('-') + 1;
    const std::vector<std::string> numbers = absl::StrSplit(group.substr(start), ',');
    for (const std::string& number : numbers)
      ids.push_back("MQTT-" + group.substr(0, start) + number);
  }
  return ids;
}

}  // namespace dejanet
