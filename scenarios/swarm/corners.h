// The states that a sweep of the swarm should reach: its Sometimes marks.

#ifndef DEJANET_SCENARIOS_SWARM_CORNERS_H_
#define DEJANET_SCENARIOS_SWARM_CORNERS_H_

#include <array>
#include <cstdint>

#include "dejanet/scenarios/swarm/features.h"

namespace dejanet::swarm {

enum class Corner : uint8_t {
  kSessionResumed,
  kPublishResent,
  kPubrelResent,
  kResumedIntoSmallerWindow,
  kWindowFilled,
  kQos2Repeated,
  kPubrecFailed,
  kAcknowledgedOutOfOrder,
  kPipelined,
  kRetainedDelivered,
  kWillDelivered,
  kAliasUsed,
  kTakenOver,
  kKeepaliveExpired,
  kOverrunPunished,
  kMalformedPunished,
  kQuotaExceeded,
  kClientQueueFull,
  kClientMessageExpired,
  kClientLostSession,
  kClientPingTimeout,
  kClientConnectTimeout,
  kClientGaveUp,
  kClientBackedOff,
  kBrokerDropped,
  kBrokerRefused,
  kFaultAfterPubrec,
  kFaultInsideWrite,

  kPowerCutInsideDiskWrite,
};

struct CornerInfo {
  Name name;
  Features needs;  // A scenario that does without any of these does not declare the mark.
  bool by_reason_code = false;  // Seen in a DISCONNECT, which other brokers need not send.
};

// In the order of Corner.
inline constexpr std::array kCorners = [] {
  using enum Feature;
  return std::to_array<CornerInfo>({
      {"a session is resumed", {kSessions}},
      {"a PUBLISH is resent on resume", {kSessions, kWithholding, kQos1}},
      {"a PUBREL is resent on resume", {kSessions, kWithholding, kQos2}},
      {"a session resumes with more in flight than its new window",
       {kSessions, kWithholding, kWindows, kQos1}},
      {"a window fills", {kWithholding, kWindows, kQos1}},
      {"an unreleased QoS 2 message is sent again", {kSessions, kWithholding, kQos2}},
      {"a PUBREC reports failure", {kOddities, kQos2}},
      {"a newer message is acknowledged before an older", {kWithholding, kQos1, kQos2}},
      {"packets follow CONNECT before its CONNACK", {kOddities}},
      {"a retained message is delivered", {kRetain}},
      {"a will is delivered", {kWills}},
      {"a topic alias stands for its topic", {kAliases, kScriptedBroker}},
      {"a connection is taken over", {kTakeover}, true},
      {"the broker ends a silent connection", {kKeepalive, kOddities, kWaits}, true},
      {"a window overrun is punished", {kIllegal, kWindows, kWithholding, kQos2}, true},
      {"a malformed packet is punished", {kIllegal}, true},
      {"a publish is over its quota", {kLimiters, kQos1}},
      {"the client's queue refuses a message", {kRealClients, kQueues, kBursts, kQos1}},
      {"a message expires in the client", {kRealClients, kMessageExpiry, kWaits, kQos1}},
      {"the client loses its session in mid-exchange", {kScriptedBroker, kWithholding, kQos2}},
      {"the client's ping goes unanswered", {kScriptedBroker, kKeepalive, kOddities, kWaits}},
      {"the client's CONNECT goes unanswered", {kScriptedBroker, kRefusals, kWaits}},
      {"the client gives up", {kScriptedBroker, kRefusals}},
      {"the client fails three attempts in a row", {kScriptedBroker, kRefusals, kWaits}},
      {"the broker drops a message", {kQueues, kSessions, kUpdates, kQos1}},
      {"the broker refuses a connection over its rate", {kLimiters}},
      {"a fault strikes just after a PUBREC", {kAimedFaults, kNetworkFaults, kQos2}},
      {"a fault strikes inside a write", {kAimedFaults, kNetworkFaults}},

      {"power fails inside a disk write", {kPersistence, kSessions, kCrashes, kDiskFaults}},
  });
}();

// Those that a search of somebody else's client is after.
inline constexpr std::array kCornersOfAnyClient = {
    Corner::kSessionResumed,   Corner::kPublishResent,   Corner::kPubrelResent,
    Corner::kWindowFilled,     Corner::kQos2Repeated,    Corner::kPubrecFailed,
    Corner::kFaultAfterPubrec, Corner::kFaultInsideWrite};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_CORNERS_H_
