#include "dejanet/core/journal/record.h"

namespace dejanet {
namespace {

size_t NumberSize(uint64_t number) {
  size_t size = 1;
  for (; number >= 0x80; number >>= 7) ++size;
  return size;
}

}  // namespace

Record::Record(std::string_view bytes) : rest_(bytes) {
  if (rest_.empty()) return;
  type_ = static_cast<uint8_t>(rest_.front());
  rest_.remove_prefix(1);
}

size_t Record::SizeOf(std::string_view bytes) {
  Record prefix(bytes);
  const uint64_t size = prefix.Number();
  if (!prefix.ok_ || size > Buffer::kMaxSize) return 0;
  return bytes.size() - prefix.rest_.size() + static_cast<size_t>(size);
}

Record Record::Take(std::string_view& bytes) {
  Record record(bytes);
  const std::string_view fields = record.Text();
  bytes = record.rest_;
  record.rest_ = fields;
  return record;
}

uint64_t Record::Number() {
  uint64_t number = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  ok_ = false;
  return 0;
}

std::string_view Record::Text() {
  const uint64_t size = Number();
  ok_ &= size <= rest_.size();
  const std::string_view text(rest_.data(), ok_ ? static_cast<size_t>(size) : 0);
  rest_.remove_prefix(ok_ ? text.size() : rest_.size());
  return text;
}

void RecordSink::Append(uint8_t type, std::initializer_list<uint64_t> numbers,
                        std::initializer_list<std::string_view> texts) {
  size_t size = 0;
  for (const uint64_t number : numbers) size += NumberSize(number);
  for (const std::string_view text : texts) size += NumberSize(text.size()) + text.size();
  const auto first = static_cast<char>(type);
  Put({&first, 1});
  PutNumber(size);
  for (const uint64_t number : numbers) PutNumber(number);
  for (const std::string_view text : texts) {
    PutNumber(text.size());
    Put(text);
  }
}

void RecordSink::PutNumber(uint64_t number) {
  char bytes[10];
  size_t size = 0;
  for (; number >= 0x80; number >>= 7) bytes[size++] = static_cast<char>(number | 0x80);
  bytes[size++] = static_cast<char>(number);
  Put({bytes, size});
}

}  // namespace dejanet
