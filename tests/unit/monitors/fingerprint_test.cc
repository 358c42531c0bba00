#include "dejanet/model/monitors/mqtt/fingerprint.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "gtest/gtest.h"

namespace dejanet::shadow {
namespace {

bool AllDiffer(std::vector<uint64_t> values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

TEST(Fingerprint, DependsOnEveryBitTheSizeAndTheSeed) {
  std::vector<uint64_t> values;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    for (size_t size = 0; size <= 70; ++size) {
      std::string bytes(size, '\0');
      values.push_back(Fingerprint(bytes, seed));
      for (size_t bit = 0; bit < 8 * size; ++bit) {
        bytes[bit / 8] = static_cast<char>(1 << bit % 8);
        values.push_back(Fingerprint(bytes, seed));
        bytes[bit / 8] = '\0';
      }
    }
  }
  EXPECT_TRUE(AllDiffer(values));
}

TEST(Fingerprint, SpreadsStampsEvenly) {
  constexpr int kEach = 1000;
  std::array<int, 256> buckets{};
  std::vector<uint64_t> values;
  for (size_t i = 0; i < buckets.size() * kEach; ++i) {
    values.push_back(MessageKey("t/" + std::to_string(i % 50), "s#" + std::to_string(i / 50)));
    ++buckets[values.back() % buckets.size()];
  }
  EXPECT_TRUE(AllDiffer(values));
  EXPECT_NEAR(std::ranges::min(buckets), kEach, 150);
  EXPECT_NEAR(std::ranges::max(buckets), kEach, 150);
}

}  // namespace
}  // namespace dejanet::shadow
