#include "dejanet/hw_models/network/packet.h"

namespace dejanet::hw {
namespace {

constexpr size_t kIpHeaderSize = 20;
constexpr size_t kIpChecksumOffset = 10;
constexpr size_t kUdpHeaderSize = 8;
constexpr size_t kTcpHeaderSize = 20;

enum TcpOption : uint8_t { kEndOfOptions = 0, kPadding = 1, kMaxSegmentSize = 2 };

// Zero over bytes that hold their own checksum.
uint16_t Checksum(std::string_view bytes) {
  uint64_t sum = 0;
  for (size_t i = 0; i < bytes.size(); ++i) sum += Get8(bytes, i) << (i % 2 == 0 ? 8 : 0);
  while (sum > UINT16_MAX) sum = (sum & UINT16_MAX) + (sum >> 16);
  return ~sum;
}

uint16_t PayloadChecksum(const IpPacket& packet) {
  if (packet.protocol == Protocol::kIcmp) return Checksum(packet.payload);
  return Checksum(Put32(packet.source) + Put32(packet.destination) +
                  Put16(static_cast<uint16_t>(packet.protocol)) + Put16(packet.payload.size()) +
                  std::string(packet.payload));
}

// Within the payload. Nothing for another protocol, or a payload that is too short to have one.
std::optional<size_t> ChecksumOffset(const IpPacket& packet) {
  size_t offset = 0;
  if (packet.protocol == Protocol::kIcmp) offset = 2;
  if (packet.protocol == Protocol::kUdp) offset = 6;
  if (packet.protocol == Protocol::kTcp) offset = 16;
  if (offset == 0 || offset + 2 > packet.payload.size()) return std::nullopt;
  return offset;
}

size_t HeaderSize(std::string_view packet) { return size_t{4} * (Get8(packet, 0) & 15); }

bool IsFragment(std::string_view packet) { return (Get16(packet, 6) & 0x3FFF) != 0; }

// Heeds no checksum. Ethernet's padding may follow the packet.
std::optional<IpPacket> Outline(std::string_view bytes) {
  if (bytes.size() < kIpHeaderSize || Get8(bytes, 0) >> 4 != 4) return std::nullopt;
  const size_t header = HeaderSize(bytes);
  const size_t size = Get16(bytes, 2);
  if (header < kIpHeaderSize || size < header || size > bytes.size()) return std::nullopt;
  return IpPacket{Get32(bytes, 12), Get32(bytes, 16), static_cast<Protocol>(Get8(bytes, 9)),
                  bytes.substr(header, size - header)};
}

std::string_view FlawOf(std::string_view bytes, const std::optional<IpPacket>& packet) {
  constexpr std::string_view kWrongChecksum = "a packet with a wrong checksum";
  if (!bytes.empty() && Get8(bytes, 0) >> 4 == 6) return "IPv6";
  if (!packet) return "a malformed packet";
  if (Checksum(bytes.substr(0, HeaderSize(bytes))) != 0) return kWrongChecksum;
  if (IsFragment(bytes)) return "a fragment of a packet";
  const std::optional<size_t> offset = ChecksumOffset(*packet);
  if (!offset) return "";
  const bool has_none = packet->protocol == Protocol::kUdp && Get16(packet->payload, *offset) == 0;
  return has_none || PayloadChecksum(*packet) == 0 ? "" : kWrongChecksum;
}

}  // namespace

std::string AddressText(IpAddress address) {
  std::string text = std::to_string(address >> 24);
  for (const int shift : {16, 8, 0}) text += "." + std::to_string(address >> shift & 255);
  return text;
}

std::optional<IpPacket> ParseIp(std::string_view bytes, std::string_view* flaw) {
  const std::optional<IpPacket> packet = Outline(bytes);
  const std::string_view found = FlawOf(bytes, packet);
  if (flaw != nullptr) *flaw = found;
  return found.empty() ? packet : std::nullopt;
}

std::string Serialize(const IpPacket& packet) {
  constexpr uint16_t kVersionAndWords = 0x4500;
  constexpr uint32_t kDoNotFragment = 0x4000;
  constexpr uint8_t kTimeToLive = 64;
  std::string bytes = Put16(kVersionAndWords) + Put16(kIpHeaderSize + packet.payload.size()) +
                      Put32(kDoNotFragment) + Put8(kTimeToLive) +
                      Put8(static_cast<uint8_t>(packet.protocol)) + Put16(0) +
                      Put32(packet.source) + Put32(packet.destination);
  bytes += packet.payload;
  InsertChecksums(bytes, /*of_payload_too=*/true);
  return bytes;
}

void InsertChecksums(std::string& packet, bool of_payload_too) {
  const std::optional<IpPacket> outline = Outline(packet);
  if (!outline) return;
  const auto store = [&](size_t at, uint16_t value) {
    packet[at] = static_cast<char>(value >> 8);
    packet[at + 1] = static_cast<char>(value);
  };
  const size_t header = HeaderSize(packet);
  store(kIpChecksumOffset, 0);
  store(kIpChecksumOffset, Checksum({packet.data(), header}));
  const std::optional<size_t> offset = ChecksumOffset(*outline);
  if (!of_payload_too || !offset || IsFragment(packet)) return;
  store(header + *offset, 0);
  const uint16_t checksum = PayloadChecksum(*outline);
  // In UDP a zero means that there is none.
  const bool is_ambiguous = checksum == 0 && outline->protocol == Protocol::kUdp;
  store(header + *offset, is_ambiguous ? UINT16_MAX : checksum);
}

std::optional<UdpDatagram> ParseUdp(std::string_view bytes) {
  if (bytes.size() < kUdpHeaderSize) return std::nullopt;
  const size_t size = Get16(bytes, 4);
  if (size < kUdpHeaderSize || size > bytes.size()) return std::nullopt;
  return UdpDatagram{Get16(bytes, 0), Get16(bytes, 2),
                     bytes.substr(kUdpHeaderSize, size - kUdpHeaderSize)};
}

std::string Serialize(const UdpDatagram& datagram) {
  return Put16(datagram.source_port) + Put16(datagram.destination_port) +
         Put16(kUdpHeaderSize + datagram.payload.size()) + Put16(0) + std::string(datagram.payload);
}

std::optional<TcpSegment> ParseTcp(std::string_view bytes) {
  if (bytes.size() < kTcpHeaderSize) return std::nullopt;
  const size_t header = size_t{4} * (Get8(bytes, 12) >> 4);
  if (header < kTcpHeaderSize || header > bytes.size()) return std::nullopt;
  TcpSegment segment{.source_port = Get16(bytes, 0),
                     .destination_port = Get16(bytes, 2),
                     .sequence = Get32(bytes, 4),
                     .acknowledgement = Get32(bytes, 8),
                     .flags = Get8(bytes, 13),
                     .window = Get16(bytes, 14),
                     .payload = bytes.substr(header)};
  for (size_t at = kTcpHeaderSize; at + 2 <= header && Get8(bytes, at) != kEndOfOptions;) {
    const size_t size = Get8(bytes, at) == kPadding ? 1 : Get8(bytes, at + 1);
    if (size == 0 || at + size > header) break;
    if (Get8(bytes, at) == kMaxSegmentSize && size == 4) {
      segment.max_segment_size = Get16(bytes, at + 2);
    }
    at += size;
  }
  return segment;
}

std::string Serialize(const TcpSegment& segment) {
  const std::string options = segment.max_segment_size == 0 ? ""
                                                            : Put8(kMaxSegmentSize) + Put8(4) +
                                                                  Put16(segment.max_segment_size);
  return Put16(segment.source_port) + Put16(segment.destination_port) + Put32(segment.sequence) +
         Put32(segment.acknowledgement) + Put8((kTcpHeaderSize + options.size()) / 4 << 4) +
         Put8(segment.flags) + Put16(segment.window) + Put32(0) + options +
         std::string(segment.payload);
}

TcpSegment ResetFor(const TcpSegment& segment) {
  return {.source_port = segment.destination_port,
          .destination_port = segment.source_port,
          .sequence = segment.has(TcpSegment::kAck) ? segment.acknowledgement : 0,
          .acknowledgement = segment.end(),
          .flags = TcpSegment::kReset | TcpSegment::kAck};
}

}  // namespace dejanet::hw
