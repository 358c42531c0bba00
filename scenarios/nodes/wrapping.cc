#include "scenarios/nodes/wrapping.h"

#include <map>
#include <string>
#include <utility>

#include "core/layers/tls.h"
#include "core/layers/websocket.h"
#include "scenarios/tap.h"

namespace dejanet {
namespace {

// Contexts are slow to make, and no connection changes one, so all runs of a process share them.

const TlsContext& ServerContext(const CertificateSpec& certificate, bool require_certificate) {
  static auto& contexts = *new std::map<std::pair<CertificateSpec, bool>, TlsContext>;
  std::pair key(certificate, require_certificate);
  if (const auto known = contexts.find(key); known != contexts.end()) return known->second;
  TlsContext context =
      TlsContext::ForServer(TestCredentials(certificate), require_certificate).value();
  return contexts.emplace(std::move(key), std::move(context)).first->second;
}

const TlsContext& ClientContext() {
  static const auto& context =
      *new TlsContext(TlsContext::ForClient(TestCredentials({.name = "client"})).value());
  return context;
}

}  // namespace

void WrapAccepted(Connection& connection, Node& node, const mqtt::ListenerSettings& listener,
                  const CertificateSpec& certificate) {
  const MqttTransport transport = TransportOf(listener);
  if (transport == MqttTransport::kTcp) return;
  if (UsesTls(transport)) {
    StackTlsServer(connection, ServerContext(certificate, listener.require_certificate));
  }
  if (UsesWebSocket(transport)) StackWebSocketServer(connection);
  StackTap(connection, node);
}

void WrapOutgoing(Connection& connection, Node& node, MqttTransport transport,
                  const std::string& host, uint16_t port) {
  if (transport == MqttTransport::kTcp) return;
  if (UsesTls(transport)) StackTlsClient(connection, ClientContext(), host);
  if (UsesWebSocket(transport)) {
    StackWebSocketClient(connection, host + ":" + std::to_string(port), "/mqtt");
  }
  StackTap(connection, node);
}

}  // namespace dejanet
