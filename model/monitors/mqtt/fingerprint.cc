#include "dejanet/model/monitors/mqtt/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace dejanet::shadow {

namespace {

[[gnu::noinline]] uint64_t FingerprintLong(std::string_view bytes, uint64_t seed) {
  return Combine(XXH3_64bits(bytes.data(), bytes.size()), seed);
}

}  // namespace

// With the size bounded, all that is left of XXH3 is a few multiplications.
[[gnu::flatten]] uint64_t Fingerprint(std::string_view bytes, uint64_t seed) {
  if (bytes.size() > 128) return FingerprintLong(bytes, seed);
  return Combine(XXH3_64bits(bytes.data(), bytes.size()), seed);
}

}  // namespace dejanet::shadow
