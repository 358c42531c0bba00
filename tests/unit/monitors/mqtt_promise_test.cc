// A named promise has its effect alone, for a party that is otherwise held to the standard.

#include <string>

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class Promised : public Conformance {
 protected:
  // `play(promises)` breaks `rule` if, and only if, they include `promise`.
  void ExpectOnlyWith(Promise promise, std::string_view rule, auto play) {
    Promises others;
    for (int i = 0; i < static_cast<int>(Promise::kCount); ++i) {
      if (static_cast<Promise>(i) != promise) others.Add(static_cast<Promise>(i));
    }
    play(others);
    EXPECT_EQ(Found(), "");
    play(Promises{promise});
    EXPECT_EQ(Found(), rule);
  }
};

TEST_F(Promised, PreciseTimers) {
  ExpectOnlyWith(Promise::kPreciseTimers, "connection-left-open", [&](Promises promises) {
    Start({.promises = promises});
    Write(kSubscriber, Disconnect{Reason::kServerBusy});
    now_ += 1500ms;
    Expel(kSubscriber);
  });
}

TEST_F(Promised, StrictParsing) {
  ExpectOnlyWith(Promise::kStrictParsing, "violation-tolerated", [&](Promises promises) {
    StartClient({.promises = promises});
    Read(0, Connack{});
    now_ += 1min;
    Expel(0);
  });
}

TEST_F(Promised, KeepsHealthyConnections) {
  ExpectOnlyWith(Promise::kKeepsHealthyConnections, "keepalive-too-early", [&](Promises promises) {
    Start({.promises = promises});
    Write(kSubscriber, Disconnect{Reason::kKeepAliveTimeout});
  });
}

TEST_F(Promised, ExactWindow) {
  ExpectOnlyWith(Promise::kExactWindow, "window-overrun", [&](Promises promises) {
    Start({.promises = promises, .window = {.max_inflight_messages = 1}});
    Receive(1, "a");
    Receive(1, "b");
    Write(kSubscriber, Message(1, 1, "a"));
    Write(kSubscriber, Message(1, 2, "b"));
  });
}

TEST_F(Promised, FillsWindow) {
  ExpectOnlyWith(Promise::kFillsWindow, "slot-leak", [&](Promises promises) {
    Start({.promises = promises});
    Receive(1, "a");
    Receive(1, "b");
    Write(kSubscriber, Message(1, 1, "a"));
    monitor_.Settled(At());
  });
}

TEST_F(Promised, OrderlyResends) {
  version_ = mqtt::Version::k311;
  ExpectOnlyWith(Promise::kOrderlyResends, "resend-while-connected", [&](Promises promises) {
    Start({.promises = promises});
    Receive(1, "a");
    Write(kSubscriber, Message(1, 1, "a"));
    Write(kSubscriber, Dup(Message(1, 1, "a")));
  });
}

TEST_F(Promised, ActsOnReceipt) {
  ExpectOnlyWith(Promise::kActsOnReceipt, "duplicate-or-invented", [&](Promises promises) {
    Start({.promises = promises});
    Receive(1, "a", "u");
    Subscribe(kSubscriber, "u", 1);
    Forward(1, "a", "u");
  });
}

TEST_F(Promised, OrderlyTakeover) {
  ExpectOnlyWith(Promise::kOrderlyTakeover, "duplicate-or-invented", [&](Promises promises) {
    Start({.promises = promises});
    Close(kSubscriber);
    for (const uint32_t socket : {kOther, kOther + 1}) {
      monitor_.Opened(At(), socket);
      Read(socket, mqtt::Connect{.clean_start = false, .client_id = "subscriber"});
    }
    for (const uint32_t socket : {kOther, kOther + 1}) Write(socket, Connack{true});
    Write(kOther + 1, Message(0, 0, "invented"));
  });
}

TEST_F(Promised, RefusesOnlyAtLimits) {
  ExpectOnlyWith(Promise::kRefusesOnlyAtLimits, "message-reordered", [&](Promises promises) {
    Start({.promises = promises});
    Read(kPublisher, Message(1, 1, "a"));
    Read(kPublisher, Message(1, 2, "b"));
    Close(kPublisher);
    Forward(1, "b");
    Forward(1, "a");
  });
}

TEST_F(Promised, RateLimits) {
  ExpectOnlyWith(Promise::kRateLimits, "limit-too-strict", [&](Promises promises) {
    Start({.promises = promises});
    monitor_.LimitsUpdated(At(), 0, {.connection_messages = {.tokens = 10}});
    now_ += 1min;
    Read(kPublisher, Message(1, 1, "a"));
    Write(kPublisher, Puback{1, Reason::kQuotaExceeded});
  });
}

TEST_F(Promised, ReportsDrops) {
  ExpectOnlyWith(Promise::kReportsDrops, "message-lost", [&](Promises promises) {
    Start({.promises = promises, .window = {.max_queued_messages = 1}});
    for (const char* payload : {"a", "b"}) Receive(1, payload);
    monitor_.Settled(At());
  });
}

TEST_F(Promised, NoHiddenStore) {
  ExpectOnlyWith(Promise::kNoHiddenStore, "session-invented", [&](Promises promises) {
    Start({.promises = promises});
    monitor_.Crashed(At());
    monitor_.Started(At());
    Connect(kOther, "stranger", {.resumes = true});
  });
}

TEST_F(Promised, Backoff) {
  ExpectOnlyWith(Promise::kBackoff, "backoff-too-short", [&](Promises promises) {
    monitor_ = {};
    JudgeClient({.promises = promises});
    monitor_.AttemptStarted(At());
    monitor_.AttemptFailed(At());
    monitor_.AttemptStarted(At());
  });
}

TEST_F(Promised, PingsEveryInterval) {
  ExpectOnlyWith(Promise::kPingsEveryInterval, "ping-late", [&](Promises promises) {
    StartClient({.promises = promises}, /*keepalive=*/10);
    Write(0, Pingreq{});
    now_ += 1min;
    monitor_.Settled(At());
  });
}

TEST_F(Promised, EnforcesLimits) {
  for (const uint16_t keepalive : {0, 11}) {
    ExpectOnlyWith(Promise::kEnforcesLimits, "limit-ignored", [&](Promises promises) {
      Start();
      JudgeBroker({.promises = promises, .max_keepalive = 10s});
      Admit(kOther, {.keepalive = keepalive, .client_id = "c"});
    });
  }
  ExpectOnlyWith(Promise::kEnforcesLimits, "limit-ignored", [&](Promises promises) {
    Start({.promises = promises, .max_payload_size = 3});
    Admit(kOther, {.client_id = "c", .will = mqtt::Will{.topic = "w", .payload = "four"}});
  });
}

TEST_F(Promised, ALimitIsMetByAServerKeepAliveOrCameTooLate) {
  const BrokerPromise limited{
      .promises = {Promise::kEnforcesLimits}, .max_payload_size = 3, .max_keepalive = 10s};
  JudgeBroker(limited);
  monitor_.Opened(At(), 0);
  Read(0, mqtt::Connect{.client_id = "a", .will = mqtt::Will{.topic = "w", .payload = "two"}});
  Write(0, Connack{.properties = One(PropertyId::kServerKeepAlive, 10).properties()});

  JudgeBroker({.promises = limited.promises});
  monitor_.Opened(At(), 1);
  Read(1, mqtt::Connect{.client_id = "b", .will = mqtt::Will{.topic = "w", .payload = "four"}});
  JudgeBroker(limited);
  Write(1, Connack{});
  EXPECT_EQ(Found(), "");
}

TEST_F(Promised, ConnectTimeout) {
  Start({.connect_timeout = 5s});
  monitor_.Opened(At(), kOther);
  now_ += 5s;
  EXPECT_EQ(FoundOnSettling(), "");
  now_ += 5s;
  EXPECT_EQ(FoundOnSettling(), "limit-ignored");

  Start();
  monitor_.Opened(At(), kOther);
  now_ += 1h;
  EXPECT_EQ(FoundOnSettling(), "");
}

TEST_F(Promised, ObeysConnackAtOnce) {
  ExpectOnlyWith(Promise::kObeysConnackAtOnce, "feature-unavailable", [&](Promises promises) {
    StartClient({.promises = promises, .reports_application_events = false}, /*keepalive=*/0,
                One(PropertyId::kMaximumQos, 0));
    Write(0, Message(1, 1, "a"));
  });
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
