// The real broker and clients, the packets between them and the real monitor, as one value. A spec
// derives its state from this, and adds a workload and faults to the steps offered here.
//
// A step is one call of one machine, with all that it writes. Time stands still unless a step
// moves it.

#ifndef DEJANET_MODEL_SPECS_MQTT_WORLD_H_
#define DEJANET_MODEL_SPECS_MQTT_WORLD_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/broker/broker_machine.h"
#include "dejanet/core/client/client_machine.h"
#include "dejanet/model/explore/steps.h"
#include "dejanet/model/monitors/mqtt_monitor.h"
#include "dejanet/model/specs/judged.h"
#include "dejanet/model/specs/reporter.h"
#include "dejanet/model/specs/shared.h"

namespace dejanet::specs {

// Apart, because the broker's sink has an Entropy() of another type.
struct ClientSinkWithEntropy : Reporter<mqtt::ClientSink> {
  uint32_t Entropy() final { return entropy; }

  uint32_t entropy = 0;  // What a client draws for its jitter. It is no part of the encoding.
};

class MqttWorld : public Judged, public ClientSinkWithEntropy, protected mqtt::BrokerSink {
 public:
  using Client = uint32_t;  // From zero, in the order of adding.
  using Phase = mqtt::ClientMachine::Phase;

  // Options under which a client keeps its session and has no use for time.
  static mqtt::ClientOptions Timeless(std::string_view client_id);

  explicit MqttWorld(const mqtt::BrokerSettings& settings);

  // The name must outlive the world.
  Client AddClient(const char* name, const mqtt::ClientOptions& options,
                   Durability durability = Durability::kNone);
  // Connects the client if it is waiting, and then passes its packets until there are none.
  void Calm(Client client);

  // The applications. A payload begins with a digit, by which its deliveries are counted.
  void Start(Client client);
  void Stop(Client client);
  void Subscribe(Client client, std::string_view filter, mqtt::Qos qos);
  Error Publish(Client client, std::string_view topic, std::string_view payload,
                const mqtt::PublishOptions& options);
  void Update(const mqtt::BrokerSettings& settings);

  // The network. These two wait until the attempt is due. The broker reads CONNECT at once.
  void Connect(Client client);
  void FailToConnect(Client client);
  // The client notices at once. The broker may still read any part of what was under way.
  void Cut(Client client);
  // The same, but the last that the client reads is this packet.
  void CutAfter(Client client, const mqtt::Packet& packet);
  void PassTime(Time until);

  // The broker reads all that it can.
  void Serve();

  // The first client that has a packet or the end of its stream to read. What a client does
  // commutes with all that others do, and each party is judged by its own history alone. So while
  // there is one, a spec need offer only that client's steps: a partial-order reduction.
  std::optional<Client> FirstReader() const;

  template <class State>
  static void AddClientRead(const State& state, Client client, explore::Steps<State>& steps) {
    const MqttWorld& world = state;
    if (world.IsLinked(client)) world.AddRead(world.parties_[client].socket, steps);
  }
  template <class State>
  static void AddBrokerReads(const State& state, explore::Steps<State>& steps) {
    const MqttWorld& world = state;
    for (Socket socket = 1; socket < world.ends_.size(); socket += 2) {
      world.AddRead(socket, steps);
      if (world.ends_[socket].unread.empty() || !world.ends_[socket].cut) continue;
      MqttWorld& next =
          steps.AddOptional("broker loses the rest from {}", world.name(world.OwnerOf(socket)));
      next.ends_[socket].unread.clear();
      next.Read(socket);
    }
  }

  Time now() const { return now_; }
  // When a connected party next has something to do.
  Time NextDeadline() const;
  bool quiet() const;
  Client clients() const { return static_cast<Client>(parties_.size()); }
  const char* name(Client client) const { return parties_[client].name; }
  const mqtt::ClientMachine& machine(Client client) const { return *parties_[client].machine; }
  const mqtt::BrokerMachine& broker() const { return *broker_; }
  bool MayConnect(Client client) const;
  bool IsLinked(Client client) const { return parties_[client].socket != kNoSocket; }
  bool IsHalfOpen(Client client) const;
  bool accepting_paused() const { return accepting_paused_; }
  bool IsReadingPaused() const;
  // Up to two. Repeats at QoS 1, which are allowed, are not counted.
  int Deliveries(Client client, char digit) const {
    return parties_[client].deliveries[digit - '0'];
  }
  // Whether a packet that starts with this byte is under way.
  bool Carries(uint8_t first_byte) const;

  void Settle(Verdicts& verdicts) const;
  void Encode(explore::Encoder& out) const;
  void Describe(explore::Facts& facts) const;

 protected:
  Client ClientOf(mqtt::PeerId peer) const { return static_cast<uint32_t>(peer) % clients(); }
  Client acting() const { return acting_; }
  // The broker has closed this client's connection, or learnt that it is gone.
  virtual void OnBrokerLost(Client /*client*/) {}

  // For a durable world. The broker's records so far have become durable.
  void CommitBroker();
  // Each crashes the party and starts it again. The caller loads the new broker.
  mqtt::BrokerMachine& RebootBroker(const mqtt::BrokerSettings& settings);
  void RebootClient(Client client, mqtt::ClientMachine rebuilt);

 private:
  // Connection n has the client's socket 2n and the broker's 2n + 1, and is the broker's peer n.
  // It belongs to client n % clients(), so that one client's history leaves no mark on another's.
  using Socket = uint32_t;
  static constexpr Socket kNoSocket = UINT32_MAX;
  static constexpr uint32_t kBroker = 0;  // For the monitor, where a client is its number + 1.

  struct Party {
    const char* name;
    Shared<mqtt::ClientMachine> machine;
    mqtt::Version version;
    Socket socket = kNoSocket;
    std::array<uint8_t, 10> deliveries{};
  };
  struct End {
    bool open = false;
    bool closing = false;
    bool paused = false;
    bool cut = false;
    std::string unsent;      // Empty between steps.
    std::string unread;      // Whole packets.
    std::string unconsumed;  // Read, but left by a paused broker.
  };

  static bool IsBrokers(Socket socket) { return socket % 2 == 1; }
  Client OwnerOf(Socket socket) const { return socket / 2 % clients(); }
  End& EndOf(mqtt::PeerId peer) { return ends_[2 * static_cast<size_t>(peer) + 1]; }
  Moment At(uint32_t party) { return {party, now_, *this}; }
  Moment AtEnd(Socket socket) { return At(IsBrokers(socket) ? kBroker : OwnerOf(socket) + 1); }
  mqtt::ClientMachine& Acting(Client client) { return parties_[acting_ = client].machine.Edit(); }

  template <class State>
  void AddRead(Socket socket, explore::Steps<State>& steps) const {
    if (!IsReadable(socket)) return;
    MqttWorld& next = steps.Add("{}", [&] { return NameOfRead(socket); });
    next.Read(socket);
  }

  void Promise(const mqtt::BrokerSettings& settings);
  void Attempt(Client client);
  bool IsReadable(Socket socket) const;
  void Read(Socket socket);
  void Feed(Socket socket);
  void Shut(Socket socket, ClosedBy by);
  void Flush();
  std::string NameOfRead(Socket socket) const;
  std::string DescribeFirst(Socket reader, std::string_view packets) const;

  Error OpenTransport(std::string_view host, uint16_t port) override;
  bool Send(std::string_view packet) override;
  void CloseTransport(bool flush) override;
  void OnStopped(const mqtt::Ending& ending) override;
  void OnReport(const MessageReport& report) override;

  bool Send(mqtt::PeerId peer, std::string_view packet) override;
  void Close(mqtt::PeerId peer) override;
  void SetReadingPaused(mqtt::PeerId peer, bool paused) override;
  void SetAcceptingPaused(mqtt::ListenerId listener, bool paused) override;
  void OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                 mqtt::DropCause cause) override;

  Time now_;
  Shared<mqtt::BrokerMachine> broker_;
  std::vector<Party> parties_;
  std::vector<End> ends_;
  MqttMonitor monitor_;
  bool accepting_paused_ = false;

  // Meaningful only during a step.
  Client acting_ = 0;
  bool resumed_reading_ = false;
};

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_MQTT_WORLD_H_
