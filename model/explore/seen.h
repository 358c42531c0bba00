// The states that a search has found. It is split into shards by fingerprint, so that threads can
// fill different shards without locks, a run of probes stays within few pages, and growing never
// holds two copies of the whole.

#ifndef DEJANET_MODEL_EXPLORE_SEEN_H_
#define DEJANET_MODEL_EXPLORE_SEEN_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace dejanet::explore {

struct Candidate {
  uint64_t fingerprint;
  uint32_t index;  // Among an Expansion's successors.
};

// The fingerprints that one thread has lately made. Most successors repeat a recent one, and this
// fits in the processor's cache where the whole table does not.
class alignas(64) Recent {
 public:
  // Those that it does not remember. The result lasts until the next call.
  std::span<const Candidate> Filter(std::span<const uint64_t> fingerprints);

 private:
  static constexpr int kBits = 16;

  std::vector<uint64_t> slots_ = std::vector<uint64_t>(size_t{1} << kBits);
  std::vector<Candidate> unknown_;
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
  // Adds them in order, and keeps in the list only those that were new.
  void Add(size_t shard, std::vector<Candidate>& candidates);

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
