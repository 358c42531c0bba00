// What a client says about itself in CONNECT, checked once and kept as immutable bytes that copies
// of the client share.

#ifndef DEJANET_CORE_CLIENT_IDENTITY_H_
#define DEJANET_CORE_CLIENT_IDENTITY_H_

#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/client/options.h"
#include "dejanet/core/mqtt/message.h"
#include "dejanet/core/mqtt/packet.h"

namespace dejanet::mqtt {

class Identity {
 public:
  Identity(Allocator& allocator, const ClientOptions& options);

  // kInvalidArgument or kOutOfMemory if the options could not be used, with the cause in words.
  // Nothing below may be called then.
  Error error() const { return error_; }
  std::string_view problem() const { return problem_; }

  std::string_view host() const { return stored_.topic(); }
  // The views last until the next OnAccepted().
  Connect connect() const;

  // Takes on an assigned client identifier, and stops asking for a clean start if the session is
  // meant to outlast the connection. If memory is short, nothing changes.
  Error OnAccepted(Allocator& allocator, std::string_view assigned_id);
  // As if a server had accepted it under this identifier, which must agree with the options.
  Error Restore(Allocator& allocator, std::string_view client_id);

  void Encode(StateEncoder& out) const { out.Add(stored_); }

 private:
  Error Store(Allocator& allocator, std::string_view host, const Connect& connect);

  Message stored_;  // The host and the encoded CONNECT.
  const char* problem_ = "";
  Error error_ = Error::kNone;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_IDENTITY_H_
