#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "dejanet/scenarios/swarm/flaws.h"
#include "tests/unit/monitors/statement_evidence.h"

namespace dejanet::mqtt_fixture {
namespace {

using enum PropertyId;
using mqtt::Version;
using std::literals::operator""sv;

// A client that was told to connect, has done so on socket 0, and has subscribed to "t".
class ClientEvidence : public Evidence {
 protected:
  ClientEvidence() : Evidence(&MqttStatement::client) {}

  void Begin() override {
    monitor_ = {};
    JudgeClient({.reports_application_events = false});
    monitor_.ToldToConnect(At());
    Dial({.clean_start = false}, {});
    Buffer list(Heap());
    ASSERT_EQ(AppendToList(mqtt::Subscription{"t", {kQos1}}, list), Error::kNone);
    Write(0, mqtt::Subscribe{9, mqtt::ListView<mqtt::Subscription>(list.view())});
    Read(0, mqtt::Suback{9, "\1"});
  }
  void Open(mqtt::Connect connect) {
    Close(0);
    connect.version = version_;
    connect.client_id = "c";
    monitor_.Opened(At(), 0);
    Write(0, connect);
  }
  void Dial(const mqtt::Connect& connect, const Connack& connack) {
    Open(connect);
    Read(0, connack);
  }
  void Return() { Dial({.clean_start = false}, {.session_present = true}); }
  void MeetLimit(PropertyId id, uint32_t number) {
    Dial({}, {.properties = Number(id, number)});
    Wait();
  }
  void Release(uint16_t id, std::string_view payload) {
    Write(0, Message(2, id, payload));
    Read(0, Pubrec{id});
    Write(0, Pubrel{id});
  }
  void Deliver(std::string_view payload, std::string_view topic = "t") {
    monitor_.MessageDelivered(At(), {topic, payload});
  }

  // Of those in a list, the ones that a client breaks by writing what is not MQTT.
  std::string MalformedAmong(Version version, std::string_view list) {
    std::vector<std::string> ids;
    for (const std::string& id : StatementsIn(list)) {
      if (table_.at({version, id}).rule == "malformed-packet") ids.push_back(id.substr(5));
    }
    return absl::StrJoin(ids, " ");
  }

  void ShowMalformedOutput();
  void ShowConnections();
  void ShowOffers();
  void ShowPublishing();
  void ShowAnswers();
};

void ClientEvidence::ShowMalformedOutput() {
  for (const swarm::Flaw& flaw : swarm::Flaws()) {
    Shows(MalformedAmong(Version::k5, flaw.in_5), MalformedAmong(Version::k311, flaw.in_311), [&] {
      monitor_.Opened(At(), 1);
      monitor_.Wrote(At(), flaw.opens_connection ? 1 : 0, BytesOf(flaw, version_));
    });
  }
  const auto shows_bytes = [&](std::string_view in_5, std::string_view in_311,
                               std::string_view bytes) {
    Shows(in_5, in_311, [&] { monitor_.Wrote(At(), 0, bytes); });
  };
  shows_bytes("2.2.2-1", "", "\x30\x03\0\x01t"sv);
  shows_bytes("3.4.2-1", "", "\x40\x03\0\x01\x92"sv);
  shows_bytes("3.5.2-1", "", "\x50\x03\0\x01\x92"sv);
  shows_bytes("3.6.2-1", "", "\x62\x03\0\x01\x80"sv);
  shows_bytes("3.7.2-1", "", "\x70\x03\0\x01\x80"sv);
  shows_bytes("3.14.2-1", "", "\xE0\x01\x01"sv);
  shows_bytes("3.15.2-1", "", "\xF0\x02\x80\0"sv);
  shows_bytes("4.3.1-1", "4.3.1-1", "\x38\x04\0\x01t\0"sv);
  // A user name ahead of the will.
  Shows("3.1.3-1", "3.1.3-1", [&] {
    monitor_.Opened(At(), 1);
    monitor_.Wrote(At(), 1,
                   version_ == Version::k5
                       ? "\x10\x18\0\4MQTT\5\x86\0\0\0\0\1c\0\1u\0\0\1t\0\1w"sv
                       : "\x10\x17\0\4MQTT\4\x86\0\0\0\1c\0\1u\0\1t\0\2\xFF\xFF"sv);
  });
  Shows("6.0.0-1,3", "6.0.0-1,3", [&] { monitor_.WroteFaultyFrame(At(), 0, "a frame is text"); });
}

void ClientEvidence::ShowConnections() {
  Shows("3.2.2-4", "", [&] { Dial({.clean_start = true}, {.session_present = true}); });
  Shows("3.15.1-1", "", [&] { monitor_.Read(At(), 0, "\xF1\0"sv); });
  Shows("", "2.2.2-2 4.8.0-1", [&] { monitor_.Read(At(), 0, "\xD1\0"sv); });
  Shows("3.1.0-1", "3.1.0-1", [&] {
    monitor_.Opened(At(), 1);
    Write(1, Pingreq{});
  });
  Shows("3.1.0-2", "3.1.0-2",
        [&] { Write(0, mqtt::Connect{.version = version_, .client_id = "c"}); });
  const auto challenged = [&](const mqtt::Packet& answer) {
    Open({.properties = Text(kAuthenticationMethod, "echo")});
    Read(0, mqtt::Auth{Reason::kContinueAuthentication, Text(kAuthenticationMethod, "echo")});
    Write(0, answer);
  };
  Shows("3.1.2-30", "", [&] { challenged(Pingreq{}); });
  Shows("4.12.0-3", "", [&] {
    challenged(mqtt::Auth{Reason::kReauthenticate, Text(kAuthenticationMethod, "echo")});
  });
  Shows("4.12.0-5", "", [&] {
    challenged(mqtt::Auth{Reason::kContinueAuthentication, Text(kAuthenticationMethod, "other")});
  });
  Shows("4.12.0-7", "", [&] {
    Write(0, mqtt::Auth{Reason::kReauthenticate, Text(kAuthenticationMethod, "echo")});
  });
  Shows("3.14.4-1", "3.14.4-2", [&] {
    Write(0, Disconnect{});
    Write(0, Pingreq{});
    Expel(0);
  });
  Shows("3.14.4-2", "3.14.4-1", [&] { Write(0, Disconnect{}); });
  Shows("4.13.2-1", "", [&] { Write(0, Disconnect{Reason::kProtocolError}); });
  Shows("3.1.2-20", "3.1.2-23", [&] {
    Dial({.keepalive = 1}, {});
    Wait();
  });
  Shows("3.1.2-21 3.2.2-21", "", [&] {
    Dial({.keepalive = 60}, {.properties = Number(kServerKeepAlive, 1)});
    Wait();
  });
  const auto hangs_up_on = [&](const mqtt::Publish& publish) {
    for (int i = 0; i < 3; ++i) {
      Dial({.clean_start = false, .properties = Number(kTopicAliasMaximum, 2)},
           {.session_present = true});
      Read(0, publish);
      Expel(0);
    }
  };
  Shows("3.3.2-10", "", [&] { hangs_up_on(With(Message(1, 1, "x"), One(kTopicAlias, 2))); });
  Shows("6.0.0-2", "6.0.0-2", [&] { hangs_up_on(Message(1, 1, "in two frames")); });
}

void ClientEvidence::ShowOffers() {
  const std::string words(40, 'x');
  Shows("3.2.2-15", "", [&] {
    MeetLimit(kMaximumPacketSize, 30);
    Write(0, Message(0, 0, words));
  });
  for (const mqtt::Properties wordy :
       {Text(kReasonString, words), NewList().AddUser("k", words).properties()}) {
    const std::string number = wordy.Has(kReasonString) ? "2" : "3";
    Shows("3.4.2-" + number, "", [&] {
      MeetLimit(kMaximumPacketSize, 30);
      Read(0, Message(1, 1, "x"));
      Write(0, Puback{1, Reason::kSuccess, wordy});
    });
    Shows("3.5.2-" + number, "", [&] {
      MeetLimit(kMaximumPacketSize, 30);
      Read(0, Message(2, 1, "x"));
      Write(0, Pubrec{1, Reason::kSuccess, wordy});
    });
    Shows("3.6.2-" + number, "", [&] {
      MeetLimit(kMaximumPacketSize, 30);
      Write(0, Message(2, 1, "x"));
      Read(0, Pubrec{1});
      Write(0, Pubrel{1, Reason::kSuccess, wordy});
    });
    Shows("3.7.2-" + number, "", [&] {
      MeetLimit(kMaximumPacketSize, 30);
      Read(0, Pubrel{1});
      Write(0, Pubcomp{1, Reason::kPacketIdentifierNotFound, wordy});
    });
    Shows(wordy.Has(kReasonString) ? "3.14.2-3" : "3.14.2-4", "", [&] {
      MeetLimit(kMaximumPacketSize, 30);
      Write(0, Disconnect{Reason::kSuccess, wordy});
      Expel(0);
    });
  }
  Shows("3.2.2-17 3.3.2-9", "", [&] {
    MeetLimit(kTopicAliasMaximum, 1);
    Write(0, With(Message(0, 0, "x"), One(kTopicAlias, 2)));
  });
  Shows("3.2.2-18", "", [&] { Write(0, With(Message(0, 0, "x"), One(kTopicAlias, 1))); });
  Shows("3.2.2-11", "", [&] {
    MeetLimit(kMaximumQos, 0);
    Write(0, Message(1, 1, "x"));
  });
  Shows("3.2.2-14", "", [&] {
    MeetLimit(kRetainAvailable, 0);
    Write(0, Retained("x"));
  });
  Shows("3.3.4-7 4.9.0-1,2", "", [&] {
    MeetLimit(kReceiveMaximum, 1);
    Write(0, Message(1, 1, "x"));
    Write(0, Message(1, 2, "y"));
  });
  Shows("3.3.4-8 4.9.0-3", "", [&] {
    MeetLimit(kReceiveMaximum, 1);
    Write(0, Message(1, 1, "x"));
    Read(0, Message(1, 5, "y"));
    Wait();
    Read(0, Puback{1});
    Write(0, Puback{5});
  });
}

void ClientEvidence::ShowPublishing() {
  Shows("3.1.2-4", "3.1.2-6", [&] {
    Release(1, "x");
    Dial({.clean_start = true}, {});
    Write(0, Pubrel{1});
  });
  Shows("3.2.2-5", "", [&] {
    Release(1, "x");
    Dial({.clean_start = false}, {});
    Write(0, Pubrel{1});
  });
  for (const uint8_t qos : {1, 2}) {
    Shows(qos == 1 ? "2.2.1-3 4.3.2-1" : "4.3.3-1", "2.3.1-2", [&] {
      Write(0, Message(qos, 1, "x"));
      Write(0, Message(qos, 1, "y"));
    });
    Shows(qos == 1 ? "3.3.1-3 4.3.2-2" : "4.3.3-2", "3.3.1-3",
          [&] { Write(0, Dup(Message(qos, 1, "x"))); });
    Shows(qos == 1 ? "3.1.2-23 4.1.0-1 4.3.2-3 4.4.0-1" : "4.3.3-7",
          qos == 1 ? "2.3.1-3 3.1.2-4 4.1.0-1,2 4.3.2-1 4.4.0-1" : "4.3.3-1", [&] {
            Write(0, Message(qos, 1, "x"));
            Return();
          });
  }
  Shows("4.3.3-4", "", [&] {
    Write(0, Message(2, 1, "x"));
    Read(0, Pubrec{1});
  });
  Shows("4.3.3-5", "", [&] {
    Release(1, "x");
    Return();
  });
  Shows("3.3.1-1", "3.3.1-1", [&] {
    Write(0, Message(1, 1, "x"));
    Return();
    Write(0, Message(1, 1, "x"));
  });
  Shows("4.6.0-1", "4.6.0-1", [&] {
    Write(0, Message(1, 1, "x"));
    Write(0, Message(1, 2, "y"));
    Return();
    Write(0, Dup(Message(1, 2, "y")));
    Write(0, Dup(Message(1, 1, "x")));
  });
  Shows("4.3.3-3", "", [&] {
    Write(0, Message(2, 1, "x"));
    Write(0, Pubrel{1});
  });
  Shows("4.3.3-6", "", [&] {
    Release(1, "x");
    Return();
    Write(0, Dup(Message(2, 1, "x")));
  });
  Shows("4.4.0-2", "", [&] {
    Write(0, Message(2, 1, "x"));
    Read(0, Pubrec{1, Reason::kQuotaExceeded});
    Write(0, Pubrel{1});
  });
  Shows("4.6.0-4", "4.6.0-4", [&] {
    Write(0, Message(2, 1, "x"));
    Write(0, Message(2, 2, "y"));
    Read(0, Pubrec{1});
    Read(0, Pubrec{2});
    Write(0, Pubrel{2});
    Write(0, Pubrel{1});
  });
  Shows("2.2.1-2", "2.3.1-5", [&] {
    monitor_.PublishAccepted(At(), {"t", "x", 0});
    std::string bytes = Bytes(Message(1, 1, "x"));
    bytes[0] = 0x30;  // QoS 0.
    monitor_.Wrote(At(), 0, bytes);
  });
}

void ClientEvidence::ShowAnswers() {
  Shows("3.3.4-1 4.3.2-4", "3.3.4-1 4.3.2-2", [&] { Read(0, Message(1, 1, "x")); });
  Shows("4.5.0-2", "4.5.0-2", [&] { Read(0, Message(1, 1, "x", "unasked")); });
  Shows("4.3.3-8", "", [&] { Read(0, Message(2, 1, "x")); });
  Shows("4.3.3-11,13", "", [&] {
    Read(0, With(Message(2, 1, "x"), One(kMessageExpiryInterval, 1)));
    Write(0, Pubrec{1});
    Wait();
    Read(0, Pubrel{1});
  });
  Shows("2.2.1-5", "2.3.1-6", [&] { Write(0, Puback{5}); });
  for (const uint8_t qos : {1, 2}) {
    Shows(qos == 1 ? "4.6.0-2" : "4.6.0-3", qos == 1 ? "4.6.0-2" : "4.6.0-3", [&] {
      Read(0, Message(qos, 1, "x"));
      Read(0, Message(qos, 2, "y"));
      for (const uint16_t id : {2, 1}) Write(0, qos == 1 ? mqtt::Packet(Puback{id}) : Pubrec{id});
    });
    // It takes a new message under a finished identifier for a repeat.
    Shows(qos == 1 ? "4.3.2-5" : "4.3.3-12", "", [&] {
      Receive(qos, "x");
      Deliver("x");
      Receive(qos, "y");
      now_ += 1min;
    });
  }
  Shows("4.3.3-9", "", [&] {
    Receive(1, "first");
    Deliver("first");
    Read(0, Message(2, 7, "x"));
    Write(0, Pubrec{7, Reason::kQuotaExceeded});
    Receive(2, "y");
    now_ += 1min;
  });
  Shows("1.5.4-3", "1.5.3-3", [&] {
    Receive(0, "x", "\uFEFFt");
    Deliver("x");
  });
  Shows("4.3.3-10", "4.3.3-2", [&] {
    for (int i = 0; i < 2; ++i) {
      Read(0, Dup(Message(2, 1, "x")));
      Write(0, Pubrec{1});
      Deliver("x");
    }
  });
}

TEST_F(ClientEvidence, AClientThatBreaksAJudgedStatementIsCaught) {
  ShowMalformedOutput();
  ShowConnections();
  ShowOffers();
  ShowPublishing();
  ShowAnswers();
  ExpectAllShown();
}

TEST_F(ClientEvidence, NineteenInTwentyOfWhatCanBeSeenAreJudged) { ExpectNineteenInTwentyJudged(); }

}  // namespace
}  // namespace dejanet::mqtt_fixture
