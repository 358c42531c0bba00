// The canonical encoding of a state machine or monitor: two values that will behave alike from
// now on should encode alike, and two that may not must differ. So deadlines are written relative
// to now, unordered things in a sorted order, and statistics and addresses not at all.
//
//   void Keepalive::Encode(StateEncoder& out) const { out.Add(interval_, deadline_, pinged_); }

#ifndef DEJANET_CORE_BASE_STATE_ENCODER_H_
#define DEJANET_CORE_BASE_STATE_ENCODER_H_

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/time.h"

namespace dejanet {

class StateEncoder {
 public:
  StateEncoder(Buffer& out, Time now) : out_(&out), now_(now) {}

  Time now() const { return now_; }

  // Takes integers, enums, durations, times, strings and anything with Encode(StateEncoder&).
  // A collection's size must be added before its items.
  template <class... Values>
  void Add(const Values&... values) {
    (AddOne(values), ...);
  }

 private:
  template <class T>
  void AddOne(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      AddNumber(static_cast<uint64_t>(value));
    } else if constexpr (std::is_same_v<T, Time>) {
      AddTime(value);
    } else if constexpr (std::is_convertible_v<T, Duration>) {
      AddNumber(static_cast<uint64_t>(Duration(value).count()));
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      AddBytes(value);
    } else {
      value.Encode(*this);
    }
  }

  void AddNumber(uint64_t number);
  void AddTime(Time time);
  void AddBytes(std::string_view bytes);

  Buffer* out_;
  Time now_;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_STATE_ENCODER_H_
