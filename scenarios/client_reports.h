// Reads the reports of an MQTT client, which docs/clients.md lists.

#ifndef DEJANET_SCENARIOS_CLIENT_REPORTS_H_
#define DEJANET_SCENARIOS_CLIENT_REPORTS_H_

#include <string>

#include "dejanet/model/monitors/mqtt_monitor.h"
#include "dejanet/sim/console/line.h"

namespace dejanet {

// If the report cannot be read, returns why, to follow "because".
std::string TellMonitor(MqttMonitor& monitor, const Moment& at, const Line& report);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_CLIENT_REPORTS_H_
