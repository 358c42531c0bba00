#include "dejanet/core/client/identity.h"

#include <chrono>
#include <utility>

#include "dejanet/core/mqtt/client_decode.h"
#include "dejanet/core/mqtt/codec.h"

namespace dejanet::mqtt {
namespace {

constexpr uint32_t kNeverExpires = UINT32_MAX;

// Only what the codec cannot tell from the CONNECT.
const char* FindProblem(const ClientOptions& options) {
  const int64_t expiry = options.session_expiry.value_or(std::chrono::seconds(0)).count();
  if (options.host.empty()) return "host is empty";
  if (options.keepalive.count() < 0 || options.keepalive.count() > 65535)
    return "keepalive is not from 0 to 65535 seconds";
  if (expiry < 0 || expiry > kNeverExpires) return "session_expiry is negative or over 136 years";
  if (options.connect_timeout <= Duration::zero()) return "connect_timeout is not above zero";
  if (options.ping_timeout <= Duration::zero()) return "ping_timeout is not above zero";
  if (options.max_packet_size == 0 || options.max_packet_size > kMaxPacketSize)
    return "max_packet_size is zero or beyond MQTT's 256 MiB";
  if (options.version == Version::k311 && options.client_id.empty() && !options.clean_start)
    return "a persistent 3.1.1 session needs a client_id (MQTT-3.1.3-7)";
  if (const Fault fault = options.properties.Validate(PacketType::kConnect, Sender::kClient))
    return fault.cause;
  for (const Property& property : options.properties) {
    using enum PropertyId;
    if (property.id == kAuthenticationMethod) return "enhanced authentication is not supported";
    if (property.id != kUserProperty && property.id != kRequestResponseInformation &&
        property.id != kRequestProblemInformation) {
      return "properties has one that is set by an option of its own";
    }
  }
  return nullptr;
}

NumberProperties PropertiesFor(const ClientOptions& options) {
  const auto expiry = static_cast<uint32_t>(options.session_expiry ? options.session_expiry->count()
                                            : options.clean_start  ? 0
                                                                   : kNeverExpires);
  NumberProperties properties;
  if (expiry != 0) properties.Add(PropertyId::kSessionExpiryInterval, expiry);
  if (options.receive_maximum != 0)
    properties.Add(PropertyId::kReceiveMaximum, options.receive_maximum);
  if (options.max_packet_size < kMaxPacketSize)
    properties.Add(PropertyId::kMaximumPacketSize, options.max_packet_size);
  if (options.inbound_topic_aliases != 0)
    properties.Add(PropertyId::kTopicAliasMaximum, options.inbound_topic_aliases);
  return properties;
}

}  // namespace

Identity::Identity(Allocator& allocator, const ClientOptions& options) {
  if (const char* problem = FindProblem(options)) {
    problem_ = problem;
    error_ = Error::kInvalidArgument;
    return;
  }
  Buffer properties(allocator);
  const bool fits = properties.Append(PropertiesFor(options).properties().bytes()) &&
                    properties.Append(options.properties.bytes());
  error_ = !fits ? Error::kOutOfMemory
                 : Store(allocator, options.host,
                         {.version = options.version,
                          .clean_start = options.clean_start,
                          .keepalive = static_cast<uint16_t>(options.keepalive.count()),
                          .client_id = options.client_id,
                          .will = options.will,
                          .username = options.username,
                          .password = options.password,
                          .properties = Properties(properties.view())});
  if (error_ == Error::kOutOfMemory) {
    problem_ = "there is no memory for the options";
  } else if (error_ != Error::kNone) {
    problem_ = "the host, client_id, will, username or password is over 65535 bytes";
    error_ = Error::kInvalidArgument;
  } else if (const Fault fault =
                 DecodeInClient(stored_.payload(), options.version, Sender::kClient).fault) {
    problem_ = fault.cause;
    error_ = Error::kInvalidArgument;
  }
}

Error Identity::Store(Allocator& allocator, std::string_view host, const Connect& connect) {
  Buffer bytes(allocator);
  if (const Error error = mqtt::Encode(connect, connect.version, bytes); error != Error::kNone)
    return error;
  Result<Message> stored = Message::Create(allocator, host, bytes.view());
  if (stored.ok()) stored_ = std::move(*stored);
  return stored.error();
}

Connect Identity::connect() const {
  const Decoded decoded = DecodeInClient(stored_.payload(), Version::k5, Sender::kClient);
  const auto* connect = std::get_if<Connect>(&decoded.packet);
  return connect != nullptr ? *connect : Connect{};
}

Error Identity::OnAccepted(Allocator& allocator, std::string_view assigned_id) {
  const Connect before = connect();
  Connect after = before;
  if (before.client_id.empty()) after.client_id = assigned_id;
  if (before.properties.Has(PropertyId::kSessionExpiryInterval)) after.clean_start = false;
  return after == before ? Error::kNone : Store(allocator, host(), after);
}

Error Identity::Restore(Allocator& allocator, std::string_view client_id) {
  const std::string_view own = connect().client_id;
  if (own.empty() || own == client_id) return OnAccepted(allocator, client_id);
  problem_ = "the journal belongs to another client_id";
  return error_ = Error::kInvalidArgument;
}

}  // namespace dejanet::mqtt
