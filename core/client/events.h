// What an MQTT client tells its application. Any callback may call the client, but none may
// destroy it. Views last until the callback returns.

#ifndef DEJANET_CORE_CLIENT_EVENTS_H_
#define DEJANET_CORE_CLIENT_EVENTS_H_

#include <cstdint>
#include <string_view>

#include "dejanet/core/base/error.h"
#include "dejanet/core/mqtt/outbound_window.h"
#include "dejanet/core/mqtt/packet.h"

namespace dejanet::mqtt {

// Why a connection, or an attempt at one, ended.
struct Ending {
  enum Cause : uint8_t {
    kRequested,  // Stop() was called.
    kTransport,  // See `error`.
    kConnectTimeout,
    kPingTimeout,
    kRefused,            // By CONNACK; see `reason`.
    kServerDisconnect,   // By DISCONNECT; see `reason`.
    kProtocolViolation,  // By the server; see `reason`.
  };

  Cause cause = kRequested;
  Error error = Error::kNone;
  Reason reason = Reason::kSuccess;
  // The cause in words, which last for ever.
  std::string_view detail;
};

inline constexpr Ending kStopRequested{.cause = Ending::kRequested, .detail = "stopped on request"};

enum class PublishFailure : uint8_t {
  kRejected,  // The server said no, or takes no such QoS or retain flag. See the reason.
  kExpired,
  kTooLarge,     // For the server's Maximum Packet Size.
  kSessionLost,  // In mid-exchange at QoS 2, so it may or may not have been delivered.
  kNotSent,      // At QoS 0, the transport would not take it.
};

class ClientEvents {
 public:
  virtual void OnConnected(const Connack& /*connack*/) {}
  // After each connection and each failed attempt. The client tries again unless OnStopped()
  // follows.
  virtual void OnDisconnected(const Ending& /*ending*/) {}
  // After Stop(), or a refusal that retrying cannot mend.
  virtual void OnStopped(const Ending& /*ending*/) {}

  virtual void OnMessage(const Publish& /*message*/) {}

  // Each message that Publish() accepted gets one of these two, in the end. At QoS 0, success means
  // that it was handed to the transport, and may be reported before Publish() returns.
  virtual void OnPublished(const Outgoing& /*message*/) {}
  virtual void OnPublishFailed(const Outgoing& /*message*/, PublishFailure /*failure*/,
                               Reason /*reason*/) {}

  // With the granted QoS or a failure. Also comes when the client has had to subscribe again.
  virtual void OnSubscribed(std::string_view /*filter*/, Reason /*reason*/) {}
  virtual void OnUnsubscribed(std::string_view /*filter*/, Reason /*reason*/) {}

 protected:
  ~ClientEvents() = default;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_EVENTS_H_
