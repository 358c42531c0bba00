// An emulated board as a node of the simulation. Its first UART is a console, whose lines go on the
// timeline, and a NetworkAdapter joins it to the other nodes.
//
//   auto& device = sim.Make<hw::BoardNode>(sim, "device", image);
//   sim.faults().Enable(FaultOptions{.crash = {device.node()}}.WithHardware());
//
// The board trails the simulation's clock and catches up whenever anything happens to its node, so
// input and faults reach it at an exact instruction. While it is busy it catches up each
// millisecond, which is how late the adapter may act on its output. While it sleeps it costs
// nothing.

#ifndef DEJANET_HW_MODELS_NODE_BOARD_NODE_H_
#define DEJANET_HW_MODELS_NODE_BOARD_NODE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/hw_models/boards/board.h"
#include "dejanet/hw_models/node/board_faults.h"
#include "dejanet/hw_models/node/network_adapter.h"
#include "dejanet/sim/machine.h"
#include "dejanet/sim/sim.h"

namespace dejanet::hw {

inline constexpr std::string_view kFirmwareExitRule = "firmware-exit";
inline constexpr std::string_view kFirmwareDeadRule = "firmware-dead";

struct BoardNodeOptions {
  std::string label = "firmware";      // Of the image, in the summary.
  std::string default_host;            // Where a name or an address leads that is no node's.
  bool handle_faults = false;          // See BoardOptions.
  std::optional<AdapterKind> adapter;  // In place of the board's own, and one that it can have.
  std::vector<uint16_t> listens;       // The ports of its own IP stack that other nodes can reach.
};

// Runs a board in place of Board::Run(), with pauses that change nothing.
class Debugger {
 public:
  virtual Stop Run(Board& board, const RunLimits& limits) = 0;

 protected:
  ~Debugger() = default;
};

class BoardNode final : public Hardware, private SerialDevice {
 public:
  // Adds a node of this name. Make it with sim.Make().
  BoardNode(Sim& sim, std::string name, std::shared_ptr<const Image> image,
            BoardNodeOptions options = {});

  Node& node() const { return *node_; }
  const Board& board() const { return board_; }
  // Null if it has none.
  const NetworkAdapter* adapter() const { return adapter_.get(); }
  uint64_t boots() const { return boots_; }
  // How often it has reset itself since it last had a connection.
  uint64_t futile_resets() const { return futile_resets_; }
  // By the node's own clock.
  Time booted_at() const { return booted_at_; }

  void OnConsoleLine(std::function<void(std::string_view)> callback) {
    on_line_.push_back(std::move(callback));
  }
  void set_debugger(Debugger* debugger) { debugger_ = debugger; }

  // Faults by hand. Sim::faults() has the others, such as a power loss now.
  void CutPowerAfter(uint64_t instructions, Duration down_for);
  // During the `n`-th flash write or erase from now, counting from 1.
  void CutPowerAtFlashOperation(uint64_t n, Duration down_for);
  void ResetByWatchdog();
  void DelayInterrupts(Duration latency, Duration duration);
  // The modem has an outage, or the link drops.
  void LoseNetwork(Duration duration);

 private:
  // A power loss that waits for its moment.
  struct PendingCut {
    uint64_t instruction = UINT64_MAX;
    uint64_t flash_operations = 0;
    Duration down_for{};
  };

  Time Poll() override;
  void Halt() override;
  void SetDrift(int32_t ppm) override;
  void Strike(Fault fault, Duration length, const FaultOptions& options) override;
  void Heal() override;
  void OnByte(uint8_t byte) override;

  void SetUp(Node& node, const BoardNodeOptions& options);
  void Connect(const BoardNodeOptions& options);
  void NameUnpluggedEthernet();
  void WatchEdges();
  void Boot();
  void TypeCommand(Input& input);
  void CatchUp();
  void OnStop(Stop stop);
  void AimPowerLoss(Duration down_for, bool at_flash);
  void SetLatency(Duration latency);
  void TearFlash();
  void RollOverrun();
  void EndLine();
  void Struck(Fault fault, std::string_view detail) const;

  Sim* sim_;
  Node* node_ = nullptr;
  Board board_;
  AdapterKind adapter_kind_;
  std::unique_ptr<NetworkAdapter> adapter_;
  Debugger* debugger_ = nullptr;
  std::string label_;
  std::vector<bool> edges_;  // In a guided search.
  std::string line_;
  std::vector<std::function<void(std::string_view)>> on_line_;
  PendingCut pending_cut_;
  Duration latency_{};
  Time latency_until_;
  Time booted_at_;
  uint64_t boots_ = 0;
  uint64_t futile_resets_ = 0;
  bool halted_ = true;      // Until the next boot.
  bool power_due_ = false;  // The pending cut has stopped the board, and its node is still up.
  bool restarted_ = false;  // The board has reset itself, and its node is still up.
  bool keeps_ram_ = false;  // Through the next boot.
  bool typing_ = false;     // The next command is on its way to the console.
  bool named_unplugged_ = false;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NODE_BOARD_NODE_H_
