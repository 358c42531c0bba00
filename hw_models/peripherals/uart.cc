#include "dejanet/hw_models/peripherals/uart.h"

#include <algorithm>

namespace dejanet::hw {

void Uart::Send(std::string_view bytes) {
  if (sent_ >= waiting()) {
    line_.erase(0, sent_);
    sent_ = 0;
  }
  line_.append(bytes);
  StartNextByte();
}

void Uart::set_flow_control(bool on) {
  flow_control_ = on;
  StartNextByte();
}

void Uart::Reset() {
  line_.clear();
  sent_ = 0;
  in_flight_ = false;
  bytes_to_lose_ = 0;
  ResetRegisters();
}

void Uart::StartNextByte() {
  if (in_flight_ || waiting() == 0 || !IsListening() || (flow_control_ && !HasRoom())) return;
  in_flight_ = true;
  SetAlarm(now() + std::max<Cycle>(CyclesPerByte(), 1));
}

void Uart::OnAlarm() {
  in_flight_ = false;
  if (!IsListening() || (flow_control_ && !HasRoom())) return;
  const uint8_t byte = line_[sent_++];
  if (bytes_to_lose_ == 0 && HasRoom()) {
    Receive(byte);
  } else {
    if (bytes_to_lose_ > 0) --bytes_to_lose_;
    NoteOverrun();
  }
  StartNextByte();
}

}  // namespace dejanet::hw
