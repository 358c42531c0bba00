#include <array>

#include "dejanet/scenarios/swarm/flaws.h"
#include "tests/unit/monitors/statement_evidence.h"

namespace dejanet::mqtt_fixture {

using enum PropertyId;
using std::literals::operator""sv;

void Evidence::ShowFlawsTolerated() {
  for (const swarm::Flaw& flaw : swarm::Flaws()) {
    if (flaw.text.ends_with("a PUBLISH behind it")) continue;  // See ShowHandshakes().
    Shows(flaw.in_5, flaw.in_311, [&] {
      monitor_.Opened(At(), kOther);
      monitor_.Read(At(), flaw.opens_connection ? kOther : kPublisher, BytesOf(flaw, version_));
    });
  }
  Shows("3.3.2-7", "",
        [&] { Read(kPublisher, With(Message(0, 0, "x", ""), One(kTopicAlias, 1))); });
  Shows("6.0.0-1", "6.0.0-1",
        [&] { monitor_.ReadFaultyFrame(At(), kPublisher, "a frame is text"); });
}

void Evidence::ShowFaultyOutput() {
  const auto shows_bytes = [&](std::string_view in_5, std::string_view in_311,
                               std::string_view bytes) {
    Shows(in_5, in_311, [&] { monitor_.Wrote(At(), kSubscriber, bytes); });
  };
  shows_bytes("2.2.2-1", "", "\x90\x02\0\x09"sv);
  shows_bytes("3.2.2-1", "", "\x20\x03\x02\0\0"sv);
  shows_bytes("3.2.2-6", "", "\x20\x03\x01\x87\0"sv);
  shows_bytes("", "3.2.2-4", "\x20\x02\x01\x05"sv);
  shows_bytes("3.2.2-8", "", "\x20\x03\0\x8B\0"sv);
  shows_bytes("3.4.2-1", "", "\x40\x03\0\x01\x92"sv);
  shows_bytes("3.5.2-1", "", "\x50\x03\0\x01\x92"sv);
  shows_bytes("3.6.2-1", "", "\x62\x03\0\x01\x80"sv);
  shows_bytes("3.7.2-1", "", "\x70\x03\0\x01\x80"sv);
  shows_bytes("3.9.3-2", "3.9.3-2", "\x90\x04\0\x09\0\x03"sv);
  shows_bytes("3.11.3-2", "", "\xB0\x04\0\x09\0\x01"sv);
  shows_bytes("3.14.2-1", "", "\xE0\x01\x01"sv);
  shows_bytes("3.14.2-2", "", "\xE0\x07\x8B\x05\x11\0\0\0\x01"sv);
  shows_bytes("4.3.1-1", "4.3.1-1", "\x38\x04\0\x01t\0"sv);
  Shows("6.0.0-4", "6.0.0-4",
        [&] { monitor_.WroteFaultyFrame(At(), kSubscriber, "no subprotocol"); });
}

void Evidence::ShowHandshakes() {
  Shows("3.2.0-1", "3.2.0-1", [&] {
    Knock({.client_id = "c"});
    Write(kOther, Pingresp{});
    Close(kOther);
  });
  Shows("3.2.0-2", "", [&] { Write(kPublisher, Connack{}); });
  Shows("3.14.0-1", "", [&] {
    Knock({.client_id = "c"});
    Write(kOther, Disconnect{Reason::kServerBusy});
    Expel(kOther);
  });
  Shows("4.12.0-1,5", "",
        [&] { Enter({.client_id = "c", .properties = Text(kAuthenticationMethod, "none")}); });
  Shows("4.12.0-6", "",
        [&] { Enter({.client_id = "c"}, {.properties = Text(kAuthenticationMethod, "none")}); });
  Shows("3.1.3-5", "3.1.3-5", [&] {
    Enter({.keepalive = 60, .client_id = "c"}, {.reason = Reason::kClientIdentifierNotValid});
    Expel(kOther);
  });
  Shows("3.1.3-6,7", "", [&] { Enter({}); });
  Shows("3.2.2-16", "",
        [&] { Enter({}, {.properties = Text(kAssignedClientIdentifier, "publisher")}); });
  Shows("", "3.1.3-8", [&] { Enter({.clean_start = false}); });
  Shows("", "3.1.3-8", [&] {
    Knock({.clean_start = false});
    Expel(kOther);
  });
  for (const swarm::Flaw& flaw : swarm::Flaws()) {
    if (!flaw.text.ends_with("a PUBLISH behind it")) continue;
    Shows(flaw.in_5, flaw.in_311, [&] {
      Subscribe(kSubscriber, "a", 0);
      monitor_.Opened(At(), kOther);
      monitor_.Read(At(), kOther, BytesOf(flaw, version_));
      Write(kOther, Connack{.reason = Reason::kNotAuthorized});
      Expel(kOther);
      Forward(0, "no", "a");
    });
  }
}

void Evidence::ShowClosing() {
  Shows("3.2.2-9", "", [&] {
    Read(kPublisher, Message(2, 1, "x", "u"));
    Write(kPublisher, Disconnect{Reason::kQosNotSupported});
    Expel(kPublisher);
  });
  Shows("3.2.2-10", "", [&] {
    Enter({.client_id = "c"}, {.properties = Number(kMaximumQos, 0)});
    Ask(kOther, {"u", {kQos1}});
    Write(kOther, Disconnect{Reason::kQosNotSupported});
    Expel(kOther);
  });
  Shows("3.3.2-12", "", [&] {
    Enter({.client_id = "c"}, {.properties = Number(kTopicAliasMaximum, 2)});
    Read(kOther, With(Message(0, 0, "x", "u"), One(kTopicAlias, 2)));
    Write(kOther, Disconnect{Reason::kTopicAliasInvalid});
    Expel(kOther);
  });
  Shows("6.0.0-2", "6.0.0-2", [&] {
    Read(kPublisher, Pingreq{});
    Write(kPublisher, Pingresp{});
    monitor_.Read(At(), kPublisher, "\xC0");
    Expel(kPublisher);
  });
  Shows("3.14.4-1", "", [&] {
    Write(kPublisher, Disconnect{Reason::kServerBusy});
    Write(kPublisher, Pingresp{});
    Expel(kPublisher);
  });
  Shows("3.14.4-2 4.13.2-1", "", [&] { Write(kPublisher, Disconnect{Reason::kServerBusy}); });
  Shows("3.1.3-8", "", [&] { Enter({}, {.reason = Reason::kClientIdentifierNotValid}); });
  Shows("3.1.4-2 3.2.2-7", "3.2.2-5",
        [&] { Enter({.client_id = "c"}, {.reason = Reason::kNotAuthorized}); });
  Shows("3.1.4-3", "3.1.4-2", [&] { Enter({.client_id = "publisher"}); });
  Shows("3.1.2-22 3.2.2-22", "3.1.2-24", [&] {
    Enter({.keepalive = 10, .client_id = "c"});
    now_ += 15s;
  });
}

void Evidence::ShowLimits() {
  const std::string long_text(40, 'x');
  const mqtt::Connect small{.client_id = "c", .properties = Number(kMaximumPacketSize, 24)};
  const auto shows_words = [&](mqtt::Properties words, const std::array<const char*, 8>& ids) {
    Shows(ids[0], "", [&] { Enter(small, {.properties = words}); });
    const auto shows_answer = [&](const char* id, const std::function<void()>& exchange) {
      Shows(id, "", [&] {
        Enter(small);
        exchange();
      });
    };
    shows_answer(ids[1], [&] {
      Read(kOther, Message(1, 1, "x", "u"));
      Write(kOther, Puback{.packet_id = 1, .properties = words});
    });
    shows_answer(ids[2], [&] {
      Read(kOther, Message(2, 1, "x", "u"));
      Write(kOther, Pubrec{.packet_id = 1, .properties = words});
    });
    shows_answer(ids[3], [&] {
      Read(kOther, Pubrec{1});
      Write(kOther, Pubrel{1, Reason::kPacketIdentifierNotFound, words});
    });
    shows_answer(ids[4], [&] {
      Read(kOther, Pubrel{1});
      Write(kOther, Pubcomp{1, Reason::kPacketIdentifierNotFound, words});
    });
    shows_answer(ids[5], [&] {
      Ask(kOther, {"u", {kQos1}});
      Write(kOther, mqtt::Suback{9, "\1", words});
    });
    shows_answer(ids[6], [&] {
      AskToLeave(kOther, {"u"});
      Write(kOther, mqtt::Unsuback{9, "\x11", words});
    });
    shows_answer(ids[7], [&] {
      Write(kOther, Disconnect{Reason::kServerBusy, words});
      Expel(kOther);
    });
  };
  shows_words(Text(kReasonString, long_text), {"3.2.2-19", "3.4.2-2", "3.5.2-2", "3.6.2-2",
                                               "3.7.2-2", "3.9.2-1", "3.11.2-1", "3.14.2-3"});
  shows_words(
      NewList().AddUser("k", long_text).properties(),
      {"3.2.2-20", "3.4.2-3", "3.5.2-3", "3.6.2-3", "3.7.2-3", "3.9.2-2", "3.11.2-2", "3.14.2-4"});
  Shows("3.1.2-24", "", [&] {
    Enter(small);
    Subscribe(kOther, "u", 1);
    Receive(1, long_text, "u");
    Send(Message(1, 1, long_text, "u"), kOther);
  });
  Shows("3.1.2-25", "", [&] {
    Enter({.client_id = "c", .properties = Number(kMaximumPacketSize, 45)});
    Subscribe(kOther, "u", 1);
    Receive(1, long_text, "u");
    Receive(1, "", "u");
  });
  Shows("3.1.2-27", "", [&] {
    Receive(1, "x");
    Send(With(Message(1, 1, "x"), One(kTopicAlias, 1)));
  });
  Shows("3.1.2-26 3.3.2-11", "", [&] {
    Enter({.client_id = "c", .properties = Number(kTopicAliasMaximum, 1)});
    Subscribe(kOther, "u", 1);
    Receive(1, "x", "u");
    Send(With(Message(1, 1, "x", "u"), One(kTopicAlias, 2)), kOther);
  });
  Shows("3.2.2-12", "", [&] {
    Enter({.client_id = "c", .will = mqtt::Will{"w", "x", kQos1}},
          {.properties = Number(kMaximumQos, 0)});
  });
  Shows("3.2.2-13", "", [&] {
    Enter({.client_id = "c", .will = mqtt::Will{.topic = "w", .retain = true}},
          {.properties = Number(kRetainAvailable, 0)});
  });
  Shows("3.1.2-28", "",
        [&] { Enter({.client_id = "c"}, {.properties = Text(kResponseInformation, "r")}); });
  Shows("3.1.2-29", "", [&] {
    Enter({.client_id = "c", .properties = Number(kRequestProblemInformation, 0)});
    Ask(kOther, {"u", {kQos1}});
    Write(kOther, mqtt::Suback{9, "\1", Text(kReasonString, "fine")});
  });
  Shows("3.3.4-9 4.9.0-1,2", "", [&] {
    Start({}, {.peer_window = 1});
    Receive(1, "1");
    Receive(1, "2");
    Write(kSubscriber, Message(1, 1, "1"));
    Write(kSubscriber, Message(1, 2, "2"));
  });
  Shows("3.3.4-10 4.9.0-3", "", [&] {
    Start({}, {.peer_window = 1});
    Receive(1, "1");
    Write(kSubscriber, Message(1, 1, "1"));
    Read(kSubscriber, Pingreq{});
    Wait();
    Read(kSubscriber, Puback{1});
    Write(kSubscriber, Pingresp{});
  });
}

void Evidence::ShowSessions() {
  Shows("3.1.2-4 3.1.4-4 3.2.2-2", "3.1.2-6 3.1.4-3 3.2.2-1", [&] {
    Close(kPublisher);
    Enter({.client_id = "publisher"}, {.session_present = true});
  });
  Shows("3.1.2-6", "3.2.2-3",
        [&] { Enter({.clean_start = false, .client_id = "c"}, {.session_present = true}); });
  Shows("3.1.2-5,23 3.1.3-2 3.2.2-3", "3.1.2-4 3.1.3-2 3.2.2-2 4.1.0-1", [&] {
    Close(kSubscriber);
    Connect(kSubscriber, "subscriber");
  });
  Shows("4.1.0-2", "", [&] {
    Start({}, {.session_expiry = 5});
    Close(kSubscriber);
    now_ += 10s;
    Connect(kSubscriber, "subscriber", {.resumes = true});
  });
}

void Evidence::ShowWills() {
  const mqtt::Connect testator{.client_id = "c", .will = mqtt::Will{"t", "gone", kQos1}};
  Shows("3.1.2-7,8", "3.1.2-8", [&] {
    Enter(testator);
    Close(kOther);
  });
  Shows("3.1.2-10", "3.1.2-10", [&] {
    Enter(testator);
    Close(kOther);
    Forward(1, "gone");
    Forward(1, "gone");
  });
  Shows("3.14.4-3", "3.14.4-3", [&] {
    Enter(testator);
    Read(kOther, Disconnect{});
    Close(kOther);
    Forward(1, "gone");
  });
  Shows("", "3.1.2-12", [&] {
    Enter(testator);
    Close(kOther);
    Forward(1, "gone");
    Enter({.client_id = "c"});
    Close(kOther);
    Forward(1, "gone");
  });
  Shows("3.1.3-9", "", [&] {
    Enter({.client_id = "c",
           .will = mqtt::Will{"t", "gone", kQos1, false, Number(kWillDelayInterval, 10)},
           .properties = Number(kSessionExpiryInterval, 100)});
    Close(kOther);
    Connect(kOther, "c", {.resumes = true});
    now_ += 10s;
    Forward(1, "gone");
  });
  Shows("3.1.3-10", "", [&] {
    Enter({.client_id = "c",
           .will = mqtt::Will{"t", "gone", kQos1, false,
                              NewList().AddUser("k", "1").AddUser("k", "2").properties()}});
    Close(kOther);
    mqtt::Publish will = Message(1, 1, "gone");
    will.properties = NewList().AddUser("k", "2").AddUser("k", "1").properties();
    Send(will);
  });
  Shows("3.1.2-15", "3.1.2-17", [&] {
    Enter({.client_id = "c", .will = mqtt::Will{"r", "gone", kQos1, true}});
    Close(kOther);
    Wait();
    Subscribe(kSubscriber, "r", 1);
  });
  Shows("3.1.2-14", "3.1.2-16", [&] {
    Enter({.client_id = "c", .will = mqtt::Will{"r", "gone", kQos1}});
    Close(kOther);
    Wait();
    Subscribe(kSubscriber, "r", 1);
    Send(Retained("gone"));
  });
}

}  // namespace dejanet::mqtt_fixture
