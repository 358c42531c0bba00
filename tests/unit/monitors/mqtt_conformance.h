// A third-party broker or client, held to the standard alone.

#ifndef DEJANET_TESTS_UNIT_MONITORS_MQTT_CONFORMANCE_H_
#define DEJANET_TESTS_UNIT_MONITORS_MQTT_CONFORMANCE_H_

#include <string>

#include "tests/unit/monitors/mqtt_fixture.h"

namespace dejanet::mqtt_fixture {

using mqtt::Connack;
using mqtt::Disconnect;
using mqtt::NumberProperties;
using mqtt::Pingreq;
using mqtt::Pingresp;

class Conformance : public MqttFixture {
 protected:
  static constexpr uint32_t kOther = 2;

  void Start(const BrokerPromise& promise = {}, const Handshake& subscriber = {}) {
    monitor_ = {};
    JudgeBroker(promise);
    ConnectPair(subscriber);
  }
  void StartClient(const ClientPromise& promise = {.reports_application_events = false},
                   uint16_t keepalive = 0, const NumberProperties& offer = {}) {
    monitor_ = {};
    JudgeClient(promise);
    monitor_.Opened(At(), 0);
    Write(0, mqtt::Connect{.clean_start = false, .keepalive = keepalive, .client_id = "client"});
    Read(0, Connack{.properties = offer.properties()});
  }
  void Admit(uint32_t socket, const mqtt::Connect& connect, bool present = false) {
    monitor_.Opened(At(), socket);
    Read(socket, connect);
    Write(socket, Connack{present});
  }
  void Resume() {
    Close(kSubscriber);
    Connect(kSubscriber, "subscriber", {.resumes = true});
  }
  void Expel(uint32_t socket) { monitor_.Closed(At(), socket, ClosedBy::kParty); }
  void Ask(uint32_t socket, const mqtt::Subscription& wanted,
           const NumberProperties& properties = {}) {
    Buffer list(Heap());
    ASSERT_EQ(AppendToList(wanted, list), Error::kNone);
    Read(socket, mqtt::Subscribe{9, mqtt::ListView<mqtt::Subscription>(list.view()),
                                 properties.properties()});
  }
  void Grant(uint32_t socket, const mqtt::Subscription& wanted,
             const NumberProperties& properties = {}) {
    Ask(socket, wanted, properties);
    Write(socket, mqtt::Suback{9, std::string(1, static_cast<char>(wanted.options.qos))});
  }
  void AskToLeave(uint32_t socket, std::initializer_list<std::string_view> filters) {
    Buffer list(Heap());
    for (const std::string_view filter : filters) {
      ASSERT_EQ(AppendToList(mqtt::Unsubscription{filter}, list), Error::kNone);
    }
    Read(socket, mqtt::Unsubscribe{9, mqtt::ListView<mqtt::Unsubscription>(list.view())});
  }
  void Accept(const mqtt::Publish& publish) {
    Read(kPublisher, publish);
    Write(kPublisher, Puback{publish.packet_id});
  }
  void Send(const mqtt::Publish& publish, uint32_t socket = kSubscriber) {
    Write(socket, publish);
    Read(socket, Puback{publish.packet_id});
  }
};

inline NumberProperties One(PropertyId id, uint32_t number) {
  return NumberProperties().Add(id, number);
}

inline mqtt::Publish With(mqtt::Publish publish, const NumberProperties& properties) {
  publish.properties = properties.properties();
  return publish;
}

inline mqtt::Publish Retained(std::string_view payload) {
  mqtt::Publish publish = Message(1, 1, payload, "r");
  publish.retain = true;
  return publish;
}

inline constexpr mqtt::Qos kQos1 = mqtt::Qos::kAtLeastOnce;

}  // namespace dejanet::mqtt_fixture

#endif  // DEJANET_TESTS_UNIT_MONITORS_MQTT_CONFORMANCE_H_
