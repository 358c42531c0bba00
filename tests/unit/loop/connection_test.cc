#include <memory>
#include <string>

#include "tests/unit/loop/scripted_port.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;
using Events = LoopTest;
using Closing = LoopTest;
using Draining = LoopTest;
using BackPressure = LoopTest;
using Layers = LoopTest;
using Shutdown = LoopTest;
using Memory = LoopTest;

// Logs each event with its own name in front, and then calls `react`.
struct Probe final : Layer {
  Probe(LoopTest& owner, const char* label) : test(&owner), name(label) {}
  Flow OnEvent(const Event& event) override {
    test->Log(name + ":" + std::string(NameOf(event)));
    if (react) react(event);
    return flow;
  }
  void OnRemoved() override {
    test->Log(name + ":removed");
    if (on_removed) on_removed();
  }
  bool Send(std::string_view bytes) override {
    return SendBelow(name + "(" + std::string(bytes) + ")");
  }
  using Layer::Emit;

  LoopTest* test;
  std::string name;
  Flow flow = Flow::kPass;
  std::function<void(const Event&)> react;
  std::function<void()> on_removed;
};

TEST_F(Events, NothingIsWrittenUntilTheConnectionIsUp) {
  Connection& connection = **loop->Connect("peer", 1, *this);
  ASSERT_TRUE(connection.Send("early"));
  EXPECT_EQ(Poll(), "OPEN");
  socket().progress.resolved = true;
  EXPECT_EQ(Poll(), "RESOLVE");
  EXPECT_EQ(socket().written, "");
  socket().progress.connected = true;
  EXPECT_EQ(Poll(), "CONNECT WRITE");
  EXPECT_EQ(socket().written, "early");
}

TEST_F(Events, EachPollAcceptsOneWithTheListenersTag) {
  (*loop->Listen("", 1, *this))->set_tag(7);
  EXPECT_EQ(Poll(), "OPEN");
  react = [](Connection& connection, const Event&) { EXPECT_EQ(connection.tag(), 7); };
  socket().waiting_connections = 2;
  EXPECT_EQ(Poll(), "OPEN ACCEPT");
  EXPECT_EQ(Poll(), "OPEN ACCEPT");
  EXPECT_EQ(loop->connection_count(), 3);
}

TEST_F(Events, AListenerRestsWhileSocketsRunOut) {
  ASSERT_TRUE(loop->Listen("", 1, *this).ok());
  Poll();
  socket().waiting_connections = 1;
  port.refusal = Error::kOutOfSockets;
  EXPECT_EQ(Poll(), "ERROR");
  port.refusal = Error::kNone;
  EXPECT_EQ(Poll(), "");
  PollAt(100);
  EXPECT_EQ(Poll(), "OPEN ACCEPT");
}

TEST_F(Events, APollRunsTimersThenReadsThenWritesThenCloses) {
  Connection& connection = Connected();
  ASSERT_TRUE(loop->AddTimer({}, {}, [this] { Log("timer"); }).ok());
  ASSERT_TRUE(connection.Send("out"));
  EXPECT_EQ(socket().written, "");
  connection.Drain();
  socket().incoming = "in";
  EXPECT_EQ(Poll(), "timer READ WRITE CLOSE");
}

TEST_F(Events, TheClockStandsStillDuringAPoll) {
  Connected();
  socket().incoming = "x";
  react = [&](Connection&, const Event&) {
    port.now += milliseconds(5);
    EXPECT_EQ(loop->now(), Time(milliseconds(10)));
  };
  EXPECT_EQ(PollAt(10), "READ");
}

TEST_F(Events, PollGoesOnlyToThoseThatAsk) {
  Connected();
  Connection& asker = Connected();
  asker.WantPolls(true);
  asker.WantPolls(false);
  asker.WantPolls(true);
  EXPECT_EQ(Poll(), "POLL");
  asker.WantPolls(false);
  EXPECT_EQ(Poll(), "");
}

TEST_F(Layers, SeeEventsBottomUpAndSendsTopDown) {
  Connection& connection = Connected();
  Probe tls(*this, "tls"), ws(*this, "ws");
  connection.PushLayer(tls);
  connection.PushLayer(ws);
  ASSERT_TRUE(connection.Send("hi"));
  EXPECT_EQ(Poll(), "tls:WRITE ws:WRITE WRITE");
  EXPECT_EQ(socket().written, "tls(ws(hi))");
}

TEST_F(Layers, NestedEventsFinishFirst) {
  Probe mqtt(*this, "mqtt");
  Connected().PushLayer(mqtt);
  mqtt.react = [&](const Event&) { mqtt.Emit(event::MqttMessage{}); };
  socket().incoming = "x";
  EXPECT_EQ(Poll(), "mqtt:READ MQTT_MSG READ");
  socket().after_incoming = Error::kEndOfStream;
  EXPECT_EQ(Poll(), "mqtt:CLOSE MQTT_MSG CLOSE mqtt:removed");
}

TEST_F(Layers, MayAbsorbAnythingButClose) {
  Probe tls(*this, "tls");
  tls.flow = Layer::Flow::kAbsorb;
  Connected().PushLayer(tls);
  socket().incoming = "x";
  socket().after_incoming = Error::kEndOfStream;
  EXPECT_EQ(Poll(), "tls:READ");
  EXPECT_EQ(Poll(), "tls:CLOSE CLOSE tls:removed");
}

TEST_F(Layers, OneSwapsItselfOutAndIsRemovedAfterTheEvent) {
  Connection& connection = Connected();
  Probe http(*this, "http"), ws(*this, "ws"), mqtt(*this, "mqtt");
  connection.PushLayer(http);
  connection.PushLayer(mqtt);
  http.react = [&](const Event&) { connection.SwapLayer(http, ws); };
  socket().incoming = "x";
  EXPECT_EQ(Poll(), "http:READ mqtt:READ READ http:removed");
  ASSERT_TRUE(connection.Send("hi"));
  EXPECT_EQ(Poll(), "ws:WRITE mqtt:WRITE WRITE");
  EXPECT_EQ(socket().written, "ws(mqtt(hi))");
}

TEST_F(Layers, OneMayBeStackedAgainOnlyAfterItsRemoval) {
  Connection& connection = Connected();
  Probe first(*this, "first"), second(*this, "second");
  connection.PushLayer(first);
  EXPECT_DEATH(connection.PushLayer(first), "has_had_on_removed");
  connection.SwapLayer(first, second);
  connection.SwapLayer(second, first);
  first.react = [&](const Event&) {
    connection.SwapLayer(first, second);
    connection.SwapLayer(second, first);
  };
  socket().incoming = "x";
  EXPECT_DEATH(Poll(), "has_had_on_removed");
}

TEST_F(Layers, ADestroyedOneLeavesTheStack) {
  Connection& connection = Connected();
  auto lower = std::make_unique<Probe>(*this, "lower");
  Probe upper(*this, "upper");
  connection.PushLayer(*lower);
  connection.PushLayer(upper);
  lower.reset();
  loop.reset();
  EXPECT_EQ(log, "upper:removed");
}

TEST_F(Layers, MayCloseOtherConnectionsAsTheLoopIsDestroyed) {
  Connection& pending = Connected();
  Probe bridge(*this, "bridge");
  Connected().PushLayer(bridge);
  Connection& other = Connected();
  bridge.on_removed = [&] { other.Close(); };
  pending.Close();
  loop.reset();
  EXPECT_EQ(log, "bridge:removed");
  for (const ScriptedSocket& each : port.sockets) EXPECT_TRUE(each.closed);
}

TEST_F(Closing, IsSetBeforeError) {
  ASSERT_TRUE(loop->Connect("peer", 1, *this).ok());
  socket().progress.failure = Error::kRefused;
  react = [](Connection& connection, const Event&) { EXPECT_TRUE(connection.closing()); };
  EXPECT_EQ(Poll(), "OPEN ERROR CLOSE");
}

TEST_F(Closing, KeepOpenOverrulesAnErrorButNotAClose) {
  Connection& connection = Connected();
  react = [](Connection& failed, const Event&) { failed.KeepOpen(); };
  connection.Fail(Error::kProtocol);
  ASSERT_TRUE(connection.Send("alive"));
  EXPECT_EQ(Poll(), "ERROR WRITE");
  connection.Close();
  connection.Fail(Error::kProtocol);
  EXPECT_EQ(Poll(), "ERROR CLOSE");
}

TEST_F(Closing, FailedReadsAndWritesGiveNoError) {
  Connected();
  socket().after_incoming = Error::kReset;
  EXPECT_EQ(Poll(), "CLOSE");
  ASSERT_TRUE(Connected().Send("x"));
  socket().room = 0;
  socket().without_room = Error::kReset;
  EXPECT_EQ(Poll(), "CLOSE");
}

TEST_F(Closing, CloseComesOnceAfterTheSocketIsShutWithUnreadBytes) {
  Connected();
  socket().incoming = "last words";
  socket().after_incoming = Error::kEndOfStream;
  EXPECT_EQ(Poll(), "READ");
  react = [&](Connection& connection, const Event&) {
    EXPECT_TRUE(socket().closed);
    EXPECT_EQ(loop->Find(connection.id()), nullptr);
    EXPECT_EQ(connection.received(), "last words");
    EXPECT_FALSE(connection.Send("x"));
    connection.Close();
    connection.Drain();
    connection.Fail(Error::kProtocol);
  };
  EXPECT_EQ(Poll(), "CLOSE");
  EXPECT_EQ(Poll(), "");
}

TEST_F(Closing, SkipsIoAndDiscardsUnsentBytes) {
  Connection& connection = Connected();
  const ConnectionId id = connection.id();
  ASSERT_TRUE(connection.Send("lost"));
  socket().incoming = "unseen";
  connection.Close();
  EXPECT_EQ(Poll(), "CLOSE");
  EXPECT_EQ(socket().written, "");
  EXPECT_NE(Connected().id(), id);
  EXPECT_EQ(loop->Find(id), nullptr);
}

TEST_F(Closing, AnAbandonedConnectionSaysNothing) {
  Connected().Abandon();
  EXPECT_EQ(Poll(), "");
  EXPECT_TRUE(socket().closed);
}

TEST_F(Draining, ReadsAndWritesUntilAllIsSent) {
  Connection& connection = Connected();
  socket().room = 2;
  ASSERT_TRUE(connection.Send("bye!"));
  connection.Drain();
  EXPECT_EQ(Poll(), "WRITE");
  socket().incoming = "x";
  EXPECT_EQ(Poll(), "READ");
  socket().room = 2;
  EXPECT_EQ(Poll(), "WRITE CLOSE");
  EXPECT_EQ(socket().written, "bye!");
  EXPECT_EQ(loop->timer_count(), 0);
}

TEST_F(Draining, EndsItsStreamAndDiscardsInputUntilThePeerEndsItsOwn) {
  port.can_finish_writing = true;
  Connection& connection = Connected();
  connection.SetFull(true);
  ASSERT_TRUE(connection.Send("bye"));
  connection.Drain();
  EXPECT_EQ(Poll(), "WRITE");
  EXPECT_TRUE(socket().finished_writing);
  EXPECT_FALSE(connection.Send("more"));
  socket().incoming = "late";
  EXPECT_EQ(Poll(), "");
  EXPECT_EQ(socket().incoming, "");
  socket().after_incoming = Error::kEndOfStream;
  react = [](Connection& closed, const Event&) {
    EXPECT_EQ(closed.lifecycle().close_cause(), CloseCause::kDrained);
  };
  EXPECT_EQ(Poll(), "CLOSE");
}

TEST_F(Draining, WaitsForThePeerOnlyUntilItsDeadlineAndOnlyIfItHasWritten) {
  port.can_finish_writing = true;
  Connected().Drain();
  EXPECT_EQ(Poll(), "CLOSE");
  Connection& connection = Connected({.drain_timeout = milliseconds(500)});
  ASSERT_TRUE(connection.Send("bye"));
  connection.Drain();
  EXPECT_EQ(PollAt(0), "WRITE");
  EXPECT_EQ(PollAt(499), "");
  EXPECT_EQ(PollAt(500), "CLOSE");
}

TEST_F(Draining, GivesUpAtItsDeadline) {
  Connection& connection = Connected({.drain_timeout = milliseconds(500)});
  socket().room = 0;
  ASSERT_TRUE(connection.Send("bye"));
  connection.Drain();
  EXPECT_EQ(PollAt(0), "");
  EXPECT_EQ(PollAt(499), "");
  react = [](Connection& closed, const Event&) {
    EXPECT_EQ(closed.lifecycle().close_cause(), CloseCause::kDrainTimeout);
  };
  EXPECT_EQ(PollAt(500), "CLOSE");
}

TEST_F(BackPressure, FullPausesReadsOnly) {
  Connection& connection = Connected();
  connection.SetFull(true);
  socket().incoming = "in";
  ASSERT_TRUE(connection.Send("out"));
  EXPECT_EQ(Poll(), "WRITE");
  EXPECT_FALSE(socket().interest.read);
  connection.SetFull(false);
  Poll();
  EXPECT_EQ(Poll(), "READ");
}

TEST_F(BackPressure, TheReceiveCapPausesWithoutAnError) {
  Connection& connection = Connected({.receive_cap = 4});
  socket().incoming = "abcdefg";
  EXPECT_EQ(Poll(), "READ");
  EXPECT_TRUE(connection.full());
  EXPECT_EQ(Poll(), "");
  connection.Consume(2);
  EXPECT_FALSE(connection.full());
  Poll();
  Poll();
  EXPECT_EQ(connection.received(), "cdef");
}

TEST_F(BackPressure, TheSendCapTakesAllOrNothing) {
  Connection& connection = Connected({.send_cap = 4});
  EXPECT_TRUE(connection.Send("abc"));
  EXPECT_FALSE(connection.Send("de"));
  EXPECT_TRUE(connection.Send("f"));
  Poll();
  EXPECT_EQ(socket().written, "abcf");
}

TEST_F(Shutdown, FreesTimersUnfiredAndClosesWithoutDraining) {
  Connection& connection = Connected();
  Connected();
  ASSERT_TRUE(connection.Send("lost"));
  connection.Drain();
  ASSERT_TRUE(loop->AddTimer({}, {.run_now = true}, [this] { Log("timer"); }).ok());
  react = [&](Connection&, const Event&) { EXPECT_FALSE(loop->Connect("again", 1, *this).ok()); };
  loop->Shutdown();
  EXPECT_EQ(log, "CLOSE CLOSE");
  EXPECT_EQ(port.last_timeout, Duration::zero());
  EXPECT_EQ(port.sockets[0].written, "");
  EXPECT_EQ(loop->timer_count() + loop->connection_count(), 0);
}

TEST_F(Shutdown, DrainingAnotherConnectionIsNoError) {
  Connected();
  const ConnectionId other = Connected().id();
  react = [&](Connection&, const Event&) {
    if (Connection* connection = loop->Find(other)) connection->Drain();
  };
  loop->Shutdown();
  EXPECT_EQ(log, "CLOSE CLOSE");
}

TEST_F(Memory, RunningOutAnywhereIsAnErrorAndLeaksNothing) {
  alignas(8) char memory[4096];
  bool completed = false;
  for (size_t size = 0; size <= sizeof(memory); size += 16) {
    ArenaAllocator arena({memory, size});
    port.memory = &arena;
    loop.emplace(port);
    const Result<Connection*> connection = loop->Connect("peer", 1, *this);
    const Error timer = loop->AddTimer({}, {}, [] {}).error();
    for (const Error error : {connection.error(), timer, loop->EnableWakeup(64)}) {
      EXPECT_TRUE(error == Error::kNone || error == Error::kOutOfMemory);
    }
    if (connection.ok()) {
      socket().progress.connected = true;
      socket().incoming = std::string(300, 'i');
      const bool queued = (*connection)->Send(std::string(300, 'o'));
      std::string events;
      for (int i = 0; i < 10; ++i) events += Poll();
      EXPECT_EQ(socket().written.size(), queued ? 300 : 0);
      EXPECT_EQ(events.find("ERROR CLOSE") == std::string::npos, socket().incoming.empty());
      completed = queued && socket().incoming.empty();
    }
    loop.reset();
    EXPECT_EQ(arena.used(), 0) << size;
  }
  EXPECT_TRUE(completed);
}

TEST_F(Memory, ABurstLargerThanTheArenaIsReadInPieces) {
  alignas(8) char memory[2048];
  ArenaAllocator arena(memory);
  port.memory = &arena;
  loop.emplace(port);
  Connected();
  socket().incoming = std::string(20'000, 'x');
  react = [](Connection& connection, const Event&) { connection.Consume(connection.unread()); };
  for (int i = 0; i < 200; ++i) Poll();
  EXPECT_EQ(socket().incoming.size(), 0);
  EXPECT_FALSE(socket().closed);
  loop.reset();
}

}  // namespace
}  // namespace dejanet
