#include "dejanet/core/mqtt/topic.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "dejanet/core/base/build_mode.h"
#include "dejanet/core/mqtt/types.h"

namespace dejanet::mqtt {
namespace {

constexpr std::string_view kSharePrefix = "$share/";

// The length of the multi-byte character that starts `text`, or 0 if it is ill-formed.
size_t SequenceLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3FU);
  }
  const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least && code <= 0x10FFFF && !surrogate ? length : 0;
}

// Whether the next word's bytes are all from `least` to 127.
bool StartsWithPlainWord(std::string_view text, uint8_t least = 1) {
  constexpr size_t kOnes = SIZE_MAX / 0xFF;
  size_t word = 0;
  if (text.size() < sizeof(word)) return false;
  std::memcpy(&word, text.data(), sizeof(word));
  return ((word | (word - kOnes * least)) & (kOnes * 0x80)) == 0;
}

// True of most topics: no byte is as low as a wildcard, or beyond ASCII.
bool IsPlainTopic(std::string_view topic) {
  constexpr uint8_t kLeast = '+' + 1;
  if (topic.size() < sizeof(size_t) || topic.size() > kMaxStringSize) return false;
  const std::string_view last_word(&topic[topic.size() - sizeof(size_t)], sizeof(size_t));
  while (StartsWithPlainWord(topic, kLeast)) topic.remove_prefix(sizeof(size_t));
  return topic.size() < sizeof(size_t) && StartsWithPlainWord(last_word, kLeast);
}

}  // namespace

bool IsValidText(std::string_view text) {
  if (text.size() > kMaxStringSize) return false;
  while (StartsWithPlainWord(text)) text.remove_prefix(sizeof(size_t));
  while (!text.empty()) {
    const auto byte = static_cast<uint8_t>(text[0]);
    const size_t length = byte != 0 && byte < 0x80 ? 1 : SequenceLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

bool HasWildcard(std::string_view topic) {
  for (const char c : topic) {
    if (c == '+' || c == '#') return true;
  }
  return false;
}

bool IsValidTopicName(std::string_view topic) {
  if (kFavourSpeed && IsPlainTopic(topic)) return true;
  return !topic.empty() && IsValidText(topic) && !HasWildcard(topic);
}

bool IsValidTopicFilter(std::string_view filter) {
  if (filter.empty() || !IsValidText(filter)) return false;
  for (size_t i = 0; i < filter.size(); ++i) {
    if (filter[i] != '+' && filter[i] != '#') continue;
    if (i > 0 && filter[i - 1] != '/') return false;
    if (i + 1 < filter.size() && (filter[i] == '#' || filter[i + 1] != '/')) return false;
  }
  return true;
}

bool Matches(std::string_view filter, std::string_view topic) {
  if (topic.starts_with('$') && !filter.starts_with('$')) return false;
  size_t at = 0;
  for (size_t i = 0; i < filter.size(); ++i) {
    if (filter[i] == '#') return true;
    if (filter[i] == '+') {
      while (at < topic.size() && topic[at] != '/') ++at;
    } else if (at == topic.size()) {
      return i + 2 == filter.size() && filter.ends_with("/#");  // "a/#" also matches "a".
    } else if (filter[i] != topic[at++]) {
      return false;
    }
  }
  return at == topic.size();
}

bool IsSharedFilter(std::string_view filter) { return filter.starts_with(kSharePrefix); }

std::optional<SharedFilter> SplitSharedFilter(std::string_view filter) {
  if (!IsSharedFilter(filter)) return std::nullopt;
  filter.remove_prefix(kSharePrefix.size());
  const size_t slash = filter.find('/');
  if (slash == 0 || slash == std::string_view::npos) return std::nullopt;
  const std::string_view group(filter.data(), slash);
  filter.remove_prefix(slash + 1);
  if (HasWildcard(group) || filter.empty()) return std::nullopt;
  return SharedFilter{group, filter};
}

}  // namespace dejanet::mqtt
