#include "dejanet/scenarios/subjects/wrapping.h"

#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "dejanet/core/layers/layers.h"
#include "dejanet/core/layers/tls.h"
#include "dejanet/core/layers/websocket.h"
#include "dejanet/scenarios/tap.h"

namespace dejanet {
namespace {

// Contexts are slow to make, and no connection changes one, so all runs of a process share them.

// As the real broker loads its own, from files that exist only here.
const mqtt::BrokerLayers& LayersFor(mqtt::ListenerSettings listener,
                                    const CertificateSpec& certificate) {
  static auto& loaded =
      *new std::map<std::tuple<CertificateSpec, std::string, uint16_t, bool, bool>,
                    mqtt::BrokerLayers>;
  std::tuple key(certificate, listener.host, listener.port, listener.uses_tls(),
                 listener.require_certificate);
  if (const auto known = loaded.find(key); known != loaded.end()) return known->second;
  std::map<std::string, std::string> files;
  if (listener.uses_tls()) {
    const TlsCredentials credentials = TestCredentials(certificate);
    files[listener.certfile = "certificate"] = credentials.certificate.text;
    files[listener.keyfile = "key"] = credentials.key.text;
    files[listener.cafile = "authorities"] = credentials.authorities.text;
  }
  const auto read = [&](const std::string& path) { return files.at(path); };
  return loaded
      .emplace(std::move(key), mqtt::BrokerLayers::Load({.listeners = {listener}}, read).value())
      .first->second;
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
  LayersFor(listener, certificate).Stack(connection, listener);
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
