#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dejanet/sim/c/dejanet.h"
#include "dejanet/sim/task.h"
#include "tests/unit/sim/two_nodes.h"

extern "C" void count_seconds(int* count);  // bare_frame.c

namespace dejanet {
namespace {

struct CHeader : TwoNodes {
  // Runs `body` on the client, where it must come to its end within two minutes.
  void Run(const std::function<void()>& body) {
    bool finished = false;
    Spawn(client, [&](Task&) {
      body();
      finished = true;
    });
    sim.RunFor(seconds(120));
    EXPECT_FALSE(sim.violation().has_value());
    EXPECT_TRUE(finished);
  }
  void ServerSends(Duration delay, const std::string& bytes) {
    sim.After(delay, [this, bytes] { at_server.Send(bytes); });
  }
  static int32_t Connect(uint16_t port = 7) { return dejanet_connect("server", port, 1000); }

  char buffer[8] = {};
};

TEST_F(CHeader, FailuresAreNegativeAndNoDataIsZero) {
  Run([&] {
    EXPECT_EQ(Connect(8), DEJANET_REFUSED);
    EXPECT_EQ(dejanet_connect("nobody", 7, 1000), DEJANET_NO_SUCH_HOST);
    EXPECT_EQ(dejanet_connect("server", 7, 1), DEJANET_TIMED_OUT);
    const int32_t connection = Connect();
    EXPECT_GT(connection, 0);
    EXPECT_EQ(dejanet_receive(connection, buffer, 8, 0), 0);
    EXPECT_EQ(dejanet_receive(connection, buffer, 8, 500), 0);
    EXPECT_EQ(dejanet_receive(connection, buffer, 0, 500), 0);
    EXPECT_EQ(dejanet_send(connection, "", 0, 500), 0);
    server.Crash();
    EXPECT_EQ(dejanet_receive(connection, buffer, 8, DEJANET_FOREVER), DEJANET_CLOSED);
    EXPECT_EQ(dejanet_send(connection, "x", 1, 0), DEJANET_CLOSED);
    dejanet_close(connection);
    EXPECT_EQ(dejanet_send(connection, "x", 1, 0), DEJANET_INVALID);
    EXPECT_EQ(dejanet_receive_all(-1, buffer, 8, 0), DEJANET_INVALID);
  });
}

TEST_F(CHeader, AShortWriteReachesTheCallerAndSentBytesOutliveAClose) {
  Script(Fault::kShortWrite, {2});
  Run([&] {
    const int32_t connection = Connect();
    EXPECT_EQ(dejanet_send(connection, "hello", 5, 0), 2);
    dejanet_close(connection);
  });
  EXPECT_EQ(at_server.got, "he");
}

TEST_F(CHeader, SendingToAFullSocketWaitsForRoomOrItsTimeout) {
  sim.network().SetDefaultLink({.buffer = 4});
  Run([&] {
    const int32_t connection = Connect();
    server.Stall(seconds(5));
    EXPECT_EQ(dejanet_send(connection, "abcdef", 6, 0), 4);
    EXPECT_EQ(dejanet_send(connection, "ef", 2, 0), 0);
    const uint32_t start = dejanet_millis();
    EXPECT_EQ(dejanet_send(connection, "ef", 2, 1000), 0);
    EXPECT_EQ(dejanet_millis() - start, 1000);
    EXPECT_EQ(dejanet_send(connection, "ef", 2, DEJANET_FOREVER), 2);
  });
  EXPECT_EQ(at_server.got, "abcd|ef");
}

TEST_F(CHeader, ReceiveAllJoinsPiecesUntilItsTimeIsUp) {
  ServerSends(seconds(1), "ab");
  ServerSends(seconds(2), "cde");
  Run([&] {
    const int32_t connection = Connect();
    EXPECT_EQ(dejanet_receive_all(connection, buffer, 4, 5000), 4);
    const uint32_t start = dejanet_millis();
    EXPECT_EQ(dejanet_receive_all(connection, buffer + 4, 3, 700), 1);
    EXPECT_EQ(dejanet_millis() - start, 700);
  });
  EXPECT_STREQ(buffer, "abcde");
}

// The monitors would take an acknowledgement that was read ahead for one that the code has seen.
TEST_F(CHeader, OnlyWhatTheCodeAsksForLeavesTheSocket) {
  struct Reads final : TraceObserver {
    void OnTrace(Time, const TraceEvent& event) override {
      if (event.kind == TraceEvent::Kind::kRead) bytes.append(event.bytes);
    }
    std::string bytes;
  };
  Reads& reads = sim.Make<Reads>();
  sim.trace().Observe(reads);
  ServerSends(seconds(1), "abcdef");
  ServerSends(seconds(2), "gh");
  Run([&] {
    EXPECT_EQ(dejanet_receive(Connect(), buffer, 3, 5000), 3);
    dejanet_sleep(5000);
  });
  EXPECT_EQ(reads.bytes, "abc");
}

TEST_F(CHeader, APollingLoopIsCheapAndWakesAsDataArrives) {
  ServerSends(seconds(60), "x");
  Run([&] {
    const int32_t connection = Connect();
    int polls = 0;
    while (dejanet_receive(connection, buffer, 8, 0) == 0) ++polls;
    EXPECT_EQ(dejanet_millis(), 60'001);
    EXPECT_LT(polls, 7000);
  });
}

TEST_F(CHeader, TimePassesInLoopsThatNeverWait) {
  const std::function<void()> calls[] = {[] {}, [] { dejanet_sleep(0); },
                                         [] { dejanet_send(0, "x", 1, 0); }};
  Run([&] {
    for (const std::function<void()>& call : calls) {
      const uint32_t start = dejanet_millis();
      while (dejanet_millis() - start < 100) call();
      EXPECT_EQ(dejanet_millis() - start, 100);
    }
  });
}

TEST_F(CHeader, TheTickWrapFaultReachesTheClockOfItsNodeAlone) {
  std::vector<uint32_t> readings;
  const auto boot = [&](Node& node) {
    Spawn(node, [&](Task&) {
      readings.push_back(dejanet_millis());
      dejanet_sleep(1500);
      readings.push_back(dejanet_millis());
    });
  };
  Script(Fault::kTickWrap, {1000});
  sim.AddNode("old", boot);
  sim.AddNode("new", boot);
  sim.RunFor(seconds(2));
  EXPECT_EQ(readings, (std::vector<uint32_t>{UINT32_MAX - 999, 0, 500, 1500}));
}

TEST_F(CHeader, ACrashEndsCodeThatCannotBeUnwound) {
  int count = 0;
  const auto captured = std::make_shared<int>();
  Node& node = sim.AddNode("bare", [&](Node& booted) {
    Spawn(booted, [&count, captured](Task&) { count_seconds(&count); });
  });
  for (int boots = 1; boots <= 3; ++boots) {
    node.Boot();
    sim.RunFor(milliseconds(2500));
    node.Crash();
    EXPECT_EQ(count, 2 * boots);
    EXPECT_EQ(captured.use_count(), 1);
    EXPECT_EQ(Task::Current(), nullptr);
  }
}

TEST_F(CHeader, ADestructorCannotSayGoodbyeInACrash) {
  int32_t sent = 0;
  Spawn(client, [&](Task&) {
    const int32_t connection = Connect();
    const std::shared_ptr<void> guard(nullptr,
                                      [&](void*) { sent = dejanet_send(connection, "x", 1, 0); });
    dejanet_sleep(DEJANET_FOREVER);
  });
  sim.RunFor(seconds(1));
  client.Crash();
  sim.RunFor(seconds(1));
  EXPECT_EQ(sent, DEJANET_CLOSED);
  EXPECT_EQ(at_server.got, "");
}

TEST_F(CHeader, MemoryIsAlignedAndMayBeFreedInAnyOrder) {
  Run([] {
    void* blocks[] = {dejanet_malloc(1), dejanet_malloc(0), dejanet_malloc(99), dejanet_malloc(3)};
    for (void* block : blocks)
      EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % alignof(std::max_align_t), 0);
    EXPECT_EQ(dejanet_malloc(SIZE_MAX), nullptr);
    for (void* block : {blocks[1], blocks[3], blocks[0], static_cast<void*>(nullptr)})
      dejanet_free(block);
  });
}

TEST_F(CHeader, DrawsComeFromTheSeedAndAFailureEndsTheRun) {
  source.answers["random"] = {42};
  Spawn(client, [](Task&) {
    if (dejanet_random() == 42) dejanet_fail("unlucky", "drew 42");
    ADD_FAILURE() << "the task ran on";
  });
  sim.RunFor(seconds(1));
  ASSERT_TRUE(sim.violation().has_value());
  EXPECT_EQ(sim.violation()->rule, "unlucky");
}

TEST_F(CHeader, ACallOutsideATaskSaysSo) { EXPECT_DEATH(dejanet_millis(), "called_from_a_task"); }

}  // namespace
}  // namespace dejanet
