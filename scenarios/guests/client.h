// Somebody else's MQTT client as a guest. It is judged on its bytes and its reports.
//
//   fleet.AddClient("logger", {},
//                   guests::Client({{.command = {"mosquitto_sub", "-h", "{host}", "-t", "#"}}}));

#ifndef DEJANET_SCENARIOS_GUESTS_CLIENT_H_
#define DEJANET_SCENARIOS_GUESTS_CLIENT_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/sim/guest/program.h"

namespace dejanet::guests {

struct ClientSpec {
  // {name}, {host}, {address}, {port}, {username} and {password} are filled in. {ca} stands for a
  // file that holds the authority of the simulated brokers' certificates.
  guest::Program program;
  ClientPromise promise;
  std::optional<Duration> restart_after;
  // The run goes on for this long once its faults have healed.
  Duration settle = std::chrono::seconds(30);
  // If it is not empty, a line that it prints in that time must contain this.
  std::string prints_after_healing;
  std::optional<int64_t> memory_limit;  // See GuestOptions.
};

// Of the settings that it is added with, it takes `host`, `port` and `start`.
ClientAdapter Client(const ClientSpec& spec);

}  // namespace dejanet::guests

#endif  // DEJANET_SCENARIOS_GUESTS_CLIENT_H_
