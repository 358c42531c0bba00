// Peripherals that have no state.

#include <utility>

#include "dejanet/hw_models/cpu/bus.h"
#include "dejanet/hw_models/peripherals/kind.h"

namespace dejanet::hw {
namespace {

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

// The board's serial number in the first word, and noise that follows from it in the others.
class UniqueId final : public ReadsZero {
 public:
  uint32_t Read(uint32_t offset, int /*size*/) override {
    uint64_t state = uint64_t{offset / 4} << 32 | bus().serial_number;
    return static_cast<uint32_t>(offset < 4 ? state : NextRandom(state)) >> 8 * (offset % 4);
  }
  bool IsSteady(uint32_t /*offset*/) const override { return true; }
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

// Shows other peripherals at a second address.
class Mirror final : public ReadsZero {
 public:
  explicit Mirror(const PeripheralSpec& spec) : of_(spec.settings.at("of")) {}

  uint32_t Read(uint32_t offset, int size) override {
    uint32_t value = 0;
    Forward([&] { return bus().Read(of_ + offset, size, value); });
    return value;
  }

  void Write(uint32_t offset, uint32_t value, int size) override {
    Forward([&] { return bus().Write(of_ + offset, size, value); });
  }

 private:
  // Nothing answers where mirrors lead back to themselves.
  template <class Access>
  void Forward(Access access) {
    if (std::exchange(forwarding_, true)) return bus().Refuse();
    if (!access()) bus().Refuse();
    forwarding_ = false;
  }

  uint32_t of_;
  bool forwarding_ = false;
};

constexpr Setting kMirrorSettings[] = {{"of"}};

}  // namespace

const PeripheralKind kMirror = {
    .name = "mirror", .settings = kMirrorSettings, .create = Create<Mirror>};
const PeripheralKind kTestFinisher = {.name = "test-finisher", .create = Create<TestFinisher>};
const PeripheralKind kUniqueId = {.name = "unique-id", .size = 12, .create = Create<UniqueId>};
const PeripheralKind kBitBand = {.name = "bit-band", .size = 32 << 20, .create = Create<BitBand>};

}  // namespace dejanet::hw
