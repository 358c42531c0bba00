// Every rule that MqttMonitor judges by. docs/rules.md describes them for users.

#ifndef DEJANET_MODEL_MONITORS_MQTT_RULES_H_
#define DEJANET_MODEL_MONITORS_MQTT_RULES_H_

#include <array>

#include "model/monitors/rule.h"

namespace dejanet::shadow {

inline constexpr Rule kMalformedPacket{"malformed-packet", "MQTT 5 section 4.13",
                                       "Every packet that a party writes can be decoded."};

inline constexpr Rule kWindowOverrun{
    "window-overrun", "MQTT-3.3.4-7, MQTT-3.3.4-9",
    "A sender has no more unacknowledged QoS 1 and 2 messages than its window allows."};
inline constexpr Rule kSlotLeak{"slot-leak", "",
                                "A sender with room in its window and a backlog sends."};
inline constexpr Rule kWindowMisadvertised{"window-misadvertised", "",
                                           "Receive Maximum states the configured window."};
inline constexpr Rule kInboundWindowOverrun{
    "inbound-window-overrun", "",
    "An MQTT 5 receiver holds no more unreleased QoS 2 messages than it advertised room for."};
inline constexpr Rule kWindowFalseRefusal{
    "window-false-refusal", "MQTT 5 section 3.3.4",
    "DISCONNECT 0x93 goes only to a peer that exceeded Receive Maximum."};
inline constexpr Rule kNeedlessDrop{"needless-drop", "",
                                    "A broker drops for a full queue only when it is full."};

inline constexpr Rule kBackoffTooShort{
    "backoff-too-short", "",
    "A client waits as long as its backoff curve says, which only a successful CONNACK restarts."};
inline constexpr Rule kBackoffTooLong{
    "backoff-too-long", "", "A client tries again when its backoff curve or its cap says."};

inline constexpr Rule kLimitExceeded{"limit-exceeded", "",
                                     "A limiter admits no more than its rate and burst allow."};
inline constexpr Rule kLimitTooStrict{"limit-too-strict", "",
                                      "A limiter refuses nothing that its current settings cover."};

inline constexpr Rule kMessageLost{
    "message-lost", "MQTT-4.5.0-1",
    "A QoS 1 or 2 message that a party accepted is passed on, unless its promise allows the loss."};
inline constexpr Rule kDuplicateOrInvented{
    "duplicate-or-invented", "MQTT-4.3.3-6, MQTT-4.3.3-10",
    "A party passes a message on no more often than it received it, QoS 1 resends aside."};
inline constexpr Rule kMessageReordered{
    "message-reordered", "MQTT-4.6.0-5",
    "Messages of one publisher, topic and QoS are passed on in the order received."};
inline constexpr Rule kResendMissing{
    "resend-missing", "MQTT-4.4.0-1, MQTT-4.3.3-4",
    "A sender completes its exchanges: PUBREL follows PUBREC, and resume resends both kinds."};
inline constexpr Rule kAcknowledgementMissing{
    "acknowledgement-missing", "MQTT-3.3.4-1, MQTT-4.3.3-11",
    "A receiver answers each PUBLISH as its QoS asks, and each PUBREL."};
inline constexpr Rule kCompletedUnacknowledged{
    "completed-unacknowledged", "MQTT-4.3.2-3, MQTT-4.3.3-3",
    "A client reports a QoS 1 or 2 publish as complete only once it is acknowledged."};

inline constexpr std::array kMqttRules = {
    &kMalformedPacket,        &kWindowOverrun,      &kSlotLeak,       &kWindowMisadvertised,
    &kInboundWindowOverrun,   &kWindowFalseRefusal, &kNeedlessDrop,   &kBackoffTooShort,
    &kBackoffTooLong,         &kLimitExceeded,      &kLimitTooStrict, &kMessageLost,
    &kDuplicateOrInvented,    &kMessageReordered,   &kResendMissing,  &kAcknowledgementMissing,
    &kCompletedUnacknowledged};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_RULES_H_
