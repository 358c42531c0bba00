#include "dejanet/scenarios/mqtt_protocol.h"

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "dejanet/core/base/quote.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/describe.h"
#include "dejanet/harness/registry.h"
#include "dejanet/model/monitors/mqtt_monitor.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/websocket_dissector.h"

namespace dejanet {
namespace {

void NoteWindowUse(const mqtt::Packet& packet, Dissection& out) {
  if (const auto* publish = std::get_if<mqtt::Publish>(&packet))
    out.takes_slot = publish->packet_id;
  if (const auto* pubrel = std::get_if<mqtt::Pubrel>(&packet)) out.takes_slot = pubrel->packet_id;
  if (const auto* puback = std::get_if<mqtt::Puback>(&packet)) out.frees_slot = puback->packet_id;
  if (const auto* pubcomp = std::get_if<mqtt::Pubcomp>(&packet))
    out.frees_slot = pubcomp->packet_id;
  const auto* pubrec = std::get_if<mqtt::Pubrec>(&packet);
  if (pubrec != nullptr && mqtt::IsFailure(pubrec->reason)) out.frees_slot = pubrec->packet_id;
}

// As much of it as a finding quotes.
std::string PayloadText(std::string_view payload) {
  constexpr size_t kLongest = 23;
  return QuoteBytes(payload.substr(0, kLongest)) + (payload.size() > kLongest ? "..." : "");
}

void AddPayload(const mqtt::Packet& packet, std::string& text) {
  const auto* publish = std::get_if<mqtt::Publish>(&packet);
  if (publish != nullptr && !publish->payload.empty()) text += " " + PayloadText(publish->payload);
  const auto* connect = std::get_if<mqtt::Connect>(&packet);
  if (connect != nullptr && connect->will)
    text += " will-payload " + PayloadText(connect->will->payload);
}

class MqttDissector final : public Dissector {
 public:
  std::optional<Dissection> Next(std::string_view bytes, bool from_client) override {
    const mqtt::Decoded decoded =
        mqtt::Decode(bytes, version_, from_client ? mqtt::Sender::kClient : mqtt::Sender::kServer);
    // A faulty one names its version too.
    if (const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet))
      version_ = connect->version;
    if (decoded.fault) {
      return Dissection{bytes.size(), "malformed (" + std::string(decoded.fault.cause) + "): " +
                                          Counted(bytes.size(), "byte") + " " + QuoteBytes(bytes)};
    }
    if (!decoded.complete) return std::nullopt;
    const mqtt::Packet& packet = decoded.packet;
    // A server that lacks MQTT 5 refuses it with the shorter CONNACK of 3.1.1.
    const bool is_old = TypeOf(packet) == mqtt::PacketType::kConnack && decoded.size == 4;
    Dissection dissection{.size = decoded.size,
                          .text = mqtt::Describe(packet, is_old ? mqtt::Version::k311 : version_),
                          .is_ping = std::holds_alternative<mqtt::Pingreq>(packet) ||
                                     std::holds_alternative<mqtt::Pingresp>(packet)};
    AddPayload(packet, dissection.text);
    NoteWindowUse(packet, dissection);
    return dissection;
  }

 private:
  mqtt::Version version_ = mqtt::Version::k5;
};

std::unique_ptr<Dissector> Recognise(const StreamOpening& opening) {
  constexpr char kConnectHeader = 0x10;
  if (!opening.from_client) return nullptr;
  // It offers the subprotocol.
  if (opening.bytes.starts_with("GET ") && opening.bytes.find(" mqtt") != std::string_view::npos) {
    return InsideWebSocket(std::make_unique<MqttDissector>());
  }
  if (opening.bytes.front() != kConnectHeader) return nullptr;
  return std::make_unique<MqttDissector>();
}

}  // namespace

bool RegisterMqtt() {
  static const bool registered =
      Register({.name = "mqtt",
                .order = 10,
                .rules = CopyRules(MqttMonitor::Rules()),
                .dissectors = {Recognise},
                .counts = {kConnectionsCount, kPublishedCount, kDeliveredCount}});
  return registered;
}

}  // namespace dejanet
