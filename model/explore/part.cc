#include "dejanet/model/explore/part.h"

#include <stdexcept>

#include "dejanet/model/explore/steps.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace dejanet::explore {

void PartStore::Trim() {
  std::erase_if(releasable_, [](const AnyValue* value) { return value->ReleaseIfIdle(); });
  table_.Trim();
}

const PartStore::Family& PartStore::FamilyOf(std::string_view name, Keep keep) {
  const uint64_t seed = XXH3_64bits(name.data(), name.size());
  const auto matches = [&](const Family& it) { return it.name == name; };
  if (const auto* known = table_.Find<Family>(seed, matches)) return *known;
  auto* family = table_.Make<Family>();
  family->store = this;
  family->name = name;
  family->seed = seed;
  family->keep = keep;
  return *table_.Publish(family, seed, matches);
}

// An exact identity depends on which thread came first. That is harmless only because an exact
// search does not go by fingerprints.
uint64_t PartStore::Identify(const Family& family, std::string_view encoding) {
  if (!exact_) return XXH3_64bits(encoding.data(), encoding.size()) + family.seed;
  const std::lock_guard lock(mutex_);
  return identities_.try_emplace(EncodingOf(family.name, encoding), identities_.size())
      .first->second;
}

void PartStore::Audit(const Family& family, std::string cause, const std::string& effect) {
  const std::lock_guard lock(mutex_);
  if (effects_.try_emplace(std::move(cause), effect).first->second == effect) return;
  throw std::logic_error(
      Fill("two values of \"{}\" that encode alike behaved differently: its encoding, or that of "
           "what it was given, leaves out something that matters, or it is not deterministic",
           {family.name}));
}

}  // namespace dejanet::explore
