// Holds nodes to a scenario's `expect` tables. Each fails the run as soon as it is broken.

#ifndef DEJANET_SCENARIOS_FILE_EXPECTATIONS_H_
#define DEJANET_SCENARIOS_FILE_EXPECTATIONS_H_

#include "dejanet/scenarios/file/late_subscriptions.h"
#include "dejanet/scenarios/file/spec.h"
#include "dejanet/scenarios/file/wire_client.h"
#include "dejanet/scenarios/fleet.h"

namespace dejanet::scenario {

// Call them at time zero. What they refer to must outlive the Sim's nodes.
void Expect(const BrokerExpectations& expect, FleetBroker broker);
void Expect(const GroupSpec& group, FleetClient client, Fleet fleet, LateSubscriptions& late);
// For a client that does not report.
void ExpectOnTheWire(const ClientExpectations& expect, WireClient& client, Fleet fleet);

// Messages are told apart by topic and payload, and each topic has an order of its own.
// kExactlyOnce includes kInOrder.
enum class Delivery : uint8_t { kInOrder, kExactlyOnce };
void ExpectDelivery(WireClient& sender, WireClient& receiver, Delivery delivery, Fleet fleet);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_EXPECTATIONS_H_
