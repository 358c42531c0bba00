#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class DisconnectLost : public Conformance {
 protected:
  void Leave(Reason reason = Reason::kSuccess) {
    StartClient();
    Write(0, Disconnect{reason});
  }
  void LoseBytes() { monitor_.OutputDiscarded(At(), 0, 12); }
};

TEST_F(DisconnectLost, ClosingAtOnceAndLosingBytesIsAFinding) {
  Leave();
  Expel(0);
  LoseBytes();
  EXPECT_EQ(Found(), "disconnect-lost");
}

TEST_F(DisconnectLost, LosingNothingIsNone) {
  Leave();
  Expel(0);
  monitor_.OutputDiscarded(At(), 0, 0);
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(DisconnectLost, AClientMayWaitForItsSlack) {
  Leave();
  now_ += 1s;
  Expel(0);
  LoseBytes();
}

TEST_F(DisconnectLost, AClientMayWaitForTheBrokersClose) {
  Leave();
  Close(0);
  LoseBytes();
}

TEST_F(DisconnectLost, AClientMayEndItsStreamFirst) {
  Leave();
  monitor_.FinishedWriting(At(), 0, ClosedBy::kParty);
  Expel(0);
  LoseBytes();
}

TEST_F(DisconnectLost, ADisconnectForAnErrorMayBeLost) {
  Leave(Reason::kProtocolError);
  Expel(0);
  LoseBytes();
}

TEST_F(DisconnectLost, TheSocketsNextConnectionIsNotBlamed) {
  Leave();
  Expel(0);
  Connect(0, "client");
  Expel(0);
  LoseBytes();
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
