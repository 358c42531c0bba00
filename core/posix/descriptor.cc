#include "dejanet/core/posix/descriptor.h"

#include <unistd.h>

#include <cerrno>

namespace dejanet {

Descriptor::~Descriptor() {
  if (!valid()) return;
  const int saved = errno;
  close(fd_);  // Linux frees the descriptor even when this fails, so there is no second try.
  errno = saved;
}

Error ErrorFromErrno(int code) {
  switch (code) {
    case EAGAIN:
    case EINTR:
      return Error::kWouldBlock;
    case ENOMEM:
    case ENOBUFS:
      return Error::kOutOfMemory;
    case EMFILE:
    case ENFILE:
      return Error::kOutOfSockets;
    case EINVAL:
    case ENOTCONN:
      return Error::kInvalidArgument;
    case EAFNOSUPPORT:
    case EOPNOTSUPP:
      return Error::kUnsupported;
    case EADDRINUSE:
      return Error::kAddressInUse;
    case ECONNREFUSED:
      return Error::kRefused;
    case ECONNRESET:
    case ECONNABORTED:
    case EPIPE:
      return Error::kReset;
    case ETIMEDOUT:
      return Error::kTimedOut;
    case EADDRNOTAVAIL:
    case ENETDOWN:
    case ENETUNREACH:
    case EHOSTDOWN:
    case EHOSTUNREACH:
      return Error::kUnreachable;
    case EMSGSIZE:
      return Error::kTooLarge;
    default:
      return Error::kIo;
  }
}

}  // namespace dejanet
