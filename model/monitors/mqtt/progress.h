// Judges one client across its connections: it comes back when it has lost one, and does not hang
// up on the same work for ever.

#ifndef DEJANET_MODEL_MONITORS_MQTT_PROGRESS_H_
#define DEJANET_MODEL_MONITORS_MQTT_PROGRESS_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class ProgressCheck {
 public:
  // An attempt, a connection or a process has ended, and may have had messages queued.
  bool has_past() const { return has_past_; }

  void AttemptStarted(const Context& client);
  void AttemptEnded(const Context& client);
  void ConnackRead(const Context& client, bool accepted);
  void PacketRead(const Link& client, const mqtt::Decoded& decoded);
  void AnswerWritten() { hang_ups_ = 0; }
  // The client has met the stream's end or an error, or else has closed `by_choice`.
  void ConnectionEnded(const Link& client, bool by_choice);
  // Its reconnect loop has been started, or its process has ended.
  void StartAfresh();
  void ProcessEnded();
  // It has met something that it may take as final.
  void Excuse() { expected_back_ = false; }
  void Healed() { healed_ = true; }

  void JudgeSettled(const Context& client) const;
  void Encode(StateEncoder& out) const;

 private:
  friend class EncodingTest;

  struct Stimulus {
    mqtt::PacketType type{};
    uint16_t id = 0;
    const char* trait = "";  // What sets it apart from others of its type, as one word.
  };

  void CountHangUp(const Link& client);
  void ReportLoop(const Context& client) const;
  void JudgeAbsence(const Context& client) const;

  // The times are not kept for a client that promises its backoff, which says more.
  Time connected_at_ = kNever;
  Time away_since_ = kNever;    // The end of its latest attempt or connection, until the next.
  Duration longest_absence_{};  // From which it has come back.
  // For findings: the latest packet that it read, and the one on which it last hung up.
  Stimulus latest_;
  Stimulus fatal_;
  uint8_t hang_ups_ = 0;       // In a row, with no answer in between. Stops at a loop's length.
  uint8_t late_hang_ups_ = 0;  // Since the faults healed, of a client that was told to stay.
  bool healed_ = false;
  bool expected_back_ = false;
  bool has_past_ = false;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_PROGRESS_H_
