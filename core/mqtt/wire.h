// MQTT's primitive data types, read from and written to bytes. Internal to the codec.

#ifndef DEJANET_CORE_MQTT_WIRE_H_
#define DEJANET_CORE_MQTT_WIRE_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/mqtt/topic.h"
#include "dejanet/core/mqtt/types.h"

namespace dejanet::mqtt::wire {

// The CONNACK return codes of 3.1.1, in order.
inline constexpr Reason kConnectReturnCodes[] = {Reason::kSuccess,
                                                 Reason::kUnsupportedProtocolVersion,
                                                 Reason::kClientIdentifierNotValid,
                                                 Reason::kServerUnavailable,
                                                 Reason::kBadUserNameOrPassword,
                                                 Reason::kNotAuthorized};

constexpr size_t VarintSize(size_t value) {
  return value < (1U << 7) ? 1 : value < (1U << 14) ? 2 : value < (1U << 21) ? 3 : 4;
}

// The fixed header's flags, for every type but PUBLISH.
constexpr uint8_t ReservedFlags(PacketType type) {
  constexpr uint16_t kFlagged =
      SetOf(PacketType::kPubrel, PacketType::kSubscribe, PacketType::kUnsubscribe);
  return (SetOf(type) & kFlagged) != 0 ? 2 : 0;
}

// Keeps the first fault and reads zeros from then on, so callers check once, at the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }
  const Fault& fault() const { return fault_; }

  void Fail(Fault fault) {
    if (!fault_) fault_ = fault;
    rest_ = {};
  }
  void Require(bool condition, const char* cause, Reason reason = Reason::kMalformedPacket) {
    if (!condition) [[unlikely]]
      Fail({reason, cause});
  }

  std::string_view Take(size_t count) {
    if (count > rest_.size()) [[unlikely]] {
      Fail({Reason::kMalformedPacket, "a field is cut short"});
      return {};
    }
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::string_view TakeRest() { return Take(rest_.size()); }

  uint32_t Integer(size_t width) {
    uint32_t value = 0;
    for (const char byte : Take(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }
  uint8_t Byte() { return static_cast<uint8_t>(Integer(1)); }
  uint16_t TwoBytes() { return static_cast<uint16_t>(Integer(2)); }

  uint32_t Varint() {
    uint32_t value = 0;
    for (int shift = 0; shift < 28; shift += 7) {
      const uint8_t byte = Byte();
      value |= (byte & 0x7FU) << shift;
      if (byte >= 0x80) continue;
      Require(byte != 0 || shift == 0, "a variable byte integer is padded (MQTT-1.5.5-1)");
      return value;
    }
    Require(false, "a variable byte integer is longer than four bytes");
    return 0;
  }

  std::string_view Binary() { return Take(TwoBytes()); }
  std::string_view Text() { return AsText(Binary()); }
  std::string_view AsText(std::string_view text) {
    Require(IsValidText(text), "a string is not valid UTF-8, or contains U+0000");
    return text;
  }

 private:
  std::string_view rest_;
  Fault fault_;
};

// With no memory to write to, it only measures.
class Writer {
 public:
  Writer() = default;
  explicit Writer(char* out) : out_(out) {}

  size_t size() const { return size_; }
  // False if a value was too large for its field.
  bool fits() const { return fits_; }

  void Byte(uint32_t value) {
    if (out_ != nullptr) out_[size_] = static_cast<char>(value);
    ++size_;
  }
  void Integer(uint32_t value, size_t width) {
    fits_ &= width == 4 || value >> (8 * width) == 0;
    while (width-- > 0) Byte(value >> (8 * width));
  }
  void TwoBytes(uint16_t value) { Integer(value, 2); }
  void Varint(size_t value) {
    fits_ &= value <= kMaxRemainingLength;
    for (; value >= 0x80; value >>= 7) Byte(static_cast<uint32_t>(value) | 0x80);
    Byte(static_cast<uint32_t>(value));
  }
  void Raw(std::string_view bytes) {
    if (out_ != nullptr && !bytes.empty()) std::memcpy(out_ + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void Binary(std::string_view bytes) {
    fits_ &= bytes.size() <= kMaxStringSize;
    TwoBytes(static_cast<uint16_t>(bytes.size()));
    Raw(bytes);
  }

 private:
  char* out_ = nullptr;
  size_t size_ = 0;
  bool fits_ = true;
};

// Appends all that `write(Writer&)` writes, or nothing.
template <class Write>
Error Append(Buffer& out, Write write) {
  Writer measure;
  write(measure);
  if (!measure.fits()) return Error::kTooLarge;
  char* room = out.Reserve(measure.size());
  if (room == nullptr) return Error::kOutOfMemory;
  Writer writer(room);
  write(writer);
  out.Commit(writer.size());
  return Error::kNone;
}

}  // namespace dejanet::mqtt::wire

#endif  // DEJANET_CORE_MQTT_WIRE_H_
