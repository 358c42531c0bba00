#include <set>
#include <string>

#include "tests/unit/monitors/mqtt_fixture.h"

namespace dejanet::mqtt_fixture {
namespace {

class Monitor : public MqttFixture {
 protected:
  Monitor() {
    JudgeBroker({.conduct = Conduct::kDejanet});
    ConnectPair();
  }
};

TEST_F(Monitor, MalformedBytesAreHeldAgainstTheirWriterOnly) {
  monitor_.Read(At(), kPublisher, "\x36\x01x");
  EXPECT_EQ(Found(), "");
  monitor_.Wrote(At(), kSubscriber, "\x36\x01x");
  monitor_.Wrote(At(), kSubscriber, "\x36\x01x");
  EXPECT_EQ(Found(), "malformed-packet");
}

TEST_F(Monitor, AnOldBrokerMayRefuseMqtt5InItsOwnWords) {
  monitor_.Opened(At(), 2);
  Read(2, mqtt::Connect{.client_id = "new"});
  version_ = mqtt::Version::k311;
  Write(2, mqtt::Connack{.reason = Reason::kUnsupportedProtocolVersion});
}

TEST_F(Monitor, AnUnjudgedPartyMayDoAnything) {
  monitor_ = {};
  JudgeBroker({.conduct = Conduct::kUnjudged});
  ConnectPair();
  monitor_.Wrote(At(), kSubscriber, "\x36\x01x");
}

TEST_F(Monitor, FragmentsMakeNoDifference) {
  const std::string bytes = Bytes(Message(1, 1, "a")) + Bytes(Message(2, 2, std::string(200, 'b')));
  MqttMonitor whole = monitor_;
  whole.Read(At(), kPublisher, bytes);
  ASSERT_NE(Encoded(whole), Encoded(monitor_));
  for (size_t size = 1; size < bytes.size(); ++size) {
    MqttMonitor split = monitor_;
    for (size_t i = 0; i < bytes.size(); i += size) {
      split.Read(At(), kPublisher, bytes.substr(i, size));
    }
    EXPECT_EQ(Encoded(split), Encoded(whole)) << size;
  }
}

TEST_F(Monitor, ResolvesTopicAliases) {
  mqtt::NumberProperties alias;
  alias.Add(PropertyId::kTopicAlias, 1);
  Read(kPublisher, mqtt::Publish{.topic = "t", .payload = "a", .properties = alias.properties()});
  Read(kPublisher, mqtt::Publish{.payload = "b", .properties = alias.properties()});
  Forward(0, "b");
}

TEST_F(Monitor, JudgedHistoryLeavesNoTrace) {
  const auto round = [&](const std::string& payload) {
    for (const uint8_t qos : {1, 2}) {
      Receive(qos, payload);
      Forward(qos, payload);
    }
    Close(kSubscriber);
    now_ += 1h;
    Connect(kSubscriber, "subscriber", {.resumes = true});
    Connect(2, payload, {.session_expiry = 0});
    Subscribe(2, payload, 1);
    Close(2);
    return Encoded(monitor_);
  };
  const std::string first = round("a");
  EXPECT_EQ(round("b"), first);
}

TEST_F(Monitor, MessagesThatNeedNotArriveDoNotPileUp) {
  Close(kSubscriber);
  for (int i = 0; i < 20'000; ++i) Receive(0, std::to_string(i));
  EXPECT_LT(Encoded(monitor_).size(), 100'000);
  Connect(kSubscriber, "subscriber", {.resumes = true});
  Forward(0, "0");
}

TEST_F(Monitor, ListsItsRulesUnderDistinctNames) {
  std::set<std::string_view> names;
  for (const Rule* rule : MqttMonitor::Rules()) EXPECT_TRUE(names.insert(rule->name).second);
  EXPECT_TRUE(names.contains("window-overrun"));
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
