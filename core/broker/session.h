// What a broker keeps for a client identifier, and for a network connection.

#ifndef DEJANET_CORE_BROKER_SESSION_H_
#define DEJANET_CORE_BROKER_SESSION_H_

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/broker/access_control.h"
#include "dejanet/core/broker/ids.h"
#include "dejanet/core/broker/limits.h"
#include "dejanet/core/broker/outbox.h"
#include "dejanet/core/mqtt/inbound_window.h"
#include "dejanet/core/mqtt/message.h"
#include "dejanet/core/mqtt/types.h"

namespace dejanet::mqtt {

inline Duration SessionLifetime(uint32_t expiry_interval) {
  return expiry_interval == UINT32_MAX ? kForever : std::chrono::seconds(expiry_interval);
}

inline Duration MessageLifetime(Properties properties) {
  if (properties.empty()) return kForever;
  const std::optional<uint32_t> seconds = properties.Number(PropertyId::kMessageExpiryInterval);
  return seconds ? std::chrono::seconds(*seconds) : kForever;
}

struct StoredWill {
  Message message;
  Qos qos = Qos::kAtMostOnce;
  bool retain = false;
  Duration delay{};
  Duration lifetime = kForever;
  Time due = kNever;  // Set when the connection ends.

  void Encode(StateEncoder& out) const { out.Add(message, qos, retain, delay, lifetime, due); }
};

struct User {
  std::optional<std::string> name;
  bool verified = false;  // By a password.

  bool operator==(const User&) const = default;
  void Encode(StateEncoder& out) const { out.Add(name.has_value(), name.value_or(""), verified); }
};

struct Session {
  std::string client_id;
  User user;
  Outbox outbox;
  InboundWindow inbound{Heap()};
  std::optional<StoredWill> will;
  std::optional<PeerId> peer;
  Duration lifetime{};  // From the end of a connection.
  Time ends = kNever;
  bool dropping = false;  // Logged once, until the queue has emptied.
  bool denied = false;    // A refused PUBLISH is logged once for each connection.
  bool capped = false;    // So is a subscription beyond the limits.
  bool stored = false;    // The journal knows of it.
  // What the machine's totals have for it.
  size_t counted_bytes = 0;
  size_t counted_overhead = 0;

  // For a session with no connection. Returns whether that brought a deadline forward.
  bool StartCountdowns(Time now) {
    const auto start = [now](Time& deadline, Duration wait) {
      return std::exchange(deadline, std::min(deadline, After(now, wait))) > After(now, wait);
    };
    const bool will_changed = will && start(will->due, will->delay);
    return start(ends, lifetime) || will_changed;
  }

  // The memory that it takes apart from its messages and subscriptions.
  size_t bytes() const {
    constexpr size_t kBytesPerSession = 640;
    return kBytesPerSession + 2 * client_id.size() + (user.name ? user.name->size() : 0) +
           (will ? will->message.size() : 0);
  }
  Principal principal() const { return {client_id, user.name}; }
  Time deadline() const {
    return std::min({ends, will ? will->due : kNever, outbox.window().next_expiry()});
  }

  void Encode(StateEncoder& out) const {
    out.Add(client_id, user, outbox, inbound, lifetime, ends, will.has_value(), peer.has_value());
    if (will) out.Add(*will);
    if (peer) out.Add(*peer);
  }
};

// How far the broker has got with a SUBSCRIBE that is too much work for one turn.
struct SubscribeProgress {
  std::string reasons;
  uint32_t searches = 0;  // Of the retained messages.

  void Encode(StateEncoder& out) const { out.Add(reasons, searches); }
};

struct Peer {
  Limits::Account account;
  std::optional<SessionId> session;  // From CONNECT on.
  Version version = Version::k5;
  uint32_t max_received_size = kMaxPacketSize;
  uint32_t max_sent_size = kMaxPacketSize;
  uint16_t max_topic_alias = 0;
  Qos max_qos = Qos::kExactlyOnce;
  std::map<uint16_t, std::string> topic_aliases;
  size_t alias_bytes = 0;
  SubscribeProgress subscribing;

  Duration allowed_silence = kForever;
  Time silent_at = kNever;  // When its CONNECT or its next packet is overdue.
  bool reprieved = false;   // That has been put off once, because the broker itself was late.

  bool throttled = false;  // Reading waits for a limiter.
  Time read_at = kNever;
  Time deliver_at = kNever;

  bool blocked = false;            // The sink has asked for no more.
  bool congested = false;          // That, or too much is waiting for a commit.
  uint32_t congested_replies = 0;  // Bytes sent regardless, since the congestion began.

  // A client that keeps asking and never reads the answers is no longer read.
  bool clogged() const { return congested_replies > 256 * 1024; }
  bool paused() const { return throttled || clogged(); }
  Time deadline() const { return std::min({silent_at, read_at, deliver_at}); }

  void Encode(StateEncoder& out) const {
    out.Add(version, max_received_size, max_sent_size, allowed_silence, silent_at, reprieved,
            throttled, read_at, deliver_at, blocked, congested, congested_replies, max_topic_alias,
            max_qos, subscribing, topic_aliases.size());
    for (const auto& [alias, topic] : topic_aliases) out.Add(alias, topic);
  }
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_SESSION_H_
