#include "tests/unit/monitors/statement_evidence.h"

namespace dejanet::mqtt_fixture {

using enum PropertyId;
using std::literals::operator""sv;

void Evidence::ShowRequests() {
  Shows("3.1.4-5", "3.1.4-4", [&] { Knock({.client_id = "c"}); });
  Shows("3.8.4-1", "3.8.4-1", [&] { Ask(kSubscriber, {"u"}); });
  Shows("3.10.4-4", "3.10.4-4", [&] { AskToLeave(kSubscriber, {"t"}); });
  Shows("3.10.4-5", "3.10.4-5", [&] { AskToLeave(kSubscriber, {"u"}); });
  Shows("3.12.4-1", "3.12.4-1", [&] { Read(kSubscriber, Pingreq{}); });
  Shows("2.2.1-6 3.8.4-2", "2.3.1-7 3.8.4-2", [&] {
    Ask(kSubscriber, {"u", {kQos1}});
    Write(kSubscriber, mqtt::Suback{10, "\1"});
    Close(kSubscriber);
  });
  Shows("3.8.4-6", "3.8.4-5", [&] {
    AskForTwo();
    Write(kSubscriber, mqtt::Suback{9, "\0"sv});
  });
  Shows("3.8.4-7", "", [&] {
    Ask(kSubscriber, {"u", {kQos1}});
    Write(kSubscriber, mqtt::Suback{9, "\2"});
  });
  Shows("3.9.3-1", "3.9.3-1", [&] {
    AskForTwo();
    Write(kSubscriber, mqtt::Suback{9, "\1\0"sv});
  });
  Shows("3.11.3-1", "", [&] {
    AskToLeave(kSubscriber, {"t", "u"});
    Write(kSubscriber, mqtt::Unsuback{9, "\x11\0"sv});
  });
  Shows("3.8.4-5", "3.8.4-4", [&] {
    AskForTwo();
    Write(kSubscriber, mqtt::Suback{9, "\0\1"sv});
    Receive(1, "x", "v");
  });
  Shows("", "3.8.3-2", [&] {
    Subscribe(kSubscriber, "u/+", 1);
    Receive(1, "x", "u/1");
  });
  Shows("3.10.4-1,2", "3.10.4-1,2", [&] {
    AskToLeave(kSubscriber, {"t"});
    Write(kSubscriber, mqtt::Unsuback{9, "\0"sv});
    Receive(1, "x");
    Forward(1, "x");
  });
  Shows("3.10.4-6", "3.10.4-6", [&] {
    AskToLeave(kSubscriber, {"u", "t"});
    Write(kSubscriber, mqtt::Unsuback{9, "\x11\0"sv});
    Receive(1, "x");
    Forward(1, "x");
  });
  Shows("3.10.4-3", "3.10.4-3", [&] {
    Receive(1, "x");
    Write(kSubscriber, Message(1, 1, "x"));
    AskToLeave(kSubscriber, {"t"});
    Write(kSubscriber, mqtt::Unsuback{9, "\0"sv});
    Resume();
  });
}

void Evidence::ShowDelivery() {
  Shows("4.1.0-1 4.5.0-1", "4.1.0-2 4.5.0-1", [&] { Receive(1, "x"); });
  Shows("", "3.1.2-5", [&] {
    Close(kSubscriber);
    Receive(1, "x");
    Connect(kSubscriber, "subscriber", {.resumes = true});
  });
  Shows("4.3.2-5", "", [&] {
    Receive(1, "1");
    Forward(1, "1");
    Accept(Dup(Message(1, 7, "2")));
  });
  Shows("4.3.3-12", "", [&] {
    Receive(2, "1");
    Forward(2, "1");
    Receive(2, "2");
  });
  Shows("4.3.3-9", "", [&] {
    Read(kPublisher, Message(2, 7, "x"));
    Write(kPublisher, Pubrec{7, Reason::kQuotaExceeded});
    Receive(2, "y");
  });
  Shows("1.5.4-3", "1.5.3-3", [&] {
    Receive(1, "x", "\uFEFFt");
    Forward(1, "x");
  });
  Shows("4.7.3-4", "4.7.3-4", [&] {
    Receive(1, "x", "T");
    Forward(1, "x", "T");
  });
  Shows("3.3.2-3", "3.3.2-3", [&] {
    Receive(1, "x", "u");
    Forward(1, "x", "u");
  });
  Shows("2.2.1-2", "2.3.1-5", [&] {
    Receive(0, "x");
    monitor_.Wrote(At(), kSubscriber, "\x30\x06\0\x01t\0\x07x"sv);
    Close(kSubscriber);
  });
  Shows("4.3.3-10", "4.3.3-2", [&] {
    Read(kPublisher, Message(2, 7, "x"));
    Write(kPublisher, Pubrec{7});
    Read(kPublisher, Dup(Message(2, 7, "x")));
    Write(kPublisher, Pubrec{7});
    Forward(2, "x");
    Forward(2, "x");
  });
  Shows("4.6.0-5,6", "4.6.0-5", [&] {
    Receive(1, "1");
    Receive(1, "2");
    Forward(1, "2");
    Forward(1, "1");
  });
  Shows("4.7.2-1", "4.7.2-1", [&] {
    Subscribe(kSubscriber, "#", 1);
    Forward(1, "x", "$SYS/t");
  });
  Shows("4.8.2-6", "", [&] {
    Enter({.client_id = "c"});
    Subscribe(kSubscriber, "$share/g/u", 1);
    Subscribe(kOther, "$share/g/u", 1);
    Receive(1, "x", "u");
    Write(kSubscriber, Message(1, 1, "x", "u"));
    Read(kSubscriber, Puback{1, Reason::kUnspecifiedError});
    Send(Message(1, 1, "x", "u"), kOther);
  });
}

void Evidence::ShowSending() {
  Shows("2.2.1-4 4.3.2-1", "2.3.1-4", [&] {
    Receive(1, "1");
    Receive(1, "2");
    Write(kSubscriber, Message(1, 1, "1"));
    Write(kSubscriber, Message(1, 1, "2"));
  });
  Shows("4.3.3-1", "", [&] {
    Receive(2, "x");
    Write(kSubscriber, Message(2, 1, "x"));
    Receive(2, "y");
    Write(kSubscriber, Message(2, 1, "y"));
  });
  Shows("3.3.1-1", "3.3.1-1", [&] {
    Receive(2, "x");
    Write(kSubscriber, Message(2, 1, "x"));
    Resume();
    Write(kSubscriber, Message(2, 1, "x"));
  });
  Shows("3.3.1-3 4.3.2-2", "3.3.1-3", [&] {
    Accept(Dup(Message(1, 1, "x")));
    Send(Dup(Message(1, 1, "x")));
  });
  Shows("4.3.3-2", "", [&] {
    Receive(2, "x");
    Write(kSubscriber, Dup(Message(2, 1, "x")));
  });
  Shows("4.3.2-3 4.4.0-1", "4.3.2-1 4.4.0-1", [&] {
    Receive(1, "x");
    Write(kSubscriber, Message(1, 1, "x"));
    Resume();
  });
  Shows("4.3.3-4", "4.3.3-1", [&] {
    Receive(2, "x");
    Write(kSubscriber, Message(2, 1, "x"));
    Read(kSubscriber, Pubrec{1});
  });
  Shows("4.3.3-5", "", [&] {
    Receive(2, "x");
    Write(kSubscriber, Message(2, 1, "x"));
    Read(kSubscriber, Pubrec{1});
    Write(kSubscriber, Pubrel{1});
    Resume();
  });
  Shows("4.3.3-7", "", [&] {
    Read(kPublisher, With(Message(2, 7, "x"), One(kMessageExpiryInterval, 2)));
    Write(kPublisher, Pubrec{7});
    Write(kSubscriber, With(Message(2, 1, "x"), One(kMessageExpiryInterval, 2)));
    now_ += 10s;
    Resume();
  });
  Shows("4.8.2-4", "", [&] {
    Subscribe(kSubscriber, "$share/g/u", 2);
    Receive(2, "x", "u");
    Write(kSubscriber, Message(2, 1, "x", "u"));
    Resume();
  });
  Shows("", "4.6.0-6", [&] {
    Receive(2, "1");
    Receive(2, "2");
    Write(kSubscriber, Message(2, 1, "1"));
    Write(kSubscriber, Message(2, 2, "2"));
    Read(kSubscriber, Pubrec{1});
    Read(kSubscriber, Pubrec{2});
    Write(kSubscriber, Pubrel{2});
    Write(kSubscriber, Pubrel{1});
  });
  Shows("4.3.3-3", "", [&] {
    Receive(2, "x");
    Write(kSubscriber, Message(2, 1, "x"));
    Write(kSubscriber, Pubrel{1});
  });
  Shows(
      "4.3.3-6", "",
      [&] {
        Receive(2, "x");
        Write(kSubscriber, Message(2, 1, "x"));
        Read(kSubscriber, Pubrec{1});
        Write(kSubscriber, Pubrel{1});
        Resume();
        Write(kSubscriber, Dup(Message(2, 1, "x")));
      },
      /*and_then=*/"duplicate-or-invented");
}

void Evidence::ShowReceiving() {
  Shows("3.3.4-1 4.3.2-4", "3.3.4-1 4.3.2-2", [&] { Read(kPublisher, Message(1, 1, "x", "u")); });
  Shows("", "3.3.5-2", [&] { Read(kPublisher, Message(1, 1, "x", "$SYS/u")); });
  Shows("4.3.3-8", "", [&] { Read(kPublisher, Message(2, 1, "x", "u")); });
  Shows("4.3.3-11,13", "", [&] {
    Read(kPublisher, With(Message(2, 1, "x", "u"), One(kMessageExpiryInterval, 1)));
    Write(kPublisher, Pubrec{1});
    Wait();
    Read(kPublisher, Pubrel{1});
  });
  Shows("2.2.1-5", "2.3.1-6", [&] {
    Receive(1, "x", "u");
    Write(kPublisher, Puback{8});
  });
}

void Evidence::ShowForwarding() {
  Shows("3.8.4-8", "3.8.4-6", [&] {
    Receive(1, "x");
    Forward(2, "x");
  });
  Shows("3.8.4-3", "", [&] {
    Subscribe(kSubscriber, "t", 1);
    Receive(2, "x");
    Forward(2, "x");
  });
  Shows("3.3.4-2", "3.3.5-1", [&] {
    Subscribe(kSubscriber, "+", 1);
    Receive(2, "x");
    Forward(1, "x");
  });
  Shows("4.8.2-3", "", [&] {
    Subscribe(kSubscriber, "$share/g/u", 1);
    Receive(2, "x", "u");
    Forward(2, "x", "u");
  });
  Shows("3.8.3-3", "", [&] {
    Grant(kPublisher, {"u", {.qos = kQos1, .no_local = true}});
    Receive(1, "x", "u");
    Send(Message(1, 1, "x", "u"), kPublisher);
  });
  Shows("3.3.4-3", "", [&] {
    Grant(kSubscriber, {"u", {kQos1}}, One(kSubscriptionIdentifier, 1));
    Receive(1, "x", "u");
    Forward(1, "x", "u");
  });
  const auto overlap = [&] {
    Grant(kSubscriber, {"u", {kQos1}}, One(kSubscriptionIdentifier, 1));
    Grant(kSubscriber, {"u/#", {kQos1}}, One(kSubscriptionIdentifier, 2));
    Receive(1, "x", "u");
    Send(With(Message(1, 1, "x", "u"), One(kSubscriptionIdentifier, 1)));
  };
  Shows("3.3.4-4", "", overlap);
  Shows("3.3.4-5", "", [&] {
    overlap();
    Forward(1, "x", "u");
  });
  const std::pair<const char*, mqtt::Properties> contents[] = {
      {"3.3.2-4", Number(kPayloadFormatIndicator, 1)},
      {"3.3.2-15", Text(kResponseTopic, "r")},
      {"3.3.2-16", Text(kCorrelationData, "c")},
      {"3.3.2-17", NewList().AddUser("k", "1").properties()},
      {"3.3.2-20", Text(kContentType, "c")}};
  mqtt::Publish publish = Message(1, 1, "x");
  for (const auto& [id, properties] : contents) {
    publish.properties = properties;
    Shows(id, "", [&] {
      Accept(publish);
      Forward(1, "x");
    });
  }
  Shows("3.3.2-18", "", [&] {
    publish.properties = NewList().AddUser("k", "1").AddUser("k", "2").properties();
    Accept(publish);
    publish.properties = NewList().AddUser("k", "2").AddUser("k", "1").properties();
    Send(publish);
  });
  Shows("3.3.2-5", "", [&] {
    Accept(With(publish, One(kMessageExpiryInterval, 1)));
    now_ += 10s;
    Send(With(publish, One(kMessageExpiryInterval, 1)));
  });
  Shows("3.3.2-6", "", [&] {
    Accept(With(publish, One(kMessageExpiryInterval, 60)));
    now_ += 10s;
    Send(With(publish, One(kMessageExpiryInterval, 60)));
  });
}

void Evidence::ShowRetaining() {
  using enum mqtt::RetainHandling;
  const auto retain = [&](std::string_view payload) {
    Accept(Retained(payload));
    Wait();
  };
  Shows("3.3.1-5,9", "3.3.1-5,6", [&] {
    retain("x");
    Subscribe(kSubscriber, "r", 1);
  });
  Shows("", "3.1.2-7", [&] {
    retain("x");
    Close(kPublisher);
    Enter({.client_id = "publisher"});
    Subscribe(kSubscriber, "r", 1);
  });
  Shows("3.8.4-4", "3.8.4-3", [&] {
    retain("x");
    Subscribe(kSubscriber, "r", 1);
    Send(Retained("x"));
    Subscribe(kSubscriber, "r", 1);
  });
  Shows("3.3.1-6", "3.3.1-10", [&] {
    retain("x");
    retain("");
    Subscribe(kSubscriber, "r", 1);
    Send(Retained("x"));
  });
  Shows("3.3.1-7", "3.3.1-11", [&] {
    retain("");
    Subscribe(kSubscriber, "r", 1);
    Send(Retained(""));
  });
  Shows("3.3.1-8", "3.3.1-12", [&] {
    Receive(1, "x", "r");
    Wait();
    Subscribe(kSubscriber, "r", 1);
    Send(Retained("x"));
  });
  Shows("", "3.3.1-7", [&] {
    retain("old");
    Read(kPublisher, mqtt::Publish{.topic = "r", .payload = "new", .retain = true});
    Wait();
    Subscribe(kSubscriber, "r", 1);
    Write(kSubscriber, mqtt::Publish{.topic = "r", .payload = "new", .retain = true});
    Send(Retained("old"));
  });
  Shows("3.3.1-10", "", [&] {
    retain("x");
    Subscribe(kSubscriber, "r", 1);
    Send(Retained("x"));
    Grant(kSubscriber, {"r", {.qos = kQos1, .retain_handling = kSendIfNew}});
    Send(Retained("x"));
  });
  Shows("3.3.1-11", "", [&] {
    retain("x");
    Grant(kSubscriber, {"r", {.qos = kQos1, .retain_handling = kDoNotSend}});
    Send(Retained("x"));
  });
  Shows("", "3.3.1-8", [&] {
    retain("x");
    Subscribe(kSubscriber, "r", 1);
    Forward(1, "x", "r");
  });
  Shows("3.3.1-12", "3.3.1-9", [&] {
    Subscribe(kSubscriber, "r", 1);
    Wait();
    Accept(Retained("x"));
    Send(Retained("x"));
  });
  Shows("3.3.1-13", "", [&] {
    Grant(kSubscriber, {"r", {.qos = kQos1, .retain_as_published = true}});
    Wait();
    Accept(Retained("x"));
    Forward(1, "x", "r");
  });
}

}  // namespace dejanet::mqtt_fixture
