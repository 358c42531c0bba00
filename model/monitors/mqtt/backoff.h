// Judges one client's reconnect backoff by the time from the end of one attempt or connection to
// the start of the next.

#ifndef DEJANET_MODEL_MONITORS_MQTT_BACKOFF_H_
#define DEJANET_MODEL_MONITORS_MQTT_BACKOFF_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/model/monitors/mqtt/report.h"
#include "dejanet/model/monitors/promise.h"

namespace dejanet::shadow {

class BackoffCheck {
 public:
  void AttemptStarted(const Report& report, const BackoffPromise& promise, Duration slack);
  void ExpectPatience(Time now, Duration timeout);
  void AttemptAbandoned(const Report& report) const;
  void ConnackRead(bool accepted);
  // Whether the client counted the connection as a success cannot be told.
  void LoseCount() { counted_ = false; }
  void StartUncounted() { waiting_ = counted_ = false; }
  // Between attempts, as by a program that looks names up itself. It may take several lookups for
  // one attempt.
  void LookupFailed(Time now, const BackoffPromise& promise);
  void AttemptEnded(Time now, const BackoffPromise& promise);

  void Stalled() { latest_ = kForever; }
  void ClockStepped();

  void Settled(const Report& report, const BackoffPromise& promise, Duration slack) const;
  void Encode(StateEncoder& out, Duration slack) const;

 private:
  void JudgeLateness(const Report& report, const char* verb, const BackoffPromise& promise,
                     Duration slack) const;

  Time since_{};
  Time patient_until_ = Time::min();  // With the attempt that is under way.
  Duration earliest_{};
  Duration latest_ = kForever;
  uint64_t failures_ = 0;  // Since the last success. Stops growing when the wait does.
  bool waiting_ = false;
  bool counted_ = true;
  bool refused_ = false;  // The client may take a refusal as final.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_BACKOFF_H_
