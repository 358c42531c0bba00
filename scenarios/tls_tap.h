// Stands in for the tap of a client whose TLS library has none. Our end of the connection puts its
// keys in the trace (tls_keys.h). This opens each record as the client finishes reading or writing
// it, and adds to the trace what a tap would.

#ifndef DEJANET_SCENARIOS_TLS_TAP_H_
#define DEJANET_SCENARIOS_TLS_TAP_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "dejanet/sim/trace.h"

namespace dejanet {

class TlsTap {
 public:
  // `give_up` is told of a connection that carries data, and has no keys.
  TlsTap(Trace& trace, std::function<void(const TraceEvent&)> give_up)
      : trace_(&trace), give_up_(std::move(give_up)) {}

  // For the first bytes that a client writes with no tap. If they begin TLS, it taps that end.
  void Consider(const TraceEvent& event);
  // For every event, once the judge has had it.
  void OnEvent(const TraceEvent& event) {
    if (!connections_.empty()) Follow(event);
  }

 private:
  struct Tapped {
    std::string keys;
    std::string written;  // These two hold the start of a record.
    std::string read;
  };

  void Follow(const TraceEvent& event);
  void OpenRecords(const TraceEvent& event, Tapped& connection);

  Trace* trace_;
  std::function<void(const TraceEvent&)> give_up_;
  std::map<uint32_t, Tapped> connections_;  // By stream.
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_TLS_TAP_H_
