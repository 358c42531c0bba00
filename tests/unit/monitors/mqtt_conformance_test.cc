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

TEST_F(Conformance, SubackMatchesItsRequest) {
  Start();
  Ask(kSubscriber, {"a", {kQos1}});
  EXPECT_EQ(FoundOnSettling(), "request-unanswered");
  Write(kSubscriber, mqtt::Suback{9, "\x80"});
  EXPECT_EQ(FoundOnSettling(), "");
  for (const char* codes : {"\x02", "\x01\x01"}) {
    Ask(kSubscriber, {"a", {kQos1}});
    Write(kSubscriber, mqtt::Suback{9, codes});
    EXPECT_EQ(Found(), "suback-mismatch");
  }
}

TEST_F(Conformance, RequestsUnderOneIdentifierAreAnsweredInTurn) {
  Start();
  Ask(kSubscriber, {"a", {kQos1}});
  Ask(kSubscriber, {"a", {}});
  Write(kSubscriber, mqtt::Suback{9, "\x01"});
  Write(kSubscriber, mqtt::Suback{9, std::string(1, '\0')});
  Receive(1, "x", "a");
  Forward(0, "x", "a");
  EXPECT_EQ(FoundOnSettling(), "");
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

TEST_F(Conformance, AnIdentifierIsFreeOnlyOnceAcknowledged) {
  StartClient();
  Send(Message(1, 1, "a"), 0);
  Write(0, Message(1, 1, "b"));
  EXPECT_EQ(Found(), "");
  Write(0, Message(1, 1, "c"));
  EXPECT_EQ(Found(), "packet-id-in-use");
}

TEST_F(Conformance, EachEarlyAcknowledgementMayFreeAnIdentifierHoweverManyThereAre) {
  const auto reuse_after = [&](int acknowledgements, int reuses) {
    StartClient();
    for (int i = 0; i < acknowledgements; ++i) Read(0, Puback{1});
    for (int i = 0; i <= reuses; ++i) Write(0, Message(1, 1, std::to_string(i)));
    return Found();
  };
  EXPECT_EQ(reuse_after(100, 100), "");
  EXPECT_EQ(reuse_after(10, 11), "packet-id-in-use");
}

TEST_F(Conformance, DupMarksResendsOnly) {
  Start();
  for (const char* payload : {"a", "b"}) Receive(1, payload);
  Write(kSubscriber, Message(1, 1, "a"));
  Write(kSubscriber, Dup(Message(1, 2, "b")));
  EXPECT_EQ(Found(), "dup-on-first-send");
  Resume();
  Write(kSubscriber, Message(1, 1, "a"));
  EXPECT_EQ(Found(), "dup-missing");
}

TEST_F(Conformance, OnlyMqtt311MayResendOnATimer) {
  for (const auto& [version, finding] :
       {std::pair{mqtt::Version::k311, ""},
        std::pair{mqtt::Version::k5, "resend-while-connected resend-while-connected"}}) {
    version_ = version;
    Start();
    Receive(2, "a");
    Write(kSubscriber, Message(2, 1, "a"));
    Write(kSubscriber, Dup(Message(2, 1, "a")));
    Read(kSubscriber, Pubrec{1});
    Write(kSubscriber, Pubrel{1});
    Write(kSubscriber, Pubrel{1});
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, ResendsKeepTheirFirstOrder) {
  Start();
  for (const char* payload : {"a", "b", "c"}) Receive(1, payload);
  Write(kSubscriber, Message(1, 1, "a"));
  Write(kSubscriber, Message(1, 2, "b"));
  for (int round = 0; round < 2; ++round) {
    Resume();
    Write(kSubscriber, Dup(Message(1, 1, "a")));
  }
  Write(kSubscriber, Message(1, 3, "c"));
  EXPECT_EQ(Found(), "");
  Write(kSubscriber, Dup(Message(1, 2, "b")));
  EXPECT_EQ(Found(), "resend-reordered");
}

TEST_F(Conformance, OrderOutlivesThePublishersConnection) {
  Start({.conduct = Conduct::kDejanet});
  Read(kPublisher, Message(2, 1, "a"));
  Close(kPublisher);
  Connect(kPublisher, "publisher", {.resumes = true});
  Read(kPublisher, Dup(Message(2, 1, "a")));
  Read(kPublisher, Message(2, 2, "b"));
  Forward(2, "b");
  Forward(2, "a");
  EXPECT_EQ(Found(), "message-reordered");
}

TEST_F(Conformance, AnswersFollowTheirQuestions) {
  StartClient();
  Write(0, Message(2, 1, "a"));
  Write(0, Pubrel{1});
  EXPECT_EQ(Found(), "pubrel-premature");
  Write(0, Puback{5});
  EXPECT_EQ(Found(), "acknowledgement-invented");
  for (const auto& publish :
       {Message(2, 1, "x"), Message(1, 2, "y"), Message(1, 3, "z"), Message(1, 4, "w")}) {
    Read(0, publish);
  }
  Write(0, Puback{2});
  EXPECT_EQ(Found(), "");
  Write(0, Puback{4});
  EXPECT_EQ(Found(), "acknowledgement-reordered");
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

TEST_F(Conformance, AClientSendsNothingThatExpiredInItsQueue) {
  const NumberProperties left = One(PropertyId::kMessageExpiryInterval, 1);
  for (const auto& [after, finding] : {std::pair{4s, ""}, std::pair{8s, "expired-message-sent"}}) {
    StartClient({});
    monitor_.PublishAccepted(At(), {"t", "old", 1, /*expiry=*/5s});
    now_ += after;
    mqtt::Publish publish = Message(1, 1, "old");
    publish.properties = left.properties();
    Write(0, publish);
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, AMessageAges) {
  const auto expiring = [](const char* payload, uint32_t seconds, auto use) {
    use(With(Message(1, 1, payload), One(PropertyId::kMessageExpiryInterval, seconds)));
  };
  const auto send = [&](const mqtt::Publish& publish) { Send(publish); };
  Start();
  for (const char* payload : {"a", "b", "c"}) {
    expiring(payload, 60, [&](const mqtt::Publish& publish) { Accept(publish); });
  }
  now_ += 20s;
  expiring("a", 40, send);
  EXPECT_EQ(Found(), "");
  expiring("b", 60, send);
  EXPECT_EQ(Found(), "expiry-interval-wrong");
  now_ += 43s;
  expiring("c", 0, send);
  EXPECT_EQ(Found(), "expired-message-sent");
}

TEST_F(Conformance, ExpiredMessagesDoNotStallTheQueue) {
  Start();
  Close(kSubscriber);
  Accept(With(Message(1, 1, "stale"), One(PropertyId::kMessageExpiryInterval, 5)));
  Receive(1, "live");
  now_ += 5s;
  Connect(kSubscriber, "subscriber", {.resumes = true});
  EXPECT_EQ(FoundOnSettling(), "queue-stalled");
  Forward(1, "live");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, ExpiryIsNotBlamedForAMessageThatCouldHaveGoneInTime) {
  Start();
  Close(kSubscriber);
  Accept(With(Message(1, 1, "stale"), One(PropertyId::kMessageExpiryInterval, 1)));
  Receive(1, "live");
  Connect(kSubscriber, "subscriber", {.resumes = true});
  now_ += 1min;
  EXPECT_EQ(FoundOnSettling(), "message-lost");
}

TEST_F(Conformance, ASecondRetainedCopyIsNotToldFromAResend) {
  Start({.conduct = Conduct::kDejanet});
  Accept(Retained("kept"));
  Grant(kSubscriber, {"r", {kQos1}});
  Write(kSubscriber, Retained("kept"));
  Grant(kSubscriber, {"r", {kQos1}});
  Write(kSubscriber, Retained("kept"));
  EXPECT_EQ(Found(), "packet-id-in-use");
  EXPECT_EQ(variant(), "or-dup-missing");
}

TEST_F(Conformance, TheLatestRetainedMessageIsOwedUntilDeleted) {
  Start({.conduct = Conduct::kDejanet});
  for (const char* payload : {"old", "new"}) Accept(Retained(payload));
  Grant(kSubscriber, {"+", {.qos = kQos1, .retain_handling = mqtt::RetainHandling::kDoNotSend}});
  EXPECT_EQ(FoundOnSettling(), "");
  Grant(kSubscriber, {"r/#", {kQos1}});
  Send(Retained("old"));
  EXPECT_EQ(FoundOnSettling(), "retained-unexpected retained-missing");
  Send(Retained("new"));
  EXPECT_EQ(FoundOnSettling(), "");
  Accept(Retained(""));
  Grant(kPublisher, {"r", {kQos1}});
  Send(Retained("new"), kPublisher);
  EXPECT_EQ(Found(), "retained-unexpected");
}

TEST_F(Conformance, ARetainedMessageThatRacesASubscriptionMayBeEither) {
  Start();
  Accept(Retained("old"));
  now_ += 1min;
  Accept(Retained("new"));
  Grant(kSubscriber, {"r", {kQos1}});
  Send(Retained("old"));
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, ACopyHasTheFormThatItsSubscriptionAsks) {
  const NumberProperties identifier = One(PropertyId::kSubscriptionIdentifier, 5);
  const NumberProperties text = One(PropertyId::kPayloadFormatIndicator, 1);
  const NumberProperties both = NumberProperties(text).Add(PropertyId::kSubscriptionIdentifier, 5);
  const mqtt::Publish plain = Message(1, 1, "a", "r");
  for (const auto& [copy, finding] :
       {std::pair{With(plain, both), ""}, std::pair{With(Retained("a"), both), "retain-flag-wrong"},
        std::pair{With(Message(2, 1, "a", "r"), both), "qos-wrong"},
        std::pair{With(plain, text), "subscription-id-wrong"},
        std::pair{With(plain, identifier), "properties-altered"}}) {
    Start();
    Grant(kSubscriber, {"r", {kQos1}}, identifier);
    Accept(With(plain, text));
    Write(kSubscriber, copy);
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, SomeOverlappingCopyHasTheHighestQos) {
  Start();
  Subscribe(kSubscriber, "#", 1);
  Receive(2, "a");
  Forward(1, "a");
  EXPECT_EQ(FoundOnSettling(), "qos-wrong");
  Forward(2, "a");
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, NoLocalSparesOnlyThePublisher) {
  Start();
  Grant(kPublisher, {"t", {.qos = kQos1, .no_local = true}});
  Receive(1, "a");
  Forward(1, "a");
  EXPECT_EQ(FoundOnSettling(), "");
  Send(Message(1, 1, "a"), kPublisher);
  EXPECT_EQ(Found(), "no-local-ignored");
}

TEST_F(Conformance, NoLocalNeedNotHoldOnceTheSessionResumesInMqtt311) {
  for (const mqtt::Version version : {mqtt::Version::k311, mqtt::Version::k5}) {
    version_ = mqtt::Version::k5;
    Start();
    Grant(kSubscriber, {"u", {.qos = kQos1, .no_local = true}});
    version_ = version;
    Resume();
    Read(kSubscriber, Message(1, 1, "a", "u"));
    Write(kSubscriber, Message(1, 1, "a", "u"));
    EXPECT_EQ(Found(), version == mqtt::Version::k5 ? "no-local-ignored" : "");
  }
}

TEST_F(Conformance, ABrokerMayPublishOnlyOnItsOwnTopics) {
  Start({.own_topics = {"Advisory/#"}});
  Grant(kSubscriber, {"#"});
  Write(kSubscriber, Message(0, 0, "hello", "Advisory/Connection"));
  EXPECT_EQ(Found(), "");
  Write(kSubscriber, Message(0, 0, "hello", "Advice"));
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(Conformance, ALossIsNamedForWhatCameBeforeIt) {
  for (const Reason reason : {Reason::kSuccess, Reason::kUnspecifiedError}) {
    Start();
    Write(kSubscriber, Message(2, 7, "first", "$own"));
    Found();
    Read(kSubscriber, Pubrec{7, reason});
    if (reason == Reason::kSuccess) {
      Write(kSubscriber, Pubrel{7});
      Read(kSubscriber, Pubcomp{7});
    }
    Receive(1, "second");
    EXPECT_EQ(FoundOnSettling(), "message-lost");
    EXPECT_EQ(variant(), reason == Reason::kSuccess ? "" : "after-refusal");
  }
}

TEST_F(Conformance, ASharedSubscriptionGetsOneCopy) {
  Start();
  Connect(kOther, "other");
  for (const uint32_t member : {kSubscriber, kOther}) Subscribe(member, "$share/g/s", 1);
  Receive(1, "a", "s");
  EXPECT_EQ(FoundOnSettling(), "shared-message-lost");
  Send(Message(1, 1, "a", "s"), kOther);
  EXPECT_EQ(FoundOnSettling(), "");
  Forward(1, "a", "s");
  EXPECT_EQ(FoundOnSettling(), "shared-duplicate");
  Receive(1, "dealt again", "s");
  Write(kOther, Message(1, 1, "dealt again", "s"));
  Forward(1, "dealt again", "s");
  Close(kOther);
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, AMemberWithAnAssignedIdentifierMayDropOrHandOver) {
  Start({.conduct = Conduct::kDejanet});
  Connect(kOther, "");
  Subscribe(kOther, "$share/g/s", 1);
  Receive(1, "dropped", "s");
  monitor_.MessageDropped(At(), "assigned", {"s", "dropped"}, /*queue_full=*/false);
  EXPECT_EQ(FoundOnSettling(), "");
  Start();
  Connect(kOther, "");
  Subscribe(kOther, "$share/g/s", 1);
  Close(kOther);
  Receive(1, "handed over", "s");
  now_ += 1min;
  Subscribe(kSubscriber, "$share/g/s", 1);
  Forward(1, "handed over", "s");
}

TEST_F(Conformance, AStrayAcknowledgementMayCompleteAnUnwrittenMessage) {
  Start({.conduct = Conduct::kDejanet});
  Receive(1, "a");
  Read(kSubscriber, Puback{1});
  Resume();
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, APingMayBeOlderThanWhatWasJustHeard) {
  StartClient({.ping_timeout = 1s}, /*keepalive=*/60);
  Write(0, Pingreq{});
  now_ += 10s;
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Conformance, AStrayAcknowledgementMayBeReportedAfterItsConnection) {
  StartClient({});
  monitor_.PublishAccepted(At(), {"t", "a", 1});
  Read(0, Puback{1});
  Close(0);
  monitor_.PublishCompleted(At(), {"t", "a", 1});
  EXPECT_EQ(Found(), "");
}

TEST_F(Conformance, AReceiverMayCountARepeatedIdentifierTwice) {
  JudgeClient({.window = {.max_inflight_messages = 2}});
  Connect(0, "client");
  for (const auto& publish : {Message(1, 1, "a"), Dup(Message(1, 1, "a")), Message(1, 2, "b")})
    Read(0, publish);
  Write(0, Disconnect{Reason::kReceiveMaximumExceeded});
  EXPECT_EQ(Found(), "");
}

TEST_F(Conformance, AClockStepMayExpireASessionWhoseSocketStillDrains) {
  Start({}, {.session_expiry = 60});
  monitor_.ClockStepped(At());
  Close(kSubscriber);
  Connect(kSubscriber, "subscriber");
  EXPECT_EQ(Found(), "");
}

TEST_F(Conformance, AnAnswerShowsThatQos0WasAdmitted) {
  for (const auto& [tokens, finding] : {std::pair{3U, ""}, std::pair{2U, "limit-exceeded"}}) {
    Start({.conduct = Conduct::kDejanet});
    monitor_.LimitsUpdated(At(), 0, {.zone_messages = {.tokens = tokens}});
    for (const uint8_t qos : {0, 0, 1}) Receive(qos, "a", "unheard");
    EXPECT_EQ(Found(), finding);
  }
}

TEST_F(Conformance, AClientReleasesInTheOrderOfThePubrecs) {
  for (const uint16_t first : {1, 2}) {
    StartClient();
    Write(0, Message(2, 1, "1"));
    Write(0, Message(2, 2, "2"));
    Read(0, Pubrec{2});
    Read(0, Pubrec{1});
    Write(0, Pubrel{first});
    EXPECT_EQ(Found(), first == 2 ? "" : "acknowledgement-reordered");
  }
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
