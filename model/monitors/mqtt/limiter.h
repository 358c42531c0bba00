// Judges one broker's rate limits: connections by whether it serves them, and messages and bytes
// by its acknowledgements. It admits no more than the limits allow, and refuses nothing they cover.

#ifndef DEJANET_MODEL_MONITORS_MQTT_LIMITER_H_
#define DEJANET_MODEL_MONITORS_MQTT_LIMITER_H_

#include <array>
#include <cstdint>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/meter.h"
#include "dejanet/model/monitors/mqtt/report.h"
#include "dejanet/model/monitors/promise.h"

namespace dejanet::shadow {

class LimiterCheck {
 public:
  struct Publish {
    uint16_t id = 0;  // Zero at QoS 0, which is never answered.
    uint32_t size = 0;
    bool refusable = false;  // If not, the broker pauses reading until it has the tokens.
    bool repeat = false;     // It may be answered without a charge.
    bool held = false;       // The broker may not look at it yet, for reasons of its own.
  };

  bool active() const { return active_; }
  // Some limit has been set that may hold an outbound message back.
  bool may_delay() const { return active_ || has_limited_delivery_; }
  bool limits_delivery(uint32_t listener) const;
  // Zero means no limit.
  uint32_t max_connections(uint32_t listener) const;
  // Whether the broker may have read packets from the socket that it has yet to act on.
  bool may_be_paused(uint32_t socket) const { return paused_ > 0 && IsPaused(socket); }

  void Update(Time now, uint32_t listener, const LimitsPromise& limits);
  void ClockStepped(Time now);

  // `crowded`: the listener already had its max_connections.
  void Accepted(Time now, uint32_t socket, uint32_t listener, bool crowded);
  void Served(const Report& report, uint32_t socket);
  // `by_choice`: the broker had met neither the stream's end nor an error.
  void Closed(const Report& report, uint32_t socket, bool by_choice);

  void PublishRead(Time now, uint32_t socket, uint32_t listener, const Publish& publish);
  void PublishAnswered(const Report& report, uint32_t socket, uint16_t id, uint8_t reason);

  void Encode(StateEncoder& out) const;

 private:
  struct Zone {
    Meter connections;
    Meter messages;
    Meter bytes;
  };
  struct Listener {
    LimitsPromise limits;
    Meter connections;
  };
  struct Request {
    uint32_t messages = 0;
    uint32_t bytes = 0;
    uint16_t id = 0;
    bool covered = false;
    Time time{};

    void Encode(StateEncoder& out) const {
      out.Add(messages, bytes, id, covered, time == out.now());
    }
  };
  struct Arrival {
    uint32_t listener = 0;
    Time time{};
    bool covered = false;
  };
  struct Publisher {
    uint32_t listener = 0;
    uint32_t largest_paused = 0;
    bool paused = false;
    Meter messages;
    Meter bytes;
    Queue<Request> requests;
  };
  struct Demand {
    Meter* meter;
    uint64_t amount;
    const char* name;
  };

  bool IsPaused(uint32_t socket) const;
  std::array<Demand, 2> DemandsOf(const Arrival& arrival);
  std::array<Demand, 4> DemandsOf(Publisher& publisher, const Request& request);
  Publisher& AddPublisher(Time now, uint32_t socket, uint32_t listener);
  Publisher& PublisherOn(Time now, uint32_t socket, uint32_t listener);
  void EndPause(Time now, Publisher& publisher);

  std::vector<Zone> zones_;
  std::vector<Listener> listeners_;
  KeyTable<Arrival> arrivals_;  // Accepted sockets, until they are served or closed.
  KeyTable<Publisher> publishers_;
  uint32_t paused_ = 0;
  bool active_ = false;  // Some limit has been set.
  bool has_limited_delivery_ = false;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_LIMITER_H_
