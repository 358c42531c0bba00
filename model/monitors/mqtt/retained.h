// Follows what one broker retains, and judges which retained messages a subscription gets.

#ifndef DEJANET_MODEL_MONITORS_MQTT_RETAINED_H_
#define DEJANET_MODEL_MONITORS_MQTT_RETAINED_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/delivery.h"
#include "dejanet/model/monitors/mqtt/fwd.h"
#include "dejanet/model/monitors/mqtt/ledger.h"
#include "dejanet/model/monitors/mqtt/subscriptions.h"

namespace dejanet::shadow {

class RetainedCheck {
 public:
  class PerSession {
   public:
    // It may be sent any retained message on this topic.
    bool IsOpenTo(std::string_view topic) const;
    void Encode(StateEncoder& out) const;

   private:
    friend class EncodingTest;
    friend RetainedCheck;
    Lazy<KeyTable<bool>> open_topics_;
    bool was_offered_ = false;  // Its outbox may list retained messages.
  };

  // The topics on which the broker retains a message, or ever may have.
  size_t topic_count() const { return topics_.size(); }

  // A PUBLISH with RETAIN set.
  void PublishRead(const Link& broker, const Arrival& arrival, bool deletes);
  void ExchangeEnded(const Context& broker, Message& message);
  // A will with RETAIN set may replace the topic's message at any time until it ends.
  void WillArmed(const Context& broker, std::string_view name);
  void WillPublished(const Context& broker, const Arrival& arrival, bool deletes);
  // `unsure`: it may have been published, or may yet be.
  void WillEnded(const Context& broker, std::string_view name, bool unsure);
  // No promise of durability covers what was never acknowledged.
  void ProcessEnded(const Context& broker);
  // The broker may come back with nothing, or with whatever it saved some time ago.
  void Doubt(const Context& broker);
  // From now on, messages that are never seen may take the topic's place.
  void MayBeReplaced(const Context& broker, std::string_view name);

  // `wanted`: the subscription may be sent what matches. `sure`: it must be, if it is granted.
  // Returns whether the filter surely matches a retained message.
  bool Offer(const Link& broker, const Subscription& subscription, std::string_view filter,
             bool wanted, bool sure) const;
  // The link stops being the session's current one.
  static void Detach(const Link& broker);
  // For a PUBLISH with RETAIN set. If not, it needs an entry in the outbox.
  bool AccountsFor(const Link& broker, const mqtt::Publish& publish, uint64_t key) const;

  void Encode(StateEncoder& out, const MessageTable& messages) const;

 private:
  friend class EncodingTest;

  struct Topic {
    uint64_t publisher = 0;          // The key of the latest one's session.
    uint32_t message = kNone;        // The latest.
    uint32_t wills = 0;              // That are armed.
    uint32_t unfinished = 0;         // Exchanges that may yet change it.
    Time stable_from = Time::min();  // The broker may still be storing the latest until then.
    bool deleted = false;            // `message` is empty, and so the broker retains nothing.
    bool unanswered = false;         // It came at QoS 0 or as a will, so it could not be refused.
    bool had_will = false;
    bool known = true;           // The broker acted on `message` last, if it accepted it.
    bool raced = false;          // The latest may have been stored before an earlier one.
    bool unpredictable = false;  // It may change at any time.
  };

  static void Forget(const Context& broker, Topic& topic);
  static void Store(const Context& broker, Topic& topic, const Arrival& arrival, bool deletes);
  static bool IsCertain(const Context& broker, const Topic& topic);
  static void NoteChange(const Context& broker, Topic& topic);
  static void ReopenOffers(const Context& broker, std::string_view name, const Topic& topic);
  static void Enter(const Link& broker, const Subscription& subscription, std::string_view name,
                    const Topic& topic, bool sure);
  uint32_t IndexOf(std::string_view name);

  std::map<std::string, uint32_t, std::less<>> by_name_;
  std::vector<Topic> topics_;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_RETAINED_H_
