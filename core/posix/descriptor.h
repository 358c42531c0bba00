// A file descriptor that closes itself, and errno in the port's terms.

#ifndef DEJANET_CORE_POSIX_DESCRIPTOR_H_
#define DEJANET_CORE_POSIX_DESCRIPTOR_H_

#include <utility>

#include "dejanet/core/base/error.h"

namespace dejanet {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  // Leaves errno as it was.
  ~Descriptor();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

Error ErrorFromErrno(int code);

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_DESCRIPTOR_H_
