// What a broker can do. A search asks no more of it, so that what it lacks hides nothing else.

#ifndef DEJANET_SCENARIOS_SWARM_BROKER_ABILITIES_H_
#define DEJANET_SCENARIOS_SWARM_BROKER_ABILITIES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::swarm {

struct BrokerAbilities {
  std::optional<Version> only_version;
  Qos max_qos = Qos::kExactlyOnce;
  bool retain = true;
  bool wildcards = true;
  bool shared_subscriptions = true;
  bool subscription_ids = true;
  bool any_topic = true;      // If not, its topics have only letters, digits and slashes.
  bool dollar_topics = true;  // A client may publish on a topic that begins with $.
  bool any_client_id = true;  // If not, it takes only letters and digits.
  bool empty_client_id = true;
  bool any_user = true;          // It lets in a user that it was never told of, under any id.
  uint32_t max_packet_size = 0;  // Zero means no limit.
  // Clients learn these from each CONNACK, so they are only shown.
  uint16_t receive_maximum = 0;
  uint16_t topic_aliases = 0;
  std::vector<std::string> own_topics;  // Filters of what it publishes by itself, $ topics aside.
  Duration starts_in{};                 // From its boot until it lets a client in.
  Login login;                          // That every client needs.
};

// "MQTT 3.1.1; QoS 0 to 1; no shared subscriptions".
std::string Describe(const BrokerAbilities& abilities);

// Changes what was drawn until the broker can take it. The draws stay as they were, so a seed is
// much the same for every broker.
class Fitter {
 public:
  // On a broker that others use too, each topic and client id begins with `prefix`, and nothing
  // is done that could outlast the run or reach beyond it.
  Fitter(const BrokerAbilities& abilities, std::string prefix)
      : abilities_(&abilities), prefix_(std::move(prefix)) {}

  void Fit(ClientSetup& client) const;
  // False if the step has to be left out.
  bool Fit(Step& step, const std::vector<ClientSetup>& clients) const;

 private:
  bool shared() const { return !prefix_.empty(); }
  std::string FitId(std::string id) const;
  std::string FitTopic(std::string topic) const;
  void FitFilters(std::vector<std::string>& filters) const;
  void Fit(Message& message) const;
  void Fit(Subscribe& subscribe) const;
  void Fit(ConnectOptions& options, const ClientSetup& client) const;
  bool Fit(Misbehave& stray) const;

  const BrokerAbilities* abilities_;
  std::string prefix_;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_BROKER_ABILITIES_H_
