// The registers of Arm's CMSDK UART and of the 16550.

#include <algorithm>
#include <string>
#include <utility>

#include "dejanet/hw_models/peripherals/kind.h"
#include "dejanet/hw_models/peripherals/uart.h"

namespace dejanet::hw {
namespace {

// Its outputs are receive, transmit and overrun.
class CmsdkUart final : public Uart {
 public:
  uint32_t Read(uint32_t offset, int /*size*/) override {
    if (offset == kData) {
      s_.state &= ~kRx;
      StartNextByte();
      return s_.data;
    }
    if (offset == kState) return s_.state | (transmitter_is_free() ? 0 : kTx);
    if (offset == kControl) return s_.control;
    if (offset == kInterrupts) return s_.interrupts | OverrunInterrupt();
    return offset == kDivider ? s_.divider : 0;
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if (offset == kData && (s_.control & kTx) != 0 && !Transmit(value, 1)) s_.state |= kTxOverrun;
    if (offset == kState || offset == kInterrupts) s_.state &= ~(value & (kTxOverrun | kRxOverrun));
    if (offset == kInterrupts) s_.interrupts &= ~value;
    if (offset == kControl) s_.control = value & 0x7F;
    if (offset == kDivider) s_.divider = value & 0xFFFFF;
    Update();
    StartNextByte();
  }

  bool IsSteady(uint32_t offset) const override { return offset != kData; }

 private:
  enum Register : uint8_t { kData = 0, kState = 4, kControl = 8, kInterrupts = 12, kDivider = 16 };
  // The state, control and interrupt registers have their bits in the same order.
  static constexpr uint32_t kTx = 1;
  static constexpr uint32_t kRx = 2;
  static constexpr uint32_t kTxOverrun = 4;
  static constexpr uint32_t kRxOverrun = 8;
  static constexpr int kInterruptEnables = 2;

  void ResetRegisters() override { s_ = {}; }
  bool IsListening() const override { return (s_.control & kRx) != 0; }
  bool HasRoom() const override { return (s_.state & kRx) == 0; }
  Cycle CyclesPerByte() const override { return kBitsPerByte * std::max(s_.divider, 16U); }

  void Receive(uint8_t byte) override {
    s_.data = byte;
    s_.state |= kRx;
    s_.interrupts |= s_.control >> kInterruptEnables & kRx;
    Update();
  }

  void NoteOverrun() override {
    s_.state |= kRxOverrun;
    Update();
  }

  void OnTransmitterFree() override {
    s_.interrupts |= s_.control >> kInterruptEnables & kTx;
    Update();
  }

  uint32_t OverrunInterrupt() const {
    return s_.state & s_.control >> kInterruptEnables & (kTxOverrun | kRxOverrun);
  }

  void Update() {
    SetInterrupt(0, (s_.interrupts & kRx) != 0);
    SetInterrupt(1, (s_.interrupts & kTx) != 0);
    SetInterrupt(2, OverrunInterrupt() != 0);
  }

  struct {
    uint32_t data = 0;
    uint32_t state = 0;
    uint32_t control = 0;
    uint32_t interrupts = 0;
    uint32_t divider = 0;
  } s_;
};

// It interrupts for each received byte, whatever trigger level is set.
class Ns16550 final : public Uart {
 public:
  explicit Ns16550(const PeripheralSpec& spec)
      : cpu_hz_(spec.clock_hz), own_hz_(spec.settings.at("clock_hz")) {}

  uint32_t Read(uint32_t offset, int /*size*/) override {
    uint32_t value = 0;
    if (offset <= kEnables && ShowsDivisor()) {
      value = s_.divisor[offset];
    } else if (offset == kData && !s_.received.empty()) {
      value = static_cast<uint8_t>(s_.received.front());
      s_.received.erase(0, 1);
    } else if (offset == kCause) {
      value = Cause() | (s_.has_fifo ? 0xC0 : 0);
      if (Cause() == kTxEmpty) s_.tx_empty = false;
    } else if (offset == kLineStatus) {
      value = transmitter_is_idle() << 6 | transmitter_is_free() << 5 |
              std::exchange(s_.overrun, false) << 1 | !s_.received.empty();
    } else if (offset != kData) {
      value = offset == kModemStatus ? kModemIsReady : s_.plain[offset % 8];
    }
    Update();
    return value;
  }

  void Write(uint32_t offset, uint32_t value, int /*size*/) override {
    if (offset <= kEnables && ShowsDivisor()) {
      s_.divisor[offset] = value;
    } else if (offset == kData) {
      s_.tx_empty = false;
      Transmit(value, s_.has_fifo ? 16 : 1);
    } else if (offset == kCause) {
      s_.has_fifo = (value & 1) != 0;
      if ((value & 2) != 0) s_.received.clear();
    } else {
      if (offset == kEnables && (value & ~s_.plain[kEnables] & 2) != 0) {
        s_.tx_empty = transmitter_is_free();
      }
      s_.plain[offset % 8] = offset == kEnables ? value & 0x0F : value;
    }
    Update();
  }

  bool IsSteady(uint32_t offset) const override { return offset == kLineStatus && !s_.overrun; }

 private:
  enum Register : uint8_t {
    kData = 0,
    kEnables = 1,
    kCause = 2,
    kLineControl = 3,
    kLineStatus = 5,
    kModemStatus = 6,
  };
  enum Causes : uint8_t { kNothing = 1, kTxEmpty = 2, kRxData = 4, kRxError = 6 };
  static constexpr uint32_t kModemIsReady = 0xB0;

  void ResetRegisters() override { s_ = {}; }
  bool IsListening() const override { return true; }
  bool HasRoom() const override { return s_.received.size() < (s_.has_fifo ? 16 : 1); }
  Cycle CyclesPerByte() const override {
    return kBitsPerByte * 16 * (s_.divisor[1] << 8 | s_.divisor[0]) * cpu_hz_ / own_hz_;
  }

  void Receive(uint8_t byte) override {
    s_.received.push_back(static_cast<char>(byte));
    Update();
  }

  void NoteOverrun() override {
    s_.overrun = true;
    Update();
  }

  void OnTransmitterFree() override {
    s_.tx_empty = true;
    Update();
  }

  bool ShowsDivisor() const { return (s_.plain[kLineControl] & 0x80) != 0; }

  Causes Cause() const {
    const uint8_t enables = s_.plain[kEnables];
    if ((enables & 4) != 0 && s_.overrun) return kRxError;
    if ((enables & 1) != 0 && !s_.received.empty()) return kRxData;
    return (enables & 2) != 0 && s_.tx_empty ? kTxEmpty : kNothing;
  }

  void Update() {
    SetInterrupt(0, Cause() != kNothing);
    StartNextByte();
  }

  uint32_t cpu_hz_;
  uint32_t own_hz_;
  struct {
    std::string received;
    uint8_t plain[8] = {};  // The registers that only hold a value.
    uint8_t divisor[2] = {12, 0};
    bool has_fifo = false;
    bool overrun = false;
    bool tx_empty = false;
  } s_;
};

constexpr Setting kNs16550Settings[] = {{"clock_hz", 3'686'400, 1}};

}  // namespace

const PeripheralKind kCmsdkUart = {
    .name = "cmsdk-uart", .outputs = 3, .is_uart = true, .create = Create<CmsdkUart>};
const PeripheralKind kNs16550 = {.name = "ns16550",
                                 .size = 8,
                                 .outputs = 1,
                                 .settings = kNs16550Settings,
                                 .is_uart = true,
                                 .create = Create<Ns16550>};

}  // namespace dejanet::hw
