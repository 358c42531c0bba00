#include "dejanet/core/base/state_encoder.h"

#include "dejanet/core/base/check.h"

namespace dejanet {

void StateEncoder::AddNumber(uint64_t number) {
  constexpr size_t kLongestVarint = 10;
  char* const start = out_->Reserve(kLongestVarint);
  DEJANET_CHECK(start != nullptr);
  char* next = start;
  for (; number >= 0x80; number >>= 7) *next++ = static_cast<char>(number | 0x80);
  *next++ = static_cast<char>(number);
  out_->Commit(static_cast<size_t>(next - start));
}

void StateEncoder::AddTime(Time time) {
  if (time == kNever) return AddNumber(0);
  const auto then = static_cast<uint64_t>(Nanos(time));
  const auto now = static_cast<uint64_t>(Nanos(now_));
  AddNumber(time >= now_ ? 1 : 2);
  AddNumber(time >= now_ ? then - now : now - then);
}

void StateEncoder::AddBytes(std::string_view bytes) {
  AddNumber(bytes.size());
  DEJANET_CHECK(out_->Append(bytes));
}

}  // namespace dejanet
