// What each file of this folder does with an event. packets.cc and mqtt_monitor.cc call them; a
// new family of rules is a new section here, a file, and a call from there.

#ifndef DEJANET_MODEL_MONITORS_MQTT_CHECKS_H_
#define DEJANET_MODEL_MONITORS_MQTT_CHECKS_H_

#include <cstdint>
#include <string_view>

#include "core/mqtt/packet.h"
#include "model/monitors/mqtt/world.h"

namespace dejanet::shadow {

// PUBACK, PUBREC or PUBCOMP.
struct Answer {
  mqtt::PacketType type;
  uint16_t id;
  mqtt::Reason reason;
};

// packets.cc: decodes a socket's bytes, and hands each packet to the functions below.

void BytesRead(const Scene& scene, uint32_t socket, std::string_view bytes);
void BytesWritten(const Scene& scene, uint32_t socket, std::string_view bytes);

// sessions.cc: which session a socket serves, and when a session's contents may be gone.

void ConnectRead(const Scene& broker, uint32_t socket, const mqtt::Connect& connect);
void ConnackWritten(const Link& broker, const mqtt::Connack& connack);
void DisconnectRead(const Link& broker, const mqtt::Disconnect& disconnect);
void ConnectWritten(const Scene& client, uint32_t socket, const mqtt::Connect& connect);
void ConnackRead(const Link& client, const mqtt::Connack& connack);
void LeaveSession(const Link& link);
// Nothing that the session holds now has to be passed on.
void WaiveMessages(Session& session);
// The party may have lost the session, or may hold anything in it.
void Doubt(World& world, Session& session);
// The party's process ended, and took with it what its promise allows.
void ProcessEnded(const Scene& scene, bool cleanly);
void ExpiryClockStepped(const Scene& scene);

// routing.cc: a broker's subscriptions, and so who is owed each message.

void SubscribeRead(const Link& broker, const mqtt::Subscribe& subscribe);
void SubackWritten(const Link& broker, const mqtt::Suback& suback);
void UnsubscribeRead(const Link& broker, const mqtt::Unsubscribe& unsubscribe);
void UnsubackWritten(const Link& broker, const mqtt::Unsuback& unsuback);
void RemoveSubscription(const Scene& broker, uint32_t subscription);
void Route(const Link& broker, uint32_t message, const mqtt::Publish& publish, uint32_t size);
// Whether the broker may write this PUBLISH without having just received it.
bool MayOriginate(const Link& broker, const mqtt::Publish& publish, uint64_t key);
void MessageDropped(const Scene& broker, std::string_view client_id, uint64_t key, bool queue_full);

// receiving.cc: exchanges in which the party is the receiver.

void PublishRead(const Link& link, const mqtt::Publish& publish, uint32_t size);
void PubrelRead(const Link& link, uint16_t id);
void AnswerWritten(const Link& link, const Answer& answer);
void CarryReceipts(const Link& link);
void ClearReceipts(const Scene& scene, Session& session);
void MessageDelivered(const Scene& client, std::string_view topic, uint64_t key);
void JudgeReceiver(const Link& link);

// sending.cc: exchanges in which the party is the sender.

void PublishAccepted(const Scene& client, std::string_view topic, std::string_view payload,
                     uint8_t qos);
void PublishWritten(const Link& link, const mqtt::Publish& publish, uint32_t size);
void PubrelWritten(const Link& link, const mqtt::Pubrel& pubrel);
void AnswerRead(const Link& link, const Answer& answer);
void CarryFlights(const Link& link);
void PublishCompleted(const Scene& client, std::string_view topic, uint64_t key);
void PublishFailed(const Scene& client, uint64_t key);
// The party gave up this message. Returns whether it was in flight.
bool AbandonFlights(Session& session, uint64_t key);
void JudgeOutcome(const Report& report, Ledger::Outcome outcome, std::string_view topic,
                  const Link* link);
void JudgeSender(const Link& link);

// quota.cc: the windows.

// `properties` are of the CONNECT or CONNACK that the party read, or wrote.
void PeerWindowRead(const Link& link, mqtt::Properties properties);
void OwnWindowWritten(const Link& link, mqtt::Properties properties);
// Before a flight's QoS 1 or 2 PUBLISH is counted.
void JudgeWindow(const Link& link, const Flight& flight);
void TakeSlot(Socket& socket, Flight& flight);
void FreeSlot(Socket& socket, Flight& flight);
bool SurelyHasRoom(const Link& link);
uint32_t SendingWindow(const Link& link);
void NoteStarvation(const Link& link);
void JudgeStarvation(const Link& link);
void JudgeInboundWindow(const Link& link);
void JudgeRefusal(const Link& link, const mqtt::Disconnect& disconnect);

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_CHECKS_H_
