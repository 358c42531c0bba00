// The timer, dual timer and watchdog of Arm's CMSDK, and the counters of the MPS2's FPGA.

#include <algorithm>
#include <array>

#include "dejanet/hw_models/cpu/bus.h"
#include "dejanet/hw_models/cpu/down_counter.h"
#include "dejanet/hw_models/peripherals/kind.h"

namespace dejanet::hw {
namespace {

class Timer final : public Peripheral {
 public:
  void Reset() override {
    counter_ = {};
    control_ = 0;
    raised_ = false;
  }

  uint32_t Read(uint32_t offset, int /*size*/) override {
    Advance();
    if (offset == kControl) return control_;
    if (offset == kValue) return counter_.value;
    return offset == kReload ? counter_.reload : offset == kInterrupt && raised_;
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    Advance();
    if (offset == kControl) control_ = value & 0xF;
    if (offset == kReload) counter_.reload = value;
    if (offset == kReload || offset == kValue) counter_.value = value;
    if (offset == kInterrupt && (value & 1) != 0) raised_ = false;
    counter_.running = (control_ & kEnable) != 0;
    OnAlarm();
  }

  void OnAlarm() override {
    Advance();
    SetInterrupt(0, raised_);
    SetAlarm((control_ & kInterruptEnable) != 0 && !raised_ ? counter_.NextZero() : kNoCycle);
  }

 private:
  enum Register : uint8_t { kControl = 0, kValue = 4, kReload = 8, kInterrupt = 12 };
  static constexpr uint32_t kEnable = 1;
  static constexpr uint32_t kInterruptEnable = 8;

  void Advance() { raised_ |= counter_.Advance(now()) && (control_ & kInterruptEnable) != 0; }

  DownCounter counter_;
  uint32_t control_ = 0;
  bool raised_ = false;
};

// The registers that the watchdog and each half of the dual timer have in common.
enum CounterRegister : uint8_t {
  kLoad = 0,
  kValue = 4,
  kControl = 8,
  kClear = 12,
  kRaw = 16,
  kMasked = 20,
};

class DualTimer final : public Peripheral {
 public:
  void Reset() override { halves_ = {}; }

  uint32_t Read(uint32_t offset, int /*size*/) override {
    if (offset >= 2 * kStride) return 0;
    Half& half = halves_[offset / kStride];
    half.raised |= half.counter.Advance(now());
    // clang-format off
    switch (offset % kStride) {
      case kLoad: case kBackgroundLoad: return half.load;
      case kValue: return half.counter.value;
      case kControl: return half.control;
      case kRaw: return half.raised;
      case kMasked: return half.raised && half.Has(kInterruptEnable);
      default: return 0;
    }
    // clang-format on
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if (offset >= 2 * kStride) return;
    Half& half = halves_[offset / kStride];
    DownCounter& counter = half.counter;
    half.raised |= counter.Advance(now());
    offset %= kStride;
    if (offset == kLoad || offset == kBackgroundLoad) half.load = value;
    if (offset == kLoad) counter.value = value;
    if (offset == kControl) half.control = value & 0xEF;
    if (offset == kClear) half.raised = false;
    const uint32_t mask = half.Has(kWide) ? UINT32_MAX : UINT16_MAX;
    counter.running = half.Has(kEnable);
    if (counter.running) counter.value &= mask;
    counter.reload = half.Has(kOneShot) ? 0 : (half.Has(kPeriodic) ? half.load : mask) & mask;
    counter.divider = 1U << 4 * std::min(half.control >> 2 & 3, 2U);
    OnAlarm();
  }

  void OnAlarm() override {
    bool level = false;
    Cycle next = kNoCycle;
    for (Half& half : halves_) {
      half.raised |= half.counter.Advance(now());
      if (!half.Has(kInterruptEnable)) continue;
      level |= half.raised;
      if (!half.raised) next = std::min(next, half.counter.NextZero());
    }
    SetInterrupt(0, level);
    SetAlarm(next);
  }

 private:
  enum Control : uint8_t {
    kOneShot = 1,
    kWide = 2,
    kInterruptEnable = 0x20,
    kPeriodic = 0x40,
    kEnable = 0x80,
  };
  static constexpr uint32_t kBackgroundLoad = 24;
  static constexpr uint32_t kStride = 0x20;

  struct Half {
    bool Has(Control bit) const { return (control & bit) != 0; }

    DownCounter counter{.value = UINT32_MAX};
    uint32_t load = 0;
    uint32_t control = kInterruptEnable;
    bool raised = false;
  };

  std::array<Half, 2> halves_;
};

// Interrupts when it first runs out, and resets the board if it runs out again.
class Watchdog final : public Peripheral {
 public:
  void Reset() override { s_ = {}; }

  uint32_t Read(uint32_t offset, int /*size*/) override {
    s_.counter.Advance(now());
    if (offset == kLoad) return s_.counter.reload;
    if (offset == kValue) return s_.counter.value;
    if (offset == kControl) return s_.control;
    if (offset == kLock) return s_.locked;
    return s_.raised && (offset == kRaw || (offset == kMasked && s_.counter.running));
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if (offset == kLock) s_.locked = value != kKey;
    if (s_.locked) return;
    DownCounter& counter = s_.counter;
    counter.Advance(now());
    if (offset == kLoad) counter.reload = value;
    if (offset == kControl) s_.control = value & 3;
    if (offset == kClear) s_.raised = false;
    if (offset == kLoad || offset == kClear || !counter.running) counter.value = counter.reload;
    counter.running = (s_.control & kEnable) != 0;
    Update();
  }

  void OnAlarm() override {
    s_.counter.Advance(now());
    if (s_.raised) return bus().RequestStop(Stop::kWatchdogReset);
    s_.raised = true;
    Update();
  }

 private:
  static constexpr uint32_t kLock = 0xC00;
  static constexpr uint32_t kEnable = 1;
  static constexpr uint32_t kResetEnable = 2;
  static constexpr uint32_t kKey = 0x1ACCE551;

  void Update() {
    SetInterrupt(0, s_.raised && s_.counter.running);
    if (!s_.counter.running || (s_.raised && (s_.control & kResetEnable) == 0)) {
      return SetAlarm(kNoCycle);
    }
    SetAlarm(s_.counter.reload == 0 ? now() + 1 : s_.counter.NextZero());
  }

  struct {
    DownCounter counter{.value = UINT32_MAX, .reload = UINT32_MAX};
    uint32_t control = 0;
    bool raised = false;
    bool locked = false;
  } s_;
};

// Counts up at 1 Hz, at 100 Hz, and once in PRESCALE + 1 cycles.
class Mps2Counters final : public Peripheral {
 public:
  explicit Mps2Counters(const PeripheralSpec& spec) : clock_hz_(spec.clock_hz) {}

  void Reset() override {
    counters_ = {{{clock_hz_, now()}, {std::max(clock_hz_ / 100, 1U), now()}, {1, now()}}};
    leds_ = 0;
    wrap_ = 0;
  }

  uint32_t Read(uint32_t offset, int /*size*/) override {
    if (offset >= kFirstCounter && offset < kPrescale) return At(offset).Value(now());
    if (offset == kPrescale) return counters_[2].period - 1;
    return offset == kLeds ? leds_ : 0;
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if (offset == kLeds) leds_ = value & 3;
    if (offset >= kFirstCounter && offset < kPrescale)
      At(offset) = {At(offset).period, now(), value};
    if (offset != kPrescale) return;
    counters_[2] = {uint64_t{value} + 1, now(), counters_[2].Value(now())};
    if (wrap_ > now()) counters_[2].WrapAt(now(), wrap_);
  }

  void WrapAt(Cycle cycle) override {
    wrap_ = cycle;
    for (Counter& counter : counters_) counter.WrapAt(now(), cycle);
  }

 private:
  enum Register : uint8_t { kLeds = 0, kFirstCounter = 0x10, kPrescale = 0x1C };

  struct Counter {
    uint32_t Value(Cycle now) const { return start + (now - since) / period; }
    void WrapAt(Cycle now, Cycle wrap) {
      since = now;
      start = -((wrap - now + period - 1) / period);
    }

    uint64_t period = 1;
    Cycle since = 0;
    uint32_t start = 0;
  };

  Counter& At(uint32_t offset) { return counters_[(offset - kFirstCounter) / 4]; }

  uint32_t clock_hz_;
  std::array<Counter, 3> counters_;
  uint32_t leds_ = 0;
  Cycle wrap_ = 0;
};

}  // namespace

const PeripheralKind kCmsdkTimer = {.name = "cmsdk-timer", .outputs = 1, .create = Create<Timer>};
const PeripheralKind kCmsdkDualTimer = {
    .name = "cmsdk-dual-timer", .outputs = 1, .create = Create<DualTimer>};
const PeripheralKind kCmsdkWatchdog = {
    .name = "cmsdk-watchdog", .outputs = 1, .create = Create<Watchdog>};
const PeripheralKind kMps2Counters = {.name = "mps2-counters", .create = Create<Mps2Counters>};

}  // namespace dejanet::hw
