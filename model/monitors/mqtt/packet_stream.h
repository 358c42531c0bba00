// Turns the bytes of one direction of a socket, in any fragments, into packets. Whole packets are
// decoded where they lie; only an unfinished one is copied.

#ifndef DEJANET_MODEL_MONITORS_MQTT_PACKET_STREAM_H_
#define DEJANET_MODEL_MONITORS_MQTT_PACKET_STREAM_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/model/monitors/mqtt/connection.h"
#include "dejanet/model/monitors/mqtt/containers.h"

namespace dejanet::shadow {

class PacketStream {
 public:
  struct Leniency {
    bool whole_packets = false;  // A fault in a packet's first byte waits for the rest of it.
    bool bridges = false;        // A bridge's protocol level is no fault.
  };

  // Nothing follows a fault, for there is no telling where the next packet starts.
  bool garbled() const { return extras_.allocated() && extras_->garbled; }
  bool mid_packet() const { return extras_.allocated() && !extras_->unfinished.empty(); }
  // It opened with a CONNECT of MQTT 3.1, which is a fault only to the codec.
  bool is_mqtt31() const { return extras_.allocated() && extras_->mqtt31; }
  // Its CONNECT had the high bit of the protocol level set, as bridges do by convention.
  bool is_bridge() const { return extras_.allocated() && !extras_->bridge_connect.empty(); }
  std::string_view unfinished() const { return extras_->unfinished; }
  bool has_aliases() const { return extras_.allocated() && !extras_->aliases.empty(); }
  void Abandon() { extras_.Mutable().garbled = true; }

  // Calls `handle(const mqtt::Decoded&, uint8_t first_byte)` for each packet, with its topic alias
  // resolved, and for a fault. `connection` is read anew for each, since a CONNECT changes it. All
  // bytes from a faulty packet on go to `skip(std::string_view)`.
  template <class Handler, class Skipper>
  void Feed(std::string_view bytes, const Connection& connection, mqtt::Sender sender,
            Leniency leniency, Handler handle, Skipper skip) {
    if (garbled()) return skip(bytes);
    const bool joined = mid_packet();
    if (joined) bytes = extras_.Mutable().unfinished.append(bytes);
    while (!bytes.empty() && !garbled()) {
      mqtt::Decoded decoded = mqtt::Decode(bytes, connection.version(), sender);
      if (!decoded.complete && !decoded.fault) break;
      const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
      if (decoded.fault) {
        if (leniency.whole_packets && IsUnfinished(bytes)) break;
        TryOlderVersions(bytes, sender, /*before_connect=*/!connection.has_session(), decoded);
        if (leniency.bridges && !connection.has_session()) TryAsBridge(bytes, decoded);
      } else if (publish != nullptr && !publish->properties.empty()) {
        ResolveAlias(decoded);
      }
      if (decoded.fault) Abandon();
      handle(decoded, static_cast<uint8_t>(bytes[0]));
      if (!garbled()) bytes.remove_prefix(decoded.size);
    }
    if (garbled()) {
      skip(bytes);
      std::string().swap(extras_.Mutable().unfinished);
    } else if (joined) {
      extras_.Mutable().unfinished.erase(0, extras_->unfinished.size() - bytes.size());
    } else if (!bytes.empty()) {
      extras_.Mutable().unfinished = bytes;
    }
  }

  void Encode(StateEncoder& out) const;

 private:
  friend class EncodingTest;

  // What few streams ever need.
  struct Extras {
    std::string unfinished;
    std::map<uint32_t, std::string> aliases;
    std::string bridge_connect;  // With an ordinary protocol level.
    bool garbled = false;
    bool mqtt31 = false;
  };

  static bool IsUnfinished(std::string_view packet);
  void TryOlderVersions(std::string_view bytes, mqtt::Sender sender, bool before_connect,
                        mqtt::Decoded& decoded);
  void TryAsBridge(std::string_view bytes, mqtt::Decoded& decoded);
  void ResolveAlias(mqtt::Decoded& decoded);

  Lazy<Extras> extras_;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PACKET_STREAM_H_
