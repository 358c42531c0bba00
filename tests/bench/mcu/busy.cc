// Firmware that encodes and parses MQTT packets, and never sleeps.

#include <string_view>
#include <variant>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/buffer.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet::mqtt {
namespace {

constexpr uint32_t kRounds = 200'000;
constexpr std::string_view kPayload =
    "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

template <class Kind>
bool SurvivesTheWire(const Kind& packet, Buffer& wire) {
  wire.Clear();
  if (Encode(packet, Version::k5, wire) != Error::kNone) return false;
  const Decoded decoded = Decode(wire.view(), Version::k5, Sender::kClient);
  const Kind* parsed = std::get_if<Kind>(&decoded.packet);
  return decoded.complete && parsed != nullptr && *parsed == packet;
}

int Run() {
  ArenaAllocator arena({HeapStart(), HeapEnd()});
  Buffer wire(arena);
  for (uint32_t round = 0; round < kRounds; ++round) {
    const uint16_t id = 1 + round % 32768;
    NumberProperties properties;
    properties.Add(PropertyId::kMessageExpiryInterval, round);
    const Publish publish = {.topic = "site/7/sensors/temperature",
                             .payload = kPayload.substr(round % 32),
                             .qos = Qos::kAtLeastOnce,
                             .packet_id = id,
                             .properties = properties.properties()};
    if (!SurvivesTheWire(publish, wire) || !SurvivesTheWire(Puback{.packet_id = id}, wire))
      return 1;
  }
  return 0;
}

}  // namespace
}  // namespace dejanet::mqtt

int main() { return dejanet::mqtt::Run(); }
