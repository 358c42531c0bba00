// Judges what one broker has to keep out: the messages of a client that it refuses, and those on a
// topic that it promises to deny.

#ifndef DEJANET_MODEL_MONITORS_MQTT_ACCESS_H_
#define DEJANET_MODEL_MONITORS_MQTT_ACCESS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/fwd.h"
#include "dejanet/model/monitors/mqtt/ledger.h"
#include "dejanet/model/monitors/promise.h"

namespace dejanet::shadow {

class AccessCheck {
 public:
  class PerSocket {
   public:
    void Encode(StateEncoder& out) const { out.Add(user_, *early_); }

   private:
    friend class EncodingTest;
    friend AccessCheck;

    uint64_t user_ = 0;            // The fingerprint of its user name.
    Lazy<Queue<uint64_t>> early_;  // The keys of the messages that came ahead of its CONNACK.
  };

  // No message on the topic is owed to anybody: it is the broker's own, or some user is denied it.
  bool LeavesToBroker(std::string_view topic) const {
    return topic.starts_with('$') ||
           ((!denied_.empty() || !own_topics_.empty()) && Restricts(topic));
  }
  Duration max_keepalive() const { return max_keepalive_; }
  bool MayRefuseKeepalive(Duration interval) const {
    return interval == Duration::zero() || interval > max_keepalive_;
  }

  void SetPromise(const BrokerPromise& promise);
  static void ConnectRead(const Link& broker, const mqtt::Connect& connect);
  void ConnackWritten(const Link& broker, bool accepted);
  void PublishRead(const Link& broker, const mqtt::Publish& publish, const Message& message);
  // The message has come again, and may now be passed on. Returns whether it was barred.
  bool Lift(uint64_t key);
  void PublishWritten(const Link& broker, const mqtt::Publish& publish, uint64_t key) {
    if (!denied_.empty() || barred_.size() > 0) JudgePublish(broker, publish, key);
  }

  void Encode(StateEncoder& out) const;

 private:
  friend class EncodingTest;

  // Why a message must not be passed on.
  enum class Bar : uint8_t {
    kPending,         // Its connection has yet to be accepted.
    kPendingButSent,  // The same, and it has been passed on.
    kRefused,         // Its connection was refused.
    kDenied,          // Its publisher is denied the topic.
    kLifted,          // An identical one has come, which may be passed on.
  };

  bool Restricts(std::string_view topic) const;
  bool Denies(const Link& broker, std::string_view topic) const;
  void JudgePublish(const Link& broker, const mqtt::Publish& publish, uint64_t key);

  std::vector<Denial> denied_;
  std::vector<std::string> own_topics_;
  Duration max_keepalive_ = kForever;
  KeyTable<Bar> barred_;  // By message key.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_ACCESS_H_
