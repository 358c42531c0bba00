#include "dejanet/scenarios/subjects/promises.h"

#include "dejanet/model/specs/promises.h"

namespace dejanet {

ClientPromise WithSettings(ClientPromise promise, const ClientSettings& settings) {
  promise.durability = settings.persistence ? Durability::kBeforeAcknowledging : Durability::kNone;
  promise.window = specs::WindowOf(settings);
  promise.backoff = specs::CurveOf(settings.backoff);
  promise.ping_timeout = settings.ping_timeout;
  promise.connect_timeout = settings.connect_timeout;
  promise.acknowledges_by_hand = settings.acknowledge_by_hand;
  return promise;
}

std::vector<uint16_t> PortsOf(const mqtt::BrokerSettings& settings) {
  std::vector<uint16_t> ports;
  for (const auto& listener : mqtt::ListenersOf(settings)) ports.push_back(listener.port);
  return ports;
}

}  // namespace dejanet
