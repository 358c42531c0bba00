// Reads and writes IPv4 packets, and the UDP datagrams and TCP segments in them. What is read
// points into the bytes that it was read from.

#ifndef DEJANET_HW_MODELS_NETWORK_PACKET_H_
#define DEJANET_HW_MODELS_NETWORK_PACKET_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dejanet::hw {

using IpAddress = uint32_t;

inline constexpr IpAddress kBroadcastAddress = UINT32_MAX;
inline constexpr size_t kLargestPacket = 1500;
inline constexpr size_t kEthernetHeaderSize = 14;
inline constexpr uint16_t kIpv4Type = 0x0800;  // In an Ethernet header.

// Numbers in network byte order. The bytes must be there.
inline uint8_t Get8(std::string_view bytes, size_t at) { return bytes.at(at); }
inline uint16_t Get16(std::string_view bytes, size_t at) {
  return Get8(bytes, at) << 8 | Get8(bytes, at + 1);
}
inline uint32_t Get32(std::string_view bytes, size_t at) {
  return uint32_t{Get16(bytes, at)} << 16 | Get16(bytes, at + 2);
}
inline std::string Put8(uint8_t value) { return {static_cast<char>(value)}; }
inline std::string Put16(uint16_t value) { return Put8(value >> 8) + Put8(value); }
inline std::string Put32(uint32_t value) { return Put16(value >> 16) + Put16(value); }

std::string AddressText(IpAddress address);

enum class Protocol : uint8_t { kIcmp = 1, kTcp = 6, kUdp = 17 };

struct IpPacket {
  IpAddress source = 0;
  IpAddress destination = 0;
  Protocol protocol{};
  std::string_view payload;
};

// If the packet cannot be used, `flaw` says what it is, such as "a packet with a wrong checksum".
std::optional<IpPacket> ParseIp(std::string_view bytes, std::string_view* flaw = nullptr);
// Fills in the payload's checksum too.
std::string Serialize(const IpPacket& packet);
// As an Ethernet MAC does for its firmware. What is not an IPv4 packet is left as it is.
void InsertChecksums(std::string& packet, bool of_payload_too);

struct UdpDatagram {
  uint16_t source_port = 0;
  uint16_t destination_port = 0;
  std::string_view payload;
};

std::optional<UdpDatagram> ParseUdp(std::string_view bytes);
std::string Serialize(const UdpDatagram& datagram);

struct TcpSegment {
  static constexpr uint8_t kFin = 1;
  static constexpr uint8_t kSyn = 2;
  static constexpr uint8_t kReset = 4;
  static constexpr uint8_t kPush = 8;
  static constexpr uint8_t kAck = 16;

  bool has(uint8_t flag) const { return (flags & flag) != 0; }
  // The sequence number that follows it.
  uint32_t end() const { return sequence + payload.size() + has(kSyn) + has(kFin); }

  uint16_t source_port = 0;
  uint16_t destination_port = 0;
  uint32_t sequence = 0;
  uint32_t acknowledgement = 0;
  uint8_t flags = 0;
  uint16_t window = 0;
  uint16_t max_segment_size = 0;  // Zero if it lacks that option.
  std::string_view payload;
};

std::optional<TcpSegment> ParseTcp(std::string_view bytes);
std::string Serialize(const TcpSegment& segment);
// What a host with no such connection answers.
TcpSegment ResetFor(const TcpSegment& segment);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NETWORK_PACKET_H_
