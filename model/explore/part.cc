#include "dejanet/model/explore/part.h"

#include <stdexcept>

#include "dejanet/model/explore/search.h"
#include "dejanet/model/explore/steps.h"

namespace dejanet::explore {

// An address is unique, but differs between runs. Only an exact search is blind to that: in any
// other, it would decide which fingerprints collide.
uint64_t PartStore::IdentityOf(const Family& family, const PartTable::Entry& value) const {
  if (exact_) return reinterpret_cast<uintptr_t>(&value);
  return FingerprintOf(EncodingOf(family.name(), FingerprintOf(value.key().bytes)));
}

void PartStore::FailAudit(const Family& family) {
  throw std::logic_error(
      Fill("two values of \"{}\" that encode alike behaved differently: its encoding, or that of "
           "what it was given, leaves out something that matters, or it is not deterministic",
           {std::string(family.name())}));
}

}  // namespace dejanet::explore
