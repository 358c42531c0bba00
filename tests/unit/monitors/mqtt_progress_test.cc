// A client from one connection to the next.

#include <string>
#include <utility>

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class Progress : public Conformance {
 protected:
  Progress() { StartClient(); }

  void Return() {
    monitor_.AttemptStarted(At());
    Connect(0, "client", {.resumes = true});
  }
  void LoseALastingConnection() {
    now_ += 1min;
    Close(0);
  }
  void HangUpOnPubrel(int times) {
    for (int i = 0; i < times; ++i) {
      if (i > 0) Return();
      Read(0, Pubrel{4});
      Expel(0);
      now_ += 2s;
    }
  }
  std::string FoundAfter(Duration wait) {
    now_ += wait;
    return FoundOnSettling();
  }
};

TEST_F(Progress, ALostConnectionIsMadeAgain) {
  LoseALastingConnection();
  EXPECT_EQ(FoundAfter(2min), "");
  EXPECT_EQ(FoundAfter(2min), "never-reconnects");
  Return();
  EXPECT_EQ(FoundAfter(1h), "");
}

TEST_F(Progress, ASocketThatHasEndedIsNoConnection) {
  now_ += 1min;
  monitor_.MetEnd(At(), 0);
  EXPECT_EQ(FoundAfter(4min), "never-reconnects");
}

TEST_F(Progress, ItMayWaitLongerEachTimeButNotGiveUp) {
  LoseALastingConnection();
  now_ += 2min;
  monitor_.AttemptStarted(At());
  monitor_.AttemptFailed(At());
  EXPECT_EQ(FoundAfter(5min), "");
  EXPECT_EQ(FoundAfter(5min), "never-reconnects");
}

TEST_F(Progress, ItMayLeaveOnPurpose) {
  now_ += 1min;
  Write(0, Disconnect{});
  Close(0);
  EXPECT_EQ(FoundAfter(1h), "");
  StartClient();
  now_ += 1min;
  Expel(0);
  EXPECT_EQ(FoundAfter(1h), "");
}

TEST_F(Progress, AnUnansweredPingIsALostConnection) {
  now_ += 1min;
  Write(0, Pingreq{});
  Expel(0);
  EXPECT_EQ(FoundAfter(1h), "never-reconnects");
}

TEST_F(Progress, ItMaySleepBetweenReports) {
  Close(0);
  EXPECT_EQ(FoundAfter(1h), "");
  Return();
  LoseALastingConnection();
  EXPECT_EQ(FoundAfter(1h), "");
}

TEST_F(Progress, ItMayStayAwayWhenItIsSentAway) {
  for (const auto& [reason, finding] :
       {std::pair{Reason::kSessionTakenOver, ""},
        std::pair{Reason::kServerShuttingDown, "never-reconnects"}}) {
    StartClient();
    Read(0, Disconnect{reason});
    LoseALastingConnection();
    EXPECT_EQ(FoundAfter(1h), finding);
  }
}

TEST_F(Progress, HangingUpOnOnePacketIsALoopUntilItIsAnswered) {
  HangUpOnPubrel(2);
  EXPECT_EQ(FoundOnSettling(), "");
  Return();
  HangUpOnPubrel(1);
  EXPECT_EQ(FoundOnSettling(), "reconnect-loop");
  EXPECT_EQ(detail_,
            "client closes one connection after another with the repeated PUBREL 4 unanswered");
  Return();
  Read(0, Pubrel{4});
  Write(0, Pubcomp{4});
  Expel(0);
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Progress, AResendIsOwedFromOneShortConnectionToTheNext) {
  for (const bool resends : {false, true}) {
    StartClient();
    Write(0, Message(1, 1, "unanswered"));
    Close(0);
    for (const char* report : {"a", "b", "c"}) {
      EXPECT_EQ(FoundOnSettling(), "");
      Return();
      Send(Message(1, 2, report), 0);
      if (resends) Write(0, Dup(Message(1, 1, "unanswered")));
      Expel(0);
    }
    EXPECT_EQ(FoundOnSettling(), resends ? "" : "resend-missing");
  }
}

TEST_F(Progress, LeavingOrBeingCutOffIsNoLoop) {
  for (const bool leaves : {true, false}) {
    for (int i = 0; i < 5; ++i) {
      Read(0, Pubrel{4});
      if (leaves) Write(0, Disconnect{});
      monitor_.Closed(At(), 0, leaves ? ClosedBy::kParty : ClosedBy::kPeerOrNetwork);
      EXPECT_EQ(FoundOnSettling(), "");
      Return();
    }
  }
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
