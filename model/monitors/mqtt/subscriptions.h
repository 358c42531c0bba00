// Follows a broker's subscriptions, and judges its SUBACK and UNSUBACK packets.

#ifndef DEJANET_MODEL_MONITORS_MQTT_SUBSCRIPTIONS_H_
#define DEJANET_MODEL_MONITORS_MQTT_SUBSCRIPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/filter_index.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

struct Subscription {
  std::string filter;
  uint64_t group = 0;  // The filter's fingerprint if it is a shared one, or zero.
  uint32_t session = kNone;
  uint32_t ticket = 0;         // Of the latest SUBSCRIBE or UNSUBSCRIBE for it, while unanswered.
  uint32_t request_index = 0;  // Of the filter within that request.
  uint32_t identifier = 0;
  mqtt::Qos qos{};
  bool no_local = false;
  bool retain_as_published = false;
  bool confirmed = false;  // The broker surely has it, as described here.

  bool shared() const { return group != 0; }
  // The broker has it, and no request that may change it.
  bool settled() const { return confirmed && ticket == 0; }
};

// All of one broker's subscriptions, by index and by topic. Only SubscriptionCheck changes them.
class SubscriptionTable {
 public:
  const Subscription& operator[](uint32_t index) const { return pool_[index]; }
  // The result lasts until the next call.
  const std::vector<uint32_t>& Match(std::string_view topic) {
    matched_.clear();
    filters_.Match(topic, matched_);
    return matched_;
  }

 private:
  friend class SubscriptionCheck;
  Pool<Subscription> pool_;
  FilterIndex filters_;
  std::vector<uint32_t> matched_;
};

// The SUBSCRIBE and UNSUBSCRIBE packets of one connection that the broker has yet to answer.
class RequestCheck {
 public:
  bool empty() const { return !requests_.allocated() || requests_->empty(); }

  // `qos` has a byte for each filter: its QoS, or in an UNSUBSCRIBE whether the broker surely has
  // it. Returns a ticket: unlike the packet id, it is never that of another unanswered request,
  // nor zero.
  uint32_t Add(uint16_t id, bool unsubscribes, std::string qos);
  // Judges an answer. Returns the ticket of its request, or kNone.
  uint32_t Answer(const Link& broker, uint16_t id, bool unsubscribes, std::string_view reasons);
  void ReportUnanswered(const Link& broker) const;

  void Encode(StateEncoder& out) const { out.Add(*requests_); }

 private:
  friend class EncodingTest;

  struct Request {
    std::string qos;
    uint32_t ticket = 0;
    uint16_t id = 0;
    bool unsubscribes = false;

    void Encode(StateEncoder& out) const { out.Add(qos, ticket, id, unsubscribes); }
  };

  static void JudgeCodes(const Link& broker, const Request& request, std::string_view reasons);

  Lazy<Queue<Request>> requests_;
};

// One session's subscriptions.
class SubscriptionCheck {
 public:
  size_t size() const { return by_filter_.size(); }
  bool awaits_answer() const { return !unanswered_->empty(); }
  // A SUBSCRIBE came behind the latest CONNECT and before its CONNACK.
  bool pipelined() const { return pipelined_; }
  // By the fingerprint of its filter. May be null.
  const Subscription* Find(const Context& broker, uint64_t key) const;
  // For a topic that begins with $: a filter that the session has, or has had, may match it.
  bool MayMatchDollarTopic(const Link& broker, std::string_view topic) const;

  void ConnectRead() { pipelined_ = false; }
  void SubscribeRead(const Link& broker, const mqtt::Subscribe& subscribe);
  void SubackWritten(const Link& broker, const mqtt::Suback& suback);
  void UnsubscribeRead(const Link& broker, const mqtt::Unsubscribe& unsubscribe);
  void UnsubackWritten(const Link& broker, const mqtt::Unsuback& unsuback);

  // The session's connection is gone, and no answer will come.
  void Detach(const Context& broker);
  // The broker may have lost them all.
  void Unconfirm(const Context& broker);
  // The broker has no session. Only those that the new connection has asked about remain.
  void SessionRestarted(const Link& broker);
  void Clear(const Context& broker, Session& session);

  void Encode(StateEncoder& out, const SubscriptionTable& table) const;

 private:
  friend class EncodingTest;

  static Subscription& At(const Context& broker, uint32_t index);
  uint32_t Add(const Link& broker, const mqtt::Subscription& request);
  uint32_t Subscribe(const Link& broker, const mqtt::Subscription& request, uint32_t identifier);
  void Remove(const Context& broker, Session& session, uint32_t index);
  void Await(const Link& broker, uint32_t index, uint32_t ticket, uint32_t position);
  template <class Visitor>
  void ForEachAnswered(const Link& broker, uint32_t ticket, Visitor visit);

  KeyTable<uint32_t> by_filter_;
  Lazy<Queue<uint32_t>> unanswered_;  // Those with a ticket.
  bool pipelined_ = false;
  bool left_dollar_filter_ = false;  // Its messages may still be queued.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_SUBSCRIPTIONS_H_
