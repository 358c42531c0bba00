#include "model/monitors/mqtt/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace dejanet::shadow {

[[gnu::flatten]] uint64_t Fingerprint(std::string_view bytes, uint64_t seed) {
  return Combine(XXH3_64bits(bytes.data(), bytes.size()), seed);
}

}  // namespace dejanet::shadow
