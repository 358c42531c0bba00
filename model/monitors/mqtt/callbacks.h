// Judges what one client tells its application about its connections.

#ifndef DEJANET_MODEL_MONITORS_MQTT_CALLBACKS_H_
#define DEJANET_MODEL_MONITORS_MQTT_CALLBACKS_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/model/monitors/mqtt/report.h"
#include "dejanet/model/monitors/mqtt/rules.h"

namespace dejanet::shadow {

class CallbackCheck {
 public:
  void AttemptStarted() {
    if (told_ == Told::kEnded) told_ = Told::kNothing;
  }
  // It has read a successful CONNACK.
  void Accepted() { accepted_ = true; }

  void BeginningReported(const Report& client) {
    if (told_ == Told::kBegun) {
      client.Broken(kCallbackOutOfTurn, "reported a connection, but never the end of the last one");
    } else if (!accepted_) {
      client.Broken(kCallbackOutOfTurn, "reported a connection that no CONNACK had accepted");
    }
    told_ = Told::kBegun;
    accepted_ = false;
  }
  // A failed attempt may be reported in the same way as the end of a connection.
  void EndReported(const Report& client) {
    if (told_ == Told::kEnded) {
      client.Broken(kCallbackOutOfTurn, "reported the end of one connection twice");
    }
    told_ = told_ == Told::kBegun ? Told::kEnded : Told::kNothing;
  }

  void Encode(StateEncoder& out) const { out.Add(told_, accepted_); }

 private:
  friend class EncodingTest;

  // What the application heard last. kEnded lasts until the next attempt.
  enum class Told : uint8_t { kNothing, kBegun, kEnded };

  Told told_ = Told::kNothing;
  bool accepted_ = false;  // Since it last reported a connection.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_CALLBACKS_H_
