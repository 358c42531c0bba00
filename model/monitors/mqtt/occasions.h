// The situations in which a statement of the standard is put to the test, and which of them a run
// has come to. A family notes one where it judges it, and mqtt_exercise.cc says which statements
// turn on each. They are no part of a monitor's state, and are noted only on request.

#ifndef DEJANET_MODEL_MONITORS_MQTT_OCCASIONS_H_
#define DEJANET_MODEL_MONITORS_MQTT_OCCASIONS_H_

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "dejanet/core/mqtt/types.h"

namespace dejanet {

enum class Occasion : uint8_t {
  // Each of these three begins a range, with a place for each type of packet.
  kRead = 0,
  kWrote = 16,
  kWroteUnderSizeLimit = 32,

  // Handshakes and ends.
  kWill = 48,  // These eight say what a CONNECT had.
  kNoWill,
  kUserName,
  kNoUserName,
  kPassword,
  kNoPassword,
  kAuthenticationMethod,
  kNoAuthenticationMethod,
  kPlainClientId,
  kIdToAssign,
  kLastingSessionWithoutId,
  kRefusedConnect,
  kRefusedClientId,
  kPublishBehindRefusedConnect,
  kGaveError,
  kViolationRead,
  kFalseSessionPresent,
  kTakeover,
  kKeepaliveLapsed,
  kServerKeepAlive,

  // What the peer has said that it takes.
  kPublishedWithAliasesAllowed,
  kPublishedWithAliasesRuledOut,
  kPublishedUnderMaximumQos,
  kPublishedWithRetainRuledOut,
  kResponseInformationUnwanted,
  kProblemInformationUnwanted,
  kAliasRead,
  kWindowFull,
  kAnswerDueWithWindowFull,

  // Sessions and wills.
  kCleanStart,
  kCleanStartOverSession,
  kNoSessionToResume,
  kSessionToResume,
  kSessionExpired,
  kSessionGoneInMidExchange,
  kWillDue,
  kWillWithdrawn,
  kReturnWithinWillDelay,

  // Exchanges.
  kSentQos0,
  kSentQos2,
  kFirstAttemptAtQos1,
  kFirstAttemptAtQos2,
  kSecondExchangeAtQos1,
  kSecondExchangeAtQos2,
  kPubrecAccepted,
  kPubrecRefused,
  kTwoPubrelsDue,
  kResumedWithQos1,
  kResumedWithQos2,
  kResumedWithPubrel,
  kResumedWithTwoPublishes,
  kReadQos1,
  kReadQos2,
  kReadQos2Again,
  kTwoPubacksDue,
  kTwoPubrecsDue,

  // Subscriptions, and what they earn.
  kSubscribedToSeveral,
  kUnsubscribedFromSeveral,
  kUnsubscribedFromUnknown,
  kRetainedOwed,
  kRetainedDeleted,
  kRetainedAlwaysWanted,
  kRetainedWantedAgain,
  kRetainedWantedIfNew,
  kRetainedUnwanted,
  kRetainToClear,
  kRetainToKeep,
  kNoLocalMatched,
  kOwedCopy,
  kExactCopy,
  kOrderedCopies,
  kSharedCopy,
  kOverlap,
  kOverlapWithIdentifiers,
  kIdentifierOwed,
  kExpiryToPassOn,
  kExpiredInQueue,
  kPayloadFormatPassedOn,
  kResponseTopicPassedOn,
  kCorrelationDataPassedOn,
  kUserPropertyPassedOn,
  kUserPropertiesPassedOn,
  kContentTypePassedOn,

  kCount,
};

constexpr Occasion ForPacket(Occasion range, mqtt::PacketType type) {
  return static_cast<Occasion>(static_cast<uint8_t>(range) + static_cast<uint8_t>(type));
}

// Parties whose occasions count together. What dejanet's own do says nothing of somebody else's.
struct PartyKind {
  static constexpr size_t kCount = 8;
  static constexpr PartyKind At(size_t index) {
    return {index < 4, index % 4 >= 2, index % 2 == 0 ? mqtt::Version::k5 : mqtt::Version::k311};
  }
  constexpr size_t index() const {
    return (is_broker ? 0 : 4) + (is_dejanet ? 2 : 0) + (version == mqtt::Version::k5 ? 0 : 1);
  }

  bool is_broker = false;
  bool is_dejanet = false;
  mqtt::Version version = mqtt::Version::k5;
};

class Occasions {
 public:
  void Add(PartyKind kind, Occasion occasion) {
    if (!closed_) reached_[kind.index()].set(static_cast<size_t>(occasion));
  }
  // The party has read a faulty packet, and has to close. `cause` is the codec's.
  void AddFlaw(PartyKind kind, std::string_view cause);
  // Later ones do not count, since their findings may be put aside.
  void Close() { closed_ = true; }

  // A number for each that was added, in ascending order. Those of many runs can be joined.
  std::vector<uint64_t> Keys() const;
  static uint64_t KeyOf(PartyKind kind, Occasion occasion);
  static uint64_t KeyOf(PartyKind kind, std::string_view cause);

 private:
  std::array<std::bitset<static_cast<size_t>(Occasion::kCount)>, PartyKind::kCount> reached_;
  std::vector<uint64_t> flaws_;
  bool closed_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_MQTT_OCCASIONS_H_
