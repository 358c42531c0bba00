// The limiters of a broker's zones, listeners and connections, and who is waiting for them.
//
// Connections that wait for a zone's tokens stand in line, and only the first needs a deadline.
// So one token wakes one connection, however many are paused, and none is passed over for ever.

#ifndef DEJANET_CORE_BROKER_LIMITS_H_
#define DEJANET_CORE_BROKER_LIMITS_H_

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/broker/ids.h"
#include "dejanet/core/broker/settings.h"
#include "dejanet/core/limiter/limiters.h"

namespace dejanet::mqtt {

class Limits {
 private:
  struct Place {
    LimiterId line;  // The zone's `messages` limiter.
    uint64_t ticket;
    auto operator<=>(const Place&) const = default;
  };

 public:
  // What one connection keeps.
  struct Account {
    ListenerId listener{};
    ClientBuckets buckets;
    std::optional<Place> place;
  };

  // Applies the limiter options. A listener that is no longer named keeps its own. Returns whether
  // anything changed, in which case all who wait should leave their lines and ask again.
  bool Configure(const BrokerSettings& settings, Time now);
  void OnListenersStopped();
  std::optional<ListenerId> FindListener(const ListenerSettings& listener) const;
  const Limiters& limiters() const { return limiters_; }
  size_t listener_count() const { return listeners_.size(); }
  uint16_t PortOf(ListenerId id) const { return listeners_[static_cast<size_t>(id)].port; }

  // Charges `max_conn` for a new connection.
  std::optional<Account> Admit(ListenerId listener, Time now);

  // These refuse what they cannot cover now. A zone's tokens are for those in line first.
  bool TryPublish(Account& account, size_t payload_size, Time now);
  bool TrySubscribe(Account& account, Time now);

  // These charge and return nothing, or else say when to ask again. What could never be covered
  // passes on credit. kNever means that the connection is in line behind another.
  std::optional<Time> AwaitPublish(PeerId peer, Account& account, size_t payload_size, Time now);
  std::optional<Time> AwaitDelivery(Account& account, size_t payload_size, Time now);

  // Gives up a place in line. Returns whose turn it now is.
  std::optional<PeerId> LeaveLine(Account& account);

  void Encode(StateEncoder& out) const;
  void EncodeAccount(const Account& account, StateEncoder& out) const;

 private:
  struct Listener {
    std::string host;
    uint16_t port = 0;
    std::string zone;
    bool running = true;
    LimiterId zone_max_conn{}, zone_messages{}, zone_bytes{};
    LimiterId max_conn{}, messages{}, bytes{}, subscribes{}, delivery_messages{}, delivery_bytes{};

    bool Is(const ListenerSettings& other) const {
      return port == other.port && host == other.host;
    }
    std::array<LimiterId, 5> exclusive() const {
      return {messages, bytes, subscribes, delivery_messages, delivery_bytes};
    }
  };

  const Listener& ListenerOf(const Account& account) const {
    return listeners_[static_cast<size_t>(account.listener)];
  }
  void Forget(const Listener& listener, Time now);
  std::array<Demand, 4> PublishDemands(const Account& account, size_t payload_size) const;
  std::optional<Time> Await(std::span<const Demand> demands, Account& account, Time now);
  std::optional<PeerId> FirstIn(LimiterId line) const;

  Limiters limiters_;
  std::vector<Listener> listeners_;
  std::map<Place, PeerId> lines_;
  uint64_t next_ticket_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_LIMITS_H_
