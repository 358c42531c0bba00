// A BrokerMachine with scripted clients. What it sends each of them is kept as lines of text.

#ifndef DEJANET_TESTS_UNIT_BROKER_RIG_H_
#define DEJANET_TESTS_UNIT_BROKER_RIG_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/broker/broker_machine.h"

namespace dejanet::mqtt {

using Lines = std::vector<std::string>;

inline constexpr Qos kQos0 = Qos::kAtMostOnce;
inline constexpr Qos kQos1 = Qos::kAtLeastOnce;
inline constexpr Qos kQos2 = Qos::kExactlyOnce;

std::string BytesOf(const Packet& packet, Version version = Version::k5);
NumberProperties With(PropertyId id, uint32_t number);

class Rig final : public BrokerSink {
 public:
  struct Client {
    Version version = Version::k5;
    std::string unread;
    Lines heard;
    bool open = false;
    bool paused = false;
    bool congested = false;
  };

  explicit Rig(const BrokerSettings& settings = {}) : machine(settings, now) {}

  void Accept(int peer);
  // Both return the first line of the answer, and leave the rest to Heard().
  std::string Join(int peer, const Connect& connect);
  // With a session that lasts an hour.
  std::string Resume(int peer, std::string_view client_id, NumberProperties properties = {});
  std::string Subscribe(int peer, std::string_view filter, SubscriptionOptions options,
                        NumberProperties properties = {});
  void Publish(int peer, std::string_view payload, Qos qos, uint16_t packet_id = 1) {
    Say(peer, mqtt::Publish{.topic = "t", .payload = payload, .qos = qos, .packet_id = packet_id});
  }
  void Say(int peer, const Packet& packet) { Write(peer, BytesOf(packet, clients[peer].version)); }
  void Write(int peer, std::string_view bytes);
  void Lose(int peer);
  void Relieve(int peer);
  void Update(const BrokerSettings& settings);
  // Serves each deadline on time.
  void Wait(Duration duration);

  // With persistence. Commits until nothing is left to commit.
  void Commit();
  void Compact();
  // Loses the connections and all that is not on the disk. The monotonic clock starts afresh.
  Error Reboot(const BrokerSettings& settings, Duration down_for = {});

  // All since the last call. A PUBLISH ends in its payload; "closed" is the close.
  Lines Heard(int peer) { return std::exchange(clients[peer].heard, {}); }
  std::string Encoding() const;

  Time now{std::chrono::hours(24)};
  BrokerMachine machine;
  std::map<int, Client> clients;
  std::string last_publish;  // As it was sent.
  Lines log;
  std::vector<std::pair<std::string, DropCause>> dropped;  // By payload.
  bool accepting = true;
  std::string disk;  // Committed records.

 private:
  static PeerId Id(int peer) { return static_cast<PeerId>(peer); }
  Client& ClientOf(PeerId peer) { return clients[static_cast<int>(peer)]; }
  std::string TakeFirst(int peer);
  void Feed();

  bool Send(PeerId peer, std::string_view packet) override;
  void Close(PeerId peer) override;
  void SetReadingPaused(PeerId peer, bool paused) override { ClientOf(peer).paused = paused; }
  void SetAcceptingPaused(ListenerId /*listener*/, bool paused) override { accepting = !paused; }
  void OnLog(LogLevel level, std::string_view line) override;
  void OnDropped(std::string_view client_id, const Outgoing& outgoing, DropCause cause) override;
  RecordSink& Records() override { return records_; }
  WallTime WallNow() override { return booted_ + now.time_since_epoch(); }

  RecordBuffer records_{Heap()};
  WallTime booted_{std::chrono::hours(500'000)};
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_TESTS_UNIT_BROKER_RIG_H_
