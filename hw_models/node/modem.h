// A Wi-Fi modem that speaks the TCP client subset of Espressif's AT commands (docs/mcus.md lists
// them) and opens simulated streams. It takes bytes from a socket only as it puts them on the UART,
// so the trace shows as read what the firmware is being given, and no more.

#ifndef DEJANET_HW_MODELS_NODE_MODEM_H_
#define DEJANET_HW_MODELS_NODE_MODEM_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/hw_models/node/at_command.h"
#include "dejanet/hw_models/node/network_adapter.h"
#include "dejanet/hw_models/peripherals/uart.h"
#include "dejanet/sim/node.h"

namespace dejanet::hw {

class Modem final : public NetworkAdapter, public SerialDevice {
 public:
  // A name that is no node's leads to `default_host`, unless that is empty.
  Modem(Node& node, Uart& uart, std::string default_host, Uart::Peer wiring = {});

  void PowerOn() override;
  // The modem keeps its settings, and takes its links for open until it tries them.
  void OutliveReset() override;
  void OnByte(uint8_t byte) override { heard_.push_back(static_cast<char>(byte)); }
  Time Poll() override;
  // Its connections die without a word to their peers.
  void LoseNetworkUntil(Time time) override;
  Uart* uart() const override { return uart_; }
  void set_patient(bool on) override;
  bool connected() const override;
  Time last_traffic() const override { return last_traffic_; }

 private:
  static constexpr uint32_t kLinks = 5;

  // It takes no command during the last three.
  enum class Phase : uint8_t { kIdle, kTakingData, kBooting, kConnecting, kSending };
  enum class Outcome : uint8_t { kOk, kError, kLater };

  struct Link {
    std::optional<Socket> socket;
    bool open = false;
    bool readable = false;
    bool announced = false;  // In passive mode: +IPD has gone out, and nothing has been read since.
  };

  struct Settings {
    uint32_t wifi_mode = 1;
    bool echo = true;
    bool multiplexed = false;
    bool passive = false;
    bool names_sender = false;
    bool wants_network = true;
  };

  // modem.cc
  void Restart();
  void Begin(Phase phase, Duration limit);
  void TimeOut();
  void Hear(std::string_view bytes);
  void HearLine();
  void TendUart();
  bool has_open_link() const;
  void UpdateNetwork();
  void Handle(const Readiness& ready);
  void FinishConnecting(bool connected);
  void ContinueSending();
  void FinishSending(bool sent);
  void Serve(uint32_t id);
  std::string Receive(uint32_t id, size_t most);
  void Close(uint32_t id);
  void CloseSilently(uint32_t id);
  void CloseAll();
  void Say(std::string_view text);
  // "2," for link 2, if there can be several.
  std::string Prefix(uint32_t id) const;

  // modem_commands.cc
  Outcome Execute(const AtCommand& command);
  std::optional<Outcome> Configure(const AtCommand& command);
  std::optional<std::string> Answer(std::string_view query) const;
  std::string Status() const;
  Host* Find(std::string_view name) const;
  std::optional<uint32_t> LinkIn(const AtCommand& command) const;
  Outcome Join();
  Outcome SetUart(const AtCommand& command);
  // The peer's address and port after a comma, if the firmware has asked for them.
  std::string Sender(uint32_t id) const;
  Outcome LookUp(const AtCommand& command);
  Outcome Start(const AtCommand& command);
  Outcome Send(const AtCommand& command);
  Outcome ReceiveData(const AtCommand& command);
  Outcome CloseLink(const AtCommand& command);

  Node* node_;
  Uart* uart_;
  std::string default_host_;
  Uart::Peer wiring_;
  std::optional<Uart::Peer> next_wiring_;  // Once all that it has said is out.
  Uart::Peer present_wiring_;
  bool patient_ = false;
  uint64_t garbled_ = 0;
  bool noted_garbling_ = false;
  std::string heard_;  // Since the last poll.
  std::string line_;
  std::string data_;  // Of AT+CIPSEND, and not yet written.
  std::array<Link, kLinks> links_;
  Settings settings_;
  Phase phase_ = Phase::kBooting;
  bool joined_ = false;
  uint32_t busy_link_ = 0;
  uint32_t data_size_ = 0;
  Time deadline_ = kNever;  // Of the phase.
  Time outage_until_;
  Time last_traffic_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NODE_MODEM_H_
