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
  bool garbled() const { return !odd_.unused() && odd_->garbled; }
  bool mid_packet() const { return !odd_.unused() && !odd_->unfinished.empty(); }
  // It opened with a CONNECT of MQTT 3.1, which is a fault only to the codec.
  bool is_mqtt31() const { return !odd_.unused() && odd_->mqtt31; }
  void Abandon() { odd_.Change().garbled = true; }

  // Calls `handle(const mqtt::Decoded&)` for each packet, with its topic alias resolved, and for a
  // fault. `version` and `session` are read anew for each, since a CONNECT sets them. If
  // `patient`, a fault in a packet's first byte waits for the rest of the packet.
  template <class Handler>
  void Feed(std::string_view bytes, const mqtt::Version& version, const uint32_t& session,
            mqtt::Sender sender, bool patient, Handler handle) {
    if (garbled()) return;
    const bool joined = mid_packet();
    if (joined) bytes = odd_.Change().unfinished.append(bytes);
    while (!bytes.empty() && !garbled()) {
      mqtt::Decoded decoded = mqtt::Decode(bytes, version, sender);
      if (!decoded.complete && !decoded.fault) break;
      const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
      if (decoded.fault) {
        if (patient && IsUnfinished(bytes)) break;
        TryOlderVersions(bytes, sender, /*before_connect=*/session == kNone, decoded);
      } else if (publish != nullptr && !publish->properties.empty()) {
        ResolveAlias(decoded);
      }
      if (decoded.fault) Abandon();
      handle(decoded);
      if (!garbled()) bytes.remove_prefix(decoded.size);
    }
    if (garbled()) {
      std::string().swap(odd_.Change().unfinished);
    } else if (joined) {
      odd_.Change().unfinished.erase(0, odd_->unfinished.size() - bytes.size());
    } else if (!bytes.empty()) {
      odd_.Change().unfinished = bytes;
    }
  }

  void Encode(StateEncoder& out) const;

 private:
  struct Oddities {
    std::string unfinished;
    std::map<uint32_t, std::string> aliases;
    bool garbled = false;
    bool mqtt31 = false;
  };

  static bool IsUnfinished(std::string_view packet);
  void TryOlderVersions(std::string_view bytes, mqtt::Sender sender, bool before_connect,
                        mqtt::Decoded& decoded);
  void ResolveAlias(mqtt::Decoded& decoded);

  Rare<Oddities> odd_;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PACKET_STREAM_H_
