#include "dejanet/model/explore/seen.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <span>
#include <utility>

namespace dejanet::explore {
namespace {

constexpr int kFirstBits = 9;
constexpr int kHugePageBits = 18;  // This many slots fill a 2 MB page.
constexpr size_t kHugePage = sizeof(uint64_t) << kHugePageBits;

// Probes land anywhere, so with small pages nearly each would miss the TLB.
uint64_t* MapZeroed(size_t count) {
  const size_t size = count * sizeof(uint64_t);
  const size_t slack = size >= kHugePage ? kHugePage : 0;
  void* const mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  if (slack == 0) return static_cast<uint64_t*>(mapped);
  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* const start = static_cast<char*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(start + size, slack - lead);
  madvise(start, size, MADV_HUGEPAGE);
  return reinterpret_cast<uint64_t*>(start);
}

}  // namespace

std::span<const Candidate> Recent::Filter(std::span<const uint64_t> fingerprints) {
  unknown_.resize(std::max(unknown_.size(), fingerprints.size()));
  uint64_t* const slots = slots_.data();
  Candidate* next = unknown_.data();
  uint32_t index = 0;
  for (const uint64_t fingerprint : fingerprints) {
    *next = {fingerprint, index++};
    next += std::exchange(slots[fingerprint >> (64 - kBits)], fingerprint) != fingerprint;
  }
  return {unknown_.data(), next};
}

void Seen::Shard::Resize(int bits) {
  slots = MapZeroed(size_t{1} << bits);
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
  munmap(old.data(), old.size_bytes());
}

Seen::Seen() {
  for (Shard& shard : shards_) shard.Resize(kFirstBits);
}

Seen::~Seen() {
  for (const Shard& shard : shards_) munmap(shard.slots, (shard.mask + 1) * sizeof(uint64_t));
}

void Seen::Prefetch(size_t shard, std::span<const Candidate> candidates) const {
  const Shard& table = shards_[shard];
  for (const Candidate& candidate : candidates)
    __builtin_prefetch(&table.slots[candidate.fingerprint >> table.shift], 1);
}

void Seen::Add(size_t shard, std::vector<Candidate>& candidates) {
  Shard& table = shards_[shard];
  while (table.room < candidates.size()) table.Grow();
  const std::span<uint64_t> slots(table.slots, table.mask + 1);
  const int shift = table.shift;
  size_t kept = 0;
  for (const Candidate candidate : candidates) {
    // The lowest bit is implied by the shard, so setting it loses nothing.
    const uint64_t entry = candidate.fingerprint | 1;
    size_t at = entry >> shift;
    // Whether it is new is a coin toss, so only a clash with another entry may cost a branch.
    while (std::min(slots[at], slots[at] ^ entry) != 0) at = (at + 1) & (slots.size() - 1);
    candidates[kept] = candidate;
    kept += std::exchange(slots[at], entry) == 0;
  }
  table.room -= kept;
  candidates.resize(kept);
}

Seen::Added Seen::AddExactly(uint64_t fingerprint, std::string_view encoding) {
  const size_t shard = ShardOf(fingerprint);
  auto& ids = shards_[shard].ids;
  const auto [entry, is_new] = ids.try_emplace(std::string(encoding), ids.size() * kShards + shard);
  return {entry->second, is_new};
}

}  // namespace dejanet::explore
