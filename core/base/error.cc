#include "dejanet/core/base/error.h"

namespace dejanet {

std::string_view Describe(Error error) {
  switch (error) {
    case Error::kNone:
      return "no error";
    case Error::kWouldBlock:
      return "would block";
    case Error::kEndOfStream:
      return "end of stream";
    case Error::kOutOfMemory:
      return "out of memory";
    case Error::kOutOfSockets:
      return "out of sockets";
    case Error::kInvalidArgument:
      return "invalid argument";
    case Error::kUnsupported:
      return "not supported";
    case Error::kNameNotFound:
      return "name lookup failed";
    case Error::kAddressInUse:
      return "address in use";
    case Error::kRefused:
      return "connection refused";
    case Error::kReset:
      return "connection reset";
    case Error::kTimedOut:
      return "timed out";
    case Error::kUnreachable:
      return "network unreachable";
    case Error::kQueueFull:
      return "queue full";
    case Error::kTooLarge:
      return "too large";
    case Error::kProtocol:
      return "protocol error";
    case Error::kCertificate:
      return "certificate not trusted";
    case Error::kIo:
      return "input/output error";
    case Error::kNoSpace:
      return "no space left";
    case Error::kInUse:
      return "in use by another process";
    case Error::kDamaged:
      return "the journal is damaged";
    case Error::kNewerFormat:
      return "the journal has a newer format than this program reads";
  }
  return "unknown error";
}

}  // namespace dejanet
