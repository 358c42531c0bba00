// Peripherals that have no state.

#include "dejanet/hw_models/cpu/bus.h"
#include "dejanet/hw_models/peripherals/kind.h"

namespace dejanet::hw {
namespace {

// Stands in for hardware that firmware sets up and then does not depend on.
class ReadsZero : public Peripheral {
 public:
  void Reset() override {}
  uint32_t Read(uint32_t /*offset*/, int /*size*/) override { return 0; }
  void Write(uint32_t /*offset*/, uint32_t /*value*/, int /*size*/) override {}
};

// SiFive's, by which firmware exits or resets itself.
class TestFinisher final : public ReadsZero {
 public:
  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if (offset != 0) return;
    const uint16_t command = value;
    if (command == kFail) bus().Exit(static_cast<int>(value >> 16));
    if (command == kPass) bus().Exit(0);
    if (command == kReset) bus().RequestStop(Stop::kSoftwareReset);
  }

 private:
  enum Command : uint16_t { kFail = 0x3333, kPass = 0x5555, kReset = 0x7777 };
};

// A word for each bit of the first megabyte of its 256 MB of address space.
class BitBand final : public ReadsZero {
 public:
  uint32_t Read(uint32_t offset, int size) override {
    uint32_t value = 0;
    if (!bus().Read(Target(offset, size), size, value)) bus().Refuse();
    return value >> BitOf(offset, size) & 1;
  }

  void Write(uint32_t offset, uint32_t value, int size) override {
    const uint32_t bit = BitOf(offset, size);
    uint32_t old = 0;
    if (!bus().Read(Target(offset, size), size, old) ||
        !bus().Write(Target(offset, size), size, (old & ~(1U << bit)) | (value & 1) << bit)) {
      bus().Refuse();
    }
  }

 private:
  uint32_t Target(uint32_t offset, int size) const {
    return ((range().base & 0xF0000000) + offset / 32) & ~(size - 1);
  }
  static uint32_t BitOf(uint32_t offset, int size) { return offset / 4 % (8 * size); }
};

}  // namespace

const PeripheralKind kReadsZero = {.name = "reads-zero", .create = Create<ReadsZero>};
const PeripheralKind kTestFinisher = {.name = "test-finisher", .create = Create<TestFinisher>};
const PeripheralKind kBitBand = {.name = "bit-band", .size = 32 << 20, .create = Create<BitBand>};

}  // namespace dejanet::hw
