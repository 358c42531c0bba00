// Somebody else's MQTT client as a guest. Only its bytes are judged.
//
//   guests::AddClient(sim, fleet.judge(), "logger",
//                     {{.command = {"mosquitto_sub", "-h", "{host}", "-t", "#"}}});

#ifndef DEJANET_SCENARIOS_GUESTS_CLIENT_H_
#define DEJANET_SCENARIOS_GUESTS_CLIENT_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "dejanet/scenarios/mqtt_judge.h"
#include "dejanet/sim/guest/guest.h"

namespace dejanet::guests {

struct ClientSpec {
  // {name}, {host} and {port} are filled in. {ca} stands for a file that holds the authority of
  // the simulated brokers' certificates.
  guest::Program program;
  ClientPromise promise;
  std::string host = "broker";
  uint16_t port = kMqttPort;
  Duration start{};
  std::optional<Duration> restart_after;
  // The run goes on for this long once its faults have healed.
  Duration settle = std::chrono::seconds(30);
  // If it is not empty, a line that it prints in that time must contain this.
  std::string prints_after_healing;
};

Guest& AddClient(Sim& sim, MqttJudge& judge, const std::string& name, const ClientSpec& spec);

}  // namespace dejanet::guests

#endif  // DEJANET_SCENARIOS_GUESTS_CLIENT_H_
