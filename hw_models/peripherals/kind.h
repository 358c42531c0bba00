// What a board description can name as a peripheral's `kind`. To add one of your own, implement
// Peripheral and pass its kind to ParseBoard():
//
//   const PeripheralKind kDoorbell = {.name = "doorbell", .outputs = 1, .create =
//   Create<Doorbell>};

#ifndef DEJANET_HW_MODELS_PERIPHERALS_KIND_H_
#define DEJANET_HW_MODELS_PERIPHERALS_KIND_H_

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "dejanet/hw_models/cpu/peripheral.h"

namespace dejanet::hw {

// A number that a description may give a peripheral.
struct Setting {
  std::string_view name;
  uint32_t usual = 0;
  uint32_t least = 0;
  uint32_t most = UINT32_MAX;
};

struct PeripheralSpec;

struct PeripheralKind {
  std::string_view name;
  uint32_t size = 0x1000;  // Of its address range, unless the description gives one.
  size_t outputs = 0;      // How many interrupts the description may connect.
  std::span<const Setting> settings;
  bool is_flash = false;     // Its range is also memory.
  bool is_uart = false;      // It is a Uart.
  bool is_ethernet = false;  // It is an EthernetMac.
  std::unique_ptr<Peripheral> (*create)(const PeripheralSpec& spec) = nullptr;
};

struct PeripheralSpec {
  const PeripheralKind* kind = nullptr;
  Range range;
  std::vector<uint16_t> lines;
  uint32_t clock_hz = 0;
  std::map<std::string_view, uint32_t> settings;  // Every one of the kind's.
};

template <class T>
std::unique_ptr<Peripheral> Create(const PeripheralSpec& spec) {
  if constexpr (std::is_constructible_v<T, const PeripheralSpec&>) {
    return std::make_unique<T>(spec);
  } else {
    return std::make_unique<T>();
  }
}

extern const PeripheralKind kBitBand;
extern const PeripheralKind kClint;
extern const PeripheralKind kCmsdkDualTimer;
extern const PeripheralKind kCmsdkTimer;
extern const PeripheralKind kCmsdkUart;
extern const PeripheralKind kCmsdkWatchdog;
extern const PeripheralKind kLan9118;
extern const PeripheralKind kMirror;
extern const PeripheralKind kMps2Counters;
extern const PeripheralKind kNorFlash;
extern const PeripheralKind kNs16550;
extern const PeripheralKind kPlic;
extern const PeripheralKind kReadsZero;  // The board's Stubs answer for it.
extern const PeripheralKind kStm32Ethernet;
extern const PeripheralKind kStm32Flash;
extern const PeripheralKind kStm32FlashInterface;
extern const PeripheralKind kStm32Gpio;
extern const PeripheralKind kStm32Power;
extern const PeripheralKind kStm32Rcc;
extern const PeripheralKind kStm32Rng;
extern const PeripheralKind kStm32Usart;
extern const PeripheralKind kStm32Watchdog;
extern const PeripheralKind kTestFinisher;
extern const PeripheralKind kUniqueId;

inline constexpr const PeripheralKind* kBuiltInKinds[] = {
    &kBitBand,      &kClint,         &kCmsdkDualTimer, &kCmsdkTimer,
    &kCmsdkUart,    &kCmsdkWatchdog, &kLan9118,        &kMirror,
    &kMps2Counters, &kNorFlash,      &kNs16550,        &kPlic,
    &kReadsZero,    &kStm32Ethernet, &kStm32Flash,     &kStm32FlashInterface,
    &kStm32Gpio,    &kStm32Power,    &kStm32Rcc,       &kStm32Rng,
    &kStm32Usart,   &kStm32Watchdog, &kTestFinisher,   &kUniqueId};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_PERIPHERALS_KIND_H_
