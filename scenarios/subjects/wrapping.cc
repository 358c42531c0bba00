#include "dejanet/scenarios/subjects/wrapping.h"

#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "dejanet/core/layers/tls.h"
#include "dejanet/core/layers/websocket.h"
#include "dejanet/scenarios/tap.h"
#include "dejanet/scenarios/tls_keys.h"

namespace dejanet {
namespace {

// Contexts are slow to make, and no connection changes one, so all runs of a process share them.

const TlsContext& ServerContext(const CertificateSpec& certificate, bool require_certificate) {
  static auto& made = *new std::map<std::tuple<CertificateSpec, bool>, TlsContext>;
  std::tuple key(certificate, require_certificate);
  if (const auto known = made.find(key); known != made.end()) return known->second;
  TlsContext context =
      TlsContext::ForServer(TestCredentials(certificate), require_certificate).value();
  AllowReadableTls(context);
  return made.emplace(std::move(key), std::move(context)).first->second;
}

const TlsContext& ClientContext() {
  static const auto& context =
      *new TlsContext(TlsContext::ForClient(TestCredentials({.name = "client"})).value());
  return context;
}

}  // namespace

void WrapAccepted(Connection& connection, Node& node, const mqtt::ListenerSettings& listener,
                  const CertificateSpec& certificate, Layer* lowest) {
  if (TransportOf(listener) == MqttTransport::kTcp) return;
  if (lowest != nullptr) connection.PushLayer(*lowest);
  if (listener.uses_tls()) {
    StackReadableTls(connection, ServerContext(certificate, listener.require_certificate),
                     node.host());
  }
  if (UsesWebSocket(TransportOf(listener))) StackWebSocketServer(connection);
  StackTap(connection, node);
}

void WrapOutgoing(Connection& connection, Node& node, MqttTransport transport,
                  const std::string& host, uint16_t port, Layer* below_websocket) {
  if (transport == MqttTransport::kTcp) return;
  if (UsesTls(transport)) StackTlsClient(connection, ClientContext(), host);
  if (below_websocket != nullptr) connection.PushLayer(*below_websocket);
  if (UsesWebSocket(transport)) {
    StackWebSocketClient(connection, host + ":" + std::to_string(port), "/mqtt");
  }
  StackTap(connection, node);
}

}  // namespace dejanet
