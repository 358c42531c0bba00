// A board's description, from TOML such as mps2-an385.toml beside this file.
//
//   absl::StatusOr<BoardSpec> spec = BuiltInBoard("mps2-an385");
//   absl::Status status = spec->SetCpu("cortex-m0");

#ifndef DEJANET_HW_MODELS_BOARDS_BOARD_SPEC_H_
#define DEJANET_HW_MODELS_BOARDS_BOARD_SPEC_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dejanet/hw_models/cpu/cpu.h"
#include "dejanet/hw_models/cpu/memory.h"
#include "dejanet/hw_models/peripherals/kind.h"
#include "dejanet/hw_models/peripherals/stubs.h"
#include "dejanet/hw_models/peripherals/uart.h"

namespace dejanet::config {
class Value;
}  // namespace dejanet::config

namespace dejanet::hw {

// What joins a board to the network. The first two are on its second UART.
enum class AdapterKind : uint8_t { kModem, kSlip, kEthernet, kNone };

// Whether the firmware then has a TCP/IP stack of its own.
constexpr bool SendsFrames(AdapterKind kind) {
  return kind == AdapterKind::kSlip || kind == AdapterKind::kEthernet;
}

struct BoardSpec {
  // Refuses a CPU of another architecture.
  absl::Status SetCpu(const std::string& cpu);
  // Reads an adapter's name, and refuses one that the board has no peripheral for.
  AdapterKind ReadAdapter(const config::Value& value) const;
  bool CanHave(AdapterKind kind) const;

  std::string name;
  std::string summary;
  Isa isa = Isa::kArmV7M;
  uint32_t clock_hz = 0;
  uint32_t vector_table = 0;
  ArmOptions arm;
  std::vector<Region> regions;  // With the flash.
  std::vector<PeripheralSpec> peripherals;
  StubSpec stubs;
  AdapterKind adapter = AdapterKind::kNone;
  Uart::Peer slip;
  Uart::Peer modem;  // After its reset.
  bool modem_shares_reset = true;
};

// Gives the text of a file that a description names.
using FileReader = std::function<absl::StatusOr<std::string>(const std::string& path)>;

// Errors read "name:line: cause". `more_kinds` must outlive the result.
absl::StatusOr<BoardSpec> ParseBoard(const std::string& text, const std::string& name,
                                     std::span<const PeripheralKind* const> more_kinds = {},
                                     const FileReader& read_file = nullptr);

absl::StatusOr<BoardSpec> BuiltInBoard(const std::string& name);

struct BoardText {
  std::string_view name;
  std::string_view toml;
};
std::span<const BoardText> BuiltInBoards();

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_BOARD_SPEC_H_
