// What one broker has read on connections that the codec gave up on. The broker may have
// understood it, so whatever those bytes spell out is in doubt, and nothing else is.

#ifndef DEJANET_MODEL_MONITORS_MQTT_UNSEEN_INPUT_H_
#define DEJANET_MODEL_MONITORS_MQTT_UNSEEN_INPUT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class UnseenInput {
 public:
  bool empty() const { return streams_.empty() && !opaque_; }
  // It is encrypted, masked or too long to keep, and may have said anything.
  bool opaque() const { return opaque_; }

  // `bytes` begin with the faulty packet, or follow those of the socket's last call.
  void Read(const Context& broker, uint32_t socket, std::string_view bytes);
  void SocketClosed(uint32_t socket);

  bool MayName(std::string_view client_id) const;
  bool MayPublishOn(std::string_view topic) const { return MayPublish(topic, ""); }
  bool MayPublish(std::string_view topic, std::string_view payload) const {
    return !empty() && Spells(topic, payload);
  }

  void Encode(StateEncoder& out) const;

 private:
  friend class EncodingTest;

  struct Stream {
    std::string bytes;
    uint32_t socket = kNone;   // While it is open.
    bool has_aliases = false;  // Its packets need not spell their topics out.
  };

  bool Spells(std::string_view topic, std::string_view payload) const;

  std::vector<Stream> streams_;
  bool opaque_ = false;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_UNSEEN_INPUT_H_
