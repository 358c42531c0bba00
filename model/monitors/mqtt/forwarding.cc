#include "dejanet/model/monitors/mqtt/forwarding.h"

#include <chrono>
#include <string>

#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/noting.h"
#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

using mqtt::PropertyId;
using Entry = Ledger::Entry;

Phrase Deed(const Link& link, const Message& message) {
  return Phrase::Of("sent ", message.Describe(), link.Peer("to"));
}

void JudgeIdentifier(const Link& link, const mqtt::Publish& publish, const Entry& entry) {
  uint32_t count = 0;
  uint32_t found = 0;
  for (const mqtt::Property& property : publish.properties) {
    if (property.id != PropertyId::kSubscriptionIdentifier) continue;
    ++count;
    found = property.number;
  }
  const uint32_t expected = entry.terms.identifier;
  // A retained message may also name the other subscriptions that it matches.
  const bool right = count > 1 ? entry.terms.origin == Origin::kRetained : found == expected;
  if (right) return;
  link.Broken(kSubscriptionIdWrong, Deed(link, link.world.messages[entry.message]), " with ",
              count == 0 ? "no Subscription Identifier"
                         : "Subscription Identifier " + std::to_string(found),
              ", but its subscription has ", expected == 0 ? "none" : std::to_string(expected));
}

void JudgeForm(const Link& link, const mqtt::Publish& publish, const Entry& entry) {
  const Message& message = link.world.messages[entry.message];
  const Ledger::Terms terms = entry.terms;
  if (publish.qos != terms.qos) {
    link.Broken(kQosWrong.Because(publish.qos > terms.qos ? "too-high" : "too-low"),
                Deed(link, message), " at QoS ", static_cast<int>(publish.qos), " instead of ",
                static_cast<int>(terms.qos));
  }
  if (publish.retain != terms.retain) {
    link.Broken(kRetainFlagWrong.Because(publish.retain ? "set" : "cleared"), Deed(link, message),
                publish.retain ? " with" : " without", " RETAIN");
  }
  if (!link.socket.connection.is_mqtt5()) return;
  if (publish.properties.empty() && terms.identifier == 0 && message.properties == 0) return;
  JudgeIdentifier(link, publish, entry);
  if (ForwardedProperties(publish.properties) != message.properties) {
    link.Broken(kPropertiesAltered, Deed(link, message),
                " with other properties than it came with");
  }
}

// Overlapping subscriptions earn one copy or one each, and what they ask for may be spread over
// these. Returns whether some of it is left for a later copy.
bool JudgeOverlap(const Link& link, const mqtt::Publish& publish, Entry& entry,
                  const Entry* spare) {
  Ledger::Terms& terms = entry.terms;
  const Message& message = link.world.messages[entry.message];
  uint32_t found = 0;
  for (const mqtt::Property& property : publish.properties) {
    if (property.id == PropertyId::kSubscriptionIdentifier) found |= IdentifierBit(property.number);
  }
  if (spare != nullptr && (found & ~spare->terms.identifier) != 0) {
    link.Broken(kSubscriptionIdWrong, Deed(link, message),
                " with the identifier of a subscription that it does not match");
  }
  terms.identifier = link.socket.connection.is_mqtt5() ? terms.identifier & ~found : 0;
  if (publish.qos >= terms.qos) terms.qos = mqtt::Qos::kAtMostOnce;
  if (terms.qos == mqtt::Qos::kAtMostOnce && terms.identifier == 0) return false;
  if (spare == nullptr) ReportUndercut(link, entry);
  return spare != nullptr;
}

}  // namespace

void ReportUndercut(const Link& broker, const Entry& entry) {
  const Phrase deed = Deed(broker, broker.world.messages[entry.message]);
  if (entry.terms.qos == mqtt::Qos::kAtMostOnce) {
    return broker.Broken(kSubscriptionIdWrong.Because("overlapping"), deed,
                         " without the identifier of one of its overlapping subscriptions");
  }
  broker.Broken(kQosWrong.Because("overlapping"), deed, " only below QoS ",
                static_cast<int>(entry.terms.qos),
                ", the highest of its overlapping subscriptions");
}

void JudgeMatching(const Context& broker, const Message& message) {
  if (!message.forwarded || !message.unmatched || message.ambiguous) return;
  broker.Broken(kFalseNoSubscribers, "passed on ", message.Describe(),
                ", yet told its publisher that no subscription matches");
}

// Only the user properties have an order.
uint32_t ForwardedProperties(mqtt::Properties properties) {
  uint64_t users = 0;
  uint64_t others = 0;
  for (const mqtt::Property& property : properties) {
    switch (property.id) {
      case PropertyId::kUserProperty:
        users = Fingerprint(property.encoded, users);
        break;
      case PropertyId::kPayloadFormatIndicator:
        others += property.number;  // Zero means the same as none.
        break;
      case PropertyId::kContentType:
      case PropertyId::kResponseTopic:
      case PropertyId::kCorrelationData:
        others += Fingerprint(property.encoded);
        break;
      default:
        break;
    }
  }
  return static_cast<uint32_t>(users + others);
}

void JudgeExpiry(const Link& link, const mqtt::Publish& publish, const Message& message) {
  // A resend, or a packet behind a full socket or a stall, may have been built long before.
  const bool prompt = !publish.dup && !link.socket.connection.was_blocked() && link.steady();
  if (prompt && link.now > message.overdue) {
    return link.Broken(kExpiredDelivered, Deed(link, message), " ",
                       link.now - message.overdue + link.party.tolerance(), " after it expired");
  }
  if (!link.socket.connection.is_mqtt5() || publish.dup) return;
  const auto seconds = publish.properties.Number(PropertyId::kMessageExpiryInterval);
  if (!seconds) {
    return link.Broken(kExpiryIntervalWrong.Because("missing"), Deed(link, message),
                       " without its expiry interval");
  }
  const Time claimed = link.now + std::chrono::seconds(*seconds);
  // Rounding up what is left may add a second.
  if (After(claimed, link.party.promise.slack) < message.expires ||
      (prompt && claimed - std::chrono::seconds(1) > message.overdue)) {
    link.Broken(kExpiryIntervalWrong, Deed(link, message), " with an expiry interval of ", *seconds,
                " s, when ", message.expires + std::chrono::seconds(1) - link.now, " were left");
  }
}

uint32_t JudgeCopy(const Link& broker, const mqtt::Publish& publish, uint32_t entry) {
  if (broker.notes_occasions()) NoteCopy(broker, publish, entry);
  Ledger& outbox = broker.session.outbox;
  Ledger::Terms& terms = outbox[entry].terms;
  const Message& message = broker.world.messages[outbox[entry].message];
  if (terms.own) broker.Broken(kNoLocalIgnored, Deed(broker, message), ", which had published it");
  if (terms.exact && terms.origin == Origin::kPublish) {
    broker.world.messages[outbox[entry].message].forwarded = true;
    JudgeMatching(broker, message);
  }
  if (terms.exact) JudgeForm(broker, publish, outbox[entry]);
  if (terms.exact && message.expires != kNever) JudgeExpiry(broker, publish, message);
  if (!terms.overlapped) return entry;
  const bool has_spare =
      entry + 1 < outbox.entries().size() && outbox[entry + 1].key == message.key;
  if (!JudgeOverlap(broker, publish, outbox[entry], has_spare ? &outbox[entry + 1] : nullptr))
    return entry;
  terms.undercut = true;
  return entry + 1;
}

}  // namespace dejanet::shadow
