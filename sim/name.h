// A name with its hash, which is the same on every host and in every build. Keys of draws and
// steps are made from these, so they survive changes elsewhere in a scenario.

#ifndef DEJANET_SIM_NAME_H_
#define DEJANET_SIM_NAME_H_

#include <cstdint>
#include <string_view>

namespace dejanet {

// Folds `value` into `hash`. Replay files depend on nothing here, but seeds do.
constexpr uint64_t Mix(uint64_t hash, uint64_t value) {
  const auto product =
      static_cast<__uint128_t>(hash ^ value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// Refers to its text, which must outlive the run.
class Name {
 public:
  constexpr Name() = default;
  constexpr Name(const char* text) : Name(std::string_view(text)) {}  // NOLINT(*-explicit-*)
  constexpr explicit Name(std::string_view text) : text_(text) {
    for (const char c : text) hash_ = Mix(hash_, static_cast<uint8_t>(c));
  }

  constexpr std::string_view text() const { return text_; }
  constexpr uint64_t hash() const { return hash_; }

 private:
  std::string_view text_;
  uint64_t hash_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NAME_H_
