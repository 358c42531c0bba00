// Whose socket this is, and the phase of the MQTT connection on it.

#ifndef DEJANET_MODEL_MONITORS_MQTT_CONNECTION_H_
#define DEJANET_MODEL_MONITORS_MQTT_CONNECTION_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "dejanet/core/base/check.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/types.h"
#include "dejanet/model/monitors/mqtt/containers.h"

namespace dejanet::shadow {

class Connection {
 public:
  enum class Phase : uint8_t {
    kClosed,
    kOpened,      // No CONNECT has passed.
    kConnecting,  // A CONNECT has, and named its session.
    kConnected,   // A successful CONNACK has too.
    kDetached,    // It was refused, or a later connection has its session.
  };

  Phase phase() const { return phase_; }
  bool open() const { return phase_ != Phase::kClosed; }
  bool connecting() const { return phase_ == Phase::kConnecting; }
  bool connected() const { return phase_ == Phase::kConnected; }
  uint32_t party() const { return party_; }
  uint32_t listener() const { return listener_; }
  bool has_session() const { return session_ != kNone; }
  uint32_t session() const { return session_; }
  mqtt::Version version() const { return version_; }
  bool is_mqtt5() const { return version_ == mqtt::Version::k5; }
  // The socket has taken less than the party offered it.
  bool blocked() const { return blocked_; }
  bool was_blocked() const { return was_blocked_; }
  // The party has met the stream's end or an error, and has yet to close.
  bool broken() const { return broken_; }
  // It may answer requests that were never seen.
  bool missed_start() const { return missed_start_; }

  void Open(uint32_t party, uint32_t listener) {
    Apply(Event::kOpen);
    party_ = party;
    listener_ = listener;
  }
  void Attach(uint32_t session, mqtt::Version version) {
    Apply(Event::kConnect);
    session_ = session;
    version_ = version;
  }
  // A faulty CONNECT has named it.
  void set_version(mqtt::Version version) { version_ = version; }
  void Accept() { Apply(Event::kAccept); }
  void Detach() { Apply(Event::kDetach); }
  void Block() { blocked_ = was_blocked_ = true; }
  void Unblock() { blocked_ = false; }
  void MissStart() { missed_start_ = true; }
  void Break() { broken_ = true; }

  // The session's index is not canonical, so the caller adds its key.
  void Encode(StateEncoder& out) const {
    out.Add(party_, listener_, phase_, version_, blocked_, was_blocked_, broken_, missed_start_);
  }

 private:
  friend class EncodingTest;

  enum class Event : uint8_t { kOpen, kConnect, kAccept, kDetach };
  struct Transition {
    Phase from;
    Event event;
    Phase to;
  };
  // Any phase also ends as the socket closes, which discards this object.
  static constexpr std::array<Transition, 5> kTransitions = {{
      {Phase::kClosed, Event::kOpen, Phase::kOpened},
      {Phase::kOpened, Event::kConnect, Phase::kConnecting},
      {Phase::kConnecting, Event::kAccept, Phase::kConnected},
      {Phase::kConnecting, Event::kDetach, Phase::kDetached},
      {Phase::kConnected, Event::kDetach, Phase::kDetached},
  }};

  void Apply(Event event) {
    for (const Transition& transition : kTransitions) {
      if (transition.from != phase_ || transition.event != event) continue;
      phase_ = transition.to;
      return;
    }
    CheckFailed(__FILE__, __LINE__, "the connection's phase allows the event");
  }

  uint32_t party_ = kNone;
  uint32_t listener_ = 0;
  uint32_t session_ = kNone;
  Phase phase_ = Phase::kClosed;
  mqtt::Version version_ = mqtt::Version::k5;
  bool blocked_ = false;
  bool was_blocked_ = false;
  bool broken_ = false;
  bool missed_start_ = false;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_CONNECTION_H_
