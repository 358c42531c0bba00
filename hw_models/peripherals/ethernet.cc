#include "dejanet/hw_models/peripherals/ethernet.h"

#include <algorithm>
#include <utility>

#include "dejanet/hw_models/cpu/bus.h"

namespace dejanet::hw {
namespace {

constexpr size_t kShortestFrame = 60;

enum PhyRegister : uint8_t {
  kControl = 0,
  kStatus = 1,
  kFirstId = 2,
  kSecondId = 3,
  kAdvertised = 4,
  kPartner = 5,
  kSpecialModes = 18,
  kEvents = 29,
  kEventMask = 30,
  kSpecialStatus = 31,
};

// Of the control register.
constexpr uint16_t kRestartNegotiation = 1 << 9;
constexpr uint16_t kIsolateOrPowerDown = 3 << 10;
constexpr uint16_t kLoopback = 1 << 14;
constexpr uint16_t kSoftReset = 1 << 15;
// Of the status register.
constexpr uint16_t kAbilities = 0x7809;
constexpr uint16_t kLinkIsUp = 1 << 2;
constexpr uint16_t kNegotiated = 1 << 5;
// Of the events.
constexpr uint16_t kLinkWentDown = 1 << 4;
constexpr uint16_t kLinkCameUp = 3 << 6;

uint32_t Crc32(std::string_view bytes) {
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

}  // namespace

bool EthernetMac::HasLink() const { return plugged_ && (phy_.control & kIsolateOrPowerDown) == 0; }

void EthernetMac::SetLink(bool up) {
  if (std::exchange(plugged_, up) == up) return;
  phy_.lost_link |= !up;
  phy_.events |= up ? kLinkCameUp : kLinkWentDown;
  OnPhyChange();
}

void EthernetMac::Send(std::string_view frame) {
  if (!HasLink()) return;
  std::string bytes(frame);
  bytes.resize(std::max(bytes.size(), kShortestFrame));
  const uint32_t crc = Crc32(bytes);
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(crc >> shift);
  Receive(std::move(bytes));
}

void EthernetMac::Transmit(std::string frame) {
  is_used_ = true;
  if (device_ == nullptr || (phy_.control & kIsolateOrPowerDown) != 0) return;
  frame.resize(std::max(frame.size(), kShortestFrame));
  device_->OnFrame(std::move(frame));
}

bool EthernetMac::IsAddressedTo(std::string_view frame, uint32_t low, uint32_t high) {
  const uint64_t address = uint64_t{high} << 32 | low;
  for (size_t i = 0; i < kAddressSize; ++i) {
    if (frame[i] != static_cast<char>(address >> 8 * i)) return false;
  }
  return true;
}

void EthernetMac::ResetPhy() {
  phy_ = {};
  if (plugged_) phy_.events = kLinkCameUp;
}

uint16_t EthernetMac::ReadPhy(uint32_t address, uint32_t number) {
  constexpr uint16_t kMicrochip = 7;
  constexpr uint16_t kPartnerAbilities = 0x45E1;
  constexpr uint16_t kAllModes = 0xE0;
  constexpr uint16_t kDoneAtFullSpeed = 0x1058;
  if (address != phy_address_) return UINT16_MAX;  // Nothing drives the wire.
  switch (number) {
    case kControl:
      return phy_.control;
    case kStatus: {
      is_used_ = true;
      const bool was_down = std::exchange(phy_.lost_link, false);
      if (!HasLink()) return kAbilities;
      return kAbilities | kNegotiated | (was_down ? 0 : kLinkIsUp);
    }
    case kFirstId:
      return kMicrochip;
    case kSecondId:
      return phy_id_;
    case kAdvertised:
      return phy_.advertised;
    case kPartner:
      return HasLink() ? kPartnerAbilities : 0;
    case kSpecialModes:
      return kAllModes | phy_address_;
    case kEvents:
      return std::exchange(phy_.events, 0);
    case kEventMask:
      return phy_.event_mask;
    case kSpecialStatus:
      return HasLink() ? kDoneAtFullSpeed : 0;
    default:
      return 0;
  }
}

void EthernetMac::WritePhy(uint32_t address, uint32_t number, uint16_t value) {
  if (address != phy_address_) return;
  if (number == kAdvertised) phy_.advertised = value;
  if (number == kEventMask) phy_.event_mask = value;
  if (number != kControl) return;
  if ((value & kSoftReset) != 0) return ResetPhy();
  if ((value & kLoopback) != 0) return bus().Lack("the PHY's loopback");
  phy_.control = value & ~kRestartNegotiation;
  if ((value & kRestartNegotiation) != 0 && HasLink()) phy_.events |= kLinkCameUp;
}

}  // namespace dejanet::hw
