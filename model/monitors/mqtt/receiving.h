// Judges the exchanges of one session in which the party is the receiver: its acknowledgements,
// and what a client gives its application. It also takes each message into the ledgers.

#ifndef DEJANET_MODEL_MONITORS_MQTT_RECEIVING_H_
#define DEJANET_MODEL_MONITORS_MQTT_RECEIVING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/answer.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/fwd.h"
#include "dejanet/model/monitors/mqtt/id_queue.h"
#include "dejanet/model/monitors/mqtt/ledger.h"

namespace dejanet::shadow {

class ReceiverCheck {
 public:
  class PerSocket {
   public:
    bool owes_answer() const { return answers_due_ > 0; }
    // The party may not have acted on all that it has read.
    bool busy() const { return answers_due_ > 0 || has_fresh_qos0_; }
    uint32_t qos0_read() const { return qos0_read_; }
    // Of those, how many the broker may be holding back for any length of time.
    uint32_t qos0_held() const { return qos0_held_; }

    // The broker may not have acted on the QoS 0 messages that it has read here.
    void HoldQos0(const Context& broker);
    void BeginRead() { has_fresh_qos0_ = false; }
    void Accepted(bool session_present) { old_session_ended_ = !session_present; }

    void Encode(StateEncoder& out) const {
      out.Add(qos0_read_, qos0_held_, answers_due_, ids_reused_, old_session_ended_);
    }

   private:
    friend class EncodingTest;
    friend ReceiverCheck;
    void Ask(Time now) {
      if (answers_due_++ == 0) waiting_since_ = now;
    }

    Time waiting_since_{};    // For its next answer. Only a run that is cut off asks.
    uint32_t qos0_read_ = 0;  // At a broker. Stops at kManyMessages.
    uint32_t qos0_held_ = 0;
    uint32_t answers_due_ = 0;        // To PUBLISH and PUBREL.
    bool ids_reused_ = false;         // The peer has sent a PUBLISH under an id that was in use.
    bool old_session_ended_ = false;  // Its receipts are kept until the party's first answer.
    bool has_fresh_qos0_ = false;     // In the read that is under way.
  };

  size_t unfinished() const { return receipts_.size(); }
  // A client has acknowledged a message that its application has yet to get.
  bool OwesDelivery(const MessageTable& messages) const {
    return inbox_->entries().Any(
        [&](const Ledger::Entry& entry) { return Ledger::IsOwed(messages, entry, kNever); });
  }
  // An exchange under this id is unfinished.
  bool Holds(uint16_t id) const {
    return receipts_.Find(KeyOf(id, mqtt::Qos::kAtLeastOnce)) != kNone ||
           receipts_.Find(KeyOf(id, mqtt::Qos::kExactlyOnce)) != kNone;
  }
  // The QoS 2 messages that surely take room in the party's Receive Maximum.
  uint32_t CountSurelyUnreleased() const;

  void PublishRead(const Link& link, const mqtt::Publish& publish, uint32_t size);
  void PubrelRead(const Link& link, uint16_t id);
  void AnswerWritten(const Link& link, const Answer& answer);
  void MessageDelivered(const Context& client, std::string_view topic, std::string_view payload,
                        std::optional<std::string_view> properties);

  // The link stops being the session's current one.
  void Detach(const Link& link);
  // The party may have forgotten its exchanges: all, or those of earlier connections.
  void DoubtReceipts();
  void DoubtCarriedReceipts();
  // A client need not give its application what it has read so far.
  void WaiveInbox();
  // A client may give its application so many messages that were never seen.
  void Allow(uint64_t count) { inbox_.Mutable().Allow(count); }
  void Clear(const Context& context);

  // See noting.h.
  void NotePublishRead(const Link& link, const mqtt::Publish& publish) const;

  void JudgeSettled(const Link& link, bool cut_off) const;
  void Prefetch() const { receipts_.items().Prefetch(); }
  void Encode(StateEncoder& out, const MessageTable& messages) const;

 private:
  friend class EncodingTest;

  // One exchange.
  struct Receipt {
    enum Stage : uint8_t { kPublishRead, kPubrecWritten, kPubrelRead };  // In this order.

    uint32_t message = kNone;
    uint16_t id = 0;
    mqtt::Qos qos{};
    Stage stage = kPublishRead;
    bool carried = false;    // Left from an earlier connection, and not taken up on this one.
    bool uncertain = false;  // The party may have forgotten it, or hold another under its id.
    bool repeated = false;   // Its PUBLISH came again, so the party may not count it as new.
    bool stale = false;      // It may be of a session whose end the client missed.

    uint32_t lookup_key() const { return KeyOf(id, qos); }
    bool surely_counted() const { return !carried && !uncertain && !repeated; }
  };

  // A sender that lost its state may use an id at QoS 1 while the party still holds it at QoS 2.
  static uint32_t KeyOf(uint16_t id, mqtt::Qos qos) { return id * 4U + static_cast<uint8_t>(qos); }

  static void Conclude(const Context& context, Receipt& receipt);
  static bool IsRepeat(const Link& link, const Receipt& earlier, const mqtt::Publish& publish,
                       uint64_t key);
  uint32_t TakeIn(const Link& link, const mqtt::Publish& publish, uint32_t size, uint64_t topic,
                  uint64_t key);
  void EnterInInbox(const Link& client, const mqtt::Publish& publish, uint32_t message);
  void ExchangeBegun(const Link& link, const mqtt::Publish& publish, uint32_t size, uint64_t topic,
                     uint64_t key);
  void Erase(const Link& link, uint32_t index);
  void UnorderCarried(const Link& link, size_t count);
  void PassOnFreeSlot(const Link& link, const Receipt& released);
  void DropOldReceipts(const Link& link);
  void ReportToLimiter(const Link& broker, const Answer& answer) const;
  void JudgeStrayAnswer(const Link& link, const Answer& answer, bool unprompted) const;
  void JudgeAnswerOrder(const Link& link, const Answer& answer, uint32_t index) const;

  IdQueue<Receipt> receipts_;
  Lazy<Ledger> inbox_;  // Towards a client's application.
  // Some receipt is not that of a first attempt at QoS 1 on this connection. Until one is, the
  // party keeps nothing under an id, and a PUBLISH that reuses one is a message of its own.
  bool may_hold_ids_ = false;
  bool may_have_carried_ = false;  // If not, UnorderCarried() would find nothing.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_RECEIVING_H_
