#include "dejanet/model/monitors/mqtt_exercise.h"

#include <algorithm>
#include <map>
#include <variant>

#include "dejanet/core/base/check.h"
#include "dejanet/model/monitors/mqtt_statements.h"

namespace dejanet {
namespace {

using enum Occasion;
using enum mqtt::PacketType;
using Status = StatementExercise::Status;

// Statements that one situation exercises. A statement may have several rows, or none.
struct Exercise {
  std::variant<Occasion, std::string_view> situation;  // Or the cause of a flaw that was read.
  std::string_view in_5;
  std::string_view in_311;
};

constexpr Occasion Read(mqtt::PacketType type) { return ForPacket(kRead, type); }
constexpr Occasion Wrote(mqtt::PacketType type) { return ForPacket(kWrote, type); }
constexpr Occasion Limited(mqtt::PacketType type) { return ForPacket(kWroteUnderSizeLimit, type); }

constexpr Exercise kOfBoth[] = {
    {Wrote(kPuback), "2.2.1-5 3.4.2-1", "2.3.1-6"},
    {Wrote(kPubrec), "2.2.1-5 3.5.2-1", "2.3.1-6"},
    {Wrote(kPubrel), "3.6.2-1", ""},
    {Wrote(kPubcomp), "3.7.2-1", ""},
    {Wrote(kDisconnect), "3.14.2-1 3.14.4-1,2", ""},
    {Wrote(kAuth), "3.15.2-1", ""},
    {Limited(kPuback), "3.4.2-2,3", ""},
    {Limited(kPubrec), "3.5.2-2,3", ""},
    {Limited(kPubrel), "3.6.2-2,3", ""},
    {Limited(kPubcomp), "3.7.2-2,3", ""},
    {Limited(kDisconnect), "3.14.2-3,4", ""},
    {Limited(kAuth), "3.15.2-2,3", ""},
    {kGaveError, "4.13.2-1", ""},
    {kViolationRead, "", "4.8.0-1"},
    {"the fixed header's reserved flags are wrong", "", "2.2.2-2"},
    {kWindowFull, "4.9.0-1,2", ""},
    {kAnswerDueWithWindowFull, "4.9.0-3", ""},
    {kSentQos0, "4.3.1-1", "4.3.1-1"},
    {kSentQos2, "4.3.3-3", ""},
    {kFirstAttemptAtQos1, "3.3.1-3 4.3.2-2", "3.3.1-3"},
    {kFirstAttemptAtQos2, "3.3.1-3 4.3.3-2", "3.3.1-3"},
    {kSecondExchangeAtQos1, "4.3.2-1", ""},
    {kSecondExchangeAtQos2, "4.3.3-1", ""},
    {kPubrecAccepted, "4.3.3-4", "4.3.3-1"},
    {kPubrecRefused, "4.4.0-2", ""},
    {kResumedWithQos1, "3.3.1-1 4.3.2-3 4.4.0-1", "3.3.1-1 4.3.2-1 4.4.0-1"},
    {kResumedWithQos2, "3.3.1-1 4.4.0-1", "3.3.1-1 4.3.3-1 4.4.0-1"},
    {kResumedWithPubrel, "4.3.3-5,6 4.4.0-1", "4.3.3-1 4.4.0-1"},
    {kReadQos1, "3.3.4-1 4.3.2-4", "3.3.4-1 4.3.2-2"},
    {kReadQos2, "3.3.4-1 4.3.3-8", "3.3.4-1"},
    {kReadQos2Again, "4.3.3-10", "4.3.3-2"},
    {Read(kPubrel), "4.3.3-11", ""},
};

constexpr Exercise kExercisesOfBrokers[] = {
    {kViolationRead, "4.13.1-1", ""},
    {"the fixed header's reserved flags are wrong", "2.1.3-1", "2.2.2-1"},
    {"the length is padded", "1.5.5-1", ""},
    {"a variable byte integer is padded", "1.5.5-1", ""},
    {"CONNECT's reserved flag is set", "3.1.2-3 3.1.4-1", "3.1.2-3 3.1.4-1"},
    {"CONNECT has a password but no user name", "", "3.1.2-22"},
    {"the will has QoS 3", "3.1.2-12", "3.1.2-14"},
    {"PUBLISH has DUP set at QoS 0", "3.3.1-2", "3.3.1-2"},
    {"PUBLISH has QoS 3", "3.3.1-4", "3.3.1-4"},
    {"the topic name has a wildcard", "3.3.2-2 4.7.0-1", "3.3.2-2 4.7.1-1"},
    {"Topic Alias is zero", "3.3.2-8", ""},
    {"a client's PUBLISH has a Subscription Identifier", "3.3.4-6", ""},
    {"SUBSCRIBE has no topic filter", "3.8.3-2", "3.8.3-3"},
    {"a shared subscription has No Local set", "3.8.3-4", ""},
    {"a subscription's reserved bits are set", "3.8.3-5", "3.8.3-4"},
    {"a subscription asks for QoS 3", "", "3.8.3-4"},
    {"UNSUBSCRIBE has no topic filter", "3.10.3-2", "3.10.3-2"},
    {"a frame is text", "6.0.0-1", "6.0.0-1"},

    {Read(kConnect), "3.1.4-5 3.2.0-1 3.14.0-1", "3.1.4-4 3.2.0-1"},
    {Read(kSubscribe), "2.2.1-6 3.8.4-1,2,6,7", "2.3.1-7 3.8.4-1,2,5"},
    {Read(kUnsubscribe), "3.10.4-4", "3.10.4-4"},
    {Read(kPingreq), "3.12.4-1", "3.12.4-1"},
    {Wrote(kConnack), "2.2.2-1 3.2.0-2 3.2.2-1,8", ""},
    {Wrote(kPublish), "3.3.2-3", "3.3.2-3"},
    {Wrote(kSuback), "3.9.3-2", "3.9.3-2"},
    {Wrote(kUnsuback), "3.11.3-2", ""},
    {Wrote(kDisconnect), "3.14.2-2", ""},
    {Limited(kConnack), "3.2.2-19,20", ""},
    {Limited(kPublish), "3.1.2-24", ""},
    {Limited(kSuback), "3.9.2-1,2", ""},
    {Limited(kUnsuback), "3.11.2-1,2", ""},

    {kAuthenticationMethod, "4.12.0-1", ""},
    {kNoAuthenticationMethod, "4.12.0-6", ""},
    {kPlainClientId, "3.1.3-5", "3.1.3-5"},
    {kIdToAssign, "3.1.3-6,7 3.2.2-16", ""},
    {kLastingSessionWithoutId, "", "3.1.3-8"},
    {kRefusedConnect, "3.1.4-2 3.2.2-6,7", "3.2.2-4,5"},
    {kRefusedClientId, "3.1.3-8", ""},
    {kPublishBehindRefusedConnect, "3.1.4-6", "3.1.4-5"},
    {kTakeover, "3.1.4-3", "3.1.4-2"},
    {kKeepaliveLapsed, "3.1.2-22", "3.1.2-24"},
    {kPublishedWithAliasesAllowed, "3.1.2-26 3.3.2-11", ""},
    {kPublishedWithAliasesRuledOut, "3.1.2-27", ""},
    {kResponseInformationUnwanted, "3.1.2-28", ""},
    {kProblemInformationUnwanted, "3.1.2-29", ""},
    {kAliasRead, "3.3.2-12", ""},
    {kWindowFull, "3.3.4-9", ""},
    {kAnswerDueWithWindowFull, "3.3.4-10", ""},

    {kCleanStart, "3.2.2-2", "3.2.2-1"},
    {kCleanStartOverSession, "3.1.2-4 3.1.4-4", "3.1.2-6 3.1.4-3"},
    {kNoSessionToResume, "3.1.2-6", "3.2.2-3"},
    {kSessionToResume, "3.1.2-5,23 3.1.3-2 3.2.2-3", "3.1.2-4 3.1.3-2 3.2.2-2 4.1.0-1"},
    {kSessionExpired, "4.1.0-2", ""},
    {kWillDue, "3.1.2-7,8,10", "3.1.2-8,10"},
    {kWillWithdrawn, "3.1.2-10 3.14.4-3", "3.1.2-10 3.14.4-3"},
    {kReturnWithinWillDelay, "3.1.3-9", ""},
    {kSentQos0, "2.2.1-2", "2.3.1-5"},
    {kSecondExchangeAtQos1, "2.2.1-4", "2.3.1-4"},
    {kSecondExchangeAtQos2, "2.2.1-4", "2.3.1-4"},

    {kSubscribedToSeveral, "3.9.3-1", "3.9.3-1"},
    {kUnsubscribedFromSeveral, "3.11.3-1", ""},
    {kUnsubscribedFromUnknown, "3.10.4-5", "3.10.4-5"},
    {kRetainedOwed, "3.3.1-5", "3.3.1-5,6,8"},
    {kRetainedDeleted, "3.3.1-6,7", "3.3.1-10,11"},
    {kRetainedAlwaysWanted, "3.3.1-9", ""},
    {kRetainedWantedAgain, "3.8.4-4", "3.8.4-3"},
    {kRetainedWantedIfNew, "3.3.1-10", ""},
    {kRetainedUnwanted, "3.3.1-11", ""},
    {kRetainToClear, "3.3.1-12", "3.3.1-9"},
    {kRetainToKeep, "3.3.1-13", ""},
    {kNoLocalMatched, "3.8.3-3", ""},
    {kOwedCopy, "4.1.0-1 4.5.0-1", "4.1.0-2 4.5.0-1"},
    {kExactCopy, "3.8.4-8", "3.8.4-6"},
    {kOrderedCopies, "4.6.0-5,6", "4.6.0-5"},
    {kSharedCopy, "4.8.2-3", ""},
    {kOverlap, "3.3.4-2", "3.3.5-1"},
    {kOverlapWithIdentifiers, "3.3.4-4,5", ""},
    {kIdentifierOwed, "3.3.4-3", ""},
    {kExpiryToPassOn, "3.3.2-6", ""},
    {kExpiredInQueue, "3.3.2-5", ""},
    {kPayloadFormatPassedOn, "3.3.2-4", ""},
    {kResponseTopicPassedOn, "3.3.2-15", ""},
    {kCorrelationDataPassedOn, "3.3.2-16", ""},
    {kUserPropertyPassedOn, "3.3.2-17", ""},
    {kUserPropertiesPassedOn, "3.3.2-18", ""},
    {kContentTypePassedOn, "3.3.2-20", ""},
};

constexpr Exercise kExercisesOfClients[] = {
    {Wrote(kConnect), "1.5.4-1,2 1.5.5-1 2.1.3-1 2.2.2-1 3.1.0-1,2 3.1.2-1 3.1.3-1,3,4",
     "1.5.3-1,2 2.2.2-1 3.1.0-1,2 3.1.3-1,3,4"},
    {Wrote(kPublish), "3.3.1-4 3.3.2-1,2 3.3.4-6 4.7.0-1 4.7.3-1,2",
     "3.3.1-4 3.3.2-1,2 4.7.1-1 4.7.3-1,2"},
    {Wrote(kPubrel), "3.6.1-1", "3.6.1-1"},
    {Wrote(kSubscribe), "3.8.1-1 3.8.3-1,2", "2.3.1-1 3.8.1-1 3.8.3-1,3"},
    {Wrote(kUnsubscribe), "3.10.1-1 3.10.3-1,2", "3.10.1-1 3.10.3-1,2"},
    {Wrote(kPingreq), "3.1.2-20", "3.1.2-23"},
    {Wrote(kDisconnect), "", "3.14.4-1,2"},
    {"AUTH has a reserved flag set", "3.15.1-1", ""},
    {Limited(kPublish), "3.2.2-15", ""},
    {Read(kAuth), "4.12.0-3,5", ""},

    {kWill, "3.1.2-9,12 3.1.3-11", "3.1.2-9,14 3.1.3-10"},
    {kNoWill, "3.1.2-11,13", "3.1.2-11,13,15"},
    {kUserName, "3.1.2-17 3.1.3-12", "3.1.2-19 3.1.3-11"},
    {kNoUserName, "3.1.2-16", "3.1.2-18,22"},
    {kPassword, "3.1.2-19", "3.1.2-21"},
    {kNoPassword, "3.1.2-18", "3.1.2-20"},
    {kAuthenticationMethod, "3.1.2-30", ""},
    {kNoAuthenticationMethod, "4.12.0-7", ""},
    {kFalseSessionPresent, "3.2.2-4", ""},
    {kServerKeepAlive, "3.1.2-21 3.2.2-21", ""},
    {kPublishedWithAliasesAllowed, "3.2.2-17 3.3.2-9", ""},
    {kPublishedWithAliasesRuledOut, "3.2.2-18", ""},
    {kPublishedUnderMaximumQos, "3.2.2-11", ""},
    {kPublishedWithRetainRuledOut, "3.2.2-14", ""},
    {kAliasRead, "3.3.2-10", ""},
    {kWindowFull, "3.3.4-7", ""},
    {kAnswerDueWithWindowFull, "3.3.4-8", ""},

    {kCleanStartOverSession, "3.1.2-4", "3.1.2-6"},
    {kSessionGoneInMidExchange, "3.2.2-5", ""},
    {kSentQos0, "2.2.1-2 3.3.1-2", "2.3.1-5 3.3.1-2"},
    {kSecondExchangeAtQos1, "2.2.1-3", "2.3.1-2"},
    {kSecondExchangeAtQos2, "2.2.1-3", "2.3.1-2"},
    {kResumedWithQos1, "3.1.2-23 4.1.0-1", "2.3.1-3 3.1.2-4 4.1.0-1,2"},
    {kResumedWithQos2, "3.1.2-23 4.1.0-1", "2.3.1-3 3.1.2-4 4.1.0-1,2"},
    {kResumedWithTwoPublishes, "4.6.0-1", "4.6.0-1"},
    {kTwoPubacksDue, "4.6.0-2", "4.6.0-2"},
    {kTwoPubrecsDue, "4.6.0-3", "4.6.0-3"},
    {kTwoPubrelsDue, "4.6.0-4", "4.6.0-4"},
    {kReadQos1, "4.5.0-2", "4.5.0-2"},
    {kReadQos2, "4.5.0-2", "4.5.0-2"},
};

// Whether each statement that has a row was exercised.
std::map<std::string, bool> Reached(PartyKind kind, std::span<const uint64_t> keys) {
  std::map<std::string, bool> reached;
  const std::span<const Exercise> own =
      kind.is_broker ? std::span<const Exercise>(kExercisesOfBrokers) : kExercisesOfClients;
  for (const std::span<const Exercise> rows : {std::span<const Exercise>(kOfBoth), own}) {
    for (const Exercise& row : rows) {
      const uint64_t key =
          std::visit([&](auto each) { return Occasions::KeyOf(kind, each); }, row.situation);
      for (const std::string& id :
           StatementsIn(kind.version == mqtt::Version::k5 ? row.in_5 : row.in_311)) {
        reached[id] |= std::ranges::binary_search(keys, key);
      }
    }
  }
  return reached;
}

}  // namespace

std::vector<StatementExercise> ExerciseOf(PartyKind kind, std::span<const uint64_t> keys) {
  const Occasion first = kind.is_broker ? Read(kConnect) : Wrote(kConnect);
  if (!std::ranges::binary_search(keys, Occasions::KeyOf(kind, first))) return {};
  std::map<std::string, bool> reached = Reached(kind, keys);
  std::vector<StatementExercise> list;
  for (const MqttStatement& statement : MqttStatements()) {
    const Judgement& judgement = kind.is_broker ? statement.broker : statement.client;
    if (statement.version != kind.version) continue;
    if (judgement.extent == Judgement::Extent::kNotApplicable) continue;
    Status status = Status::kUnjudged;
    if (!judgement.rule.empty()) {
      const auto row = reached.extract(statement.id);
      status = row.empty() ? Status::kUnknown : Status::kUnreached;
      if (!row.empty() && row.mapped()) status = Status::kExercised;
    }
    list.push_back({statement.id, judgement.rule, status});
  }
  DEJANET_CHECK(reached.empty());  // A row names a statement that no rule judges.
  return list;
}

}  // namespace dejanet
