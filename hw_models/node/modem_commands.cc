// What the modem does for each command.

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "dejanet/hw_models/node/modem.h"
#include "dejanet/sim/sim.h"

namespace dejanet::hw {
namespace {

constexpr Duration kConnectLimit = std::chrono::seconds(10);
constexpr uint32_t kLargestSend = 2048;
constexpr uint32_t kLargestReceive = 5744;  // The real one's buffer.
constexpr char kRouter[] = "10.255.255.254";

std::string IpText(const Address& address) {
  const auto& ip = address.ip;
  return absl::StrFormat("%d.%d.%d.%d", ip[12], ip[13], ip[14], ip[15]);
}

std::string IpText(NodeIndex node) { return IpText(Network::AddressOf(node, 0)); }

std::string MacText(NodeIndex node) {
  return absl::StrFormat("02:00:%02x:%02x:%02x:%02x", node >> 24, node >> 16 & 0xFF,
                         node >> 8 & 0xFF, node & 0xFF);
}

}  // namespace

Modem::Outcome Modem::Execute(const AtCommand& command) {
  const std::string& name = command.name;
  if (name == "+CIPSEND=") return Send(command);
  if (name == "+CIPRECVDATA=") return ReceiveData(command);
  if (name == "+CIPSTART=") return Start(command);
  if (name == "+CIPCLOSE" || name == "+CIPCLOSE=") return CloseLink(command);
  if (name == "+CIPDOMAIN=") return LookUp(command);
  if (name == "+CWJAP=") return command.Text(0) && command.Text(1) ? Join() : Outcome::kError;
  if (name == "+CWJAP") return Join();
  if (name == "+UART=") return SetUart(command);
  if (name == "+RST" || name == "+RESTORE") {
    Restart();
    return Outcome::kOk;
  }
  if (const std::optional<Outcome> outcome = Configure(command)) return *outcome;
  if (const std::optional<std::string> answer = Answer(name)) {
    Say(*answer + "\r\n");
    return Outcome::kOk;
  }
  node_->Note("the modem does not know AT" + name);
  return Outcome::kError;
}

std::optional<Modem::Outcome> Modem::Configure(const AtCommand& command) {
  const std::string& name = command.name;
  const auto set = [&](auto& setting, uint32_t least, uint32_t most) {
    const std::optional<uint32_t> value = command.Number(0, least, most);
    if (value) setting = *value;
    return value ? Outcome::kOk : Outcome::kError;
  };
  if (name == "+CWMODE=") return set(settings_.wifi_mode, 0, 3);
  if (name == "+CIPRECVMODE=") return set(settings_.passive, 0, 1);
  if (name == "+CIPMUX=")
    return has_open_link() ? Outcome::kError : set(settings_.multiplexed, 0, 1);
  if (name == "+CIPDINFO=") return set(settings_.names_sender, 0, 1);
  if (name == "+CIPMODE=") {
    if (command.Number(0, 0, 0)) return Outcome::kOk;
    node_->Note("the modem takes only AT" + name + "0");
    return Outcome::kError;
  }
  if (name == "E0" || name == "E1") {
    settings_.echo = name == "E1";
  } else if (name == "+CWQAP") {
    settings_.wants_network = false;
  } else if (!name.empty() && name != "+CWDHCP=" && name != "+CWAUTOCONN=" &&
             name != "+CWLAPOPT=" && name != "+SYSSTORE=") {
    return std::nullopt;
  }
  return Outcome::kOk;
}

std::optional<std::string> Modem::Answer(std::string_view query) const {
  const NodeIndex self = node_->index();
  if (query == "+CWHOSTNAME?") return "+CWHOSTNAME:" + std::string(node_->name());
  if (query == "+CIPSTAMAC?") return "+CIPSTAMAC:\"" + MacText(self) + "\"";
  if (query == "+GMR") return "AT version:2.2.0.0(dejanet)";
  if (query == "+CWMODE?") return absl::StrCat("+CWMODE:", settings_.wifi_mode);
  if (query == "+CIPMUX?") return absl::StrCat("+CIPMUX:", settings_.multiplexed);
  if (query == "+CIPMODE?") return "+CIPMODE:0";
  if (query == "+CIPRECVMODE?") return absl::StrCat("+CIPRECVMODE:", settings_.passive);
  if (query == "+CIPSTATUS") return Status();
  if (query == "+CWJAP?")
    return joined_ ? R"(+CWJAP:"dejanet","02:01:00:00:00:00",1,-50)" : "No AP";
  if (query == "+CIPDNS?") return absl::StrCat("+CIPDNS:0,\"", kRouter, "\"");
  if (query == "+CIPSTA?") {
    const auto line = [&](const char* name, const std::string& address) {
      return absl::StrCat("+CIPSTA:", name, ":\"", joined_ ? address : "0.0.0.0", "\"");
    };
    return line("ip", IpText(self)) + "\r\n" + line("gateway", kRouter) + "\r\n" +
           line("netmask", "255.0.0.0");
  }
  if (query == "+CIFSR") {
    return absl::StrCat("+CIFSR:STAIP,\"", joined_ ? IpText(self) : "0.0.0.0",
                        "\"\r\n+CIFSR:STAMAC,\"", MacText(self), "\"");
  }
  if (query != "+CIPRECVLEN?") return std::nullopt;
  std::string text = "+CIPRECVLEN:";
  for (const Link& link : links_) {
    absl::StrAppend(&text, link.socket ? node_->host().Unread(*link.socket) : 0, ",");
  }
  text.pop_back();
  return text;
}

std::string Modem::Status() const {
  std::string text = !joined_ ? "STATUS:5" : has_open_link() ? "STATUS:3" : "STATUS:2";
  for (uint32_t id = 0; id < kLinks; ++id) {
    const std::optional<Socket> socket = links_[id].socket;
    if (!socket) continue;
    const Address peer = node_->host().PeerAddress(*socket);
    absl::StrAppend(&text, "\r\n+CIPSTATUS:", id, R"(,"TCP",")", IpText(peer), "\",", peer.port,
                    ",", node_->host().LocalAddress(*socket).port, ",0");
  }
  return text;
}

Host* Modem::Find(std::string_view name) const {
  const Network& network = node_->sim().network();
  Host* host = network.Resolve(node_->host(), name);
  return host != nullptr ? host : network.Resolve(node_->host(), default_host_);
}

std::optional<uint32_t> Modem::LinkIn(const AtCommand& command) const {
  return settings_.multiplexed ? command.Number(0, 0, kLinks - 1) : 0;
}

Modem::Outcome Modem::Join() {
  if ((settings_.wifi_mode & 1) == 0) return Outcome::kError;  // Its station is off.
  settings_.wants_network = true;
  joined_ &= has_open_link();  // So that it reports joining, as firmware expects.
  UpdateNetwork();
  if (!joined_) Say("+CWJAP:3\r\n");  // The access point cannot be found.
  return joined_ ? Outcome::kOk : Outcome::kError;
}

Modem::Outcome Modem::SetUart(const AtCommand& command) {
  const std::optional<uint32_t> baud = command.Number(0, 80, 5'000'000);
  const std::optional<uint32_t> flow_control = command.Number(4, 0, 3);
  if (!baud || !flow_control) return Outcome::kError;
  if (!command.Number(1, 8, 8) || !command.Number(2, 1, 1) || !command.Number(3, 0, 0)) {
    node_->Note("the modem takes only 8 data bits, 1 stop bit and no parity");
    return Outcome::kError;
  }
  // Its CTS input is what lets the firmware's UART hold it back.
  next_wiring_ = {.baud = *baud, .flow_control = (*flow_control & 2) != 0};
  return Outcome::kOk;
}

std::string Modem::Sender(uint32_t id) const {
  if (!settings_.names_sender) return "";
  const Address peer = node_->host().PeerAddress(links_[id].socket.value());
  return absl::StrCat(",\"", IpText(peer), "\",", peer.port);
}

Modem::Outcome Modem::LookUp(const AtCommand& command) {
  const Host* host = command.Text(0) ? Find(*command.Text(0)) : nullptr;
  if (host == nullptr || !joined_ || node_->sim().network().LookupFails(node_->host())) {
    return Outcome::kError;
  }
  Say("+CIPDOMAIN:\"" + IpText(host->index()) + "\"\r\n");
  return Outcome::kOk;
}

Modem::Outcome Modem::Start(const AtCommand& command) {
  const size_t first = settings_.multiplexed ? 1 : 0;
  const std::optional<uint32_t> id = LinkIn(command);
  const std::optional<uint32_t> port = command.Number(first + 2, 1, UINT16_MAX);
  if (!id || !port || !command.Text(first) || !command.Text(first + 1)) return Outcome::kError;
  if (command.Text(first) != "TCP") {
    node_->Note("the modem opens only TCP connections");
    return Outcome::kError;
  }
  if (links_[*id].socket || links_[*id].open) {
    Say("ALREADY CONNECTED\r\n");
    return Outcome::kError;
  }
  const std::string_view name = *command.Text(first + 1);
  const Host* host = Find(name);
  links_[*id].socket = *node_->host().Connect(
      Transport::kStream, host != nullptr ? host->id().text() : name, *port, *id);
  busy_link_ = *id;
  Begin(Phase::kConnecting, kConnectLimit);
  // With no network nothing leaves, but the trace has shown the attempt.
  if (!joined_) FinishConnecting(false);
  return Outcome::kLater;
}

Modem::Outcome Modem::Send(const AtCommand& command) {
  const std::optional<uint32_t> id = LinkIn(command);
  const std::optional<uint32_t> size = command.Number(settings_.multiplexed, 1, kLargestSend);
  if (!id || !size || !links_[*id].open) return Outcome::kError;
  busy_link_ = *id;
  data_size_ = *size;
  data_.clear();
  Begin(Phase::kTakingData, kForever);
  Say("\r\nOK\r\n\r\n>");
  return Outcome::kLater;
}

Modem::Outcome Modem::ReceiveData(const AtCommand& command) {
  const std::optional<uint32_t> id = LinkIn(command);
  const std::optional<uint32_t> size = command.Number(settings_.multiplexed, 1, INT32_MAX);
  if (!id || !size || !settings_.passive || !links_[*id].socket) return Outcome::kError;
  const std::string bytes = Receive(*id, std::min(*size, kLargestReceive));
  if (bytes.empty()) return Outcome::kError;
  Say(absl::StrCat("+CIPRECVDATA:", bytes.size(), Sender(*id), ",", bytes));
  return Outcome::kOk;
}

Modem::Outcome Modem::CloseLink(const AtCommand& command) {
  if (settings_.multiplexed && command.Number(0, kLinks, kLinks)) {
    for (uint32_t id = 0; id < kLinks; ++id) Close(id);
    return Outcome::kOk;
  }
  const std::optional<uint32_t> id = LinkIn(command);
  if (!id || !links_[*id].open) return Outcome::kError;
  Close(*id);
  return Outcome::kOk;
}

}  // namespace dejanet::hw
