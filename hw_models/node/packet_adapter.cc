#include "dejanet/hw_models/node/packet_adapter.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dejanet/hw_models/network/cable.h"
#include "dejanet/sim/sim.h"

namespace dejanet::hw {
namespace {

// What the two kinds of link share: the cables, the gateway, and outages.
class PacketAdapter : public NetworkAdapter, private Downlink {
 public:
  void PowerOn() override {
    sent_.clear();
    OutliveReset();
  }

  // By now the board may have sent the first frames of its new life.
  void OutliveReset() override {
    up_.Clear();
    down_.Clear();
    gateway_.emplace(*node_, static_cast<Downlink&>(*this), options_);
    UpdateLink();
  }

  Time Poll() override {
    for (std::string& frame : std::exchange(sent_, {})) {
      Trace(frame);
      gateway_->OnLeaving(PacketIn(frame));
      Carry(up_, std::move(frame));
    }
    UpdateLink();
    while (const std::optional<std::string> frame = up_.Receive()) Take(*frame);
    while (const std::optional<std::string> frame = down_.Receive()) {
      Trace(*frame);
      Deliver(*frame);
      gateway_->OnDelivered(PacketIn(*frame));
    }
    const Time next = gateway_->Poll();
    return std::min(
        {next, up_.next_arrival(), down_.next_arrival(), is_up_ ? kNever : outage_until_});
  }

  void TraceInput() override { gateway_->ReadDelivered(); }

  void LoseNetworkUntil(Time time) override {
    outage_until_ = time;
    node_->host().Wake();
  }

  void Heal() override {
    LoseNetworkUntil({});
    if (!node_->up()) return;
    UpdateLink();
    gateway_->Heal();
  }

  bool connected() const override { return node_->up() && gateway_->connected(); }
  Time last_traffic() const override { return node_->up() ? gateway_->last_traffic() : Time(); }

 protected:
  PacketAdapter(Node& node, Framing framing, GatewayOptions options)
      : node_(&node), framing_(framing), options_(std::move(options)) {}

  // Empty if the frame holds none.
  virtual std::string_view PacketIn(std::string_view frame) const = 0;
  // A frame has reached the gateway.
  virtual void Take(std::string_view frame) = 0;
  virtual std::string FrameFor(const IpPacket& packet) const = 0;
  virtual void Deliver(std::string_view frame) = 0;
  virtual void ShowLink(bool /*up*/) {}
  Time busy_until() const override { return Time(); }

  // It is called as the board runs, so the frame waits for the next poll.
  void Leave(std::string frame) { sent_.push_back(std::move(frame)); }
  void SendFrame(std::string frame) { Carry(down_, std::move(frame)); }
  Gateway& gateway() { return *gateway_; }
  Time now() const { return node_->sim().now(); }

 private:
  void Send(const IpPacket& packet) override { SendFrame(FrameFor(packet)); }

  void Carry(Cable& cable, std::string frame) {
    const std::optional<Time> trouble = is_up_ ? cable.Send(std::move(frame)) : now();
    if (trouble) gateway_->HoldUpUntil(*trouble);
  }

  void UpdateLink() {
    const bool was_up = std::exchange(is_up_, now() >= outage_until_);
    ShowLink(is_up_);
    if (!is_up_) {
      up_.Clear();
      down_.Clear();
    }
    if (!is_up_ || !was_up) gateway_->HoldUpUntil(now());
  }

  void Trace(std::string_view frame) const {
    node_->sim().trace().Add({.kind = TraceEvent::Kind::kFrame,
                              .node = node_->index(),
                              .value = static_cast<int64_t>(framing_),
                              .bytes = frame});
  }

  Node* node_;
  Framing framing_;
  GatewayOptions options_;
  std::optional<Gateway> gateway_;
  std::vector<std::string> sent_;  // Since the last poll.
  Cable up_{*node_, "from the board"};
  Cable down_{*node_, "to the board"};
  Time outage_until_;
  bool is_up_ = true;
};

class EthernetAdapter final : public PacketAdapter, private FrameDevice {
 public:
  EthernetAdapter(Node& node, EthernetMac& mac, GatewayOptions options)
      : PacketAdapter(node, Framing::kEthernet, std::move(options)), mac_(&mac) {
    mac.Attach(this);
  }

 private:
  static constexpr size_t kAddressSize = 6;
  static constexpr size_t kTypeOffset = 12;
  static constexpr uint16_t kArpType = 0x0806;
  static constexpr uint16_t kIpv6Type = 0x86DD;

  void OnFrame(std::string frame) override { Leave(std::move(frame)); }
  void Deliver(std::string_view frame) override { mac_->Send(frame); }
  void ShowLink(bool up) override { mac_->SetLink(up); }

  std::string_view PacketIn(std::string_view frame) const override {
    return Get16(frame, kTypeOffset) == kIpv4Type ? frame.substr(kEthernetHeaderSize) : "";
  }

  void Take(std::string_view frame) override {
    const bool is_for_many = (Get8(frame, 0) & 1) != 0;
    if (!is_for_many && !frame.starts_with(kGatewayMac)) {
      return gateway().Drop("a frame to an unknown Ethernet address");
    }
    if (frame.size() > kEthernetHeaderSize + kLargestPacket) {
      return gateway().Drop("a frame that is too long");
    }
    board_mac_ = frame.substr(kAddressSize, kAddressSize);
    const uint16_t type = Get16(frame, kTypeOffset);
    const std::string_view payload = frame.substr(kEthernetHeaderSize);
    if (type == kIpv4Type) return gateway().OnPacket(payload);
    if (type == kIpv6Type) return gateway().Drop("IPv6");
    if (type != kArpType) {
      return gateway().Drop(absl::StrCat("a frame of type 0x", absl::Hex(type, absl::kZeroPad4)));
    }
    if (const std::optional<std::string> answer = AnswerArp(payload)) {
      SendFrame(board_mac_ + std::string(kGatewayMac) + Put16(kArpType) + *answer);
    }
  }

  std::string FrameFor(const IpPacket& packet) const override {
    const bool is_broadcast = packet.destination == kBroadcastAddress;
    return (is_broadcast ? std::string(kAddressSize, '\xFF') : board_mac_) +
           std::string(kGatewayMac) + Put16(kIpv4Type) + Serialize(packet);
  }

  EthernetMac* mac_;
  std::string board_mac_;  // As it last used.
};

// RFC 1055: each packet ends in a byte that is escaped within it.
class SlipAdapter final : public PacketAdapter, private SerialDevice {
 public:
  SlipAdapter(Node& node, Uart& uart, Uart::Peer wiring, GatewayOptions options)
      : PacketAdapter(node, Framing::kIp, std::move(options)), uart_(&uart), wiring_(wiring) {
    uart.Attach(this);
    uart.set_peer(wiring);
  }

  Time Poll() override {
    if (std::exchange(garbled_, uart_->garbled()) != uart_->garbled()) {
      gateway().Drop(
          absl::StrCat("garbled bytes, at ", uart_->baud(), " baud on a line of ", wiring_.baud));
    }
    return PacketAdapter::Poll();
  }

  Uart* uart() const override { return uart_; }
  void set_patient(bool on) override { uart_->set_flow_control(on || wiring_.flow_control); }
  void OnUartOverrun() override { gateway().HoldUpUntil(busy_until()); }

 private:
  static constexpr char kEnd = '\xC0';
  static constexpr char kEscape = '\xDB';
  static constexpr char kEscapedEnd = '\xDC';
  static constexpr char kEscapedEscape = '\xDD';
  // For firmware that never listens.
  static constexpr size_t kMostUnheard = 64 << 10;

  void OnByte(uint8_t value) override {
    const auto byte = static_cast<char>(value);
    const bool is_escaped = std::exchange(escapes_, byte == kEscape);
    if (byte == kEnd && !packet_.empty()) Leave(std::exchange(packet_, {}));
    if (byte == kEnd || byte == kEscape || packet_.size() == kLargestPacket) return;
    const bool stands_in = is_escaped && (byte == kEscapedEnd || byte == kEscapedEscape);
    packet_ += !stands_in ? byte : byte == kEscapedEnd ? kEnd : kEscape;
  }

  void Deliver(std::string_view frame) override {
    constexpr Duration kLongQueue = std::chrono::milliseconds(500);
    if (busy_until() - now() > kLongQueue) gateway().HoldUpUntil(busy_until());
    if (uart_->waiting() > kMostUnheard) return;
    std::string bytes = {kEnd};
    for (const char byte : frame) {
      if (byte == kEnd || byte == kEscape) bytes += kEscape;
      bytes += byte == kEnd ? kEscapedEnd : byte == kEscape ? kEscapedEscape : byte;
    }
    uart_->Send(bytes + kEnd);
  }

  Time busy_until() const override {
    constexpr int64_t kBitsPerByte = 10;
    const auto bits = kBitsPerByte * static_cast<int64_t>(uart_->waiting());
    return now() + Duration(std::chrono::seconds(bits)) / int64_t{wiring_.baud};
  }

  std::string_view PacketIn(std::string_view frame) const override { return frame; }
  void Take(std::string_view frame) override { gateway().OnPacket(frame); }
  std::string FrameFor(const IpPacket& packet) const override { return Serialize(packet); }

  Uart* uart_;
  Uart::Peer wiring_;
  std::string packet_;
  bool escapes_ = false;  // The last byte heard was kEscape.
  uint64_t garbled_ = 0;
};

}  // namespace

std::unique_ptr<NetworkAdapter> MakeEthernetAdapter(Node& node, EthernetMac& mac,
                                                    GatewayOptions options) {
  return std::make_unique<EthernetAdapter>(node, mac, std::move(options));
}

std::unique_ptr<NetworkAdapter> MakeSlipAdapter(Node& node, Uart& uart, Uart::Peer wiring,
                                                GatewayOptions options) {
  return std::make_unique<SlipAdapter>(node, uart, wiring, std::move(options));
}

}  // namespace dejanet::hw
