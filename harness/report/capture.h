// A run's traffic as a packet capture with virtual timestamps. Each write is one TCP segment at the
// time of writing; it is acknowledged when the other end's code reads it, and never retransmitted.

#ifndef DEJANET_HARNESS_REPORT_CAPTURE_H_
#define DEJANET_HARNESS_REPORT_CAPTURE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "dejanet/sim/drivers/run.h"

struct pcap;
struct pcap_dumper;

namespace dejanet {

class Capture final : public RunObserver {
 public:
  Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  void OnNode(std::string_view /*name*/) override {}
  void OnTrace(Time now, const TraceEvent& event) override;

  // The pcap file so far.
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

  void Establish(Stream& stream);
  void Segment(End& from, const End& to, uint8_t flags, std::string_view payload = {});
  void Packet(const End& from, const End& to, uint8_t protocol, std::string transport,
              size_t checksum_offset);

  char* bytes_ = nullptr;
  size_t size_ = 0;
  pcap* handle_;
  pcap_dumper* dumper_;
  Time now_;
  uint32_t connections_ = 0;
  std::unordered_map<uint32_t, Stream> streams_;
};

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_CAPTURE_H_
