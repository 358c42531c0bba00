// The far end of an Ethernet controller's cable, and the PHY that every controller has.
//
//   board.ethernet()->Attach(&peer);   // peer.OnFrame() gets what the firmware sends
//   board.ethernet()->SetLink(true);
//   board.ethernet()->Send(frame);     // arrives at once
//
// Frames here have no checksum at their end.

#ifndef DEJANET_HW_MODELS_PERIPHERALS_ETHERNET_H_
#define DEJANET_HW_MODELS_PERIPHERALS_ETHERNET_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "dejanet/hw_models/cpu/peripheral.h"

namespace dejanet::hw {

class FrameDevice {
 public:
  virtual void OnFrame(std::string frame) = 0;

 protected:
  ~FrameDevice() = default;
};

class EthernetMac : public Peripheral {
 public:
  void Attach(FrameDevice* device) { device_ = device; }
  // It starts with no cable. The link lasts through resets.
  void SetLink(bool up);
  void Send(std::string_view frame);
  // Whether the firmware has ever asked after the link, or sent a frame.
  bool is_used() const { return is_used_; }

 protected:
  static constexpr size_t kAddressSize = 6;

  // The PHY is one of Microchip's, which differ in their second identifier alone.
  EthernetMac(uint32_t phy_address, uint16_t phy_id) : phy_address_(phy_address), phy_id_(phy_id) {}

  // `frame` is padded, and ends in its checksum.
  virtual void Receive(std::string frame) = 0;
  virtual void OnPhyChange() {}

  void Transmit(std::string frame);
  // `low` and `high` hold an address as both controllers' registers do.
  static bool IsAddressedTo(std::string_view frame, uint32_t low, uint32_t high);
  static bool IsBroadcast(std::string_view frame) {
    return IsAddressedTo(frame, UINT32_MAX, UINT16_MAX);
  }

  // It negotiates 100 Mbit/s in full duplex, and takes no time over that.
  void ResetPhy();
  uint16_t ReadPhy(uint32_t address, uint32_t number);
  void WritePhy(uint32_t address, uint32_t number, uint16_t value);
  bool phy_interrupts() const { return (phy_.events & phy_.event_mask) != 0; }

 private:
  bool HasLink() const;

  FrameDevice* device_ = nullptr;
  uint32_t phy_address_;
  uint16_t phy_id_;
  bool plugged_ = false;
  bool is_used_ = false;
  struct {
    uint16_t control = 0x3100;
    uint16_t advertised = 0x01E1;
    uint16_t events = 0;
    uint16_t event_mask = 0;
    bool lost_link = false;  // Since the status was last read.
  } phy_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_PERIPHERALS_ETHERNET_H_
