// The states that a search has found. It is split into shards by fingerprint, so that threads can
// fill different shards without locks, a run of probes stays within few pages, and growing never
// holds two copies of the whole.

#ifndef DEJANET_MODEL_EXPLORE_SEEN_H_
#define DEJANET_MODEL_EXPLORE_SEEN_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace dejanet::explore {

struct Candidate {
  uint64_t fingerprint;
  uint32_t index;  // Among an Expansion's successors.
  bool is_new = false;
};

// The fingerprints that one thread has lately made. Most successors repeat a recent one, and this
// fits in the processor's cache where the whole table does not.
class alignas(64) Recent {
 public:
  // False if it has filtered a later batch, and so would hide the first way to a state in this one.
  bool AdvanceTo(uint64_t batch) {
    latest_ = std::max(latest_, batch);
    return batch == latest_;
  }

  // Calls `unknown` with the index of each that it does not remember.
  template <class Visit>
  void Filter(std::span<const uint64_t> fingerprints, const Visit& unknown) {
    uint64_t* const slots = slots_.data();
    for (size_t first = 0; first < fingerprints.size(); first += 64) {
      // No branch and no address waits for a slot, so the processor fetches many at once.
      uint64_t misses = 0;
      const size_t count = std::min<size_t>(64, fingerprints.size() - first);
      for (size_t i = 0; i < count; ++i) {
        const uint64_t fingerprint = fingerprints[first + i];
        const uint64_t old = std::exchange(slots[fingerprint >> (64 - kBits)], fingerprint);
        misses |= uint64_t{old != fingerprint} << i;
      }
      for (; misses != 0; misses &= misses - 1) unknown(first + std::countr_zero(misses));
    }
  }

 private:
  static constexpr int kBits = 15;

  std::vector<uint64_t> slots_ = std::vector<uint64_t>(size_t{1} << kBits);
  uint64_t latest_ = 0;
};

class Seen {
 public:
  static constexpr size_t kShards = 16;
  static size_t ShardOf(uint64_t fingerprint) { return fingerprint % kShards; }

  Seen();
  Seen(const Seen&) = delete;
  Seen& operator=(const Seen&) = delete;
  ~Seen();

  void Prefetch(size_t shard, std::span<const Candidate> candidates) const;
  // Adds them in order, and marks those that were new.
  void Add(size_t shard, std::span<Candidate> candidates);

  // For an exact search. `id` is a number that no other encoding has.
  struct Added {
    uint64_t id;
    bool is_new;
  };
  Added AddExactly(uint64_t fingerprint, std::string_view encoding);

 private:
  // Open addressing from the fingerprint's top bits. Zero marks a free slot.
  struct alignas(64) Shard {
    void Resize(int bits);
    void Grow();

    uint64_t* slots = nullptr;
    size_t mask = 0;
    size_t room = 0;  // How many more it takes before it must grow.
    int shift = 0;
    std::unordered_map<std::string, uint64_t> ids;
  };

  std::array<Shard, kShards> shards_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_SEEN_H_
