// Bare connections to a broker, for tests that choose each byte and when it is sent.

#ifndef DEJANET_TESTS_INTEROP_PEER_H_
#define DEJANET_TESTS_INTEROP_PEER_H_

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "dejanet/core/loop/loop.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/posix/posix_port.h"
#include "tests/interop/carrier.h"

namespace dejanet::interop {

inline std::string Bytes(const mqtt::Packet& packet) {
  Buffer bytes(Heap());
  EXPECT_EQ(Encode(packet, mqtt::Version::k5, bytes), Error::kNone);
  return std::string(bytes.view());
}

inline std::string SubscribeTo(std::string_view filter) {
  Buffer list(Heap());
  EXPECT_EQ(AppendToList(mqtt::Subscription{filter}, list), Error::kNone);
  return Bytes(mqtt::Subscribe{1, mqtt::ListView<mqtt::Subscription>(list.view())});
}

class Peer final : Handler {
 public:
  Peer(Loop& loop, uint16_t port, const mqtt::ClientLayers& layers, std::string greeting)
      : loop_(loop), layers_(layers), greeting_(std::move(greeting)) {
    EXPECT_TRUE(loop.Connect("127.0.0.1", port, *this).ok());
  }

  void Send(std::string_view bytes) { EXPECT_TRUE(connection_ && connection_->Send(bytes)); }
  void StopReading() { connection_->SetFull(true); }
  void Close() { connection_->Close(); }

  // Waits for the next packet, whose views last until the next call. Null if the connection ends.
  template <class Kind>
  const Kind* Next() {
    for (const Time deadline = loop_.now() + kPatience; loop_.now() < deadline;) {
      const mqtt::Decoded decoded = Decode(input_, mqtt::Version::k5, mqtt::Sender::kServer);
      if (decoded.complete) {
        latest_ = input_.substr(0, decoded.size);
        input_.erase(0, decoded.size);
        packet_ = Decode(latest_, mqtt::Version::k5, mqtt::Sender::kServer).packet;
        EXPECT_TRUE(std::holds_alternative<Kind>(packet_)) << "packet type " << packet_.index() + 1;
        return std::get_if<Kind>(&packet_);
      }
      if (connection_ == nullptr) return nullptr;
      loop_.Poll(std::chrono::seconds(1));
    }
    throw std::runtime_error("the broker neither answers nor closes");
  }

  bool Admitted() {
    const auto* connack = Next<mqtt::Connack>();
    return connack != nullptr && connack->reason == mqtt::Reason::kSuccess;
  }

  bool AnswersPing() {
    Send(Bytes(mqtt::Pingreq{}));
    return Next<mqtt::Pingresp>() != nullptr;
  }

  // The reason of the DISCONNECT that must come next, and last.
  mqtt::Reason Dismissal() {
    const auto* disconnect = Next<mqtt::Disconnect>();
    const mqtt::Reason reason = disconnect ? disconnect->reason : mqtt::Reason::kSuccess;
    EXPECT_EQ(Next<mqtt::Disconnect>(), nullptr);
    return reason;
  }

 private:
  void OnEvent(Connection& connection, const Event& event) override {
    connection_ = Is<event::Close>(event) ? nullptr : &connection;
    if (Is<event::Open>(event)) layers_.Stack(connection);
    if (Is<event::Connect>(event) && !greeting_.empty()) Send(greeting_);
    if (Is<event::Read>(event)) {
      input_ += connection.received();
      connection.Consume(connection.received().size());
    }
  }

  Loop& loop_;
  const mqtt::ClientLayers& layers_;
  std::string greeting_;
  Connection* connection_ = nullptr;
  std::string input_;
  std::string latest_;
  mqtt::Packet packet_;
};

// They reach the broker in the order of their making.
class Peers {
 public:
  explicit Peers(uint16_t port, Carrier carrier = {}) : Peers(port, carrier.Layers(port)) {}
  Peers(uint16_t port, mqtt::ClientLayers layers) : to_(port), layers_(std::move(layers)) {}

  Peer& Open(const std::string& greeting) {
    return peers_.emplace_back(loop_, to_, layers_, greeting);
  }
  Peer& Connect(const mqtt::Connect& connect = {}) { return Open(Bytes(connect)); }
  Peer& Join(const mqtt::Connect& connect = {}) {
    Peer& peer = Connect(connect);
    EXPECT_TRUE(peer.Admitted());
    return peer;
  }

 private:
  uint16_t to_;
  mqtt::ClientLayers layers_;
  std::deque<Peer> peers_;
  std::unique_ptr<PosixPort> port_ = std::move(*PosixPort::Create());
  Loop loop_{*port_};
};

}  // namespace dejanet::interop

#endif  // DEJANET_TESTS_INTEROP_PEER_H_
