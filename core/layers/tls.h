// TLS 1.2 and 1.3 as a layer. Stack it on a connection's OPEN, below any other:
//
//   StackTlsClient(connection, context, "broker.example.org");
//
// TLS_HS announces the finished handshake, and a client's CONNECT follows it. A certificate that
// either end refuses is an ERROR with Error::kCertificate. Randomness and the date come from the
// loop's port.

#ifndef DEJANET_CORE_LAYERS_TLS_H_
#define DEJANET_CORE_LAYERS_TLS_H_

#include <string>

#include "core/layers/tls_context.h"
#include "core/loop/connection.h"

namespace dejanet {

void StackTlsServer(Connection& connection, const TlsContext& context);
// The certificate must be for `server_name`, a host name or an IP address.
void StackTlsClient(Connection& connection, const TlsContext& context, std::string server_name);

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_TLS_H_
