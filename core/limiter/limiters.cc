#include "dejanet/core/limiter/limiters.h"

#include <optional>
#include <utility>

#include "dejanet/core/base/check.h"

namespace dejanet {

LimiterId Limiters::Define(std::string_view group, std::string_view name, Sharing sharing) {
  std::string key = std::string(group).append(1, '\0').append(name);
  const auto index = static_cast<size_t>(std::ranges::find(names_, key) - names_.begin());
  if (index == names_.size()) {
    names_.push_back(std::move(key));
    limiters_.push_back({.sharing = sharing});
  }
  DEJANET_CHECK(limiters_[index].sharing == sharing);
  return static_cast<LimiterId>(index);
}

bool Limiters::Configure(LimiterId id, const LimiterOptions& options, Time now) {
  Limiter& limiter = limiters_[static_cast<size_t>(id)];
  if (!limiter.bucket.Update(options, now)) return false;
  ++limiter.generation;
  return true;
}

void Limiters::Join(LimiterId id, ClientBuckets& client, Time now) const {
  const Limiter& limiter = at(id);
  if (limiter.sharing == Sharing::kShared || unlimited(id)) return;
  client.entries_.push_back({id, limiter.generation, TokenBucket(limiter.bucket.options(), now)});
}

const TokenBucket& Limiters::Bucket(LimiterId id, const ClientBuckets& client) const {
  for (const ClientBuckets::Entry& entry : client.entries_) {
    if (entry.limiter == id && entry.generation == at(id).generation) return entry.bucket;
  }
  return at(id).bucket;
}

TokenBucket& Limiters::BucketToCharge(LimiterId id, ClientBuckets& client) {
  Limiter& limiter = limiters_[static_cast<size_t>(id)];
  if (limiter.sharing == Sharing::kShared || unlimited(id)) return limiter.bucket;
  const auto entry = std::ranges::find(client.entries_, id, &ClientBuckets::Entry::limiter);
  if (entry == client.entries_.end()) {
    client.entries_.push_back({id, limiter.generation, limiter.bucket});
    return client.entries_.back().bucket;
  }
  if (entry->generation != limiter.generation) *entry = {id, limiter.generation, limiter.bucket};
  return entry->bucket;
}

bool Limiters::ChargeEach(std::span<const Demand> demands, ClientBuckets& client, Time now,
                          Oversize oversize) {
  if (demands.empty()) return true;
  const auto [id, count] = demands.front();
  const std::optional<TokenBucket::Charge> charge =
      BucketToCharge(id, client).Take(count, now, oversize);
  if (!charge) return false;
  if (ChargeEach(demands.subspan(1), client, now, oversize)) return true;
  BucketToCharge(id, client).PutBack(*charge);
  return false;
}

Time Limiters::ReadyAt(std::span<const Demand> demands, const ClientBuckets& client,
                       Time now) const {
  Time ready = now;
  for (const auto& [id, count] : demands) {
    ready = std::max(ready, Bucket(id, client).ReadyAt(count, now));
  }
  return ready;
}

std::vector<std::pair<std::string, uint64_t>> Limiters::SharedTokens(Time now) const {
  std::vector<std::pair<std::string, uint64_t>> tokens;
  for (size_t i = 0; i < limiters_.size(); ++i) {
    const Limiter& limiter = limiters_[i];
    if (limiter.sharing != Sharing::kShared || limiter.bucket.options().unlimited()) continue;
    std::string& name = tokens.emplace_back(names_[i], limiter.bucket.Available(now)).first;
    std::replace(name.begin(), name.end(), '\0', ' ');
  }
  return tokens;
}

void Limiters::Encode(StateEncoder& out) const {
  out.Add(limiters_.size());
  for (const Limiter& limiter : limiters_) {
    // When an exclusive limiter last changed shows only in its clients' buckets.
    out.Add(limiter.sharing == Sharing::kShared ? limiter.bucket
                                                : TokenBucket(limiter.bucket.options(), out.now()));
  }
}

void Limiters::EncodeClient(LimiterId id, const ClientBuckets& client, StateEncoder& out) const {
  if (at(id).sharing == Sharing::kExclusive && !unlimited(id)) out.Add(Bucket(id, client));
}

}  // namespace dejanet
