#include <memory>
#include <string>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/deque.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/core/port/tick_extender.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

class InArena : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(arena().used(), 0); }
  ArenaAllocator& arena() { return arena_; }

 private:
  alignas(8) char memory_[256];
  ArenaAllocator arena_{memory_};
};

TEST_F(InArena, RefusesWhatDoesNotFit) {
  EXPECT_EQ(arena().Allocate(257), nullptr);
  EXPECT_EQ(arena().Allocate(SIZE_MAX), nullptr);
  void* all = arena().Allocate(256);
  ASSERT_NE(all, nullptr);
  EXPECT_EQ(arena().Allocate(0), nullptr);
  arena().Free(all, 256);
  EXPECT_EQ(arena().peak(), 256);
}

TEST_F(InArena, MergesAFreedBlockWithBothNeighbours) {
  void* blocks[4];
  for (void*& block : blocks) block = arena().Allocate(64);
  arena().Free(blocks[0], 64);
  arena().Free(blocks[2], 64);
  EXPECT_EQ(arena().Allocate(128), nullptr);
  arena().Free(blocks[1], 64);
  EXPECT_EQ(arena().Allocate(192), blocks[0]);
  arena().Free(blocks[0], 192);
  arena().Free(blocks[3], 64);
}

TEST_F(InArena, ContainersThatCannotGrowKeepTheirItems) {
  Vector<int> vector(arena());
  Deque<int> deque(arena());
  while (vector.PushBack(static_cast<int>(vector.size()))) continue;
  while (deque.PushBack(static_cast<int>(deque.size()))) continue;
  ASSERT_GE(vector.size(), 16);
  ASSERT_GE(deque.size(), 4);
  for (size_t i = 0; i < vector.size(); ++i) EXPECT_EQ(vector[i], i);
  for (size_t i = 0; i < deque.size(); ++i) EXPECT_EQ(deque[i], i);
}

TEST_F(InArena, BufferSlidesWhenItCannotGrow) {
  Buffer buffer(arena());
  ASSERT_TRUE(buffer.Append(std::string(200, 'a')));
  EXPECT_FALSE(buffer.Append("b"));
  EXPECT_EQ(buffer.Reserve(SIZE_MAX), nullptr);
  buffer.Consume(2);
  ASSERT_TRUE(buffer.Append("bc"));
  EXPECT_EQ(buffer.view(), std::string(198, 'a') + "bc");
}

TEST(Buffer, StaysSmallWhileBytesFlowThrough) {
  Buffer buffer(Heap());
  ASSERT_TRUE(buffer.Append("backlog"));
  for (int i = 0; i < 10'000; ++i) {
    ASSERT_TRUE(buffer.Append("backlog"));
    buffer.Consume(7);
  }
  EXPECT_EQ(buffer.view(), "backlog");
  EXPECT_LE(buffer.capacity(), 64);
}

TEST(Containers, ReleaseWhatTheyRemove) {
  const auto item = std::make_shared<int>();
  Vector<std::shared_ptr<int>> vector(Heap());
  Deque<std::shared_ptr<int>> deque(Heap());
  for (int i = 0; i < 5; ++i) ASSERT_TRUE(vector.PushBack(item) && deque.PushBack(item));
  vector.Erase(1);
  vector.PopBack();
  deque.Erase(2);
  deque.PopFront();
  EXPECT_EQ(item.use_count(), 7);
  vector.Truncate(0);
  deque.Clear();
  EXPECT_EQ(item.use_count(), 1);
}

Time At(int64_t ms) { return Time(milliseconds(ms)); }

template <class... Values>
std::string Encoded(Time now, const Values&... values) {
  Buffer out(Heap());
  StateEncoder(out, now).Add(values...);
  return std::string(out.view());
}

TEST(StateEncoder, WritesTimesRelativeToNow) {
  EXPECT_EQ(Encoded(At(0), At(5)), Encoded(At(100), At(105)));
  EXPECT_NE(Encoded(At(10), At(15)), Encoded(At(10), At(5)));
  EXPECT_EQ(Encoded(At(0), kNever), Encoded(At(100), kNever));
  EXPECT_NE(Encoded(At(0), kNever), Encoded(At(0), At(0)));
}

TEST(StateEncoder, KeepsNeighboursApart) {
  EXPECT_NE(Encoded({}, "ab", "c"), Encoded({}, "a", "bc"));
  EXPECT_NE(Encoded({}, 128), Encoded({}, 0, 1));
  EXPECT_NE(Encoded({}, -1), Encoded({}, INT64_MAX));
}

TEST(Time, AfterSaturates) {
  EXPECT_EQ(After(At(1), milliseconds(2)), At(3));
  EXPECT_EQ(After(At(1), kForever), kNever);
}

TEST(TickExtender, GoesOnAcrossWraps) {
  constexpr int64_t kWrap = int64_t{1} << 32;
  TickExtender ticks;
  EXPECT_EQ(ticks.Extend(UINT32_MAX), At(kWrap - 1));
  EXPECT_EQ(ticks.Extend(0), At(kWrap));
  EXPECT_EQ(ticks.Extend(UINT32_MAX - 1), At(2 * kWrap - 2));
  EXPECT_EQ(ticks.Extend(5), At(2 * kWrap + 5));
}

}  // namespace
}  // namespace dejanet
