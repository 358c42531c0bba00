#include "dejanet/core/mqtt/session_records.h"

#include <gtest/gtest.h>

#include <chrono>
#include <random>
#include <string>

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;

struct Windows {
  Windows(uint16_t window, std::string_view records, Duration wall_offset = {})
      : outbound(Heap(), {.max_inflight_messages = window}) {
    SessionReader reader(Heap(), wall_offset);
    while (!records.empty()) {
      Record record = Record::Take(records);
      if (record.type() == kMessageRecord) {
        EXPECT_EQ(reader.RestoreMessage(record), Error::kNone);
      } else {
        EXPECT_EQ(record.Number(), 7);
        EXPECT_EQ(reader.RestoreWindows(record, outbound, inbound), Error::kNone);
      }
    }
    EXPECT_EQ(outbound.FinishRestoring(), Error::kNone);
  }

  // All that a new connection would see, with the ids that new messages would take.
  std::string Future(Time now) const {
    OutboundWindow copy = outbound;
    copy.set_limits({.max_inflight_messages = 0});
    Buffer bytes(Heap());
    copy.Resume({});
    for (int i = 0; i < 5; ++i) {
      (void)copy.Push({.message = *Message::Create(Heap(), "new", ""), .qos = Qos::kExactlyOnce});
    }
    while (const Outgoing* next = copy.Peek()) {
      if (next->qos == Qos::kAtMostOnce) {
        copy.Discard();
      } else {
        copy.WriteNext(now, bytes);
      }
    }
    for (uint16_t id = 1; id < 9; ++id) (void)bytes.Append(inbound.Holds(id) ? "1" : "0");
    return std::string(bytes.view());
  }

  void Act(std::minstd_rand& random, Time now, WindowLog* log) {
    const auto id = static_cast<uint16_t>(1 + random() % 4);
    const uint64_t lot = random() % 200;
    Buffer bytes(Heap());
    if (lot < 80) {
      (void)outbound.Push({.message = *Message::Create(Heap(), "t", std::to_string(random())),
                           .qos = static_cast<Qos>(random() % 3),
                           .retain = id == 1,
                           .subscription_id = id,
                           .expiry = id < 3 ? kNever : now + seconds(random() % 20)},
                          log);
    } else if (lot < 110) {
      outbound.WriteNext(now, bytes, log);
    } else if (lot < 120) {
      outbound.OnPuback(id, log);
    } else if (lot < 135) {
      outbound.OnPubrec(id, log);
    } else if (lot < 150) {
      outbound.OnPubcomp(id, log);
    } else if (lot < 160) {
      outbound.TakeExpired(now, log);
    } else if (lot < 170) {
      if (outbound.Peek() != nullptr) outbound.Discard(log);
    } else if (lot < 180) {
      outbound.Resume({});
    } else if (lot < 182) {
      outbound.Suspend();
      outbound.ForgetSession([](const Outgoing& /*lost*/) {}, log);
      inbound.Clear(log);
    } else if (lot < 192) {
      inbound.Admit(Qos::kExactlyOnce, id, log);
    } else {
      inbound.Release(id, log);
    }
  }

  OutboundWindow outbound;
  InboundWindow inbound{Heap()};
};

TEST(SessionRecords, TheLogAndASnapshotBothRebuildTheWindowsOnANewClock) {
  for (int seed = 1; seed <= 100; ++seed) {
    std::minstd_rand random(seed);
    Windows windows(3, "");
    RecordBuffer log(Heap());
    SessionWriter writer(log, seconds(1000));
    Time now;
    for (int step = 1; step <= 200; ++step) {
      windows.Act(random, now += seconds(1), writer.For(7));
      if (step % 20 != 0) continue;
      RecordBuffer snapshot(Heap());
      SessionWriter saver(snapshot, seconds(1000));
      windows.outbound.Save(*saver.For(7));
      windows.inbound.Save(saver);
      for (const RecordBuffer* records : {&log, &snapshot}) {
        ASSERT_EQ(Windows(3, records->bytes(), seconds(1500)).Future(now - seconds(500)),
                  windows.Future(now))
            << "seed " << seed << ", step " << step;
      }
    }
  }
}

TEST(SessionRecords, FiveInFlightReloadedIntoAWindowOfThreeLeaveTwoWaiting) {
  Windows before(5, "");
  RecordBuffer log(Heap());
  SessionWriter writer(log, {});
  Buffer bytes(Heap());
  before.outbound.Resume({});
  const Outgoing outgoing{.message = *Message::Create(Heap(), "t", "once"),
                          .qos = Qos::kExactlyOnce};
  for (int i = 0; i < 5; ++i) {
    ASSERT_EQ(before.outbound.Push(outgoing, writer.For(7)), Error::kNone);
    before.outbound.WriteNext({}, bytes, &writer);
  }
  EXPECT_EQ(log.bytes().find("once"), log.bytes().rfind("once"));
  Windows after(3, log.bytes());
  after.outbound.Resume({});
  while (after.outbound.Peek() != nullptr) after.outbound.WriteNext({}, bytes);
  EXPECT_EQ(after.outbound.inflight(), 3);
  EXPECT_EQ(after.outbound.unacknowledged(), 5);
}

}  // namespace
}  // namespace dejanet::mqtt
