// The search goes in rounds. Each takes some blocks of waiting states through three phases:
//
//   1. Expand: each block's successors and their fingerprints are made, by any thread.
//   2. Sift: each shard of the table takes its share, in the order of the blocks, on one thread.
//   3. Collect: each block's new states are gathered, and then numbered and queued in order.
//
// So states are found in just the order that one thread would find them, and nothing in the result
// depends on the number of threads.

#include "dejanet/model/explore/search.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <deque>
#include <fstream>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#include "dejanet/model/explore/graph.h"
#include "dejanet/model/explore/part.h"
#include "dejanet/model/explore/retrace.h"
#include "dejanet/model/explore/seen.h"
#include "dejanet/model/explore/trail.h"
#include "dejanet/model/explore/walk.h"
#include "dejanet/model/explore/workers.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace dejanet::explore {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kCandidatesAhead = 32;  // How many of the table's slots are fetched early.
constexpr uint64_t kFewestBetweenTrims = 1024;
constexpr auto kMemoryCheckPeriod = std::chrono::milliseconds(20);

uint64_t ResidentBytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

struct RoundSize {
  size_t blocks;
  size_t states_in_block;
};

// A round's successors should stay in the processor's cache until they are collected.
RoundSize RoundOf(const AnyModel& model, const Options& options) {
  if (options.depth_first) return {1, 1};
  return model.has_small_states() ? RoundSize{16, Trail::kMostParents} : RoundSize{64, 4};
}

size_t ThreadsFor(const AnyModel& model, const Options& options) {
  const size_t wanted = options.jobs > 0 ? options.jobs : std::thread::hardware_concurrency();
  return std::clamp<size_t>(wanted, 1, RoundOf(model, options).blocks);
}

// Waiting states of one depth, with consecutive numbers.
struct Block {
  uint64_t first = 0;
  uint64_t depth = 0;
  std::unique_ptr<StateList> states;
};

// One block on its way through a round. Its buffers are used again in the next.
struct alignas(64) Task {
  struct alignas(64) Share {
    std::vector<Candidate> candidates;
  };

  Block block;
  Expansion expansion;
  std::array<Share, Seen::kShards> shares;
  PropertySet held = 0;
  std::optional<size_t> first_broken;

  std::vector<uint64_t> is_new;  // A bit for each successor.
  std::vector<uint32_t> new_indexes;
  std::vector<Trail::Origin> origins;
  std::unique_ptr<StateList> new_states;
};

class Searcher {
 public:
  Searcher(const AnyModel& model, const Options& options)
      : model_(model),
        options_(options),
        safety_(model.safety()),
        unreached_(model.PropertiesOf(PropertyKind::kReachable)),
        parts_(options.audit ? PartStore::Mode::kAudit : PartStore::Mode::kRemember, options.exact),
        request_{.parts = &parts_,
                 .names = model.liveness() != 0,
                 .encodings = options.exact,
                 .symmetry = options.symmetry,
                 .partial_order = options.partial_order && model.liveness() == 0},
        block_size_(RoundOf(model, options).states_in_block),
        max_memory_(options.max_memory != 0 ? options.max_memory
                                            : sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE)),
        recent_(ThreadsFor(model, options)),
        tasks_(RoundOf(model, options).blocks),
        workers_(ThreadsFor(model, options)) {
    for (Task& task : tasks_) task.new_states = model.NewList();
    if (model.liveness() != 0) graph_.emplace();
  }

  Result Run() {
    Begin();
    while (!queue_.empty() && !result_.violation && WithinLimits()) Round();
    Conclude();
    return std::move(result_);
  }

  void Retrace(uint64_t examined, const Walk::Observer& observer) {
    Begin();
    while (!queue_.empty() && result_.states < examined) Round();
    for (const Task& task : TakeBlocks()) {
      for (size_t i = 0; i < task.block.states->size(); ++i) WalkTo(task.block.first + i, observer);
    }
  }

 private:
  void Begin() {
    Task& first = tasks_.front();
    model_.Begin(request_, first.expansion);
    if (first.expansion.fingerprints.empty())
      throw std::invalid_argument("the model has no initial state");
    ShareOut(first, &recent_.front());
    SiftAndCollect({&first, 1});
    Enqueue(first, Trail::kNoParent, 0);
  }

  void Round() {
    const std::span<Task> tasks = TakeBlocks();
    request_.properties = ~model_.PropertiesOf(PropertyKind::kReachable) | unreached_;
    workers_.Run(tasks.size(), [&](size_t i, size_t thread) {
      Recent& recent = recent_[thread];
      Expand(tasks[i], recent.AdvanceTo(result_.states + i) ? &recent : nullptr);
    });
    for (Task& task : tasks) {
      result_.states += task.expansion.parents.size();
      result_.transitions += task.expansion.fingerprints.size();
      result_.depth = std::max(result_.depth, task.block.depth);
      unreached_ &= ~task.held;
      spare_lists_.push_back(std::move(task.block.states));
      if (task.first_broken) return Report(WalkTo(task.block.first + *task.first_broken));
    }
    SiftAndCollect(tasks);
    for (Task& task : tasks) {
      if (graph_) {
        graph_->AddEdges(
            task.block.first, task.expansion,
            task.block.depth == 0 ? model_.PropertiesOf(PropertyKind::kEventually) : 0);
      }
      Enqueue(task, task.block.first, task.block.depth + 1);
    }
    result_.waiting = trail_.size() - result_.states;
    TrimParts();
  }

  // Each time that all which were waiting have had their turn to use a value.
  void TrimParts() {
    if (result_.states < next_trim_) return;
    parts_.Trim();
    next_trim_ =
        result_.states + std::max({result_.waiting, result_.states / 16, kFewestBetweenTrims});
  }

  std::span<Task> TakeBlocks() {
    size_t count = 0;
    for (; count < tasks_.size() && !queue_.empty(); ++count) {
      tasks_[count].block = std::move(options_.depth_first ? queue_.back() : queue_.front());
      if (options_.depth_first) {
        queue_.pop_back();
      } else {
        queue_.pop_front();
      }
      // A deeper block must wait until this depth has found all that it can.
      if (!queue_.empty() && queue_.front().depth != tasks_[count].block.depth)
        return std::span(tasks_).first(count + 1);
    }
    return std::span(tasks_).first(count);
  }

  void Expand(Task& task, Recent* recent) const {
    model_.Expand(*task.block.states, request_, task.expansion);
    task.block.states->Clear();
    task.held = 0;
    for (size_t i = task.expansion.parents.size(); i-- > 0;) {
      const PropertySet failed = task.expansion.parents[i].failed;
      task.held |= ~failed;
      if ((failed & safety_) != 0) task.first_broken = i;
    }
    ShareOut(task, recent);
  }

  void ShareOut(Task& task, Recent* recent) const {
    for (Task::Share& share : task.shares) share.candidates.clear();
    const std::span<const uint64_t> fingerprints = task.expansion.fingerprints;
    const auto share_out = [&](size_t i) {
      Candidate& candidate = task.shares[Seen::ShardOf(fingerprints[i])].candidates.emplace_back();
      candidate.fingerprint = fingerprints[i];
      candidate.index = static_cast<uint32_t>(i);
    };
    if (recent != nullptr && !options_.exact) return recent->Filter(fingerprints, share_out);
    for (size_t i = 0; i < fingerprints.size(); ++i) share_out(i);
  }

  void SiftAndCollect(std::span<Task> tasks) {
    workers_.Run(Seen::kShards, [&](size_t shard, size_t /*thread*/) {
      auto next = tasks.begin();
      size_t fetched = 0;  // And not yet sifted.
      for (Task& task : tasks) {
        const std::span<Candidate> candidates = task.shares[shard].candidates;
        for (; next != tasks.end() && fetched < candidates.size() + kCandidatesAhead; ++next) {
          seen_.Prefetch(shard, next->shares[shard].candidates);
          fetched += next->shares[shard].candidates.size();
        }
        if (!candidates.empty()) Sift(shard, candidates, task.expansion);
        fetched -= candidates.size();
      }
    });
    workers_.Run(tasks.size(), [&](size_t i, size_t /*thread*/) { Collect(tasks[i]); });
  }

  void Sift(size_t shard, std::span<Candidate> candidates, Expansion& expansion) {
    if (!options_.exact) return seen_.Add(shard, candidates);
    for (Candidate& candidate : candidates) {
      const auto [id, is_new] =
          seen_.AddExactly(candidate.fingerprint, expansion.encoding(candidate.index));
      expansion.fingerprints[candidate.index] = id;
      candidate.is_new = is_new;
    }
  }

  static void Collect(Task& task) {
    const Expansion& expansion = task.expansion;
    task.is_new.assign(expansion.fingerprints.size() / 64 + 1, 0);
    for (const Task::Share& share : task.shares) {
      for (const Candidate& candidate : share.candidates)
        task.is_new[candidate.index / 64] |= uint64_t{candidate.is_new} << candidate.index % 64;
    }
    task.new_indexes.clear();
    task.origins.clear();
    uint32_t parent = 0;
    for (size_t word = 0; word < task.is_new.size(); ++word) {
      for (uint64_t bits = task.is_new[word]; bits != 0; bits &= bits - 1) {
        const auto index = static_cast<uint32_t>(word * 64 + std::countr_zero(bits));
        while (parent < expansion.parents.size() && expansion.parents[parent].end <= index)
          ++parent;
        task.new_indexes.push_back(index);
        task.origins.push_back(Trail::OriginOf(parent, index - expansion.begin_of(parent)));
      }
    }
    task.new_states->Clear();
    task.new_states->Take(*expansion.successors, task.new_indexes);
    expansion.successors->Clear();
  }

  void Enqueue(Task& task, uint64_t first_parent, uint64_t depth) {
    uint64_t number = trail_.size();
    trail_.Add(first_parent, task.origins);
    if (graph_) {
      for (const uint32_t index : task.new_indexes)
        graph_->AddState(task.expansion.fingerprints[index]);
    }
    if (depth > options_.max_depth) {
      if (!task.origins.empty()) result_.limit = Limit::kDepth;
      return;
    }
    std::iota(task.new_indexes.begin(), task.new_indexes.end(), 0);
    for (std::span<const uint32_t> rest = task.new_indexes; !rest.empty();) {
      if (queue_.empty() || queue_.back().depth != depth ||
          queue_.back().states->size() == block_size_)
        queue_.push_back({number, depth, EmptyList()});
      StateList& states = *queue_.back().states;
      const size_t count = std::min(rest.size(), block_size_ - states.size());
      states.Take(*task.new_states, rest.first(count));
      rest = rest.subspan(count);
      number += count;
    }
  }

  std::unique_ptr<StateList> EmptyList() {
    if (spare_lists_.empty()) return model_.NewList();
    std::unique_ptr<StateList> list = std::move(spare_lists_.back());
    spare_lists_.pop_back();
    return list;
  }

  bool WithinLimits() {
    const Clock::time_point now = Clock::now();
    const auto stop = [&](Limit limit) {
      result_.limit = limit;
      return false;
    };
    if (now - start_ > options_.max_time) return stop(Limit::kTime);
    if (now >= next_memory_check_) {
      next_memory_check_ = now + kMemoryCheckPeriod;
      if (ResidentBytes() > max_memory_) return stop(Limit::kMemory);
    }
    return !options_.proceed || options_.proceed(result_) || stop(Limit::kInterrupted);
  }

  Walk WalkTo(uint64_t state, const Walk::Observer& observer = {}) const {
    const std::vector<uint32_t> choices = trail_.ChoicesTo(state);
    Walk walk(model_, choices.front(), request_.partial_order, observer);
    for (const uint32_t step : std::span(choices).subspan(1)) walk.Take(step);
    return walk;
  }

  void Report(const Walk& walk) {
    result_.violation = walk.Violation();
    if (!result_.violation) {
      throw std::logic_error(
          "a counterexample did not happen again: the model is not deterministic, or its state's "
          "encoding leaves out something that matters");
    }
  }

  void JudgeLiveness() {
    graph_->Link();
    for (PropertySet rest = model_.liveness(); rest != 0; rest &= rest - 1) {
      const std::optional<Lasso> lasso = graph_->FindLasso(std::countr_zero(rest));
      if (!lasso) continue;
      Walk walk = WalkTo(lasso->origin);
      const auto take = [&](const std::string& step) { return walk.Take(step); };
      if (std::ranges::all_of(lasso->stem, take)) walk.StartLoop();
      std::ranges::for_each(lasso->loop, take);
      return Report(walk);
    }
  }

  void Conclude() {
    const bool exhausted = queue_.empty() && !result_.violation;
    result_.complete = exhausted && result_.limit == Limit::kNone;
    if (exhausted && graph_) JudgeLiveness();
    for (size_t i = 0; i < model_.properties().size(); ++i) {
      const auto& [kind, name] = model_.properties()[i];
      if (kind != PropertyKind::kReachable) continue;
      if ((unreached_ >> i & 1) == 0) {
        result_.reached.push_back(name);
      } else if (result_.complete && !result_.violation) {
        result_.violation = Counterexample{kind, name};
      }
    }
    const auto pairs = [](uint64_t n) { return n * (n - 1.0) / 2; };
    const double chances = pairs(trail_.size()) + pairs(parts_.size());
    if (!options_.exact) result_.miss_chance = -std::expm1(-std::ldexp(chances, -64));
    result_.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  }

  const AnyModel& model_;
  const Options& options_;
  const PropertySet safety_;
  PropertySet unreached_;
  PartStore parts_;
  Request request_;
  const size_t block_size_;
  const uint64_t max_memory_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point next_memory_check_;
  uint64_t next_trim_ = 0;

  Seen seen_;
  Trail trail_;
  std::optional<Graph> graph_;
  std::deque<Block> queue_;
  std::vector<std::unique_ptr<StateList>> spare_lists_;
  std::vector<Recent> recent_;  // One for each thread.
  std::vector<Task> tasks_;
  Result result_;
  Workers workers_;
};

}  // namespace

Result Search(const AnyModel& model, const Options& options) {
  if (options.symmetry && !model.has_symmetry())
    throw std::invalid_argument("this model has no symmetry to reduce by");
  if (options.symmetry && model.liveness() != 0) {
    throw std::invalid_argument(
        "symmetry cannot be used with eventually-properties: it hides whose step is starved");
  }
  return Searcher(model, options).Run();
}

void Retrace(const AnyModel& model, const Options& options, uint64_t examined,
             const Walk::Observer& observer) {
  Searcher(model, options).Retrace(examined, observer);
}

uint64_t FingerprintOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace dejanet::explore
