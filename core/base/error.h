// Errors of the freestanding code, which has neither exceptions nor absl::Status.

#ifndef DEJANET_CORE_BASE_ERROR_H_
#define DEJANET_CORE_BASE_ERROR_H_

#include <cstdint>
#include <string_view>

namespace dejanet {

enum class Error : uint8_t {
  kNone,
  kWouldBlock,
  kEndOfStream,
  kOutOfMemory,
  kOutOfSockets,
  kInvalidArgument,
  kUnsupported,
  kNameNotFound,
  kAddressInUse,
  kRefused,
  kReset,
  kTimedOut,
  kUnreachable,
  kQueueFull,
  kTooLarge,
  kProtocol,
  kCertificate,
  kIo,
  kNoSpace,
  kInUse,
  kDamaged,
  kNewerFormat,
};

// A few words for a log or a message, such as "connection refused".
std::string_view Describe(Error error);

// A value, or the reason that there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  constexpr Result(T value) : value_(static_cast<T&&>(value)) {}  // NOLINT(*-explicit-*)
  constexpr Result(Error error) : error_(error) {}                // NOLINT(*-explicit-*)

  constexpr bool ok() const { return error_ == Error::kNone; }
  constexpr Error error() const { return error_; }
  constexpr T& operator*() { return value_; }
  constexpr const T& operator*() const { return value_; }
  constexpr T* operator->() { return &value_; }
  constexpr const T* operator->() const { return &value_; }

 private:
  T value_{};
  Error error_ = Error::kNone;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_ERROR_H_
