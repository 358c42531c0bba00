// For each statement that the table calls judged, a party that breaks it and is caught.

#ifndef DEJANET_TESTS_UNIT_MONITORS_STATEMENT_EVIDENCE_H_
#define DEJANET_TESTS_UNIT_MONITORS_STATEMENT_EVIDENCE_H_

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "dejanet/model/monitors/mqtt_exercise.h"
#include "dejanet/model/monitors/mqtt_statements.h"
#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {

class Evidence : public Conformance {
 protected:
  using Key = std::pair<mqtt::Version, std::string>;

  explicit Evidence(Judgement MqttStatement::* role = &MqttStatement::broker);

  // Sets up the party for a script.
  virtual void Begin() { Start(); }
  void ExpectAllShown();
  void ExpectNineteenInTwentyJudged();
  // Those of the present version, since the latest script began.
  std::set<std::string> StatementsThatAre(StatementExercise::Status status) const;

  // Plays the script in each version that has statements, after Begin(). The party makes no
  // promise, and must break the rule that the table has for them, and no other but `and_then`.
  // The statements must not count as never reached.
  void Shows(std::string_view in_5, std::string_view in_311, const std::function<void()>& script,
             const std::string& and_then = "");

  // In statements_of_connections.cc.
  void ShowFlawsTolerated();
  void ShowFaultyOutput();
  void ShowHandshakes();
  void ShowClosing();
  void ShowLimits();
  void ShowSessions();
  void ShowWills();
  // In statements_of_messages.cc.
  void ShowRequests();
  void ShowDelivery();
  void ShowSending();
  void ShowReceiving();
  void ShowForwarding();
  void ShowRetaining();

  // Longer than the broker's slack.
  void Wait() { now_ += 3s; }
  // Reads a CONNECT on kOther.
  void Knock(mqtt::Connect connect) {
    connect.version = version_;
    monitor_.Opened(At(), kOther);
    Read(kOther, connect);
  }
  void Enter(const mqtt::Connect& connect, const Connack& connack = {}) {
    Knock(connect);
    Write(kOther, connack);
  }
  // For "u" at QoS 0 and "v" at QoS 1.
  void AskForTwo() {
    Buffer list(Heap());
    ASSERT_EQ(AppendToList(mqtt::Subscription{"u"}, list), Error::kNone);
    ASSERT_EQ(AppendToList(mqtt::Subscription{"v", {kQos1}}, list), Error::kNone);
    Read(kSubscriber, mqtt::Subscribe{9, mqtt::ListView<mqtt::Subscription>(list.view())});
  }
  mqtt::Properties Number(PropertyId id, uint32_t number) {
    return NewList().Add(id, number).properties();
  }
  mqtt::Properties Text(PropertyId id, std::string_view text) {
    return NewList().Add(id, text).properties();
  }
  // Its bytes last until the test ends.
  mqtt::PropertyWriter NewList() { return mqtt::PropertyWriter(lists_.emplace_back(Heap())); }

  std::map<Key, Judgement> table_;
  std::set<Key> shown_;

 private:
  std::deque<Buffer> lists_;
  bool of_broker_;
  Occasions occasions_;
};

}  // namespace dejanet::mqtt_fixture

#endif  // DEJANET_TESTS_UNIT_MONITORS_STATEMENT_EVIDENCE_H_
