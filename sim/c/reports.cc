// The commands and reports of dejanet.h.

#include <cstdlib>
#include <string>
#include <string_view>

#include "dejanet/sim/c/dejanet.h"
#include "dejanet/sim/c/platform.h"
#include "dejanet/sim/console/reports.h"

namespace {

using dejanet::Line;
using dejanet::internal::Platform;

std::string_view View(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

void ReportPayload(const char* verb, std::string_view payload) {
  dejanet::Node& node = Platform::Enter().node();
  Report(node, Line(verb).Add("payload", payload));
}

void ReportMessage(const char* verb, std::string_view topic, int qos, std::string_view payload) {
  dejanet::Node& node = Platform::Enter().node();
  Report(node, Line(verb).Add("topic", topic).Add("qos", qos).Add("payload", payload));
}

}  // namespace

const char* dejanet_next_command(uint32_t timeout_ms) {
  return Platform::Enter().NextCommand(dejanet::internal::TimeoutOf(timeout_ms));
}

const char* dejanet_command_text(const char* key) {
  const std::string* value = Platform::Enter().ValueOf(key);
  return value != nullptr ? value->c_str() : nullptr;
}

uint32_t dejanet_command_number(const char* key) {
  const char* text = dejanet_command_text(key);
  return text != nullptr ? std::strtoul(text, nullptr, 10) : 0;
}

void dejanet_accepted(const char* topic, size_t topic_size, int qos, const void* payload,
                      size_t size) {
  ReportMessage("accepted", {topic, topic_size}, qos, View(payload, size));
}

void dejanet_received(const char* topic, size_t topic_size, int qos, const void* payload,
                      size_t size) {
  ReportMessage("received", {topic, topic_size}, qos, View(payload, size));
}

void dejanet_refused(const void* payload, size_t size) {
  ReportPayload("refused", View(payload, size));
}

void dejanet_completed(const void* payload, size_t size) {
  ReportPayload("completed", View(payload, size));
}

void dejanet_failed(const void* payload, size_t size) {
  ReportPayload("failed", View(payload, size));
}

void dejanet_connected(void) {
  dejanet::Node& node = Platform::Enter().node();
  Report(node, Line("connected"));
}

void dejanet_disconnected(void) {
  dejanet::Node& node = Platform::Enter().node();
  Report(node, Line("disconnected"));
}

void dejanet_reached(const char* mark) {
  dejanet::Node& node = Platform::Enter().node();
  Report(node, Line("reached").Add("mark", mark));
}
