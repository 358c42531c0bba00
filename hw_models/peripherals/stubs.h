// Stands in for hardware that firmware sets up and then hardly depends on. It answers wherever no
// memory or other peripheral does.

#ifndef DEJANET_HW_MODELS_PERIPHERALS_STUBS_H_
#define DEJANET_HW_MODELS_PERIPHERALS_STUBS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/hw_models/cpu/peripheral.h"

namespace dejanet::hw {

// A word that reads as it was last written, but for the bits that are stuck.
struct StubRegister {
  std::string name;
  uint32_t reset = 0;
  uint32_t ones = 0;
  uint32_t zeros = 0;
  bool is_console = false;  // The low byte of each write is printed.
};

struct StubSpec {
  // All zeros, if only a range covers the address, and null if nothing does.
  const StubRegister* Find(uint32_t address) const;

  std::map<uint32_t, StubRegister> registers;  // By address.
  std::vector<Range> zero_ranges;
  std::vector<Range> not_modelled;  // The chip has something there, so an access is no fault.
};

class Stubs final : public Peripheral {
 public:
  static constexpr Range kEverywhere = {0, UINT32_MAX};

  // `spec` must outlive it.
  explicit Stubs(const StubSpec& spec) : spec_(&spec) {}

  void Reset() override { written_.clear(); }
  uint32_t Read(uint32_t address, int size) override;
  void Write(uint32_t address, uint32_t value, int size) override;
  bool IsSteady(uint32_t /*address*/) const override { return true; }

  // For finding out what a loop waits for.
  void CopyFrom(const Stubs& other) { written_ = other.written_; }
  uint32_t ValueAt(uint32_t address) const;
  void Force(uint32_t address, uint32_t value) { forced_ = {address, value}; }
  std::optional<uint32_t> TakeLastRead() { return std::exchange(last_read_, std::nullopt); }

 private:
  void Refuse(uint32_t address);

  const StubSpec* spec_;
  std::map<uint32_t, uint32_t> written_;
  std::optional<std::pair<uint32_t, uint32_t>> forced_;
  std::optional<uint32_t> last_read_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_PERIPHERALS_STUBS_H_
