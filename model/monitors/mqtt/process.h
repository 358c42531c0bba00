// Whether a party is running, and since when it has been free to keep its deadlines.

#ifndef DEJANET_MODEL_MONITORS_MQTT_PROCESS_H_
#define DEJANET_MODEL_MONITORS_MQTT_PROCESS_H_

#include <algorithm>

#include <utility>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/model/monitors/mqtt/report.h"

namespace dejanet::shadow {

class Process {
 public:
  // It was asked to stop, and may still be draining its connections.
  bool stopped() const { return stopped_; }
  bool disturbed() const { return disturbed_; }
  // Its disk has been slow, full or failing, and the faults have yet to heal.
  bool impaired() const { return impaired_; }
  Time calm_since() const { return calm_since_; }
  Time awake_by() const { return awake_by_; }

  void Stop() { stopped_ = true; }
  void Restart() { stopped_ = false; }
  void Impair() { impaired_ = true; }
  void Heal() { disturbed_ |= std::exchange(impaired_, false); }
  // No deadline counts until it next does something.
  void Disturb() { disturbed_ = true; }
  void StallUntil(Time latest) {
    disturbed_ = true;
    awake_by_ = latest;
  }
  void Acted(Time now) {
    if (!disturbed_) return;
    disturbed_ = false;
    calm_since_ = now;
  }

  void Encode(StateEncoder& out, Duration tolerance) const {
    out.Add(stopped_, disturbed_, impaired_, Clamped(After(calm_since_, tolerance), out),
            Clamped(After(awake_by_, tolerance), out));
  }

 private:
  friend class EncodingTest;

  bool stopped_ = false;
  bool disturbed_ = false;
  bool impaired_ = false;
  Time calm_since_ = Time::min();
  Time awake_by_ = Time::min();  // Its latest stall has ended by then.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PROCESS_H_
