// The far end of a UART's wires.
//
//   board.uart(1).Attach(&modem);     // modem.OnByte() gets what the firmware sends
//   board.uart(1).Send("OK\r\n");     // arrives at the baud rate that the firmware has set

#ifndef DEJANET_HW_MODELS_PERIPHERALS_UART_H_
#define DEJANET_HW_MODELS_PERIPHERALS_UART_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "dejanet/hw_models/cpu/peripheral.h"

namespace dejanet::hw {

class Uart : public Peripheral {
 public:
  // The device hears each byte at the moment that the firmware writes it.
  void Attach(SerialDevice* device) { device_ = device; }
  // Bytes wait, as under flow control, while the receiver is off or full. A reset drops them.
  void Send(std::string_view bytes);
  size_t waiting() const { return line_.size() - sent_; }

  // Without flow control, a byte that finds the receiver full is lost to an overrun.
  void set_flow_control(bool on);
  // The next `count` bytes are lost to an overrun, however prompt the firmware is.
  void Overrun(uint32_t count) { bytes_to_lose_ = count; }

  void Reset() final;
  void OnAlarm() final;

 protected:
  virtual void ResetRegisters() = 0;
  virtual bool IsListening() const = 0;
  virtual bool HasRoom() const = 0;
  virtual Cycle CyclesPerByte() const = 0;
  virtual void Receive(uint8_t byte) = 0;
  virtual void NoteOverrun() = 0;

  void Transmit(uint8_t byte) {
    if (device_ != nullptr) device_->OnByte(byte);
  }
  // Call it whenever IsListening() or HasRoom() may have become true.
  void StartNextByte();

 private:
  SerialDevice* device_ = nullptr;
  std::string line_;
  size_t sent_ = 0;
  bool in_flight_ = false;
  bool flow_control_ = true;
  uint32_t bytes_to_lose_ = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_PERIPHERALS_UART_H_
