// Messages that reach a broker out of the monitor's sight: over a bridge, or on connections that a
// capture lacks. A message that the broker was never seen to read may be one of those. One that it
// was seen to read is judged as usual, unless its topic has another source too.

#ifndef DEJANET_MODEL_MONITORS_MQTT_OTHER_SOURCES_H_
#define DEJANET_MODEL_MONITORS_MQTT_OTHER_SOURCES_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/packet.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/fwd.h"

namespace dejanet::shadow {

class OtherSources {
 public:
  bool exist() const { return exist_; }
  void Expect() { exist_ = true; }

  void PublishRead(uint64_t key);
  void MayHaveArrived(uint64_t key);
  // Whether the PUBLISH may have come from one of them.
  bool AccountsFor(const Link& broker, const mqtt::Publish& publish, uint64_t key);

  void Encode(StateEncoder& out) const;

 private:
  friend class EncodingTest;

  // Keeps at least the latest few thousand keys.
  class RecentKeys {
   public:
    bool Has(uint64_t key) const { return new_.Find(key) != nullptr || old_.Find(key) != nullptr; }
    void Add(uint64_t key);
    void Remove(uint64_t key);
    void Encode(StateEncoder& out) const;

   private:
    KeyTable<bool> new_;
    KeyTable<bool> old_;
  };

  bool exist_ = false;
  RecentKeys messages_;  // That it was seen to read.
  RecentKeys topics_;    // On which it has sent others.
  RecentKeys copies_;    // Each message with each session that was sent it.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_OTHER_SOURCES_H_
