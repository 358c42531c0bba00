#include "dejanet/core/limiter/rate_text.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

struct Unit {
  std::string_view name;
  uint64_t factor;
};

constexpr Unit kSizeUnits[] = {
    {"", 1}, {"b", 1}, {"kb", 1 << 10}, {"mb", 1 << 20}, {"gb", 1 << 30}};
constexpr Unit kTimeUnits[] = {
    {"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1'000}, {"ms", 1}};
constexpr uint64_t kMaxMilliseconds = std::chrono::floor<milliseconds>(kForever).count();

// Digits and then one of `units`. Saturates, so that the caller's range check catches overflow.
std::optional<uint64_t> ParseQuantity(std::string_view text, std::span<const Unit> units,
                                      std::optional<uint64_t> without_digits) {
  uint64_t number = UINT64_MAX;
  const char* unit_start = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if (unit_start == text.data()) {
    if (!without_digits) return std::nullopt;
    number = *without_digits;
  }
  const auto unit = std::ranges::find(units, text.substr(unit_start - text.data()), &Unit::name);
  if (unit == units.end()) return std::nullopt;
  return __builtin_mul_overflow(number, unit->factor, &number) ? UINT64_MAX : number;
}

absl::Status Invalid(std::string_view text, const char* cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("\"", absl::CHexEscape(std::string(text)), "\" ", cause));
}

std::string Tidy(std::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

absl::StatusOr<Rate> ParseFinite(std::string_view text) {
  const std::string tidy = Tidy(text);
  const size_t slash = tidy.find('/');
  const auto tokens = ParseQuantity(tidy.substr(0, slash), kSizeUnits, std::nullopt);
  if (!tokens) {
    return Invalid(text,
                   "must start with a whole number and an optional b, kb, mb or gb, as in "
                   "10/s or 5kb/2s");
  }
  const auto interval =
      ParseQuantity(slash == std::string::npos ? "s" : tidy.substr(slash + 1), kTimeUnits, 1);
  if (!interval) return Invalid(text, "must end in ms, s, m, h or d, as in 10/s or 10/5m");
  if (*tokens > Rate::kMaxTokens) return Invalid(text, "has too large an amount");
  if (*interval > kMaxMilliseconds) return Invalid(text, "has too long an interval");
  if (*interval == 0) return Invalid(text, "has an interval of zero");
  return *tokens == 0 ? Rate{} : Rate{*tokens, milliseconds(*interval)};
}

}  // namespace

absl::StatusOr<Rate> ParseRate(std::string_view text) {
  if (Tidy(text) == "infinity") return Rate{};
  absl::StatusOr<Rate> rate = ParseFinite(text);
  if (rate.ok() && !rate->is_set()) {
    return Invalid(text, "would allow nothing; for no limit write infinity");
  }
  return rate;
}

absl::StatusOr<Rate> ParseBurst(std::string_view text) {
  if (Tidy(text) == "infinity") return Invalid(text, "is no burst size; for no burst write 0");
  return ParseFinite(text);
}

absl::Status ValidateRate(const Rate& rate) {
  if (rate.tokens > Rate::kMaxTokens) return absl::InvalidArgumentError("too large an amount");
  if (rate.interval <= Duration::zero() || rate.interval % milliseconds(1) != Duration::zero()) {
    return absl::InvalidArgumentError("the interval must be whole milliseconds, at least one");
  }
  return absl::OkStatus();
}

std::string FormatRate(const Rate& rate) {
  const uint64_t interval = std::chrono::floor<milliseconds>(rate.interval).count();
  const Unit& unit = *std::ranges::find_if(
      kTimeUnits, [&](const Unit& candidate) { return interval % candidate.factor == 0; });
  return absl::StrCat(rate.tokens, "/", interval / unit.factor, std::string(unit.name));
}

}  // namespace dejanet
