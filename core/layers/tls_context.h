// Certificates, keys and policy for TLS. A context is immutable and cheap to copy, and serves any
// number of connections, loops and threads.
//
//   absl::StatusOr<TlsContext> tls = TlsContext::ForClient({.authorities = {"ca.pem", text}});

#ifndef DEJANET_CORE_LAYERS_TLS_CONTEXT_H_
#define DEJANET_CORE_LAYERS_TLS_CONTEXT_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

struct ssl_ctx_st;

namespace dejanet {

struct Pem {
  std::string name;  // For errors: where the text came from. Empty if there is no such file.
  std::string text;
};

struct TlsCredentials {
  Pem certificate;  // Followed by any intermediates. A client needs none.
  Pem key;          // Not encrypted.
  Pem authorities;  // Who may sign the peer's certificate.
};

// Errors read "name: cause".
class TlsContext {
 public:
  static absl::StatusOr<TlsContext> ForServer(const TlsCredentials& credentials,
                                              bool require_certificate = false);
  // Its connections verify the server's certificate and name.
  static absl::StatusOr<TlsContext> ForClient(const TlsCredentials& credentials);

  ssl_ctx_st* get() const { return context_.get(); }

 private:
  explicit TlsContext(std::shared_ptr<ssl_ctx_st> context) : context_(std::move(context)) {}

  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_TLS_CONTEXT_H_
