#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/unit/monitors/statement_evidence.h"

namespace dejanet::mqtt_fixture {

using enum Judgement::Extent;
using mqtt::Version;
using Status = StatementExercise::Status;

// Their situations are noted by what a sound party does, which the scripts' parties do not.
const std::set<std::string_view> kNotedOfSoundParties = {
    "expired-message-sent", "malformed-packet", "message-lost", "ping-late", "properties-altered"};

Evidence::Evidence(Judgement MqttStatement::* role) : of_broker_(role == &MqttStatement::broker) {
  set_occasions(&occasions_);
  for (const MqttStatement& each : MqttStatements()) table_[{each.version, each.id}] = each.*role;
}

std::set<std::string> Evidence::StatementsThatAre(Status status) const {
  std::set<std::string> ids;
  for (const auto& each : ExerciseOf({of_broker_, false, version_}, occasions_.Keys())) {
    if (each.status == status) ids.insert(each.id);
  }
  return ids;
}

void Evidence::Shows(std::string_view in_5, std::string_view in_311,
                     const std::function<void()>& script, const std::string& and_then) {
  for (const Version version : {Version::k5, Version::k311}) {
    const std::vector<std::string> ids = StatementsIn(version == Version::k5 ? in_5 : in_311);
    if (ids.empty()) continue;
    version_ = version;
    occasions_ = {};
    Begin();
    Wait();
    script();
    Wait();
    std::set<std::string> found = absl::StrSplit(FoundOnSettling(), ' ');
    found.erase(and_then);
    const std::set<std::string> unreached = StatementsThatAre(Status::kUnreached);
    for (const std::string& id : ids) {
      const std::set<std::string> expected = {std::string(table_.at({version, id}).rule)};
      EXPECT_EQ(found, expected) << id
                                 << (version == Version::k5 ? " of MQTT 5: " : " of MQTT 3.1.1: ")
                                 << detail_;
      EXPECT_TRUE(!unreached.contains(id) || kNotedOfSoundParties.contains(*expected.begin()))
          << id << " was broken, yet never reached: " << detail_;
      shown_.insert({version, id});
    }
  }
}

void Evidence::ExpectAllShown() {
  for (const auto& [key, judgement] : table_) {
    EXPECT_TRUE(judgement.extent != kJudged || shown_.contains(key))
        << key.second << (key.first == Version::k5 ? " of MQTT 5" : " of MQTT 3.1.1");
  }
}

void Evidence::ExpectNineteenInTwentyJudged() {
  for (const Version version : {Version::k5, Version::k311}) {
    std::map<Judgement::Extent, int> counts;
    for (const auto& [key, judgement] : table_) counts[judgement.extent] += key.first == version;
    EXPECT_GE(counts[kJudged], 19 * (counts[kPartly] + counts[kMissing]));
  }
}

namespace {

TEST_F(Evidence, ABrokerThatBreaksAJudgedStatementIsCaught) {
  ShowFlawsTolerated();
  ShowFaultyOutput();
  ShowHandshakes();
  ShowClosing();
  ShowLimits();
  ShowSessions();
  ShowWills();
  ShowRequests();
  ShowDelivery();
  ShowSending();
  ShowReceiving();
  ShowForwarding();
  ShowRetaining();
  ExpectAllShown();
}

TEST_F(Evidence, AStatementIsExercisedOnlyOnceItsSituationHasComeAbout) {
  std::set<std::string> before;
  const auto expect_new = [&](std::string_view list) {
    std::set<std::string> expected = before;
    for (const std::string& id : StatementsIn(list)) EXPECT_TRUE(expected.insert(id).second) << id;
    before = StatementsThatAre(Status::kExercised);
    EXPECT_EQ(before, expected) << list;
  };
  Start();
  expect_new(
      "2.2.1-6 2.2.2-1 3.1.2-6,28 3.1.3-5 3.1.4-5 3.2.0-1,2 3.2.2-1,8 3.8.4-1,2,6,7 3.9.3-2 "
      "3.14.0-1 4.12.0-6");
  Receive(1, "for nobody", "u");
  expect_new("2.2.1-5 3.3.4-1 3.4.2-1 4.3.2-4");
  Receive(1, "x");
  Write(kSubscriber, Message(1, 1, "x"));
  expect_new("3.1.2-27 3.3.1-3 3.3.2-3 3.8.4-8 4.1.0-1 4.3.2-2 4.5.0-1");
  Resume();
  expect_new("3.1.2-5,23 3.1.3-2 3.2.2-3 3.3.1-1 4.3.2-3 4.4.0-1");
  Send(Dup(Message(1, 1, "x")));
  mqtt::Publish typed = Message(1, 2, "y");
  typed.properties = Text(PropertyId::kContentType, "text");
  Accept(typed);
  Send(typed);
  expect_new("3.3.2-20");

  // Nobody would see this will.
  Enter({.client_id = "c", .will = mqtt::Will{"u", "gone"}});
  Close(kOther);
  expect_new("3.2.2-2");
  Enter({.client_id = "d", .will = mqtt::Will{"t", "gone"}});
  Close(kOther);
  expect_new("3.1.2-7,8,10");
  Forward(0, "gone");
  expect_new("2.2.1-2 4.3.1-1");
  monitor_.Read(At(), kPublisher, "\x36\x01x");
  expect_new("3.3.1-4 4.13.1-1");

  EXPECT_TRUE(StatementsThatAre(Status::kUnreached).contains("MQTT-3.3.1-2"));
  EXPECT_TRUE(StatementsThatAre(Status::kUnknown).contains("MQTT-4.7.3-4"));
  EXPECT_TRUE(StatementsThatAre(Status::kUnjudged).contains("MQTT-4.2.0-1"));
  version_ = Version::k311;
  EXPECT_TRUE(StatementsThatAre(Status::kExercised).empty());
}

TEST_F(Evidence, NineteenInTwentyOfWhatCanBeSeenAreJudged) { ExpectNineteenInTwentyJudged(); }

// The last statement of each section, by the conformance appendix of each standard.
constexpr char kLastIn5[] =
    "1.5.4-3 1.5.5-1 1.5.7-1 2.1.3-1 2.2.1-6 2.2.2-1 3.1.0-2 3.1.2-30 3.1.3-12 3.1.4-6 3.2.0-2 "
    "3.2.2-22 3.3.1-13 3.3.2-20 3.3.4-10 3.4.2-3 3.5.2-3 3.6.1-1 3.6.2-3 3.7.2-3 3.8.1-1 3.8.3-5 "
    "3.8.4-8 3.9.2-2 3.9.3-2 3.10.1-1 3.10.3-2 3.10.4-6 3.11.2-2 3.11.3-2 3.12.4-1 3.14.0-1 "
    "3.14.1-1 3.14.2-4 3.14.4-3 3.15.1-1 3.15.2-3 4.1.0-2 4.2.0-1 4.3.1-1 4.3.2-5 4.3.3-13 4.4.0-2 "
    "4.5.0-2 4.6.0-6 4.7.0-1 4.7.1-2 4.7.2-1 4.7.3-4 4.8.2-6 4.9.0-3 4.12.0-7 4.12.1-2 4.13.1-1 "
    "4.13.2-1 6.0.0-4";
constexpr char kLastIn311[] =
    "1.5.3-3 2.2.2-2 2.3.1-7 3.1.0-2 3.1.2-24 3.1.3-11 3.1.4-5 3.2.0-1 3.2.2-6 3.3.1-12 3.3.2-3 "
    "3.3.4-1 3.3.5-2 3.6.1-1 3.8.1-1 3.8.3-4 3.8.4-6 3.9.3-2 3.10.1-1 3.10.3-2 3.10.4-6 3.12.4-1 "
    "3.14.1-1 3.14.4-3 4.1.0-2 4.3.1-1 4.3.2-2 4.3.3-2 4.4.0-1 4.5.0-2 4.6.0-6 4.7.1-3 4.7.2-1 "
    "4.7.3-4 4.8.0-2 6.0.0-4 7.0.0-2 7.1.1-1 7.1.2-1";

TEST_F(Evidence, TheTableHasEveryStatementOnceAndInOrder) {
  std::vector<Key> expected;
  for (const Version version : {Version::k5, Version::k311}) {
    for (const std::string& last : StatementsIn(version == Version::k5 ? kLastIn5 : kLastIn311)) {
      const size_t start = last.rfind('-') + 1;
      for (int number = 1; number <= std::stoi(last.substr(start)); ++number) {
        expected.emplace_back(version, last.substr(0, start) + std::to_string(number));
      }
    }
  }
  std::erase(expected, Key{Version::k5, "MQTT-2.2.1-1"});  // The standard skips this number.
  std::vector<Key> listed;
  for (const MqttStatement& each : MqttStatements()) listed.emplace_back(each.version, each.id);
  EXPECT_EQ(listed, expected);
}

TEST_F(Evidence, WhatIsNotWhollyJudgedSaysWhy) {
  for (const MqttStatement& statement : MqttStatements()) {
    for (const Judgement& each : {statement.broker, statement.client}) {
      EXPECT_EQ(each.rule.empty(), each.extent > kPartly) << statement.id;
      EXPECT_EQ(each.reason.empty(), each.extent == kJudged || each.extent == kNotApplicable)
          << statement.id;
    }
  }
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
