#include "dejanet/core/client/client_machine.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <utility>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/describe.h"

namespace dejanet::mqtt {
namespace {

using enum Qos;
using std::chrono::hours;
using std::chrono::seconds;

class ClientMachineTest : public testing::Test, public ClientSink {
 public:
  void Start(ClientOptions options = {}, Allocator& allocator = Heap()) {
    options.clean_start = false;
    options.client_id = "c";
    machine.emplace(allocator, options);
    ASSERT_EQ(machine->Start(now), Error::kNone);
  }
  Duration Wait() {
    const Time before = std::exchange(now, machine->deadline());
    machine->OnTime(now, *this);
    return now - before;
  }
  Duration Open() {
    const Duration waited = Wait();
    machine->OnTransportOpen(now, *this);
    log.clear();
    return waited;
  }
  std::string Accept(const Connack& connack = {}) {
    Open();
    return Receive(connack);
  }
  std::string Receive(const Packet& packet) {
    Buffer bytes(Heap());
    EXPECT_EQ(Encode(packet, Version::k5, bytes), Error::kNone);
    log.clear();
    EXPECT_EQ(machine->OnReceived(now, bytes.view(), *this), bytes.size());
    return log;
  }
  void Drop() { machine->OnTransportClosed(now, Error::kReset, *this); }
  Error Post(const PublishOptions& options) {
    return machine->Publish(now, "t", "", options, *this);
  }
  // Keeps only what is in `records`.
  void Reboot(const ClientOptions& options = {}) {
    Start(options);
    SessionReader reader(Heap(), Duration::zero());
    for (std::string_view rest = records.bytes(); !rest.empty();) {
      ASSERT_EQ(machine->Restore(Record::Take(rest), reader), Error::kNone);
    }
    ASSERT_EQ(machine->FinishRestoring(), Error::kNone);
  }
  std::string State() const {
    Buffer bytes(Heap());
    StateEncoder(bytes, now).Add(*machine);
    return std::string(bytes.view());
  }

  void NoteTopic(const Publish& publish) {
    const uint32_t alias = publish.properties.Number(PropertyId::kTopicAlias).value_or(0);
    topics += std::string(publish.topic) + "=" + std::to_string(alias) + " ";
  }

  Error OpenTransport(std::string_view /*host*/, uint16_t /*port*/) override {
    return Error::kNone;
  }
  bool Send(std::string_view packet) override {
    const Packet decoded = Decode(packet, Version::k5, Sender::kClient).packet;
    if (const auto* publish = std::get_if<Publish>(&decoded)) NoteTopic(*publish);
    const std::string text = Describe(decoded);
    log += text.substr(0, text.find(" \"t\"")) + ";";
    return true;
  }
  void CloseTransport(bool /*flush*/) override { log += "close;"; }
  SessionWriter* Log() override { return durable ? &writer : nullptr; }
  bool Congested() override { return congested; }
  void OnStopped(const Ending& ending) override { log += "stopped: " + std::string(ending.detail); }
  void OnMessage(const Publish& message) override {
    log += "message;";
    NoteTopic(message);
  }
  void OnPublished(const Outgoing& /*message*/) override { log += "done;"; }
  void OnPublishFailed(const Outgoing& /*message*/, PublishFailure why,
                       Reason /*reason*/) override {
    log += "failed;";
    failure = why;
  }

  Time now{hours(100)};
  std::optional<ClientMachine> machine;
  std::string log;
  std::string topics;
  std::optional<PublishFailure> failure;
  bool congested = false;
  RecordBuffer records{Heap()};
  SessionWriter writer{records, Duration::zero()};
  bool durable = false;
};

TEST_F(ClientMachineTest, OfflinePublishAndSubscribeHoldNoSlot) {
  Start({.window = {.max_inflight_messages = 1, .max_queued_messages = 1}});
  EXPECT_EQ(Post({kAtLeastOnce}), Error::kNone);
  EXPECT_EQ(Post({kAtLeastOnce}), Error::kQueueFull);
  machine->Subscribe(now, "t", {}, *this);
  EXPECT_EQ(Accept(), "SUBSCRIBE id=65504;PUBLISH qos=1 id=1;");
}

TEST_F(ClientMachineTest, Qos2ReturnsItsSlotAndItsState) {
  Start();
  Accept();
  Post({kAtMostOnce});
  const std::string idle = State();
  for (int i = 0; i < 25; ++i) {
    Post({kExactlyOnce});
    EXPECT_NE(State(), idle);
    EXPECT_EQ(Receive(Pubrec{1}), "PUBREL id=1;");
    EXPECT_EQ(Receive(Pubcomp{1}), "done;");
    EXPECT_EQ(State(), idle);
  }
}

TEST_F(ClientMachineTest, ResumeResendsWithinTheNewWindow) {
  Start();
  Accept();
  for (const Qos qos : {kExactlyOnce, kAtLeastOnce, kAtLeastOnce}) Post({qos});
  Receive(Pubrec{1});
  Drop();
  NumberProperties limits;
  EXPECT_EQ(Accept({true, {}, limits.Add(PropertyId::kReceiveMaximum, 2).properties()}),
            "PUBREL id=1;PUBLISH qos=1 id=2 dup;");
  EXPECT_EQ(Receive(Pubcomp{1}), "PUBLISH qos=1 id=3 dup;done;");
}

TEST_F(ClientMachineTest, ALostSessionDropsNothingSilently) {
  Start();
  Accept();
  machine->Subscribe(now, "t", {}, *this);
  Receive(Suback{65504, "\1"});
  Drop();
  EXPECT_EQ(Accept({.session_present = true}), "");
  Post({kAtLeastOnce});
  Post({kExactlyOnce});
  Drop();
  EXPECT_EQ(Accept(), "failed;SUBSCRIBE id=65504;PUBLISH qos=1 id=1;");
  EXPECT_EQ(failure, PublishFailure::kSessionLost);
}

TEST_F(ClientMachineTest, AMissedConnackMayHideANewSession) {
  Start();
  Accept();
  machine->Subscribe(now, "t", {}, *this);
  Receive(Suback{65504, "\2"});
  const Publish first{.topic = "t", .qos = kExactlyOnce, .packet_id = 1};
  Receive(first);
  Drop();
  Open();
  Drop();
  EXPECT_EQ(Accept({.session_present = true}), "PINGREQ;SUBSCRIBE id=65504;");
  Receive(Pingresp{});
  EXPECT_EQ(Receive(first), "PUBREC id=1;message;") << "even ahead of the SUBACK";
}

// The server lost the session and began another, and the new message's first copy was lost too.
TEST_F(ClientMachineTest, AnotherMessageUnderAHeldIdIsNewEvenAfterAReboot) {
  durable = true;
  const Publish old{.topic = "t", .payload = "a", .qos = kExactlyOnce, .dup = true, .packet_id = 1};
  Publish other = old;
  other.payload = "b";
  for (const bool by_hand : {false, true}) {
    for (const bool from_snapshot : {false, true}) {
      records.Clear();
      Start({.acknowledge_by_hand = by_hand});
      Accept();
      Receive(old);
      if (by_hand) machine->Acknowledge(now, 1, *this);
      if (from_snapshot) {
        records.Clear();
        machine->Save(writer);
      }
      Reboot({.acknowledge_by_hand = by_hand});
      Accept({.session_present = true});
      EXPECT_EQ(Receive(old), "PUBREC id=1;");
      EXPECT_TRUE(Receive(other).ends_with("message;"));
      EXPECT_FALSE(Receive(other).ends_with("message;"));
    }
  }
}

TEST_F(ClientMachineTest, AnotherMessageUnderAnIdThatIsNotYetAcknowledgedIsNew) {
  Start({.acknowledge_by_hand = true});
  Accept();
  Receive(Publish{.topic = "t", .payload = "ab", .qos = kExactlyOnce, .packet_id = 1});
  Drop();
  Accept({.session_present = true});
  EXPECT_EQ(Receive(Publish{
                .topic = "ta", .payload = "b", .qos = kExactlyOnce, .dup = true, .packet_id = 1}),
            "message;");
}

TEST_F(ClientMachineTest, AnIdOfFormat1HasNoDigestAndStaysARepeat) {
  records.Append(static_cast<uint8_t>(WindowChange::kHeld), {0, 1});
  Reboot();
  Accept({.session_present = true});
  EXPECT_EQ(Receive(Publish{.topic = "t", .qos = kExactlyOnce, .dup = true, .packet_id = 1}),
            "PUBREC id=1;");
}

TEST_F(ClientMachineTest, TheFirstPingCountsFromConnectWhateverTheClockDid) {
  Start();
  Wait();
  now -= seconds(40);
  machine->OnTransportOpen(now, *this);
  now += seconds(25);
  Receive(Connack{});
  EXPECT_EQ(Wait(), seconds(35));
  Drop();
  Open();
  now -= seconds(40);
  Receive(Connack{});
  EXPECT_EQ(Wait(), seconds(0)) << "there is no telling how long CONNACK took";
  EXPECT_EQ(log, "PINGREQ;");
}

TEST_F(ClientMachineTest, AResendAfterAMissedConnackNeedsNoDup) {
  Start();
  Accept();
  machine->Subscribe(now, "t", {}, *this);
  Receive(Suback{65504, "\2"});
  const Publish first{.topic = "t", .qos = kExactlyOnce, .packet_id = 1};
  const Publish second{.topic = "t", .qos = kExactlyOnce, .packet_id = 2};
  Receive(first);
  Receive(second);
  Drop();
  Open();
  Drop();
  Accept({.session_present = true});
  EXPECT_EQ(Receive(first), "PUBREC id=1;");
  Receive(Pingresp{});
  Receive(Suback{65504, "\2"});
  EXPECT_EQ(Receive(second), "PUBREC id=2;");
}

TEST_F(ClientMachineTest, PubrelFreesAnIdThatTheApplicationHasYetToAcknowledge) {
  Start({.acknowledge_by_hand = true});
  Accept();
  const Publish publish{.topic = "t", .qos = kExactlyOnce, .packet_id = 1};
  EXPECT_EQ(Receive(publish), "message;");
  Drop();
  Accept({.session_present = true});
  Receive(Pubrel{1});
  EXPECT_EQ(Receive(publish), "message;");
}

TEST_F(ClientMachineTest, ARepeatNeedsNoDupAndAnOverrunDisconnects) {
  Start({.receive_maximum = 1});
  Accept();
  const Publish publish{.topic = "t", .qos = kExactlyOnce, .packet_id = 1};
  EXPECT_EQ(Receive(publish), "PUBREC id=1;message;");
  EXPECT_EQ(Receive(publish), "PUBREC id=1;");
  EXPECT_EQ(Receive(Publish{.topic = "t", .qos = kAtLeastOnce, .packet_id = 2}),
            "DISCONNECT 0x93 (receive maximum exceeded);close;");
}

TEST_F(ClientMachineTest, BackoffResetsOnlyOnASuccessfulConnack) {
  Start({.backoff = {5, 0}});
  EXPECT_EQ(Open(), seconds(0));
  Drop();
  EXPECT_EQ(Open(), seconds(5));
  Receive(Connack{.reason = Reason::kServerBusy});
  Drop();
  EXPECT_EQ(Open(), seconds(10));
  EXPECT_EQ(Wait(), seconds(30));
  EXPECT_EQ(log, "close;");
  Drop();
  EXPECT_EQ(Open(), seconds(15));
  Receive(Connack{});
  Receive(Disconnect{Reason::kSessionTakenOver});
  Drop();
  EXPECT_EQ(Open(), seconds(5));
  Receive(Connack{.reason = Reason::kBadUserNameOrPassword});
  Drop();
  EXPECT_EQ(log, "close;stopped: bad user name or password");
  EXPECT_EQ(machine->deadline(), kNever);
}

TEST_F(ClientMachineTest, PingsOnTimeAndNoticesSilence) {
  Start();
  Accept();
  now += seconds(59);
  Receive(Publish{.topic = "t"});
  EXPECT_EQ(Wait(), seconds(1));
  EXPECT_EQ(Wait(), seconds(20));
  EXPECT_EQ(log, "message;PINGREQ;close;");
}

TEST_F(ClientMachineTest, APacketThatWaitsForTheDiskDoesNotPutOffThePing) {
  durable = true;
  Start();
  Accept();
  now += seconds(59);
  Receive(Publish{.topic = "t", .qos = kAtLeastOnce, .packet_id = 1});
  EXPECT_EQ(Wait(), seconds(1));
  EXPECT_EQ(log, "PUBACK id=1;message;PINGREQ;");
}

TEST_F(ClientMachineTest, KeepaliveZeroIsOffUnlessTheServerSetsOne) {
  Start({.keepalive = seconds(0)});
  Accept();
  EXPECT_EQ(machine->deadline(), kNever);
  Drop();
  NumberProperties limits;
  Accept({.properties = limits.Add(PropertyId::kServerKeepAlive, 7).properties()});
  EXPECT_EQ(Wait(), seconds(7));
}

TEST_F(ClientMachineTest, CopesWithClockSteps) {
  Start();
  Accept();
  machine->OnTime(now -= hours(50), *this);
  EXPECT_EQ(machine->deadline(), now + seconds(60));
  machine->OnTime(now += hours(2000), *this);
  EXPECT_EQ(log, "PINGREQ;");
}

TEST_F(ClientMachineTest, MessagesExpireWhileOffline) {
  Start();
  Open();
  Post({.qos = kAtLeastOnce, .expiry = seconds(3)});
  EXPECT_EQ(Wait(), seconds(3));
  EXPECT_EQ(failure, PublishFailure::kExpired);
  EXPECT_EQ(machine->unfinished(), 0);
}

TEST_F(ClientMachineTest, RespectsCongestionAndTheServersLimits) {
  Start();
  NumberProperties limits;
  Accept({.properties = limits.Add(PropertyId::kMaximumQos, 1).properties()});
  congested = true;
  Post({kExactlyOnce});
  Post({kAtLeastOnce});
  EXPECT_EQ(log, "");
  congested = false;
  machine->OnWritable(now, *this);
  EXPECT_EQ(log, "failed;PUBLISH qos=1 id=1;");
}

TEST_F(ClientMachineTest, RunningOutOfMemoryLosesNothingAccepted) {
  alignas(8) char memory[2048];
  ArenaAllocator arena(memory);
  Start({.window = {.max_inflight_messages = 1}}, arena);
  Accept();
  int accepted = 0;
  while (Post({kAtLeastOnce}) == Error::kNone) ++accepted;
  EXPECT_GT(accepted, 4);
  while (accepted-- > 0) EXPECT_TRUE(Receive(Puback{1}).ends_with("done;"));
  machine.reset();
  EXPECT_EQ(arena.used(), 0);
}

TEST_F(ClientMachineTest, ReleasesAnIdOfASessionThatItDidNotBeginOnlyForQos2) {
  Start();
  Post({kAtLeastOnce});
  Post({kExactlyOnce});
  EXPECT_EQ(Accept({.session_present = true}), "PUBLISH qos=1 id=1;PUBREL id=2;");
  Drop();
  EXPECT_EQ(Accept({.session_present = true}), "PUBLISH qos=1 id=1 dup;PUBREL id=2;");
  EXPECT_EQ(Receive(Pubcomp{2, Reason::kPacketIdentifierNotFound}), "PUBLISH qos=2 id=2;");
  Drop();
  EXPECT_EQ(Accept({.session_present = true}), "PUBLISH qos=1 id=1 dup;PUBLISH qos=2 id=2 dup;");
}

TEST_F(ClientMachineTest, AcknowledgesByHandInOrderOfArrivalAndOnlyOnce) {
  Start({.acknowledge_by_hand = true});
  Accept();
  const auto acknowledge = [&](uint16_t id) {
    log.clear();
    return machine->Acknowledge(now, id, *this) == Error::kNone ? log : "refused";
  };
  const auto arrive = [&](Qos qos, uint16_t id, bool dup = false) {
    return Receive(Publish{.topic = "t", .qos = qos, .dup = dup, .packet_id = id});
  };
  EXPECT_EQ(arrive(kAtLeastOnce, 1), "message;");
  for (const uint16_t id : {2, 3, 4}) EXPECT_EQ(arrive(kExactlyOnce, id), "message;");
  EXPECT_EQ(acknowledge(2), "");
  EXPECT_EQ(acknowledge(1), "PUBACK id=1;PUBREC id=2;");
  EXPECT_EQ(acknowledge(1), "refused");
  Drop();
  EXPECT_EQ(acknowledge(3), "");
  Accept({.session_present = true});
  EXPECT_EQ(arrive(kExactlyOnce, 3, true), "PUBREC id=3;");
  EXPECT_EQ(arrive(kExactlyOnce, 4, true), "");
  Drop();
  Accept();
  EXPECT_EQ(arrive(kExactlyOnce, 4), "message;");
  EXPECT_EQ(acknowledge(4), "");  // The lost session's.
  EXPECT_EQ(acknowledge(4), "PUBREC id=4;");
}

TEST_F(ClientMachineTest, TopicAliasesWorkBothWaysForOneConnection) {
  Start({.inbound_topic_aliases = 1, .outbound_topic_aliases = 5});
  NumberProperties limits, one, two;
  one.Add(PropertyId::kTopicAlias, 1);
  two.Add(PropertyId::kTopicAlias, 2);
  Accept({.properties = limits.Add(PropertyId::kTopicAliasMaximum, 1).properties()});
  for (const char* topic : {"a", "b", "a", "b"}) machine->Publish(now, topic, "", {}, *this);
  EXPECT_EQ(topics, "a=1 b=0 =1 b=0 ");
  topics.clear();
  Receive(Publish{.topic = "in", .properties = one.properties()});
  Receive(Publish{.properties = one.properties()});
  EXPECT_EQ(topics, "in=1 in=1 ");
  EXPECT_TRUE(Receive(Publish{.topic = "in", .properties = two.properties()})
                  .starts_with("DISCONNECT 0x94"));
  Drop();
  Accept();
  EXPECT_TRUE(Receive(Publish{.properties = one.properties()}).starts_with("DISCONNECT 0x82"));
}

TEST_F(ClientMachineTest, SendsNoSubscriptionThatTheServerRulesOut) {
  Start();
  NumberProperties id, limits;
  machine->Subscribe(now, "t", {}, *this,
                     id.Add(PropertyId::kSubscriptionIdentifier, 7).properties());
  for (const char* filter : {"t/#", "$share/g/t"}) machine->Subscribe(now, filter, {}, *this);
  limits.Add(PropertyId::kWildcardSubscriptionAvailable, 0)
      .Add(PropertyId::kSubscriptionIdentifierAvailable, 0)
      .Add(PropertyId::kSharedSubscriptionAvailable, 0);
  EXPECT_EQ(Accept({.properties = limits.properties()}), "");
  EXPECT_EQ(machine->unfinished(), 0);
}

TEST_F(ClientMachineTest, RefusesEnhancedAuthentication) {
  Buffer bytes(Heap());
  const Properties method =
      PropertyWriter(bytes).Add(PropertyId::kAuthenticationMethod, "x").properties();
  Start();
  EXPECT_TRUE(Accept({.properties = method}).starts_with("DISCONNECT 0x82"));
  machine.emplace(Heap(), ClientOptions{.properties = method});
  EXPECT_EQ(machine->options_problem(), "enhanced authentication is not supported");
}

TEST_F(ClientMachineTest, BadOptionsAreNamed) {
  machine.emplace(Heap(), ClientOptions{.will = Will{.topic = "a/#"}});
  EXPECT_EQ(machine->Start(now), Error::kInvalidArgument);
  EXPECT_EQ(machine->options_problem(), "the will's topic is empty or has a wildcard");
}

}  // namespace
}  // namespace dejanet::mqtt
