// Bytes to packets and back, for MQTT 3.1.1 and 5 in both directions. It keeps no state.
//
//   const Decoded decoded = Decode(received, Version::k5, Sender::kClient);
//   if (decoded.fault) return Disconnect(decoded.fault.reason, decoded.fault.cause);
//   if (!decoded.complete) return;  // Wait for more; decoded.size may already say how much.
//   if (auto* publish = std::get_if<Publish>(&decoded.packet)) Use(publish->payload);
//   received.remove_prefix(decoded.size);
//
//   Error error = Encode(Puback{.packet_id = 7}, Version::k5, buffer);

#ifndef DEJANET_CORE_MQTT_CODEC_H_
#define DEJANET_CORE_MQTT_CODEC_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/core/mqtt/types.h"

namespace dejanet::mqtt {

// A call and not a constant, for which g++ would clear the whole variant at every Decode().
inline Packet NoPacket() { return Pingreq{}; }

// One of three: a fault, a complete packet, or neither because more bytes are needed.
struct Decoded {
  Fault fault;
  bool complete = false;
  // The whole packet's size as its header claims it, or 0 until the header has arrived.
  uint32_t size = 0;
  // Views into the input. After a fault in a CONNECT, this holds a Connect whose version is the
  // one to refuse it in.
  Packet packet = NoPacket();
};

// Decodes the packet at the front of `bytes`, and checks all that the standard says about one
// packet on its own. A CONNECT names its own version. Takes constant time until it is complete.
Decoded Decode(std::string_view bytes, Version version, Sender sender);

// Appends the whole packet or nothing: kTooLarge if a field or the packet is beyond what MQTT can
// express, or kOutOfMemory. It checks nothing else. A Connect is written in its own version.
[[nodiscard]] Error Encode(const Packet& packet, Version version, Buffer& out);
// What Encode() would append, or SIZE_MAX if it would give kTooLarge.
size_t EncodedSize(const Packet& packet, Version version);

// Build the list that a Subscribe or an Unsubscribe views.
[[nodiscard]] Error AppendToList(const Subscription& subscription, Buffer& list);
[[nodiscard]] Error AppendToList(const Unsubscription& unsubscription, Buffer& list);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_CODEC_H_
