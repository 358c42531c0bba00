// Judges one connection against what each end's CONNECT or CONNACK says that it takes: Maximum
// Packet Size, Topic Alias Maximum, Maximum QoS, Retain Available and information in words.

#ifndef DEJANET_MODEL_MONITORS_MQTT_CAPABILITIES_H_
#define DEJANET_MODEL_MONITORS_MQTT_CAPABILITIES_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class CapabilityCheck {
 public:
  uint32_t peer_max_packet_size() const { return peer_.max_packet_size; }
  bool PeerTakes(uint32_t size, mqtt::Qos qos, bool retain) const {
    return size <= peer_.max_packet_size && qos <= peer_.max_qos && (peer_.retain || !retain);
  }
  bool peer_takes_all() const {
    return PeerTakes(mqtt::kMaxPacketSize, mqtt::Qos::kExactlyOnce, /*retain=*/true);
  }

  bool Offers(mqtt::Qos qos, bool retain) const {
    return qos <= own_.max_qos && (own_.retain || !retain);
  }

  // At a broker.
  void ConnectRead(const Link& broker, const mqtt::Connect& connect);
  void ConnackWritten(const Link& broker, const mqtt::Connack& connack);

  // `properties` are of a CONNECT or a successful CONNACK.
  void OwnWritten(mqtt::Properties properties) { own_ = LimitsIn(properties); }
  void PeerRead(const Link& link, mqtt::Properties properties);

  void PacketRead(const Link& link, const mqtt::Decoded& decoded) const {
    if (own_.MayExclude(decoded)) CheckAgainstOwn(link, decoded);
  }
  void PacketWritten(const Context& context, const Socket& socket,
                     const mqtt::Decoded& decoded) const {
    if (peer_.MayExclude(decoded)) JudgeAgainstPeer(context, socket, decoded);
    if (!wishes_.problem_information) JudgeWords(context, socket, decoded.packet);
  }

  // See noting.h.
  void NotePublishRead(const Link& link, const mqtt::Publish& publish) const;
  void NotePacketWritten(const Link& link, const mqtt::Packet& packet) const;

  void Encode(StateEncoder& out) const;

 private:
  friend class EncodingTest;

  struct Limits {
    uint32_t max_packet_size = mqtt::kMaxPacketSize;
    uint16_t max_alias = 0;
    mqtt::Qos max_qos = mqtt::Qos::kExactlyOnce;
    bool retain = true;

    bool MayExclude(const mqtt::Decoded& decoded) const {
      return decoded.size > max_packet_size || TypeOf(decoded.packet) == mqtt::PacketType::kPublish;
    }
    void Encode(StateEncoder& out) const { out.Add(max_packet_size, max_alias, max_qos, retain); }
  };

  // What a CONNECT asks of a broker.
  struct Wishes {
    mqtt::Qos will_qos = mqtt::Qos::kAtMostOnce;
    bool will_retain = false;
    bool problem_information = true;
    bool response_information = false;
    // By the limits that the broker enforced as it read the CONNECT, which may since have changed.
    bool will_too_large = false;
    uint16_t max_keepalive = 0;  // Zero means no limit.

    void Encode(StateEncoder& out) const {
      out.Add(will_qos, will_retain, problem_information, response_information);
      out.Add(will_too_large, max_keepalive);
    }
  };

  static void JudgeWords(const Context& broker, const Socket& socket, const mqtt::Packet& packet);
  void JudgeOwnLimits(const Link& broker, const mqtt::Connack& connack) const;
  static Limits LimitsIn(mqtt::Properties properties);
  void CheckAgainstOwn(const Link& link, const mqtt::Decoded& decoded) const;
  bool PeerBinds(const Context& context, const Socket& socket) const;
  void JudgeAgainstPeer(const Context& context, const Socket& socket,
                        const mqtt::Decoded& decoded) const;

  Limits own_;
  Limits peer_;
  Time peer_binds_from_ = kNever;
  Wishes wishes_;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_CAPABILITIES_H_
