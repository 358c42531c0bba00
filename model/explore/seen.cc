#include "dejanet/model/explore/seen.h"

#include <algorithm>
#include <span>
#include <utility>

#include "dejanet/model/explore/pages.h"

namespace dejanet::explore {
namespace {

constexpr int kFirstBits = 9;
constexpr int kHugePageBits = 18;
static_assert(sizeof(uint64_t) << kHugePageBits == kHugePage);

}  // namespace

void Seen::Shard::Resize(int bits) {
  slots = static_cast<uint64_t*>(Pages().allocate(sizeof(uint64_t) << bits));
  mask = (size_t{1} << bits) - 1;
  shift = 64 - bits;
  room = size_t{3} << (bits - 2);
}

void Seen::Shard::Grow() {
  const std::span<uint64_t> old(slots, mask + 1);
  const int bits = 64 - shift;
  Resize(bits + (bits < kHugePageBits ? 3 : 1));
  // Gathering first spares a branch on each slot that nothing could predict.
  size_t count = 0;
  for (const uint64_t entry : old) {
    old[count] = entry;
    count += entry != 0;
  }
  for (const uint64_t entry : old.first(count)) {
    size_t at = entry >> shift;
    while (slots[at] != 0) at = (at + 1) & mask;
    slots[at] = entry;
  }
  room -= count;
  Pages().deallocate(old.data(), old.size_bytes());
}

Seen::Seen() {
  for (Shard& shard : shards_) shard.Resize(kFirstBits);
}

Seen::~Seen() {
  for (const Shard& shard : shards_)
    Pages().deallocate(shard.slots, (shard.mask + 1) * sizeof(uint64_t));
}

void Seen::Prefetch(size_t shard, std::span<const Candidate> candidates) const {
  const Shard& table = shards_[shard];
  for (const Candidate& candidate : candidates)
    __builtin_prefetch(&table.slots[candidate.fingerprint >> table.shift], 1);
}

void Seen::Add(size_t shard, std::span<Candidate> candidates) {
  Shard& table = shards_[shard];
  while (table.room < candidates.size()) table.Grow();
  const std::span<uint64_t> slots(table.slots, table.mask + 1);
  const int shift = table.shift;
  size_t added = 0;
  for (Candidate& candidate : candidates) {
    // The lowest bit is implied by the shard, so setting it loses nothing.
    const uint64_t entry = candidate.fingerprint | 1;
    size_t at = entry >> shift;
    // Whether it is new is a coin toss, so only a clash with another entry may cost a branch.
    while (std::min(slots[at], slots[at] ^ entry) != 0) at = (at + 1) & (slots.size() - 1);
    candidate.is_new = std::exchange(slots[at], entry) == 0;
    added += candidate.is_new;
  }
  table.room -= added;
}

Seen::Added Seen::AddExactly(uint64_t fingerprint, std::string_view encoding) {
  const size_t shard = ShardOf(fingerprint);
  auto& ids = shards_[shard].ids;
  const auto [entry, is_new] = ids.try_emplace(std::string(encoding), ids.size() * kShards + shard);
  return {entry->second, is_new};
}

}  // namespace dejanet::explore
