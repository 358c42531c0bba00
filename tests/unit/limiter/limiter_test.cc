#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "dejanet/core/limiter/limiters.h"
#include "dejanet/core/limiter/rate_text.h"
#include "dejanet/core/limiter/thread_safe_bucket.h"
#include "dejanet/core/limiter/token_bucket.h"

namespace dejanet {
namespace {

using std::chrono_literals::operator""ns;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""h;
using ::testing::HasSubstr;

constexpr Time kStart{1000s};

TEST(RateText, ReadsAmountsAndIntervals) {
  EXPECT_EQ(*ParseRate("10"), (Rate{10, 1000ms}));
  EXPECT_EQ(*ParseRate("10/m"), (Rate{10, 60000ms}));
  EXPECT_EQ(*ParseRate("5KB/2s"), (Rate{5120, 2000ms}));
  EXPECT_EQ(*ParseRate("\t2Gb/3D \r"), (Rate{uint64_t{2} << 30, 72h}));
  EXPECT_EQ(*ParseRate("7b/250ms"), (Rate{7, 250ms}));
  EXPECT_FALSE(ParseRate(" Infinity ")->is_set());
  EXPECT_FALSE(ParseBurst("0")->is_set());
  EXPECT_EQ(FormatRate({5120, 120s}), "5120/2m");
}

TEST(RateText, NamesWhatIsWrong) {
  const auto error = [](const char* text) { return ParseRate(text).status().ToString(); };
  EXPECT_THAT(error("0/s"), HasSubstr("would allow nothing"));
  EXPECT_THAT(error("10/0s"), HasSubstr("interval of zero"));
  EXPECT_THAT(error("99999999999999999999999"), HasSubstr("too large"));
  EXPECT_THAT(error("17179869184gb"), HasSubstr("too large"));
  EXPECT_THAT(error("1/999999999999d"), HasSubstr("too long"));
  for (const char* text : {"1.5/s", "", "-1", "/s", "kb", "1 /s"}) {
    EXPECT_THAT(error(text), HasSubstr("whole number")) << text;
  }
  for (const char* text : {"10/5", "10/", "10/s/s", "10/week"}) {
    EXPECT_THAT(error(text), HasSubstr("must end in")) << text;
  }
  EXPECT_FALSE(ParseBurst("infinity").ok());
}

TEST(TokenBucket, IsUnlimitedWithoutARateWhateverTheBurst) {
  TokenBucket bucket({.burst = {1, 1s}}, kStart);
  EXPECT_TRUE(bucket.Take(UINT64_MAX, kStart));
  EXPECT_TRUE(bucket.Take(UINT64_MAX, kStart));
}

TEST(TokenBucket, RefillsContinuouslyUpToItsCapacity) {
  TokenBucket bucket({.rate = {10, 1s}}, kStart);
  EXPECT_TRUE(bucket.Take(10, kStart));
  EXPECT_EQ(bucket.ReadyAt(1, kStart), kStart + 100ms);
  EXPECT_FALSE(bucket.Take(1, kStart + 100ms - 1ns));
  EXPECT_TRUE(bucket.Take(1, kStart + 100ms));
  EXPECT_EQ(bucket.Available(kStart + 1h), 10);
}

TEST(TokenBucket, LosesNoFraction) {
  TokenBucket bucket({.rate = {3, 1s}}, kStart);
  int taken = 0;
  for (Time now = kStart; now <= kStart + 70s; now += 7ms) taken += bucket.Take(1, now) ? 1 : 0;
  EXPECT_EQ(taken, 3 + 3 * 70);
}

TEST(TokenBucket, SpendsTheBurstLastAndRenewsItWhole) {
  TokenBucket bucket({.rate = {2, 1h}, .burst = {5, 1min}}, kStart);
  EXPECT_EQ(bucket.Take(1, kStart)->burst, 0);
  EXPECT_EQ(bucket.Take(3, kStart)->burst, 2);
  EXPECT_FALSE(bucket.Take(4, kStart));
  EXPECT_EQ(bucket.Available(kStart + 59s), 3);
  EXPECT_EQ(bucket.ReadyAt(4, kStart), kStart + 1min);
  EXPECT_TRUE(bucket.Take(5, kStart + 90s));
  EXPECT_EQ(bucket.ReadyAt(1, kStart + 90s), kStart + 150s);
}

TEST(TokenBucket, GivesCreditOnlyWhenAskedAndFull) {
  TokenBucket bucket({.rate = {10, 1s}, .burst = {5, 1min}}, kStart);
  EXPECT_FALSE(bucket.Take(16, kStart + 1h));
  EXPECT_TRUE(bucket.Take(1, kStart + 1h));
  EXPECT_FALSE(bucket.Take(35, kStart + 1h, Oversize::kOverdraw));
  const Time full = bucket.ReadyAt(35, kStart + 1h);
  EXPECT_EQ(full, kStart + 1h + 100ms);
  EXPECT_TRUE(bucket.Take(35, full, Oversize::kOverdraw));
  EXPECT_EQ(bucket.ReadyAt(1, full), full + 2100ms);
}

TEST(TokenBucket, NeitherGainsNorStallsWhenTheClockStepsBack) {
  TokenBucket bucket({.rate = {1, 1s}, .burst = {1, 1min}}, kStart);
  EXPECT_TRUE(bucket.Take(2, kStart));
  EXPECT_FALSE(bucket.Take(1, kStart - 500s));
  EXPECT_TRUE(bucket.Take(1, kStart - 499s));
  EXPECT_TRUE(bucket.Take(2, kStart - 440s));
}

TEST(TokenBucket, SurvivesTheLargestValues) {
  TokenBucket bucket({.rate = {Rate::kMaxTokens, kForever}}, Time::min());
  EXPECT_TRUE(bucket.Take(UINT64_MAX, Time::max(), Oversize::kOverdraw));
  EXPECT_EQ(bucket.ReadyAt(1, kStart), kNever);
}

class LimitersTest : public ::testing::Test {
 protected:
  bool Charge(LimiterId id, uint64_t count, ClientBuckets& client, Time now = kStart) {
    return limiters_.Charge({{{id, count}}}, client, now);
  }

  Limiters limiters_;
  LimiterId zone_ = limiters_.Define("zone", "messages", Sharing::kShared);
  LimiterId own_ = limiters_.Define("listener", "messages", Sharing::kExclusive);
  ClientBuckets first_;
  ClientBuckets second_;
};

TEST_F(LimitersTest, ARefusedCompositeLeavesTheZoneWhole) {
  limiters_.Configure(zone_, {.rate = {10, 1s}}, kStart);
  limiters_.Configure(own_, {.rate = {2, 1s}}, kStart);
  EXPECT_FALSE(limiters_.Charge({{{zone_, 3}, {own_, 3}}}, first_, kStart));
  EXPECT_TRUE(Charge(zone_, 10, first_));
  EXPECT_FALSE(Charge(zone_, 1, second_));
}

TEST_F(LimitersTest, AnUpdateReachesEveryClientAndAnIdenticalOneNone) {
  EXPECT_EQ(limiters_.Define("listener", "messages", Sharing::kExclusive), own_);
  limiters_.Configure(own_, {.rate = {1, 1s}, .burst = {1, 1min}}, kStart);
  EXPECT_TRUE(Charge(own_, 2, first_));
  EXPECT_TRUE(Charge(own_, 2, second_));
  EXPECT_FALSE(limiters_.Configure(own_, {.rate = {1, 1s}, .burst = {1, 1min}}, kStart));
  EXPECT_FALSE(Charge(own_, 1, first_));
  EXPECT_TRUE(limiters_.Configure(own_, {.rate = {1, 1s}, .burst = {20, 1min}}, kStart));
  EXPECT_TRUE(Charge(own_, 21, first_));
  // The pool was granted at the update, not at the client's first use after it.
  EXPECT_TRUE(Charge(own_, 21, second_, kStart + 59s));
  EXPECT_TRUE(Charge(own_, 21, second_, kStart + 60s));
}

TEST(ThreadSafeBucket, HandsEachTokenToOneThread) {
  ThreadSafeBucket bucket({.rate = {3000, 1s}, .burst = {2000, 1s}}, [] { return kStart; });
  std::atomic<int> taken = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      if (const auto charge = bucket.Take(1)) bucket.PutBack(*charge);
      while (bucket.Take(1)) ++taken;
    });
  }
  threads.clear();
  EXPECT_EQ(taken, 5000);
  EXPECT_GT(bucket.ReadyAt(1), kStart);
  EXPECT_TRUE(bucket.Update({.rate = {1, 1s}}));
  EXPECT_TRUE(bucket.Take(1));
}

}  // namespace
}  // namespace dejanet
