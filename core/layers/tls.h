// TLS 1.2 and 1.3 as a layer. Stack it on a connection's OPEN, below any other:
//
//   StackTlsClient(connection, context, "broker.example.org");
//
// TLS_HS announces the finished handshake, and a client's CONNECT follows it. A certificate that
// either end refuses is an ERROR with Error::kCertificate. Randomness and the date come from the
// loop's port.

#ifndef DEJANET_CORE_LAYERS_TLS_H_
#define DEJANET_CORE_LAYERS_TLS_H_

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "dejanet/core/layers/tls_context.h"
#include "dejanet/core/loop/connection.h"

struct ssl_st;

namespace dejanet {

class TlsLayer;

// The connections of a server that asks for certificates, all on one loop.
class TlsRoster {
 public:
  // If `newer` lacks an authority of `older`, closes those whose certificate it would refuse, and
  // those in the middle of their handshake.
  void Reconsider(const TlsContext& older, const TlsContext& newer) const;

 private:
  friend class TlsLayer;

  std::list<TlsLayer*> layers_;
};

// `prepare` is given OpenSSL's connection ahead of the handshake, and is kept for as long.
void StackTlsServer(Connection& connection, const TlsContext& context,
                    std::shared_ptr<TlsRoster> roster = nullptr,
                    std::function<void(ssl_st&)> prepare = {});
// The certificate must be for `server_name`, a host name or an IP address.
void StackTlsClient(Connection& connection, const TlsContext& context, std::string server_name);

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_TLS_H_
