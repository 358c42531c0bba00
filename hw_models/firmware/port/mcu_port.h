// The Port for a microcontroller: one outgoing TCP connection through the modem, a 32-bit tick, a
// store in flash, and the free RAM as an arena. The CPU sleeps whenever the loop waits.
//
//   int main() {
//     static mcu::McuPort port;   // Returns once the modem has answered.
//     static Loop loop(port);
//     while (true) loop.Poll();
//   }

#ifndef DEJANET_HW_MODELS_FIRMWARE_PORT_MCU_PORT_H_
#define DEJANET_HW_MODELS_FIRMWARE_PORT_MCU_PORT_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/port/port.h"
#include "dejanet/core/port/tick_extender.h"
#include "dejanet/hw_models/firmware/port/flash_storage.h"
#include "dejanet/hw_models/firmware/port/modem_driver.h"

namespace dejanet::mcu {

class McuPort final : public Port {
 public:
  McuPort();

  // Differs from device to device, though all run one image.
  std::string_view name() const { return modem_.name(); }

  Time Now() override;
  // There is no calendar, so 1970 begins at each boot.
  WallTime WallNow() override { return WallTime(Now().time_since_epoch()); }
  // From the name and the tick: it keeps devices out of step, and is of no use for keys.
  void FillRandom(std::span<char> out) override;
  Allocator& allocator() override { return arena_; }

  std::span<const Readiness> Wait(Duration timeout) override;
  void Watch(Socket socket, Interest interest, uint64_t token) override;
  // An interrupt handler may call these three.
  void Wake() override { woken_ = true; }
  void Lock() override;
  void Unlock() override;

  Result<Socket> Connect(Transport transport, std::string_view host, uint16_t port,
                         uint64_t token) override;
  void Close(Socket /*socket*/) override { modem_.Close(); }
  Result<size_t> Read(Socket /*socket*/, std::span<char> out) override { return modem_.Read(out); }
  Result<size_t> Write(Socket /*socket*/, std::string_view bytes) override {
    return modem_.Write(bytes);
  }
  Result<Storage*> OpenStorage(std::string_view /*name*/) override { return &flash_; }

  // It has no listeners, datagrams or addresses.
  Result<Socket> Listen(Transport, std::string_view, uint16_t) override {
    return Error::kUnsupported;
  }
  Result<Socket> Accept(Socket) override { return Error::kUnsupported; }
  Result<size_t> ReceiveFrom(Socket, std::span<char>, Address&) override {
    return Error::kUnsupported;
  }
  Error SendTo(Socket, std::string_view, const Address&) override { return Error::kUnsupported; }
  Address LocalAddress(Socket) override { return {}; }
  Address PeerAddress(Socket) override { return {}; }

 private:
  bool CheckSocket();

  ArenaAllocator arena_;
  TickExtender clock_;
  FlashStorage flash_;
  Readiness readiness_;
  Interest interest_;
  bool outcome_reported_ = false;  // Of the latest Connect().
  volatile bool woken_ = false;
  uint32_t interrupts_were_on_ = 0;
  uint32_t entropy_ = 0;
  ModemDriver modem_;
};

}  // namespace dejanet::mcu

#endif  // DEJANET_HW_MODELS_FIRMWARE_PORT_MCU_PORT_H_
