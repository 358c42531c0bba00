// An emulated board that the MQTT monitors judge by its bytes, and that is switched off in the end.

#ifndef DEJANET_SCENARIOS_NODES_FIRMWARE_NODE_H_
#define DEJANET_SCENARIOS_NODES_FIRMWARE_NODE_H_

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/hw_models/node/board_node.h"
#include "dejanet/scenarios/firmware.h"
#include "dejanet/scenarios/nodes/context.h"

namespace dejanet {

class FirmwareNode {
 public:
  // The settings have their host and port filled in.
  FirmwareNode(FleetContext& context, std::string name, std::shared_ptr<const hw::Image> image,
               const FirmwareSettings& settings);

  hw::BoardNode& board() { return board_; }
  void KeepOnUntil(std::function<bool()> condition) { conditions_.push_back(std::move(condition)); }

 private:
  void WindDown(Time healed);
  bool OwesNothing() const;

  FleetContext* context_;
  Duration settle_;
  hw::BoardNode board_;
  std::vector<std::function<bool()>> conditions_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_NODES_FIRMWARE_NODE_H_
