// From a script's values to MQTT's bytes.

#ifndef DEJANET_SCENARIOS_SWARM_PACKETS_H_
#define DEJANET_SCENARIOS_SWARM_PACKETS_H_

#include <cstdint>
#include <string>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::swarm {

// Owns the bytes that its properties view.
class PropertyList : private Buffer, public mqtt::PropertyWriter {
 public:
  PropertyList() : Buffer(Heap()), PropertyWriter(static_cast<Buffer&>(*this)) {}
  PropertyList(const PropertyList&) = delete;
  PropertyList& operator=(const PropertyList&) = delete;

  void AddUnlessZero(mqtt::PropertyId id, uint32_t number) {
    if (number != 0) Add(id, number);
  }
  void AddLimits(const Limits& limits);
  void AddExpiry(const Message& message);
  // Those that a broker passes on unchanged.
  void AddContent(const Message& message);
};

std::string PayloadOf(const Message& message);
// The `index`-th message of a burst, with a stamp of its own.
Message MessageOf(const Publish& publish, uint32_t index);

std::string BytesOf(const mqtt::Packet& packet, Version version);
std::string BytesOf(const ConnectOptions& options);
std::string BytesOf(const Subscribe& subscribe, uint16_t packet_id, Version version);
std::string BytesOf(const Unsubscribe& unsubscribe, uint16_t packet_id, Version version);
std::string BytesOf(const Disconnect& disconnect, Version version);
std::string BytesOf(const Misbehave& misbehave, Version version);
// PUBACK, PUBREC, PUBREL or PUBCOMP.
std::string BytesOfAck(PacketType type, uint16_t packet_id, Reason reason, Version version);
// Gives such an acknowledgement, or a DISCONNECT, the form of Habits::spells_out.
std::string SpeltOut(std::string packet, uint8_t fields, Version version);

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_PACKETS_H_
