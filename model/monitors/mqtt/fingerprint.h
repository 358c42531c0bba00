// The monitors keep 64-bit fingerprints in place of topics, payloads and client ids.

#ifndef DEJANET_MODEL_MONITORS_MQTT_FINGERPRINT_H_
#define DEJANET_MODEL_MONITORS_MQTT_FINGERPRINT_H_

#include <cstdint>
#include <string_view>

namespace dejanet::shadow {

// Never zero.
uint64_t Fingerprint(std::string_view bytes, uint64_t seed = 0);

// Never zero, and sensitive to the order of its arguments.
constexpr uint64_t Combine(uint64_t first, uint64_t second) {
  uint64_t mixed = ((first ^ (first >> 29)) * 0xBF58476D1CE4E5B9 + second) * 0x9E3779B97F4A7C15;
  mixed ^= mixed >> 32;
  return mixed == 0 ? 1 : mixed;
}

inline uint64_t MessageKey(std::string_view topic, std::string_view payload) {
  return Fingerprint(payload, Fingerprint(topic));
}

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_FINGERPRINT_H_
