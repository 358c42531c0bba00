// What a child process tells its parent. Both are the same build, so values go as they lie in
// memory.

#ifndef DEJANET_OS_MESSAGE_H_
#define DEJANET_OS_MESSAGE_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "dejanet/core/base/check.h"

namespace dejanet::process {

class MessageWriter {
 public:
  template <class... Values>
  MessageWriter& Put(const Values&... values) {
    (PutOne(values), ...);
    return *this;
  }

  std::string_view bytes() const { return bytes_; }
  MessageWriter& Clear() {
    bytes_.clear();
    return *this;
  }

 private:
  template <class T>
  void PutOne(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      PutOne(std::string_view(value).size());
      bytes_ += value;
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    }
  }

  std::string bytes_;
};

class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T Take() {
    T value;
    std::memcpy(&value, TakeBytes(sizeof(value)).data(), sizeof(value));
    return value;
  }
  std::string_view TakeText() { return TakeBytes(Take<size_t>()); }

 private:
  std::string_view TakeBytes(size_t count) {
    DEJANET_CHECK(count <= rest_.size());
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  std::string_view rest_;
};

}  // namespace dejanet::process

#endif  // DEJANET_OS_MESSAGE_H_
