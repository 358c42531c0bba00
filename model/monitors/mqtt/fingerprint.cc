#include "model/monitors/mqtt/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace dejanet::shadow {

uint64_t Fingerprint(std::string_view bytes, uint64_t seed) {
  const uint64_t hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
  return hash == 0 ? 1 : hash;
}

}  // namespace dejanet::shadow
