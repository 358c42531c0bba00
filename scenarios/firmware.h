// Firmware on emulated boards, as members of a Fleet.
//
//   auto image = LoadFirmware("sensor.elf", "mps2-an385", "cortex-m0");   // board_files.h
//   FleetFirmware sensor = fleet.AddFirmware("sensor", *image);
//   ExpectExactlyOnce(fleet, {sensor}, logger);
//   sim.faults().Enable(FaultOptions{.crash = {sensor}}.WithHardware());
//
// Firmware has no last action, so HealAndSettle() lets each board run until it is connected, quiet
// and owes nothing, and then switches it off.

#ifndef DEJANET_SCENARIOS_FIRMWARE_H_
#define DEJANET_SCENARIOS_FIRMWARE_H_

#include <functional>
#include <string>
#include <vector>

#include "dejanet/hw_models/node/board_node.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/scenarios/subjects/board.h"

namespace dejanet {

// A handle, like FleetClient.
class FleetFirmware {
 public:
  // The client must have been added with BoardClient().
  explicit FleetFirmware(FleetClient client);

  Node& node() const { return board().node(); }
  operator Node&() const { return node(); }  // NOLINT(*-explicit-*)
  // For its console, and for faults by hand.
  hw::BoardNode& board() const;
  // While settling, the board stays on until this holds, or its time is up.
  void KeepOnUntil(std::function<bool()> condition) const;

 private:
  BoardSubject* subject_;
};

// The rule "expect-prints": from each boot on, a console line with `text` in it comes this often by
// the board's own clock, to within a tenth. The first may take five seconds longer.
void ExpectPrints(FleetFirmware firmware, std::string text, Duration every);

// The rule "expect-exactly-once". A stamp is a sender's name, "#" and a number that counts up from
// 1. The receiver gets each sender's stamps, as the starts of payloads, with no gap or repeat after
// the first that it sees; and in the end it has every one that the sender's console showed before
// the faults healed. This takes over the receiver's OnMessage().
void ExpectExactlyOnce(Fleet fleet, const std::vector<FleetFirmware>& senders,
                       FleetClient receiver);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_FIRMWARE_H_
