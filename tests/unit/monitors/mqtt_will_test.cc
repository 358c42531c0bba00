#include <string>
#include <utility>

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class Wills : public Conformance {
 protected:
  void Arm(uint32_t delay = 0) {
    Start();
    now_ += 10s;
    const NumberProperties will = One(PropertyId::kWillDelayInterval, delay);
    Admit(kOther, {.client_id = "mortal",
                   .will = mqtt::Will{"t", "gone", kQos1, false, will.properties()},
                   .properties = One(PropertyId::kSessionExpiryInterval, 60).properties()});
  }
};

TEST_F(Wills, AreOwedOnceAfterALostConnection) {
  Arm();
  Close(kOther);
  EXPECT_EQ(FoundOnSettling(), "will-missing");
  Forward(1, "gone");
  EXPECT_EQ(FoundOnSettling(), "");
  Forward(1, "gone");
  EXPECT_EQ(Found(), "will-unwarranted");
}

TEST_F(Wills, MayPrecedeTheCloseButNotByLong) {
  Arm();
  Forward(1, "gone");
  Expel(kOther);
  EXPECT_EQ(FoundOnSettling(), "");
  Arm();
  Forward(1, "gone");
  now_ += 3s;
  EXPECT_EQ(FoundOnSettling(), "will-unwarranted");
}

TEST_F(Wills, OnlyANormalDisconnectDiscardsThem) {
  for (const auto& [reason, finding] : {std::pair{Reason::kSuccess, "will-unwarranted"},
                                        std::pair{Reason::kDisconnectWithWill, ""}}) {
    Arm();
    Read(kOther, Disconnect{reason});
    Close(kOther);
    Forward(1, "gone");
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(Wills, ATakeoverPublishesThemUnlessDelayed) {
  for (const auto& [delay, finding] : {std::pair{0, "takeover-will-missing"}, std::pair{30, ""}}) {
    Arm(delay);
    Connect(3, "mortal", {.resumes = true});
    Close(kOther);
    now_ += 1h;
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(Wills, MayBeDroppedBeforeTheyAreOwed) {
  Arm();
  monitor_.MessageDropped(At(), "subscriber", {"t", "gone"}, /*queue_full=*/true);
  Close(kOther);
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Wills, WaitForTheirDelayOrTheSessionsEnd) {
  Arm(/*delay=*/600);
  Close(kOther);
  now_ += 60s;
  EXPECT_EQ(FoundOnSettling(), "");
  now_ += 3s;
  EXPECT_EQ(FoundOnSettling(), "delayed-will-missing");
  for (const auto& [wait, finding] : {std::pair{27s, "will-too-early"}, std::pair{30s, ""}}) {
    Arm(/*delay=*/30);
    Close(kOther);
    now_ += wait;
    Forward(1, "gone");
    now_ += 1h;
    EXPECT_EQ(FoundOnSettling(), finding);
  }
}

TEST_F(Wills, GoOutOnTimeToASubscriberWithRoom) {
  for (const auto& [wait, finding] : {std::pair{32s, ""}, std::pair{40s, "will-late"}}) {
    Arm(/*delay=*/30);
    Close(kOther);
    now_ += wait;
    Forward(1, "gone");
    EXPECT_EQ(Found(), finding);
  }
  Arm();
  Receive(1, "fills the window");
  Write(kSubscriber, Message(1, 1, "fills the window"));
  Close(kOther);
  now_ += 1min;
  Read(kSubscriber, Puback{1});
  Forward(1, "gone");
  EXPECT_EQ(Found(), "");
}

TEST_F(Wills, OneThatWentOutEarlyLeavesNoDeadline) {
  Arm();
  Forward(1, "gone");
  Close(kOther);
  now_ += 1min;
  Admit(kOther, {.client_id = "mortal", .will = mqtt::Will{"t", "gone", kQos1}});
  Close(kOther);
  Forward(1, "gone");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Wills, AreRetainedOnlyIfPublished) {
  for (const bool leaves : {true, false}) {
    Start();
    Admit(kOther, {.client_id = "mortal", .will = mqtt::Will{"r", "offline", kQos1, true}});
    Accept(Retained("online"));
    now_ += 10s;
    if (leaves) Read(kOther, Disconnect{});
    Close(kOther);
    now_ += 10s;
    Grant(kSubscriber, {"r", {kQos1}});
    EXPECT_EQ(FoundOnSettling(), "retained-missing");
    Send(Retained(leaves ? "online" : "offline"));
    EXPECT_EQ(FoundOnSettling(), "");
  }
}

TEST_F(Wills, MayLookLikeASharedMessage) {
  Arm();
  Subscribe(kPublisher, "$share/g/t", 1);
  Receive(1, "gone");
  Send(Message(1, 1, "gone"), kPublisher);
  Close(kOther);
  Send(Message(1, 1, "gone"), kPublisher);
  EXPECT_EQ(FoundOnSettling().find("shared-duplicate"), std::string::npos);
}

TEST_F(Wills, MayComeBackWithACrashedBroker) {
  Arm();
  Read(kOther, Disconnect{});
  Close(kOther);
  monitor_.Crashed(At());
  Connect(kSubscriber, "subscriber");
  Forward(1, "gone");
  EXPECT_EQ(FoundOnSettling(), "");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
