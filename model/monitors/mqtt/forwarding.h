// Judges the form in which a message is passed on: its QoS, RETAIN flag, properties and expiry.
// These rules keep no state of their own; they compare a PUBLISH with its entry in the outbox.

#ifndef DEJANET_MODEL_MONITORS_MQTT_FORWARDING_H_
#define DEJANET_MODEL_MONITORS_MQTT_FORWARDING_H_

#include <cstdint>

#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/fwd.h"
#include "dejanet/model/monitors/mqtt/ledger.h"

namespace dejanet::shadow {

// A fingerprint of the properties that a broker must pass on unchanged.
uint32_t ForwardedProperties(mqtt::Properties properties);

// A Subscription Identifier's place in a set of them. Two that share one are not told apart.
inline uint32_t IdentifierBit(uint32_t identifier) {
  return identifier == 0 ? 0 : 1U << (identifier % 31);
}

void JudgeExpiry(const Link& link, const mqtt::Publish& publish, const Message& message);

// Returns the entry that the PUBLISH uses up: `entry`, or a spare copy behind it.
uint32_t JudgeCopy(const Link& broker, const mqtt::Publish& publish, uint32_t entry);
// The copies of a message have not given its overlapping subscriptions all that they ask for.
void ReportUndercut(const Link& broker, const Ledger::Entry& entry);

// After either has been noted of the message: that it was passed on, or that nobody matched it.
void JudgeMatching(const Context& broker, const Message& message);

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_FORWARDING_H_
