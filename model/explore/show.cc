#include "dejanet/model/explore/show.h"

#include <cctype>
#include <cstdint>
#include <cstring>

namespace dejanet::explore::internal {
namespace {

using Kind = Encoder::Piece::Kind;

// The checker runs on little-endian machines.
std::string ValueText(std::string_view bytes, Kind kind) {
  if (kind == Kind::kOther || bytes.size() > sizeof(uint64_t)) {
    std::vector<std::string> numbers;
    for (const char byte : bytes) numbers.push_back(std::to_string(static_cast<uint8_t>(byte)));
    return "bytes " + Listed(numbers, "[]");
  }
  const bool negative = kind == Kind::kSigned && (bytes.back() & 0x80) != 0;
  uint64_t number = negative ? UINT64_MAX : 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return negative ? std::to_string(static_cast<int64_t>(number)) : std::to_string(number);
}

}  // namespace

std::string LastWord(std::string_view signature) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) || c == '_' || c > 0x7F; };
  size_t end = signature.size();
  while (end > 0 && !is_letter(signature[end - 1])) --end;
  size_t begin = end;
  while (begin > 0 && is_letter(signature[begin - 1])) --begin;
  return std::string(signature.substr(begin, end - begin));
}

std::string Listed(const std::vector<std::string>& items, std::string_view brackets) {
  std::string text(1, brackets.front());
  for (const std::string& item : items) text.append(&item == items.data() ? "" : ", ").append(item);
  return text + brackets.back();
}

std::string EncodingText(std::string_view bytes, std::span<const Encoder::Piece> pieces) {
  std::vector<std::string> items;
  size_t begin = 0;
  for (const auto& [kind, width, end] : pieces) {
    if (kind == Kind::kText) {
      items.push_back('"' + std::string(bytes.substr(begin, end - begin)) + '"');
    } else {
      for (; begin < end; begin += width)
        items.push_back(ValueText(bytes.substr(begin, width), kind));
    }
    begin = end;
  }
  return Listed(items, "{}");
}

}  // namespace dejanet::explore::internal
