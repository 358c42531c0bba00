// One direction of the link between a board and its gateway, where the faults of frames strike.

#ifndef DEJANET_HW_MODELS_NETWORK_CABLE_H_
#define DEJANET_HW_MODELS_NETWORK_CABLE_H_

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/sim/fault.h"
#include "dejanet/sim/node.h"

namespace dejanet::hw {

class Cable {
 public:
  // `direction` is a literal for the timeline, such as "to the gateway".
  Cable(Node& node, std::string_view direction) : node_(&node), direction_(direction) {}

  // If the frame is lost or late, returns when that is over.
  std::optional<Time> Send(std::string frame);
  // The next frame that has arrived.
  std::optional<std::string> Receive();
  Time next_arrival() const;
  void Clear();

 private:
  struct Frame {
    Time arrival;
    std::string bytes;
  };

  void Enqueue(std::string bytes, Duration delay);
  void Struck(Fault fault, std::string_view detail = "") const;

  Node* node_;
  std::string_view direction_;
  std::deque<Frame> frames_;        // In order of arrival.
  std::optional<Frame> overtaken_;  // It waits for the next frame to pass, but not for ever.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NETWORK_CABLE_H_
