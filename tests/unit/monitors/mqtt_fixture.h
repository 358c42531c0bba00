// One judged party, with the test playing both its bytes and its peers'.

#ifndef DEJANET_TESTS_UNIT_MONITORS_MQTT_FIXTURE_H_
#define DEJANET_TESTS_UNIT_MONITORS_MQTT_FIXTURE_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/model/monitors/mqtt_monitor.h"
#include "gtest/gtest.h"

namespace dejanet::mqtt_fixture {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using mqtt::PropertyId;
using mqtt::Puback;
using mqtt::Pubcomp;
using mqtt::Pubrec;
using mqtt::Pubrel;
using mqtt::Reason;

inline mqtt::Publish Message(uint8_t qos, uint16_t id, std::string_view payload,
                             std::string_view topic = "t") {
  return {.topic = topic, .payload = payload, .qos = mqtt::Qos{qos}, .packet_id = id};
}

inline mqtt::Publish Dup(mqtt::Publish publish) {
  publish.dup = true;
  return publish;
}

struct Handshake {
  bool resumes = false;  // Session Present.
  bool clean_start = false;
  uint32_t peer_window = 0;
  uint32_t session_expiry = UINT32_MAX;
};

class MqttFixture : public testing::Test, private Verdicts {
 protected:
  using Verdicts::set_occasions;

  void JudgeBroker(const BrokerPromise& promise) {
    monitor_.AddBroker(0, "broker", promise);
    window_ = promise.window.max_inflight_messages;
    is_broker_ = true;
  }
  void JudgeClient(const ClientPromise& promise) {
    monitor_.AddClient(0, "client", promise);
    window_ = promise.window.max_inflight_messages;
  }

  Moment At() { return {0, now_, *this}; }

  std::string Bytes(const mqtt::Packet& packet) const {
    Buffer bytes(Heap());
    EXPECT_EQ(mqtt::Encode(packet, version_, bytes), Error::kNone);
    return std::string(bytes.view());
  }
  void Read(uint32_t socket, const mqtt::Packet& packet) {
    monitor_.Read(At(), socket, Bytes(packet));
  }
  void Write(uint32_t socket, const mqtt::Packet& packet) {
    monitor_.Wrote(At(), socket, Bytes(packet));
  }
  void Close(uint32_t socket) { monitor_.Closed(At(), socket, ClosedBy::kPeerOrNetwork); }

  void Connect(uint32_t socket, std::string_view client_id, const Handshake& handshake = {}) {
    mqtt::NumberProperties client;
    mqtt::NumberProperties broker;
    client.Add(PropertyId::kSessionExpiryInterval, handshake.session_expiry);
    if (window_ != 0) (is_broker_ ? broker : client).Add(PropertyId::kReceiveMaximum, window_);
    if (handshake.peer_window != 0) {
      (is_broker_ ? client : broker).Add(PropertyId::kReceiveMaximum, handshake.peer_window);
    }
    const mqtt::Connect connect{.version = version_,
                                .clean_start = handshake.clean_start,
                                .client_id = client_id,
                                .properties = client.properties()};
    Buffer bytes(Heap());
    mqtt::PropertyWriter answer(bytes);
    answer.AddAll(broker.properties());
    if (client_id.empty()) answer.Add(PropertyId::kAssignedClientIdentifier, "assigned");
    const mqtt::Connack connack{handshake.resumes, Reason::kSuccess, answer.properties()};
    monitor_.Opened(At(), socket);
    if (is_broker_) {
      Read(socket, connect);
      Write(socket, connack);
    } else {
      Write(socket, connect);
      Read(socket, connack);
    }
  }

  // The rest play the peers of a broker.

  void Subscribe(uint32_t socket, std::string_view filter, uint8_t qos) {
    Buffer list(Heap());
    ASSERT_EQ(AppendToList(mqtt::Subscription{filter, {mqtt::Qos{qos}}}, list), Error::kNone);
    Read(socket, mqtt::Subscribe{99, mqtt::ListView<mqtt::Subscription>(list.view())});
    Write(socket, mqtt::Suback{99, std::string(1, static_cast<char>(qos))});
  }

  static constexpr uint32_t kPublisher = 0;
  static constexpr uint32_t kSubscriber = 1;

  void ConnectPair(const Handshake& subscriber = {}) {
    Connect(kSubscriber, "subscriber", subscriber);
    Subscribe(kSubscriber, "t", 2);
    Connect(kPublisher, "publisher");
  }

  // The party takes a message in, and finishes the exchange.
  void Receive(uint8_t qos, std::string_view payload, std::string_view topic = "t") {
    Read(kPublisher, Message(qos, qos == 0 ? 0 : 7, payload, topic));
    if (qos == 1) Write(kPublisher, Puback{7});
    if (qos != 2) return;
    Write(kPublisher, Pubrec{7});
    Read(kPublisher, Pubrel{7});
    Write(kPublisher, Pubcomp{7});
  }

  // The party sends a message, and finishes the exchange.
  void Forward(uint8_t qos, std::string_view payload, std::string_view topic = "t") {
    Write(kSubscriber, Message(qos, qos == 0 ? 0 : 8, payload, topic));
    if (qos == 1) Read(kSubscriber, Puback{8});
    if (qos != 2) return;
    Read(kSubscriber, Pubrec{8});
    Write(kSubscriber, Pubrel{8});
    Read(kSubscriber, Pubcomp{8});
  }

  // The names of the rules broken since the last call.
  std::string Found() { return std::exchange(found_, ""); }
  // Of the latest finding.
  const std::string& variant() const { return variant_; }
  std::string FoundOnSettling() {
    monitor_.Settled(At());
    return Found();
  }

  std::string Encoded(const MqttMonitor& monitor) const {
    Buffer bytes(Heap());
    StateEncoder out(bytes, now_);
    monitor.Encode(out);
    return std::string(bytes.view());
  }

  void TearDown() override { EXPECT_EQ(found_, "") << detail_; }

  MqttMonitor monitor_;
  Time now_{1000s};
  mqtt::Version version_ = mqtt::Version::k5;
  uint32_t window_ = 0;  // What the party advertises.
  std::string detail_;   // Of the last finding.
  std::string cited_;    // Its statements.
  std::string advised_;  // The rule of the last advice.

 private:
  void Broken(const Rule& rule, std::string detail) override {
    found_ += std::string(found_.empty() ? "" : " ") + std::string(rule.name);
    detail_ = std::move(detail);
    cited_ = rule.statement;
    variant_ = rule.variant;
  }
  void Advise(const Rule& rule, std::string_view /*party*/, std::string_view /*deed*/) override {
    advised_ = rule.name;
  }

  std::string found_;
  bool is_broker_ = false;
  std::string variant_;
};

}  // namespace dejanet::mqtt_fixture

#endif  // DEJANET_TESTS_UNIT_MONITORS_MQTT_FIXTURE_H_
