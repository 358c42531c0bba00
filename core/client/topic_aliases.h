// The topic aliases of one direction of one connection (MQTT 5 section 3.3.2.3.4).

#ifndef DEJANET_CORE_CLIENT_TOPIC_ALIASES_H_
#define DEJANET_CORE_CLIENT_TOPIC_ALIASES_H_

#include <cstdint>
#include <string_view>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/core/mqtt/message.h"

namespace dejanet::mqtt {

class TopicAliases {
 public:
  explicit TopicAliases(Allocator& allocator) : topics_(allocator) {}

  // No alias outlives its connection (MQTT-3.3.2-7).
  void Reset(uint16_t maximum) {
    topics_.Truncate(0);
    maximum_ = maximum;
  }
  bool enabled() const { return maximum_ != 0; }

  // Receiving: sets the alias unless `topic` is empty, and gives a message with its topic. Fails
  // with kInvalidArgument above the maximum, kProtocol if it was never set, or kOutOfMemory.
  Result<Message> Resolve(uint32_t alias, std::string_view topic);
  // Sending: rewrites an encoded PUBLISH to set or use an alias. The first topics get them, and
  // keep them. It leaves the packet alone if there is no alias, memory or room for it.
  void Shorten(Buffer& packet, uint32_t max_packet_size);

  void Encode(StateEncoder& out) const;

 private:
  Vector<Message> topics_;  // By alias, from 1.
  uint16_t maximum_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_TOPIC_ALIASES_H_
