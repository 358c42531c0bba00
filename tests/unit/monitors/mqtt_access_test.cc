// What a party has to keep out, and what a client tells its application about connections.

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class Access : public Conformance {
 protected:
  void StartWithGuest() {
    Start({.denied = {{"t/#", "guest"}}});
    Admit(kOther, {.client_id = "c", .username = "guest"});
  }
  void SendAheadOfConnack() {
    Start();
    monitor_.Opened(At(), kOther);
    Read(kOther, mqtt::Connect{.client_id = "c"});
    Read(kOther, Message(0, 0, "early"));
  }
  void Refuse() {
    Write(kOther, Connack{.reason = Reason::kNotAuthorized});
    Expel(kOther);
  }
};

TEST_F(Access, ADeniedUserIsOwedNothingAndSentNothing) {
  StartWithGuest();
  Subscribe(kOther, "#", 1);
  Receive(1, "x");
  Forward(1, "x");
  EXPECT_EQ(FoundOnSettling(), "");
  Send(Message(1, 1, "x"), kOther);
  EXPECT_EQ(Found(), "denial-ignored");
}

TEST_F(Access, OtherTopicsAreStillOwedToThatUser) {
  StartWithGuest();
  Subscribe(kOther, "u", 1);
  Receive(1, "x", "u");
  EXPECT_EQ(FoundOnSettling(), "message-lost");
}

TEST_F(Access, ADeniedMessageMayBeAcknowledgedButNotPassedOn) {
  StartWithGuest();
  Read(kOther, Message(1, 1, "x"));
  Write(kOther, Puback{1});
  EXPECT_EQ(FoundOnSettling(), "");
  Forward(1, "x");
  EXPECT_EQ(Found(), "denial-ignored");
}

TEST_F(Access, AnEarlyMessageStandsOrFallsWithItsConnect) {
  SendAheadOfConnack();
  Forward(0, "early");
  Write(kOther, Connack{});
  EXPECT_EQ(FoundOnSettling(), "");
  SendAheadOfConnack();
  Forward(0, "early");
  Refuse();
  EXPECT_EQ(Found(), "refused-data-used");
}

TEST_F(Access, ARefusedMessageMayComeAgain) {
  SendAheadOfConnack();
  Refuse();
  Receive(0, "early");
  Forward(0, "early");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Access, ABadCertificateFailsOnlyAClientThatPromisesToCheck) {
  StartClient();
  monitor_.TrustedBadCertificate(At(), "has expired");
  EXPECT_EQ(Found(), "");
  EXPECT_EQ(advised_, "bad-certificate-trusted");
  StartClient({.promises = {Promise::kVerifiesCertificates}});
  monitor_.TrustedBadCertificate(At(), "has expired");
  EXPECT_EQ(Found(), "bad-certificate-trusted");
}

TEST_F(Access, EachConnectionIsReportedOnceAtEitherEnd) {
  StartClient();
  monitor_.ReportedConnected(At());
  Close(0);
  monitor_.ReportedDisconnected(At());
  monitor_.AttemptStarted(At());
  monitor_.AttemptFailed(At());
  monitor_.ReportedDisconnected(At());
  EXPECT_EQ(Found(), "");
  monitor_.ReportedConnected(At());
  EXPECT_EQ(Found(), "callback-out-of-turn");
  Connect(0, "client");
  monitor_.ReportedConnected(At());
  EXPECT_EQ(Found(), "callback-out-of-turn");
  monitor_.ReportedDisconnected(At());
  EXPECT_EQ(Found(), "");
  monitor_.ReportedDisconnected(At());
  EXPECT_EQ(Found(), "callback-out-of-turn");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
