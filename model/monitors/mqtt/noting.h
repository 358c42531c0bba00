// Notes the occasions (occasions.h) that lie on the path of every packet or message. Callers first
// ask Context::notes_occasions(), so that one test is all that the others pay.

#ifndef DEJANET_MODEL_MONITORS_MQTT_NOTING_H_
#define DEJANET_MODEL_MONITORS_MQTT_NOTING_H_

#include <cstdint>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/model/monitors/mqtt/delivery.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

// A CONNECT comes after the families have seen it, and any other packet before.
[[gnu::cold]] void NotePacketRead(const Link& link, const mqtt::Packet& packet);
[[gnu::cold]] void NotePacketWritten(const Context& context, uint32_t socket,
                                     const mqtt::Packet& packet);
// The message has matched subscriptions of the session.
[[gnu::cold]] void NoteRouted(const Context& broker, const Session& session, const Arrival& arrival,
                              const Ledger::Terms& terms);
// The PUBLISH is about to be judged against this entry of the session's outbox.
[[gnu::cold]] void NoteCopy(const Link& broker, const mqtt::Publish& publish, uint32_t entry);

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_NOTING_H_
