// Judges one client across its connections: it comes back when it has lost one, and does not hang
// up on the same work for ever.

#ifndef DEJANET_MODEL_MONITORS_MQTT_PROGRESS_H_
#define DEJANET_MODEL_MONITORS_MQTT_PROGRESS_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/model/monitors/mqtt/fwd.h"
#include "dejanet/model/monitors/mqtt/receiving.h"

namespace dejanet::shadow {

class ProgressCheck {
 public:
  // An attempt, a connection or a process has ended, and may have had messages queued.
  bool has_past() const { return has_past_; }

  void AttemptStarted(const Context& client);
  void AttemptEnded(const Context& client);
  void ConnackRead(const Context& client, bool accepted);
  void AnswerWritten() { hang_ups_ = 0; }
  // The client has met the stream's end or an error, or else has closed `by_choice`.
  void ConnectionEnded(const Link& client, bool by_choice);
  // Its reconnect loop has been started, or its process has ended.
  void StartAfresh();
  void ProcessEnded();

  void JudgeSettled(const Context& client) const;
  void Encode(StateEncoder& out) const;

 private:
  friend class EncodingTest;

  void CountHangUp(const Link& client);
  void JudgeAbsence(const Context& client) const;

  // The times are not kept for a client that promises its backoff, which says more.
  Time connected_at_ = kNever;
  Time away_since_ = kNever;    // The end of its latest attempt or connection, until the next.
  Duration longest_absence_{};  // From which it has come back.
  ReceiverCheck::Question unanswered_;  // At the latest hang-up, for the finding's text.
  uint8_t hang_ups_ = 0;  // In a row, with no answer in between. Stops at a loop's length.
  bool expected_back_ = false;
  bool has_past_ = false;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PROGRESS_H_
