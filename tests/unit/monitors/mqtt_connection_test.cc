// Handshakes, faulty packets, sessions and keepalives, at a party held to the standard alone.

#include <string>
#include <utility>

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

TEST_F(Conformance, ConnackComesFirstAndOnce) {
  Start();
  Write(kPublisher, Connack{});
  EXPECT_EQ(Found(), "handshake-order");
  monitor_.Opened(At(), kOther);
  Read(kOther, mqtt::Connect{.client_id = "other"});
  EXPECT_EQ(FoundOnSettling(), "request-unanswered");
  Write(kOther, Pingresp{});
  EXPECT_EQ(Found(), "handshake-order");
  Write(kOther, Connack{});
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, APacketOfEitherVersionBeforeConnectIsOutOfOrder) {
  for (const mqtt::Version version : {mqtt::Version::k311, mqtt::Version::k5}) {
    version_ = version;
    monitor_ = {};
    JudgeClient({.reports_application_events = false});
    monitor_.Opened(At(), 0);
    Write(0, Message(1, 1, "early"));
    EXPECT_EQ(Found(), "handshake-order");
    monitor_.Wrote(At(), 0, "\x36\x01x");
    EXPECT_EQ(Found(), "malformed-packet");
  }
}

TEST_F(Conformance, OnlyAConnectionInMqtt31IsNotJudged) {
  using std::literals::operator""s;
  StartClient();
  Write(0, Message(1, 1, "may be finished unseen"));
  Close(0);
  monitor_.Opened(At(), 0);
  for (const char byte : "\x10\x0f\0\6MQIsdp\3\0\0\0\0\1c"s) {
    EXPECT_EQ(monitor_.OpeningOf(0), Opening::kUnfinished);
    monitor_.Wrote(At(), 0, {&byte, 1});
  }
  EXPECT_EQ(monitor_.OpeningOf(0), Opening::kMqtt31);
  monitor_.Read(At(), 0, "\x20\2\0\0"s);
  now_ += 1min;
  EXPECT_EQ(FoundOnSettling(), "");
  Close(0);
  Connect(0, "client", {.resumes = true});
  EXPECT_EQ(monitor_.OpeningOf(0), Opening::kJudged);
  EXPECT_EQ(FoundOnSettling(), "");
  monitor_.Opened(At(), 1);
  monitor_.Wrote(At(), 1, "\x10\x0f\0\6MQIxyz\3\0\0\0\0\1c"s);
  EXPECT_EQ(Found(), "malformed-packet");
}

TEST_F(Conformance, DisconnectEndsTheConnection) {
  StartClient();
  Write(0, Disconnect{});
  EXPECT_EQ(FoundOnSettling(), "");
  Write(0, Pingreq{});
  EXPECT_EQ(Found(), "packet-after-disconnect");
  now_ += 3s;
  EXPECT_EQ(FoundOnSettling(), "connection-left-open");
}

TEST_F(Conformance, AViolationClosesTheConnectionOnceItHasDrained) {
  Start();
  monitor_.Read(At(), kPublisher, "\x36\x01x");
  Read(kSubscriber, mqtt::Connect{.client_id = "again"});
  monitor_.WriteBlocked(At(), kSubscriber);
  now_ += 3s;
  Expel(kSubscriber);
  EXPECT_EQ(Found(), "");
  EXPECT_EQ(FoundOnSettling(), "violation-tolerated");
}

TEST_F(Conformance, AnotherMakeMayWaitForAllOfAFaultyPacket) {
  const std::string packet = "\x41\x81\x01" + std::string(129, 'x');
  Start();
  for (const char byte : packet) {
    now_ += 3s;
    EXPECT_EQ(FoundOnSettling(), "");
    monitor_.Read(At(), kPublisher, {&byte, 1});
  }
  now_ += 3s;
  EXPECT_EQ(FoundOnSettling(), "violation-tolerated");
  Start({.conduct = Conduct::kDejanet});
  monitor_.Read(At(), kPublisher, packet.substr(0, 1));
  now_ += 3s;
  EXPECT_EQ(FoundOnSettling(), "violation-tolerated");
}

TEST_F(Conformance, AcknowledgementsMayFollowBytesThatAreNotMqtt) {
  Start();
  Read(kSubscriber, mqtt::Suback{1, "\x01"});
  for (const char* payload : {"a", "b"}) {
    Receive(1, payload);
    Send(Message(1, 1, payload));
  }
  Resume();
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, ABrokerMayPassOnAFaultyPublishButNotInventOne) {
  const std::string faulty = {0x30, 6, 0, 1, 't', 2, /*Payload Format Indicator*/ 1, 3};
  Start();
  monitor_.Wrote(At(), kSubscriber, faulty);
  EXPECT_EQ(Found(), "malformed-packet");
  Start();
  monitor_.Read(At(), kPublisher, faulty);
  monitor_.Wrote(At(), kSubscriber, faulty);
  EXPECT_EQ(Found(), "");
  monitor_.Wrote(At(), kPublisher, "\x41\x02\x01\x01");
  EXPECT_EQ(Found(), "malformed-packet");
}

TEST_F(Conformance, AClientKeepsToTheBrokersOfferOnceItCanKnowIt) {
  StartClient({.reports_application_events = false}, 0,
              One(PropertyId::kMaximumPacketSize, 12)
                  .Add(PropertyId::kTopicAliasMaximum, 1)
                  .Add(PropertyId::kMaximumQos, 0));
  Write(0, Message(0, 0, "queued before CONNACK"));
  now_ += 1s;
  Write(0, With(Message(0, 0, "abc"), One(PropertyId::kTopicAlias, 1)));
  EXPECT_EQ(Found(), "");
  Write(0, Message(0, 0, "1234567"));
  EXPECT_EQ(Found(), "packet-too-large");
  Write(0, With(Message(0, 0, "a"), One(PropertyId::kTopicAlias, 2)));
  EXPECT_EQ(Found(), "topic-alias-invalid");
  Write(0, Message(1, 1, "a"));
  EXPECT_EQ(Found(), "feature-unavailable");
}

TEST_F(Conformance, SessionPresentTellsTheTruth) {
  Start();
  Connect(kOther, "stranger", {.resumes = true});
  EXPECT_EQ(Found(), "session-invented");
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber", {.resumes = true, .clean_start = true});
  EXPECT_EQ(Found(), "session-invented");
  Close(kPublisher);
  Connect(kPublisher, "publisher");
  EXPECT_EQ(FoundOnSettling(), "session-lost");
}

TEST_F(Conformance, ASessionEndsAtItsExpiry) {
  for (const auto& [absence, finding] :
       {std::pair{61s, ""}, std::pair{63s, "session-outlives-expiry"}}) {
    Start({}, {.session_expiry = 60});
    Close(kSubscriber);
    now_ += absence;
    Connect(kSubscriber, "subscriber", {.resumes = true});
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, ATakeoverIsExplainedAndClosed) {
  Start();
  Connect(kOther, "subscriber", {.resumes = true});
  Expel(kSubscriber);
  EXPECT_EQ(Found(), "");
  Start({.promises = {Promise::kOrderlyTakeover}});
  Connect(kOther, "subscriber", {.resumes = true});
  Write(kSubscriber, Disconnect{Reason::kSessionTakenOver});
  Expel(kSubscriber);
  EXPECT_EQ(Found(), "");
  monitor_.Opened(At(), kSubscriber);
  Read(kSubscriber, mqtt::Connect{.client_id = "subscriber"});
  Expel(kOther);
  Write(kSubscriber, Connack{});
  EXPECT_EQ(Found(), "takeover-without-reason");
  Connect(kOther, "publisher", {.resumes = true});
  now_ += 3s;
  EXPECT_EQ(FoundOnSettling(), "takeover-left-open");
}

TEST_F(Conformance, AClientPingsInTimeAndNoticesADeadLink) {
  StartClient({.ping_timeout = 5s}, /*keepalive=*/60, One(PropertyId::kServerKeepAlive, 10));
  now_ += 10s;
  Write(0, Pingreq{});
  Read(0, Pingresp{});
  now_ += 13s;
  EXPECT_EQ(Found(), "");
  Write(0, Pingreq{});
  EXPECT_EQ(Found(), "ping-late");
  now_ += 5s;
  EXPECT_EQ(FoundOnSettling(), "");
  now_ += 3s;
  EXPECT_EQ(FoundOnSettling(), "dead-link-unnoticed");
}

TEST_F(Conformance, OnlyAnotherMakeOfClientMayWaitForItsPingToBeAnswered) {
  for (const auto& [conduct, finding] :
       {std::pair{Conduct::kStandard, ""}, std::pair{Conduct::kDejanet, "ping-late"}}) {
    StartClient({.conduct = conduct}, /*keepalive=*/10);
    now_ += 10s;
    Write(0, Pingreq{});
    now_ += 15s;
    Read(0, Pingresp{});
    now_ += 1s;
    Write(0, Pingreq{});
    EXPECT_EQ(Found(), finding);
    Read(0, Pingresp{});
    now_ += 13s;
    EXPECT_EQ(FoundOnSettling(), "ping-late");
  }
}

TEST_F(Conformance, AClientWithoutKeepaliveNeverTimesOut) {
  for (const auto& [keepalive, finding] :
       {std::pair{10, ""}, std::pair{0, "needless-disconnect"}}) {
    StartClient({.conduct = Conduct::kDejanet, .ping_timeout = 5s}, keepalive);
    now_ += 5s;
    Expel(0);
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, AClientMayCloseOnAnAuthThatItDidNotAskFor) {
  StartClient({.conduct = Conduct::kDejanet, .ping_timeout = 5s}, /*keepalive=*/10);
  Read(0, mqtt::Auth{});
  Expel(0);
  EXPECT_EQ(Found(), "");
}

TEST_F(Conformance, ABrokerTimesOutAtOneAndAHalfIntervals) {
  for (const auto& [silence, finding] : {std::pair{14s, "keepalive-too-early"}, std::pair{15s, ""},
                                         std::pair{17s, "keepalive-not-enforced"}}) {
    Start({.conduct = Conduct::kDejanet});
    Admit(kOther, {.keepalive = 10, .client_id = "quiet"});
    now_ += silence;
    Write(kOther, Disconnect{Reason::kKeepAliveTimeout});
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, AStallExcusesLateness) {
  Start();
  Admit(kOther, {.keepalive = 10, .client_id = "quiet"});
  monitor_.Stalled(At());
  now_ += 1h;
  Read(kOther, Pingreq{});
}

TEST_F(Conformance, APingThatFellDueInAStallGoesOutAtItsEnd) {
  for (const auto& [after, finding] : {std::pair{30s, ""}, std::pair{35s, "ping-late"}}) {
    StartClient({.conduct = Conduct::kDejanet}, /*keepalive=*/10);
    monitor_.Stalled(At(), 30s);
    now_ += after;
    Write(0, Pingreq{});
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, AClientKeepsConnectingUntilItsTimeout) {
  for (const auto& [after, finding] : {std::pair{5s, ""}, std::pair{4s, "needless-disconnect"}}) {
    monitor_ = {};
    JudgeClient({.conduct = Conduct::kDejanet, .connect_timeout = 5s});
    monitor_.AttemptStarted(At());
    now_ += after;
    monitor_.AttemptAbandoned(At());
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, APingMayBeOlderThanWhatWasJustHeard) {
  StartClient({.ping_timeout = 1s}, /*keepalive=*/60);
  Write(0, Pingreq{});
  now_ += 10s;
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, AClockStepMayExpireASessionWhoseSocketStillDrains) {
  Start({}, {.session_expiry = 60});
  monitor_.ClockStepped(At());
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber");
  EXPECT_EQ(Found(), "");
}

TEST_F(Conformance, OnlyMqtt311DemandsThatAClientCloseOnAFaultyPacket) {
  for (const auto& [version, cited] :
       {std::pair{mqtt::Version::k311, "MQTT-4.8.0-1"}, std::pair{mqtt::Version::k5, ""}}) {
    version_ = version;
    monitor_ = {};
    JudgeClient({.promises = {Promise::kStrictParsing}});
    Connect(0, "client");
    monitor_.Read(At(), 0, "\x36\x01x");
    now_ += 3s;
    EXPECT_EQ(FoundOnSettling(), "violation-tolerated");
    EXPECT_EQ(cited_, cited);
  }
}

TEST_F(Conformance, OfReservedFlagsOnlyThoseOfAuthMakeAClientOfMqtt5Close) {
  version_ = mqtt::Version::k5;
  const auto found_after = [&](std::initializer_list<char> bytes) {
    monitor_ = {};
    JudgeClient({});
    Connect(0, "client");
    monitor_.Read(At(), 0, std::string(bytes));
    now_ += 3s;
    return FoundOnSettling();
  };
  EXPECT_EQ(found_after({'\xD1', 0}), "");
  EXPECT_EQ(found_after({'\xF0', 1, 1}), "") << "Its fault is the reason code.";
  EXPECT_EQ(found_after({'\xF1', 2, 0}), "") << "The client may wait for the rest.";
  EXPECT_EQ(found_after({'\xF1', 0}), "violation-tolerated");
  EXPECT_EQ(cited_, "MQTT-3.15.1-1");
}

TEST_F(Conformance, OnlyMqtt5DemandsACloseOnAFalseSessionPresent) {
  for (const auto& [version, finding] :
       {std::pair{mqtt::Version::k311, ""}, std::pair{mqtt::Version::k5, "violation-tolerated"}}) {
    version_ = version;
    monitor_ = {};
    JudgeClient({});
    Connect(0, "client", {.resumes = true, .clean_start = true});
    now_ += 3s;
    EXPECT_EQ(FoundOnSettling(), finding);
  }
  EXPECT_EQ(cited_, "MQTT-3.2.2-4");
}

TEST_F(Conformance, AClientOfMqtt311MayGoOnWithALastingSessionThatTheBrokerHasLost) {
  const auto release_again = [&](mqtt::Version version, bool first_clean, bool second_clean) {
    version_ = version;
    monitor_ = {};
    JudgeClient({.reports_application_events = false});
    Connect(0, "client", {.clean_start = first_clean});
    Write(0, Message(2, 1, "a"));
    Read(0, Pubrec{1});
    Write(0, Pubrel{1});
    Close(0);
    Connect(0, "client", {.clean_start = second_clean});
    Write(0, Pubrel{1});
    return Found();
  };
  EXPECT_EQ(release_again(mqtt::Version::k311, false, false), "");
  EXPECT_EQ(release_again(mqtt::Version::k311, false, true), "session-not-discarded");
  EXPECT_EQ(release_again(mqtt::Version::k311, true, false), "session-not-discarded");
  EXPECT_EQ(release_again(mqtt::Version::k5, false, false), "session-not-discarded");
}

TEST_F(Conformance, ABrokersChallengeHasTheCodeToContinue) {
  Buffer bytes(Heap());
  const mqtt::Properties method =
      mqtt::PropertyWriter(bytes).Add(PropertyId::kAuthenticationMethod, "m").properties();
  for (const auto& [reason, finding] : {std::pair{Reason::kContinueAuthentication, ""},
                                        std::pair{Reason::kSuccess, "auth-wrong"}}) {
    Start();
    monitor_.Opened(At(), kOther);
    Read(kOther, mqtt::Connect{.client_id = "c", .properties = method});
    Write(kOther, mqtt::Auth{reason, method});
    EXPECT_EQ(Found(), finding);
  }
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
