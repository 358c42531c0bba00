#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::StartsWith;
using enum PropertyId;

class Persistence : public ::testing::Test {
 protected:
  Persistence() {
    rig_.Resume(0, "sender");
    rig_.Resume(1, "receiver");
    rig_.Subscribe(1, "t", {kQos2});
    rig_.Commit();
    rig_.Heard(0);
    rig_.Heard(1);
  }

  Lines Exchange(int peer, const Packet& packet) {
    rig_.Say(peer, packet);
    EXPECT_THAT(rig_.Heard(peer), IsEmpty()) << "before the commit";
    rig_.Commit();
    return rig_.Heard(peer);
  }

  Lines Return(int peer, std::string_view client_id) {
    rig_.Resume(peer, client_id);
    rig_.Commit();
    return rig_.Heard(peer);
  }

  const BrokerSettings settings_{.persistence = true};
  Rig rig_{settings_};
};

TEST_F(Persistence, EachStageOfQos2WaitsForItsCommit) {
  rig_.Publish(0, "a", kQos2);
  EXPECT_THAT(rig_.Heard(0), IsEmpty());
  EXPECT_THAT(rig_.Heard(1), IsEmpty());
  rig_.Commit();
  EXPECT_THAT(rig_.Heard(0), ElementsAre(StartsWith("PUBREC")));
  EXPECT_THAT(rig_.Heard(1), ElementsAre(EndsWith(" a")));
  EXPECT_THAT(Exchange(0, Pubrel{1}), ElementsAre(StartsWith("PUBCOMP")));
  EXPECT_THAT(Exchange(1, Pubrec{1}), ElementsAre(StartsWith("PUBREL")));
}

TEST_F(Persistence, WhatFollowsTheStartOfACommitWaitsForTheNext) {
  rig_.Publish(0, "a", kQos1, 1);
  rig_.machine.BeginCommit();
  rig_.Publish(0, "b", kQos1, 2);
  rig_.Say(0, Disconnect{});
  rig_.machine.OnCommitted(rig_.now, rig_);
  EXPECT_THAT(rig_.Heard(0), SizeIs(1));
  rig_.Commit();
  EXPECT_THAT(rig_.Heard(0), ElementsAre(StartsWith("PUBACK"), "closed"));
}

TEST_F(Persistence, HeldPacketsNeverReachALaterConnection) {
  rig_.Publish(0, "a", kQos1);
  rig_.Accept(0);
  rig_.Commit();
  EXPECT_THAT(rig_.Heard(0), IsEmpty());
}

TEST_F(Persistence, AnAcknowledgementCannotSettleAMessageThatIsStillHeld) {
  rig_.Publish(0, "a", kQos1, 1);
  rig_.Publish(0, "b", kQos2, 2);
  rig_.Say(1, Puback{1});
  rig_.Say(1, Pubrec{2});
  rig_.Lose(1);
  EXPECT_THAT(Return(1, "receiver"),
              ElementsAre(StartsWith("CONNACK"), EndsWith(" a"), EndsWith(" b")));
}

TEST_F(Persistence, AReloadKeepsOrderIdsAndStagesAndRecounts) {
  for (uint16_t id = 1; id <= 5; ++id) rig_.Publish(0, std::to_string(id), kQos2, id);
  rig_.Commit();
  rig_.Heard(1);
  Exchange(1, Pubrec{1});
  ASSERT_EQ(rig_.Reboot({.max_inflight_messages = 3, .persistence = true}), Error::kNone);
  EXPECT_THAT(Return(1, "receiver"), ElementsAre(StartsWith("CONNACK"), StartsWith("PUBREL"),
                                                 EndsWith(" 2"), EndsWith(" 3")));
  EXPECT_THAT(Exchange(1, Pubcomp{1}), ElementsAre(EndsWith(" 4")));
  const auto resent =
      std::get<Publish>(Decode(rig_.last_publish, Version::k5, Sender::kServer).packet);
  EXPECT_TRUE(resent.dup);
  EXPECT_EQ(resent.packet_id, 4);

  Return(0, "sender");
  rig_.Publish(0, "5", kQos2, 5);
  EXPECT_EQ(rig_.machine.stats().messages_received, 0) << "a repeat was taken for new";
}

TEST_F(Persistence, DeadlinesAndAPendingWillRunOnWhileTheBrokerIsDown) {
  const NumberProperties delay = With(kWillDelayInterval, 100);
  rig_.Join(2, {.client_id = "leaver",
                .will = Will{"t", "bye", kQos1, false, delay.properties()},
                .properties = With(kSessionExpiryInterval, 200).properties()});
  rig_.Lose(2);
  rig_.Lose(1);
  rig_.Say(0, Publish{"t", "stale", kQos1, true, false, 1,
                      With(kMessageExpiryInterval, 50).properties()});
  rig_.Commit();
  ASSERT_EQ(rig_.Reboot(settings_, /*down_for=*/seconds(60)), Error::kNone);
  EXPECT_THAT(Return(1, "receiver"), SizeIs(1));
  rig_.Wait(seconds(39));
  rig_.Commit();
  EXPECT_THAT(rig_.Heard(1), IsEmpty());
  EXPECT_EQ(rig_.machine.stats().retained, 0);
  rig_.Wait(seconds(1));
  rig_.Commit();
  EXPECT_THAT(rig_.Heard(1), ElementsAre(EndsWith(" bye")));
  rig_.Wait(seconds(100));
  EXPECT_EQ(rig_.machine.FindSession("leaver"), nullptr);
}

TEST_F(Persistence, TheWillOfAClientThatWasConnectedIsPublishedOnce) {
  rig_.Join(2, {.will = Will{"t", "bye", kQos1}});
  for (int i = 0; i < 2; ++i) {
    rig_.Commit();
    ASSERT_EQ(rig_.Reboot(settings_), Error::kNone);
    rig_.Wait({});
  }
  EXPECT_THAT(Return(1, "receiver"), ElementsAre(StartsWith("CONNACK"), EndsWith(" bye")));
}

TEST_F(Persistence, APayloadThatFansOutIsStoredOnce) {
  for (int peer = 2; peer < 10; ++peer) {
    rig_.Resume(peer, std::to_string(peer));
    rig_.Subscribe(peer, "t", {kQos1});
  }
  rig_.Say(0, Publish{"t", std::string(10'000, 'x'), kQos1, true, false, 1});
  rig_.Commit();
  EXPECT_THAT(rig_.disk.size(), AllOf(testing::Gt(10'000), testing::Lt(12'000)));
  rig_.Compact();
  EXPECT_THAT(rig_.disk.size(), AllOf(testing::Gt(10'000), testing::Lt(12'000)));
}

TEST_F(Persistence, AFailedCommitAcknowledgesNothingAndTurnsClientsAway) {
  rig_.Publish(0, "a", kQos1);
  rig_.Accept(2);
  rig_.machine.BeginCommit();
  rig_.machine.OnCommitFailed(rig_.now, rig_);
  EXPECT_THAT(rig_.Heard(2), IsEmpty());
  EXPECT_THAT(rig_.Heard(0), ElementsAre("closed"));
  EXPECT_THAT(rig_.Heard(1), ElementsAre("closed"));
  EXPECT_THAT(rig_.Resume(1, "receiver"), HasSubstr("0x88"));
  rig_.Commit();
  EXPECT_THAT(Return(1, "receiver"), ElementsAre(StartsWith("CONNACK"), EndsWith(" a")));
}

TEST_F(Persistence, ASlowDiskPausesPublishersAndDeliveriesResumeAfterIt) {
  rig_.Publish(0, "shuts the gate", kQos1);
  for (int i = 0; i < 40; ++i) rig_.Publish(0, std::string(1 << 20, 'x'), kQos0);
  EXPECT_TRUE(rig_.clients[0].paused);
  EXPECT_EQ(rig_.machine.stats().messages_sent, 2);
  rig_.Commit();
  rig_.Wait(seconds(1));
  EXPECT_THAT(rig_.Heard(1), SizeIs(41));
}

TEST_F(Persistence, RecordsThatMakeNoSenseAreDamage) {
  RecordBuffer stray(Heap());
  stray.Append(kEndedRecord, {7});
  rig_.disk += stray.bytes();
  EXPECT_EQ(rig_.Reboot(settings_), Error::kDamaged);
}

}  // namespace
}  // namespace dejanet::mqtt
