// What each file of this folder does with an event. packets.cc and mqtt_monitor.cc call them; a
// new family of rules is a new section here, a file, and a call from there.

#ifndef DEJANET_MODEL_MONITORS_MQTT_CHECKS_H_
#define DEJANET_MODEL_MONITORS_MQTT_CHECKS_H_

#include <cstdint>
#include <string_view>

#include "core/mqtt/codec.h"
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
// `by_choice`: the party had met neither the stream's end nor an error.
void LeaveSession(const Link& link, bool by_choice);
// Nothing that the session holds now has to be passed on.
void WaiveMessages(Session& session);
// The party may have lost the session, or may hold anything in it.
void Doubt(World& world, Session& session);
// The party's process ended, and took with it what its promise allows.
void ProcessEnded(const Scene& scene, bool cleanly);
void ExpiryClockStepped(const Scene& scene);
// The broker's process has begun, on a clock that may have started anew.
void RestartExpiry(const Scene& broker);

// protocol.cc: the frame of a connection, the peer's limits, and the duty to close.

// Before the packet is handled. `socket` may have no session yet.
void JudgeFrame(const Scene& scene, uint32_t socket, const mqtt::Decoded& decoded);
void CheckAgainstOwnOffer(const Link& link, const mqtt::Decoded& decoded);
void PeerOfferRead(const Link& link, mqtt::Properties properties);
Offer OfferIn(mqtt::Properties properties);
void ViolationRead(const Scene& scene, Socket& socket, const char* cause);
void MustClose(const Scene& scene, Socket& socket, Socket::Duty duty);
void JudgeDutyToClose(const Scene& scene, uint32_t socket);
void JudgeRequests(const Link& broker);

// keepalive.cc: what is due on a socket because time has passed.

// Before each event on the socket.
void JudgeSilence(const Scene& scene, uint32_t socket);
bool MayHaveTimedOut(const Scene& broker, const Socket& socket);
void JudgeTimeout(const Link& broker);
void JudgeClientsClose(const Link& client);

// subscriptions.cc: a broker's subscriptions.

void SubscribeRead(const Link& broker, const mqtt::Subscribe& subscribe);
void SubackWritten(const Link& broker, const mqtt::Suback& suback);
void UnsubscribeRead(const Link& broker, const mqtt::Unsubscribe& unsubscribe);
void UnsubackWritten(const Link& broker, const mqtt::Unsuback& unsuback);
void RemoveSubscription(const Scene& broker, uint32_t subscription);

// routing.cc: who is owed each message that a broker takes in.

void Route(const Scene& broker, const Arrival& arrival);
// Enters `copies` of the message, the first on `terms` as far as the session can take it.
void Deliver(const Scene& broker, Session& session, const Arrival& arrival, Ledger::Terms terms,
             uint32_t copies);
// The broker may route the message now or, if it is of another make, within its slack.
void NoteRouting(const Scene& broker, const Message& message);
// A new subscription may match messages that the broker has read but not yet routed.
void PermitUnrouted(const Link& broker, std::string_view filter);
bool QueueMayBeFull(const Scene& broker, const Session& session);
void MessageDropped(const Scene& broker, std::string_view client_id, uint64_t key, bool queue_full);

// forwarding.cc: the form in which a broker passes a message on.

uint32_t ForwardedProperties(mqtt::Properties properties);
void JudgeExpiry(const Link& link, const mqtt::Publish& publish, const Message& message);
// Judges the PUBLISH against the outbox's entry, and returns the entry that it uses up.
uint32_t JudgeCopy(const Link& broker, const mqtt::Publish& publish, uint32_t entry);
// Reports what is owed, under a rule for each kind of loss. There must be something.
void ReportOwed(const Link& link, Time horizon);
bool StalledByExpired(const Link& broker);

// wills.cc

void ArmWill(const Link& broker, const mqtt::Will& will);
// `will` may be kNone here and in the next two. Unless it is unsure, it is never published.
void DiscardWill(const Scene& broker, uint32_t will);
// A CONNECT for the will's session has been read, or accepted.
void ContestWill(const Scene& broker, uint32_t will, bool clean_start);
void SucceedWill(const Scene& broker, uint32_t will, bool session_present);
void WillsSocketClosed(const Link& broker, bool by_choice);
void PublishDueWills(const Scene& broker);
// There is no telling any more when, or whether, the broker publishes the wills that it has.
void LoseTrackOfWills(const Scene& broker, bool only_delayed);
// Returns whether that accounts for the PUBLISH.
bool WillWritten(const Link& broker, const mqtt::Publish& publish, uint64_t key);

// retained.cc

void RetainedRead(const Link& broker, const Arrival& arrival, bool deletes);
void RetainedConcluded(const Scene& broker, Message& message);
void RetainedWillArmed(const Scene& broker, std::string_view topic);
void DoubtRetained(const Scene& broker);
// `sure`: the broker must send what matches, if it grants the subscription.
void OfferRetained(const Link& broker, const Subscription& subscription, std::string_view filter,
                   bool wanted, bool sure);
// For a PUBLISH with RETAIN set. Returns whether that accounts for it.
bool RetainedWritten(const Link& broker, const mqtt::Publish& publish, uint64_t key);

// shared.cc: shared subscriptions.

// For a message whose matches, in `world.matched`, include shared ones.
void OpenShare(const Scene& broker, const Arrival& arrival);
void ShareWritten(const Link& broker, uint64_t key);
// A member came, went or lost its connection, so its group may deal its messages anew.
void ForgetShares(const Scene& broker);
void JudgeShares(const Scene& broker);

// resending.cc: packet identifiers, DUP, and the order of resends.

// `earlier` is the index of the flight with the same identifier, or kNone.
void JudgeAttempt(const Link& link, const mqtt::Publish& publish, uint64_t key, uint32_t earlier);
// `flight` has been written, and the first `older` flights were first written before it.
void NoteOvertaking(const Link& link, const Flight& flight, uint32_t older, bool resent);
void JudgeRelease(const Link& link, const Flight& flight);
void JudgeRequestId(const Link& client, uint16_t id);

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
                     uint8_t qos, Duration expiry);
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
