#include "dejanet/core/client/backoff.h"

#include <gtest/gtest.h>

#include <vector>

namespace dejanet::mqtt {
namespace {

using Seconds = std::vector<int64_t>;

Seconds Waits(const BackoffOptions& options) {
  Backoff backoff(options);
  Seconds waits;
  while (waits.size() < 4) waits.push_back(backoff.Next() / std::chrono::seconds(1));
  return waits;
}

TEST(Backoff, FollowsItsCurveUpToTheCap) {
  EXPECT_EQ(Waits({}), (Seconds{1, 1, 1, 1}));
  EXPECT_EQ(Waits({5, 0}), (Seconds{5, 10, 15, 20}));
  EXPECT_EQ(Waits({5, 0, true}), (Seconds{5, 20, 45, 80}));
  EXPECT_EQ(Waits({3, 30, true}), (Seconds{3, 12, 27, 30}));
  EXPECT_EQ(Waits({0, 0}), (Seconds{1, 2, 3, 4}));
  EXPECT_EQ(Waits({10, 10}), (Seconds{10, 10, 10, 10}));
  EXPECT_EQ(Waits({10, 3}), (Seconds{3, 3, 3, 3}));
  EXPECT_EQ(Waits({1 << 30, UINT32_MAX, true}),
            (Seconds{1 << 30, UINT32_MAX, UINT32_MAX, UINT32_MAX}));
  EXPECT_EQ(Waits({.retry_at_once = true}), (Seconds{0, 0, 0, 0}));
}

}  // namespace
}  // namespace dejanet::mqtt
