#include "dejanet/scenarios/capture/segments.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"

namespace dejanet::capture {
namespace {

using Bytes = std::string_view;

constexpr std::array<uint8_t, 12> kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

// Big-endian. What lies beyond the end reads as zero.
uint32_t Number(Bytes bytes, size_t at, size_t size) {
  uint32_t number = 0;
  for (size_t i = at; i < at + size; ++i) {
    number = number << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
  }
  return number;
}

Bytes From(Bytes bytes, size_t at) { return bytes.substr(std::min(at, bytes.size())); }

// A link's header is so long, and may name what follows by an EtherType.
struct Link {
  int type;
  size_t size;
  std::optional<size_t> ether_type_at;
};
constexpr Link kLinks[] = {{DLT_EN10MB, 14, 12},    {DLT_LINUX_SLL, 16, 14},
                           {DLT_LINUX_SLL2, 20, 0}, {DLT_NULL, 4},
                           {DLT_LOOP, 4},           {DLT_RAW, 0},
                           {DLT_IPV4, 0},           {DLT_IPV6, 0}};

// Empty unless it is IP.
Bytes PacketIn(Bytes frame, const Link& link) {
  constexpr uint32_t kProviderVlan = 0x88A8;
  Bytes packet = From(frame, link.size);
  if (!link.ether_type_at) return packet;
  uint32_t type = Number(frame, *link.ether_type_at, 2);
  for (; type == ETHERTYPE_VLAN || type == kProviderVlan; packet = From(packet, 4)) {
    type = Number(packet, 2, 2);
  }
  return type == ETHERTYPE_IP || type == ETHERTYPE_IPV6 ? packet : Bytes();
}

void SetAddresses(Bytes addresses, Segment& segment) {
  const size_t size = addresses.size() / 2;
  for (Endpoint* end : {&segment.from, &segment.to}) {
    std::ranges::copy(kMappedPrefix, end->ip.begin());
    std::memcpy(end->ip.data() + end->ip.size() - size, addresses.data(), size);
    addresses.remove_prefix(size);
  }
}

// `unsaved` bytes of the packet were cut off. A fragment is passed over, and so leaves a gap.
bool ReadTcp(Bytes packet, size_t unsaved, Segment& segment) {
  constexpr size_t kShortestHeader = 20;
  constexpr size_t kIpv6Header = 40;
  const uint32_t version = Number(packet, 0, 1) >> 4;
  size_t start = 0;
  size_t end = 0;
  uint32_t protocol = 0;
  if (version == 4 && packet.size() >= kShortestHeader && (Number(packet, 6, 2) & 0x3FFF) == 0) {
    start = size_t{Number(packet, 0, 1) & 15} * 4;
    end = Number(packet, 2, 2);
    protocol = Number(packet, 9, 1);
    SetAddresses(packet.substr(12, 8), segment);
  } else if (version == 6 && packet.size() >= kIpv6Header) {
    start = kIpv6Header;
    if (const size_t size = Number(packet, 4, 2); size != 0) end = start + size;
    protocol = Number(packet, 6, 1);
    SetAddresses(packet.substr(8, 32), segment);
    while (start < packet.size() && (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
                                     protocol == IPPROTO_DSTOPTS)) {
      protocol = Number(packet, start, 1);
      start += (size_t{Number(packet, start + 1, 1)} + 1) * 8;
    }
  }
  if (end == 0) end = packet.size() + unsaved;  // The adapter has yet to cut it into segments.
  const Bytes tcp = From(packet.substr(0, end), start);
  const size_t header = size_t{Number(tcp, 12, 1) >> 4} * 4;
  if (protocol != IPPROTO_TCP || tcp.size() < kShortestHeader || header < kShortestHeader ||
      start + header > end) {
    return false;
  }
  segment.from.port = static_cast<uint16_t>(Number(tcp, 0, 2));
  segment.to.port = static_cast<uint16_t>(Number(tcp, 2, 2));
  segment.sequence = Number(tcp, 4, 4);
  segment.acknowledged = Number(tcp, 8, 4);
  segment.flags = static_cast<uint8_t>(Number(tcp, 13, 1));
  segment.size = static_cast<uint32_t>(end - start - header);
  segment.payload = From(tcp, header);
  return true;
}

}  // namespace

std::string Endpoint::HostText() const {
  const bool is_ipv4 = std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), ip.begin());
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &ip.at(is_ipv4 ? kMappedPrefix.size() : 0), text.data(),
            text.size());
  return is_ipv4 ? std::string(text.data()) : absl::StrCat("[", text.data(), "]");
}

std::string Endpoint::Text() const { return absl::StrCat(HostText(), ":", port); }

absl::StatusOr<FileSummary> ReadSegments(const std::string& path,
                                         absl::FunctionRef<void(const Segment&)> take) {
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return absl::ErrnoToStatus(errno, path);
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> handle(
      pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, error.data()),
      pcap_close);
  if (handle == nullptr) {
    std::fclose(file);
    return absl::InvalidArgumentError(absl::StrCat(path, ": this is not a pcap or pcapng file (",
                                                   error.data(),
                                                   "); if it is compressed, unpack it"));
  }
  const int type = pcap_datalink(handle.get());
  const Link* link = std::ranges::find(kLinks, type, &Link::type);
  if (link == std::end(kLinks)) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": its link is ",
                                                   pcap_datalink_val_to_description_or_dlt(type),
                                                   "; capture on Ethernet, loopback or \"any\""));
  }
  FileSummary summary;
  Segment segment;
  pcap_pkthdr* header = nullptr;
  const u_char* data = nullptr;
  double first_second = 0;
  int result = 0;
  while ((result = pcap_next_ex(handle.get(), &header, &data)) == 1) {
    constexpr double kMostSeconds = 1e9;
    if (++summary.frames == 1) first_second = static_cast<double>(header->ts.tv_sec);
    const double seconds =
        std::clamp(static_cast<double>(header->ts.tv_sec) - first_second, 0.0, kMostSeconds);
    segment.frame = summary.frames;
    segment.time = std::max(segment.time, Time(std::chrono::seconds(static_cast<int64_t>(seconds)) +
                                               Duration(header->ts.tv_usec)));
    const Bytes frame(reinterpret_cast<const char*>(data), header->caplen);
    const size_t unsaved = std::max(header->len, header->caplen) - header->caplen;
    if (ReadTcp(PacketIn(frame, *link), unsaved, segment)) take(segment);
  }
  if (result == PCAP_ERROR) summary.damage = pcap_geterr(handle.get());
  return summary;
}

}  // namespace dejanet::capture
