// The subscriptions that a client wants, and how far the server is known to agree.

#ifndef DEJANET_CORE_CLIENT_SUBSCRIPTIONS_H_
#define DEJANET_CORE_CLIENT_SUBSCRIPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/core/mqtt/message.h"
#include "dejanet/core/mqtt/packet.h"

namespace dejanet::mqtt {

class ClientSubscriptions {
 public:
  // Requests use the top 32 packet identifiers, so that they never wait for a PUBLISH to end.
  static constexpr uint16_t kFirstPacketId = 65536 - 32;

  struct Request {
    Message filter;  // Its topic, and the properties of the request.
    SubscriptionOptions options;
    bool unsubscribe = false;
  };

  ClientSubscriptions(Allocator& allocator, uint32_t limit) : entries_(allocator), limit_(limit) {}

  // Replaces any earlier request for the same filter, whose answer is then not reported.
  Error Add(std::string_view filter, SubscriptionOptions options, Properties properties,
            bool unsubscribe);

  // On a new connection, unanswered requests are due again. If the server may have lost the
  // session, so are the granted ones.
  void Resume(bool session_is_certain);

  bool has_unsent() const { return unsent_ > 0; }
  // Requests that the server has yet to answer.
  size_t unanswered() const;

  // The request that WriteNext() would write. There must be one.
  const Request& next_unsent() const { return entries_[FirstUnsent()].request; }
  // Appends the next request to `out` and returns its packet identifier. Fails with kWouldBlock
  // while all identifiers are in use, or kOutOfMemory.
  Result<uint16_t> WriteNext(Version version, Buffer& out);
  // Returns the request that was answered, if it still stands.
  std::optional<Request> OnAnswer(uint16_t packet_id, bool failed);

  void Encode(StateEncoder& out) const;

 private:
  enum class Stage : uint8_t { kUnsent, kSent, kGranted };
  struct Entry {
    Request request;
    Stage stage = Stage::kUnsent;
    uint16_t packet_id = 0;  // While kSent.
  };

  size_t FirstUnsent() const;

  Vector<Entry> entries_;
  uint32_t limit_;
  uint32_t unsent_ = 0;
  uint32_t ids_in_use_ = 0;  // A bit for each.
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_SUBSCRIPTIONS_H_
