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
    lost_track_ = false;
    // The end of the last connection is yet to be reported, and this attempt may fail too.
    may_end_unbegun_ = told_ == Told::kBegun;
  }
  // If it is not connected, or is a new one, it may report the end of an attempt that never showed.
  void ToldToDisconnect(bool may_be_new) { may_end_unbegun_ = may_be_new || told_ != Told::kBegun; }
  // It has read a successful CONNACK.
  void Accepted() { accepted_ = true; }

  // Until the next attempt, it may take anything for a CONNACK.
  void LoseTrack() { lost_track_ = true; }
  // A client that is thrown away need not say that its connection has ended.
  void MayBeReplaced() { may_be_replaced_ = true; }

  // A client that has not promised both reports may make only this one.
  void BeginningReported(const Report& client, bool reports_everything) {
    const bool owed_end = (reports_everything || reports_ends_) && !may_be_replaced_;
    may_be_replaced_ = may_end_unbegun_ = false;
    if (told_ == Told::kBegun && owed_end && !lost_track_) {
      client.Broken(kCallbackOutOfTurn.Because("end-missing"),
                    "reported a connection, but never the end of the last one");
    } else if (!accepted_ && !lost_track_) {
      client.Broken(kCallbackOutOfTurn.Because("no-connack"),
                    "reported a connection that no CONNACK had accepted");
    }
    told_ = Told::kBegun;
    accepted_ = false;
  }
  // A failed attempt may be reported in the same way as the end of a connection.
  void EndReported(const Report& client, bool reports_everything) {
    reports_ends_ = !reports_everything;
    if (told_ == Told::kEnded && !may_end_unbegun_) {
      client.Broken(kCallbackOutOfTurn.Because("ended-twice"),
                    "reported the end of one connection twice");
    }
    told_ = told_ == Told::kBegun ? Told::kEnded : Told::kNothing;
  }

  void Encode(StateEncoder& out) const {
    out.Add(told_, accepted_, reports_ends_, may_be_replaced_, lost_track_, may_end_unbegun_);
  }

 private:
  friend class EncodingTest;

  // What the application heard last. kEnded lasts until the next attempt.
  enum class Told : uint8_t { kNothing, kBegun, kEnded };

  Told told_ = Told::kNothing;
  bool accepted_ = false;      // Since it last reported a connection.
  bool reports_ends_ = false;  // Though it has not promised to.
  bool may_be_replaced_ = false;
  bool lost_track_ = false;
  bool may_end_unbegun_ = false;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_CALLBACKS_H_
