#include "dejanet/model/monitors/mqtt/fingerprint.h"

#include <cstring>

namespace dejanet::shadow {
namespace {

// Odd, with about as many ones as zeros, and unlike any text.
constexpr uint64_t kLeftMask = 0xA0F1'5C3B'96E4'D287;
constexpr uint64_t kRightMask = 0xE58B'37C1'4DA9'F063;
constexpr uint64_t kSaltStep = 0x9E37'79B9'7F4A'7C15;

template <class Word>
uint64_t Load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// Each bit of either factor reaches about half the bits of the result.
uint64_t FoldedProduct(uint64_t left, uint64_t right) {
  const __uint128_t product = __uint128_t{left ^ kLeftMask} * (right ^ kRightMask);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace

// A message is fingerprinted seven times on its way, and is mostly short. One multiplication for
// each 16 bytes takes about half the instructions of XXH3 at such sizes.
uint64_t Fingerprint(std::string_view bytes, uint64_t seed) {
  const char* next = bytes.data();
  const size_t size = bytes.size();
  const char* end = next + size;
  // The last two words. They may overlap each other or those before, so the size counts too.
  uint64_t left = 0;
  uint64_t right = 0;
  // A sum, so that no product waits for another. The salt tells their places apart.
  uint64_t sum = 0;
  if (size > 16) {
    for (uint64_t salt = kSaltStep; end - next > 16; next += 16, salt += kSaltStep) {
      sum += FoldedProduct(Load<uint64_t>(next) ^ salt, Load<uint64_t>(next + 8) + salt);
    }
    left = Load<uint64_t>(end - 16);
    right = Load<uint64_t>(end - 8);
  } else if (size >= 8) {
    left = Load<uint64_t>(next);
    right = Load<uint64_t>(end - 8);
  } else if (size >= 4) {
    left = Load<uint32_t>(next) << 32 | Load<uint32_t>(end - 4);
  } else if (size > 0) {
    left = Load<uint8_t>(next) << 16 | Load<uint8_t>(next + size / 2) << 8 | Load<uint8_t>(end - 1);
  }
  const uint64_t mixed = FoldedProduct(sum + FoldedProduct(left, right), seed + size * kSaltStep);
  return mixed == 0 ? 1 : mixed;
}

}  // namespace dejanet::shadow
