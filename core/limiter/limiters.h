// Limiters by group and name. A shared one has one bucket; an exclusive one has a bucket for each
// client, which the client keeps.
//
//   Limiters limiters;
//   const LimiterId zone = limiters.Define("zone:default", "messages", Sharing::kShared);
//   const LimiterId own = limiters.Define("listener:1883", "messages", Sharing::kExclusive);
//   limiters.Configure(own, {.rate = {2, 1s}}, now);
//
//   ClientBuckets client;
//   limiters.Join(own, client, now);
//   const Demand demands[] = {{zone, 1}, {own, 1}};
//   if (!limiters.Charge(demands, client, now)) Refuse();

#ifndef DEJANET_CORE_LIMITER_LIMITERS_H_
#define DEJANET_CORE_LIMITER_LIMITERS_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/limiter/options.h"
#include "dejanet/core/limiter/token_bucket.h"

namespace dejanet {

enum class LimiterId : uint32_t {};
enum class Sharing : uint8_t { kShared, kExclusive };

struct Demand {
  LimiterId limiter;
  uint64_t count;
};

// One client's exclusive buckets. Holds no memory while its limiters are unlimited.
class ClientBuckets {
 private:
  friend class Limiters;

  struct Entry {
    LimiterId limiter;
    uint64_t generation;
    TokenBucket bucket;
  };

  std::vector<Entry> entries_;
};

class Limiters {
 public:
  // The limiter of that group and name. A new one is unlimited.
  LimiterId Define(std::string_view group, std::string_view name, Sharing sharing);

  // From now on the limiter behaves like a new one, for existing clients too, at a cost that does
  // not depend on their number. Returns false, having done nothing, if the options are the same.
  bool Configure(LimiterId id, const LimiterOptions& options, Time now);
  bool unlimited(LimiterId id) const { return at(id).bucket.options().unlimited(); }

  // Starts a new client's bucket of an exclusive limiter.
  void Join(LimiterId id, ClientBuckets& client, Time now) const;

  // Charges each limiter in turn. If one refuses, the earlier charges are put back.
  bool Charge(std::span<const Demand> demands, ClientBuckets& client, Time now,
              Oversize oversize = Oversize::kRefuse) {
    return std::ranges::all_of(demands, [&](const Demand& d) { return unlimited(d.limiter); }) ||
           ChargeEach(demands, client, now, oversize);
  }

  // The earliest time at which Charge() with Oversize::kOverdraw succeeds.
  Time ReadyAt(std::span<const Demand> demands, const ClientBuckets& client, Time now) const;

  // The tokens in each shared limiter that has a limit, by "GROUP NAME".
  std::vector<std::pair<std::string, uint64_t>> SharedTokens(Time now) const;

  void Encode(StateEncoder& out) const;
  void EncodeClient(LimiterId id, const ClientBuckets& client, StateEncoder& out) const;

 private:
  struct Limiter {
    // If exclusive, never charged: it is what a client's bucket from an older generation becomes.
    TokenBucket bucket;
    uint64_t generation = 0;
    Sharing sharing;
  };

  const Limiter& at(LimiterId id) const { return limiters_[static_cast<size_t>(id)]; }
  bool ChargeEach(std::span<const Demand> demands, ClientBuckets& client, Time now,
                  Oversize oversize);
  TokenBucket& BucketToCharge(LimiterId id, ClientBuckets& client);
  const TokenBucket& Bucket(LimiterId id, const ClientBuckets& client) const;

  std::vector<Limiter> limiters_;
  std::vector<std::string> names_;  // Each is the group, a zero byte and the name.
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LIMITER_LIMITERS_H_
