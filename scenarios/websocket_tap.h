// Reads the MQTT inside WebSocket from the bytes of the trace, or from those that a tap shows
// inside TLS. It turns them into the events that a tap on top would give, and drops those of any
// real one.

#ifndef DEJANET_SCENARIOS_WEBSOCKET_TAP_H_
#define DEJANET_SCENARIOS_WEBSOCKET_TAP_H_

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "dejanet/sim/trace.h"

namespace dejanet {

class WebSocketTap {
 public:
  class Sink {
   public:
    virtual void Pass(const TraceEvent& event) = 0;
    // What the node reads or writes in `event` breaks the rules of WebSocket. `cause` is a literal.
    virtual void PassFault(const TraceEvent& event, const char* cause) = 0;
    // Inside TLS, the upgrade has failed or has brought an extension.
    virtual void GiveUp(const TraceEvent& event) = 0;

   protected:
    ~Sink() = default;
  };

  WebSocketTap();
  ~WebSocketTap();

  // For each kConnect and kAccept. Only a `judged` end is read.
  void OnOpening(const TraceEvent& event, bool judged);
  // If so, give the event to Unwrap(), and not to the sink.
  bool Claims(const TraceEvent& event) const {
    using enum TraceEvent::Kind;
    const bool of_bytes = event.kind == kRead || event.kind == kWrite || event.kind == kPlainRead ||
                          event.kind == kPlainWrite || event.kind == kPlainEnd;
    return of_bytes && EndOf(event) < claimed_.size() && claimed_[EndOf(event)];
  }
  void Unwrap(const TraceEvent& event, Sink& sink);

 private:
  class End;

  static size_t EndOf(const TraceEvent& event) {
    return 2 * size_t{event.stream} + (event.initiator ? 1 : 0);
  }

  std::vector<bool> claimed_;  // Until its bytes show that it has no WebSocket that can be read.
  std::vector<bool> in_tls_;
  std::map<size_t, std::unique_ptr<End>> ends_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_WEBSOCKET_TAP_H_
