#include "dejanet/scenarios/client_reports.h"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/strings/numbers.h"

namespace dejanet {

std::string TellMonitor(MqttMonitor& monitor, const Moment& at, const Line& report) {
  const std::string_view verb = report.verb();
  if (verb == "connected") monitor.ReportedConnected(at);
  if (verb == "disconnected") monitor.ReportedDisconnected(at);
  if (verb.ends_with("connected")) return "";

  const std::optional<std::string> payload = report.Get("payload");
  if (!payload) return "it lacks payload=";
  if (verb == "completed") monitor.PublishCompleted(at, {.payload = *payload});
  if (verb == "failed") monitor.PublishFailed(at, {.payload = *payload});
  if (verb != "accepted" && verb != "received") return "";

  const std::optional<std::string> topic = report.Get("topic");
  const std::string qos = report.Get("qos").value_or("");
  if (!topic) return "it lacks topic=";
  if (qos != "0" && qos != "1" && qos != "2") return "its qos= is not 0, 1 or 2";
  MessageView message{*topic, *payload, static_cast<uint8_t>(qos[0] - '0')};
  if (const std::optional<std::string> expiry = report.Get("expiry")) {
    uint32_t seconds = 0;
    if (!absl::SimpleAtoi(*expiry, &seconds)) return "its expiry= is not a number of seconds";
    message.expiry = std::chrono::seconds(seconds);
  }
  if (verb == "accepted") {
    monitor.PublishAccepted(at, message);
  } else {
    monitor.MessageDelivered(at, message);
  }
  return "";
}

}  // namespace dejanet
