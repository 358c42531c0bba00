// RISC-V's timer (CLINT) and interrupt controller (PLIC), for one hart in machine mode.

#include <array>
#include <bit>

#include "dejanet/hw_models/cpu/bus.h"
#include "dejanet/hw_models/peripherals/kind.h"

namespace dejanet::hw {
namespace {

uint64_t WithHalf(uint64_t whole, uint32_t offset, uint32_t half) {
  const int shift = offset % 8 == 0 ? 0 : 32;
  return (whole & ~(uint64_t{UINT32_MAX} << shift)) | uint64_t{half} << shift;
}

// Its outputs are the software interrupt and the timer's.
class Clint final : public Peripheral {
 public:
  explicit Clint(const PeripheralSpec& spec) : divider_(spec.settings.at("divider")) {}

  void Reset() override {
    software_ = false;
    compare_ = 0;
    SetTime(0);
  }

  uint32_t Read(uint32_t offset, int /*size*/) override {
    if ((offset & ~7U) == kCompare) return compare_ >> 8 * (offset % 8);
    if ((offset & ~7U) == kTime) return Time() >> 8 * (offset % 8);
    return offset == kSoftware && software_;
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if ((offset & ~7U) == kCompare) {
      compare_ = WithHalf(compare_, offset, value);
      Update();
    } else if ((offset & ~7U) == kTime) {
      SetTime(WithHalf(Time(), offset, value));
    } else if (offset == kSoftware) {
      software_ = (value & 1) != 0;
      SetInterrupt(0, software_);
    }
  }

  void OnAlarm() override { SetInterrupt(1, true); }

  void WrapAt(Cycle cycle) override {
    SetTime(static_cast<uint32_t>(-((cycle - now() + divider_ - 1) / divider_)));
  }

 private:
  enum Register : uint16_t { kSoftware = 0, kCompare = 0x4000, kTime = 0xBFF8 };

  uint64_t Time() const { return start_ + (now() - since_) / divider_; }

  void SetTime(uint64_t time) {
    start_ = time;
    since_ = now();
    Update();
  }

  void Update() {
    Cycle due = 0;
    // A comparison that is over a century away stands for never.
    if (compare_ > start_ &&
        (__builtin_mul_overflow(compare_ - start_, divider_, &due) || due > kNoCycle / 4)) {
      due = kNoCycle - since_;
    }
    due += since_;
    SetInterrupt(1, due <= now());
    SetAlarm(due <= now() ? kNoCycle : due);
  }

  uint64_t divider_;
  bool software_ = false;
  uint64_t compare_ = 0;
  uint64_t start_ = 0;  // mtime at the cycle `since_`.
  Cycle since_ = 0;
};

class Plic final : public Peripheral, InterruptInputs {
 public:
  void Reset() override {
    s_ = {};
    bus().controller = this;
  }

  uint32_t Read(uint32_t offset, int /*size*/) override {
    if (offset / 4 < kSources) return s_.priority[offset / 4];
    if (offset - kPending < sizeof(Bits)) return s_.pending[(offset - kPending) / 4];
    if (offset - kEnabled < sizeof(Bits)) return s_.enabled[(offset - kEnabled) / 4];
    if (offset != kClaim) return offset == kThreshold ? s_.threshold : 0;
    const uint32_t source = MostUrgentAbove(0);  // The threshold masks only the interrupt.
    Set(s_.pending, source, false);
    Set(s_.claimed, source, true);
    Update();
    return source;
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if (offset >= 4 && offset / 4 < kSources) s_.priority[offset / 4] = value & 7;
    if (offset - kEnabled < sizeof(Bits)) s_.enabled[(offset - kEnabled) / 4] = value;
    if (offset == kThreshold) s_.threshold = value & 7;
    // Completing a source that is disabled does nothing, so it stays claimed.
    if (offset == kClaim && value < kSources && (s_.enabled[value / 32] >> value % 32 & 1) != 0) {
      Set(s_.claimed, value, false);
    }
    Update();
  }

 private:
  enum Register : uint32_t {
    kPending = 0x1000,
    kEnabled = 0x2000,
    kThreshold = 0x200000,
    kClaim = 0x200004,
  };
  static constexpr uint32_t kSources = 256;
  using Bits = std::array<uint32_t, kSources / 32>;

  static void Set(Bits& bits, uint32_t source, bool on) {
    bits[source / 32] = (bits[source / 32] & ~(1U << source % 32)) | uint32_t{on} << source % 32;
  }

  void SetLine(int line, bool level) override {
    Set(s_.asserted, line, level);
    Update();
  }

  uint32_t MostUrgentAbove(uint32_t to_beat) const {
    uint32_t best = 0;
    for (size_t word = 0; word < s_.pending.size(); ++word) {
      for (uint32_t rest = s_.pending[word] & s_.enabled[word]; rest != 0; rest &= rest - 1) {
        const uint32_t source = 32 * word + std::countr_zero(rest);
        if (s_.priority[source] <= to_beat) continue;
        best = source;
        to_beat = s_.priority[source];
      }
    }
    return best;
  }

  void Update() {
    for (size_t i = 0; i < s_.pending.size(); ++i) s_.pending[i] |= s_.asserted[i] & ~s_.claimed[i];
    SetInterrupt(0, MostUrgentAbove(s_.threshold) != 0);
  }

  struct {
    std::array<uint8_t, kSources> priority{};
    Bits asserted{};
    Bits pending{};
    Bits enabled{};
    Bits claimed{};
    uint32_t threshold = 0;
  } s_;
};

constexpr Setting kClintSettings[] = {{"divider", 1, 1}};

}  // namespace

const PeripheralKind kClint = {.name = "clint",
                               .size = 0x10000,
                               .outputs = 2,
                               .settings = kClintSettings,
                               .create = Create<Clint>};
const PeripheralKind kPlic = {
    .name = "plic", .size = 0x600000, .outputs = 1, .create = Create<Plic>};

}  // namespace dejanet::hw
