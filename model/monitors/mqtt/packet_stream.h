// Turns the bytes of one direction of a socket, in any fragments, into packets. Whole packets are
// decoded where they lie; only an unfinished one is copied.

#ifndef DEJANET_MODEL_MONITORS_MQTT_PACKET_STREAM_H_
#define DEJANET_MODEL_MONITORS_MQTT_PACKET_STREAM_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/state_encoder.h"
#include "core/mqtt/codec.h"
#include "model/monitors/mqtt/containers.h"

namespace dejanet::shadow {

class PacketStream {
 public:
  // Nothing follows a fault, for there is no telling where the next packet starts.
  bool garbled() const { return garbled_; }
  bool mid_packet() const { return !unfinished_.unused() && !unfinished_->empty(); }
  void Abandon() { garbled_ = true; }

  // Calls `handle(const mqtt::Decoded&)` for each packet, with its topic alias resolved, and for a
  // fault. `version` is read anew for each, since a CONNECT sets it.
  template <class Handler>
  void Feed(std::string_view bytes, const mqtt::Version& version, mqtt::Sender sender,
            Handler handle) {
    if (garbled_) return;
    const bool joined = mid_packet();
    if (joined) bytes = unfinished_.Change().append(bytes);
    while (!bytes.empty() && !garbled_) {
      mqtt::Decoded decoded = mqtt::Decode(bytes, version, sender);
      if (!decoded.complete && !decoded.fault) break;
      const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
      if (decoded.fault) {
        AcceptOldRefusal(bytes, sender, decoded);
      } else if (publish != nullptr && !publish->properties.empty()) {
        ResolveAlias(decoded);
      }
      garbled_ = static_cast<bool>(decoded.fault);
      handle(decoded);
      if (!garbled_) bytes.remove_prefix(decoded.size);
    }
    if (garbled_) {
      unfinished_ = {};
    } else if (joined) {
      unfinished_.Change().erase(0, unfinished_->size() - bytes.size());
    } else if (!bytes.empty()) {
      unfinished_.Change() = bytes;
    }
  }

  void Encode(StateEncoder& out) const;

 private:
  static void AcceptOldRefusal(std::string_view bytes, mqtt::Sender sender, mqtt::Decoded& decoded);
  void ResolveAlias(mqtt::Decoded& decoded);

  Rare<std::string> unfinished_;
  Rare<std::map<uint32_t, std::string>> aliases_;
  bool garbled_ = false;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PACKET_STREAM_H_
