// dejanet's client on the Linux port, behind the lines of docs/clients.md.

#include <chrono>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "dejanet/core/layers/tls.h"
#include "dejanet/core/layers/websocket.h"
#include "dejanet/core/posix/posix_port.h"
#include "dejanet/os/files.h"
#include "dejanet/scenarios/subjects/application.h"
#include "dejanet/sim/console/line.h"

namespace dejanet {
namespace {

using std::chrono::seconds;

std::string Text(const Line& line, const char* key) { return line.Get(key).value_or(""); }
uint32_t Number(const Line& line, const char* key) {
  return std::stoul(line.Get(key).value_or("0"));
}
void Print(const Line& report) { std::cout << "dejanet: " + report.text() + "\n" << std::flush; }

ClientSettings SettingsOf(const Line& connect) {
  ClientSettings settings{
      .host = Text(connect, "host"),
      .port = static_cast<uint16_t>(Number(connect, "port")),
      .client_id = Text(connect, "id"),
      .version = Text(connect, "version") == "5" ? Version::k5 : Version::k311,
      .clean_start = Number(connect, "clean") == 1,
      .keepalive = seconds(Number(connect, "keepalive")),
      .max_inflight_messages = static_cast<uint16_t>(Number(connect, "receive_max")),
      .backoff = {.base_seconds = 2, .max_seconds = 20, .quadratic = true},
      .empty_client_id = Text(connect, "id").empty(),
      .username = connect.Get("username"),
      .password = connect.Get("password"),
      .will_delay = seconds(Number(connect, "will_delay")),
      .topic_aliases = static_cast<uint16_t>(Number(connect, "topic_alias_max"))};
  if (settings.version == Version::k5)
    settings.session_expiry = seconds(Number(connect, "session_expiry"));
  if (connect.Get("will_topic")) {
    settings.will = {Text(connect, "will_topic"), Text(connect, "will_payload"),
                     static_cast<Qos>(Number(connect, "will_qos")),
                     Number(connect, "will_retain") == 1};
  }
  return settings;
}

class Adapter final : private ClientObserver, public Application {
 public:
  Adapter(Loop& loop, const Line& connect)
      : Application(loop, SettingsOf(connect), "", *this),
        host_(Text(connect, "host")),
        transport_(Text(connect, "transport")) {}

  void Obey(const Line& command) {
    const std::string topic = Text(command, "topic");
    const auto qos = static_cast<Qos>(Number(command, "qos"));
    if (command.verb() == "connect") (void)Connect();
    if (command.verb() == "subscribe") (void)Subscribe(topic, {.qos = qos}, {});
    if (command.verb() == "unsubscribe") (void)Unsubscribe(topic);
    if (command.verb() == "disconnect") Disconnect(mqtt::Reason::kSuccess);
    if (command.verb() != "publish") return;
    const std::string payload = Text(command, "payload");
    mqtt::PublishOptions options{.qos = qos, .retain = Number(command, "retain") == 1};
    if (command.Get("expiry")) options.expiry = seconds(Number(command, "expiry"));
    if (Publish(topic, payload, options) != Error::kNone)
      Print(Line("refused").Add("payload", payload));
  }

 private:
  void OnBoot(Node& /*node*/, ClientCommands& /*commands*/) override {}
  void OnConnectionReport(bool begun) override {
    Print(Line(begun ? "connected" : "disconnected"));
  }

  void OnReport(const MessageReport& report) override {
    constexpr const char* kVerbs[] = {"accepted", "completed", "failed", "received"};
    const MessageView& message = report.message;
    Line line(kVerbs[report.kind]);
    line.Add("topic", message.topic).Add("qos", message.qos).Add("payload", message.payload);
    if (message.expiry != kForever) line.Add("expiry", message.expiry / seconds(1));
    Print(line);
  }

  void StackLayers(Connection& connection) override {
    if (transport_ == "tls" || transport_ == "wss") {
      const Pem authority{"ca.crt", ReadWholeFile("ca.crt").value()};
      StackTlsClient(connection, TlsContext::ForClient({.authorities = authority}).value(), host_);
    }
    if (transport_.starts_with("ws")) StackWebSocketClient(connection, host_, "/mqtt");
  }

  std::string host_;
  std::string transport_;
};

[[noreturn]] void Run(Port& port) {
  std::mutex mutex;
  std::deque<Line> commands;
  const std::jthread reader([&] {
    for (std::string line; std::getline(std::cin, line); port.Wake()) {
      const std::lock_guard lock(mutex);
      commands.emplace_back(line);
    }
    std::_Exit(0);
  });
  const auto take = [&] {
    const std::lock_guard lock(mutex);
    return std::exchange(commands, {});
  };
  Loop loop(port);
  for (std::optional<Adapter> adapter;; loop.Poll()) {
    for (const Line& command : take()) {
      if (command.verb() == "connect") adapter.emplace(loop, command);
      if (adapter) adapter->Obey(command);
      if (command.verb() != "disconnect") continue;
      const Time end = loop.now() + seconds(1);
      while (adapter && adapter->Backlog() > 0 && loop.now() < end) loop.Poll(end - loop.now());
      adapter.reset();
      port.Wake();  // Those polls may have used up the reader's call.
    }
  }
}

}  // namespace
}  // namespace dejanet

int main() { dejanet::Run(**dejanet::PosixPort::Create()); }
