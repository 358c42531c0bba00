// A run's traffic as a packet capture with virtual timestamps. Each write is one TCP segment at the
// time of writing; it is acknowledged when the other end's code reads it, and never retransmitted.
// A node with a TCP of its own has its real frames there instead.

#ifndef DEJANET_HARNESS_REPORT_CAPTURE_H_
#define DEJANET_HARNESS_REPORT_CAPTURE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dejanet/sim/drivers/run.h"

namespace dejanet {

class Capture final : public RunObserver {
 public:
  void OnNode(std::string_view /*name*/) override {}
  void OnTrace(Time now, const TraceEvent& event) override;

  // The pcap file so far. It holds Ethernet frames if any node has sent one, and else IP packets.
  std::string_view Bytes();

 private:
  struct End {
    NodeIndex node = kNoNode;
    uint16_t port = 0;
    uint32_t next_sequence = 0;
    uint32_t acknowledged = 0;  // By the other end.
    bool finished = false;
  };
  struct Stream {
    End client;
    End server;
    bool established = false;
  };
  struct Record {
    Time time;
    Framing framing;
    std::string bytes;
  };

  void Establish(Stream& stream);
  void Segment(End& from, const End& to, uint8_t flags, std::string_view payload = {});
  void Packet(const End& from, const End& to, uint8_t protocol, std::string transport,
              size_t checksum_offset);

  std::vector<Record> records_;
  std::unordered_set<NodeIndex> framed_nodes_;
  std::string file_;
  Time now_;
  uint32_t connections_ = 0;
  std::unordered_map<uint32_t, Stream> streams_;
};

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_CAPTURE_H_
