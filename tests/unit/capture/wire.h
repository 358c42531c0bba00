// Makes up TCP connections, saves them as a capture, and has that judged.

#ifndef DEJANET_TESTS_UNIT_CAPTURE_WIRE_H_
#define DEJANET_TESTS_UNIT_CAPTURE_WIRE_H_

#include <pcap/dlt.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/mqtt/packet.h"
#include "dejanet/scenarios/capture/judge.h"

namespace dejanet::capture {

struct Frame {
  bool from_client = false;
  uint8_t flags = 0;
  uint32_t sequence = 0;
  uint32_t acknowledged = 0;
  std::string payload;
  uint32_t second = 0;  // Frames are also a millisecond apart.
};

// One end says something.
struct Turn {
  bool from_client;
  std::string bytes;
};

struct Format {
  int link = DLT_EN10MB;
  int vlans = 0;
  bool ipv6 = false;
  bool pcapng = false;
  uint16_t port = 1883;
  size_t snap_length = 65535;
};

std::string BytesOf(const mqtt::Packet& packet, mqtt::Version version = mqtt::Version::k5);

// CONNECT, CONNACK, a QoS 2 PUBLISH, its answer and a ping. A guilty broker answers with PUBACK.
std::vector<Turn> Talk(bool guilty, mqtt::Version version = mqtt::Version::k5);

// TCP's handshake in three frames, and then a frame for each turn.
std::vector<Frame> FramesOf(const std::vector<Turn>& turns, uint32_t first_sequence = 1000);

std::string FileOf(const std::vector<Frame>& frames, const Format& format = {});

absl::StatusOr<Report> JudgeFile(std::string_view bytes, const Options& options = {});

// "rule at 7" for each finding, and then "not judged: what" for each doubt.
std::vector<std::string> Verdicts(const std::vector<Frame>& frames, const Format& format = {},
                                  const Options& options = {});

}  // namespace dejanet::capture

#endif  // DEJANET_TESTS_UNIT_CAPTURE_WIRE_H_
