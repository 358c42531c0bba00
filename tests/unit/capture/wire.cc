#include "tests/unit/capture/wire.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/os/files.h"
#include "dejanet/os/temp_folder.h"

namespace dejanet::capture {
namespace {

constexpr uint16_t kClientPort = 50000;

std::string Little(uint64_t number, size_t size) {
  std::string bytes;
  for (; bytes.size() < size; number >>= 8) bytes += static_cast<char>(number);
  return bytes;
}

std::string Big(uint64_t number, size_t size) {
  std::string bytes = Little(number, size);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string PacketOf(const Frame& frame, const Format& format) {
  const auto port = [&](bool client) { return Big(client ? kClientPort : format.port, 2); };
  const auto address = [&](bool client) {
    return (format.ipv6 ? Big(0xFD, 1) + Big(0, 14) : Big(0x0A0000, 3)) + Big(client ? 2 : 1, 1);
  };
  const bool client = frame.from_client;
  const std::string tcp = port(client) + port(!client) + Big(frame.sequence, 4) +
                          Big(frame.acknowledged, 4) + Big(0x50, 1) + Big(frame.flags, 1) +
                          Big(0xFFFF, 2) + Big(0, 4) + frame.payload;
  const std::string rest = address(client) + address(!client) + tcp;
  if (format.ipv6)
    return Big(0x60000000, 4) + Big(tcp.size(), 2) + Big(IPPROTO_TCP, 1) + "@" + rest;
  return Big(0x4500, 2) + Big(20 + tcp.size(), 2) + Big(0x4000, 4) + "@" + Big(IPPROTO_TCP, 1) +
         Big(0, 2) + rest;
}

std::string WithLink(const std::string& packet, const Format& format) {
  constexpr size_t kShortestEthernetFrame = 60;
  std::string type = Big(format.ipv6 ? 0x86DD : 0x0800, 2);
  if (format.link == DLT_NULL) return Little(format.ipv6 ? 30 : 2, 4) + packet;
  if (format.link == DLT_LINUX_SLL) return Big(0, 14) + type + packet;
  if (format.link == DLT_LINUX_SLL2) return type + Big(0, 18) + packet;
  if (format.link != DLT_EN10MB) return packet;
  for (int i = 0; i < format.vlans; ++i) type.insert(0, Big(i == 0 ? 0x81000007 : 0x88A80009, 4));
  std::string frame = Big(0, 12) + type + packet;
  frame.resize(std::max(frame.size(), kShortestEthernetFrame));
  return frame;
}

std::string PcapngBlock(uint32_t type, std::string body) {
  body.resize((body.size() + 3) / 4 * 4);
  const std::string size = Little(body.size() + 12, 4);
  return Little(type, 4) + size + body + size;
}

}  // namespace

std::string BytesOf(const mqtt::Packet& packet, mqtt::Version version) {
  Buffer bytes(Heap());
  DEJANET_CHECK(Encode(packet, version, bytes) == Error::kNone);
  return std::string(bytes.view());
}

std::vector<Turn> Talk(bool guilty, mqtt::Version version) {
  const mqtt::Publish publish{
      .topic = "t", .payload = "on", .qos = mqtt::Qos::kExactlyOnce, .packet_id = 5};
  return {{true, BytesOf(mqtt::Connect{.version = version, .client_id = "lamp"}, version)},
          {false, BytesOf(mqtt::Connack{}, version)},
          {true, BytesOf(publish, version)},
          {false, guilty ? BytesOf(mqtt::Puback{5}, version) : BytesOf(mqtt::Pubrec{5}, version)},
          {true, guilty ? BytesOf(mqtt::Pingreq{}, version) : BytesOf(mqtt::Pubrel{5}, version)}};
}

std::vector<Frame> FramesOf(const std::vector<Turn>& turns, uint32_t first_sequence) {
  std::vector<Frame> frames;
  std::array<uint32_t, 2> next = {7000, first_sequence};  // Of the broker, and of the client.
  const auto add = [&](bool client, uint8_t flags, const std::string& bytes) {
    frames.push_back({client, flags, next.at(client), next.at(!client), bytes});
    next.at(client) += bytes.size() + ((flags & TH_SYN) != 0 ? 1 : 0);
  };
  add(true, TH_SYN, "");
  add(false, TH_SYN | TH_ACK, "");
  add(true, TH_ACK, "");
  for (const Turn& turn : turns) add(turn.from_client, TH_ACK, turn.bytes);
  return frames;
}

std::string FileOf(const std::vector<Frame>& frames, const Format& format) {
  constexpr int kRawInFiles = 101;
  const std::string link = Little(format.link == DLT_RAW ? kRawInFiles : format.link, 4);
  const std::string snap_length = Little(format.snap_length, 4);
  std::string file = format.pcapng
                         ? PcapngBlock(0x0A0D0D0A, Little(0x11A2B3C4D, 8) + Little(UINT64_MAX, 8)) +
                               PcapngBlock(1, link + snap_length)
                         : Little(0x00040002A1B2C3D4, 8) + Little(0, 8) + snap_length + link;
  uint64_t microseconds = 0;
  for (const Frame& frame : frames) {
    const std::string whole = WithLink(PacketOf(frame, format), format);
    const std::string saved = whole.substr(0, format.snap_length);
    microseconds += 1000;
    const std::string time =
        format.pcapng ? Little(0, 4) + Little(uint64_t{frame.second} * 1000000 + microseconds, 4)
                      : Little(frame.second, 4) + Little(microseconds, 4);
    const std::string record = time + Little(saved.size(), 4) + Little(whole.size(), 4) + saved;
    file += format.pcapng ? PcapngBlock(6, Little(0, 4) + record) : record;
  }
  return file;
}

absl::StatusOr<Report> JudgeFile(std::string_view bytes, const Options& options) {
  const TempFolder folder("dejanet-capture");
  const std::string path = folder.path() / "test.pcap";
  DEJANET_CHECK(WriteWholeFile(path, bytes).ok());
  return Judge(path, options);
}

std::vector<std::string> Verdicts(const std::vector<Frame>& frames, const Format& format,
                                  const Options& options) {
  const Report report = JudgeFile(FileOf(frames, format), options).value();
  std::vector<std::string> verdicts;
  verdicts.reserve(report.findings.size());
  for (const Finding& finding : report.findings) {
    verdicts.push_back(
        absl::StrCat(finding.violation.rule, " at ", absl::StrJoin(finding.frames, ", ")));
  }
  for (const auto& [doubt, count] : report.coverage.not_judged) {
    verdicts.push_back("not judged: " + doubt.first);
  }
  return verdicts;
}

}  // namespace dejanet::capture
