#include "dejanet/hw_models/firmware/port/mcu_port.h"

#include <algorithm>
#include <chrono>

#include "dejanet/hw_models/firmware/port/hardware.h"
#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet::mcu {
namespace {

using std::chrono::milliseconds;
using Link = ModemDriver::Link;

uint32_t Stir(uint32_t state, uint32_t input) {
  state = (state + input + 1) * 0x9E3779B1;
  return state ^ state >> 15;
}

}  // namespace

McuPort::McuPort() : arena_({HeapStart(), HeapEnd()}) {
  StartHardware();
  modem_.Start();
  for (const char byte : name()) entropy_ = Stir(entropy_, byte);
}

Time McuPort::Now() { return clock_.Extend(Tick()); }

void McuPort::FillRandom(std::span<char> out) {
  for (char& byte : out) {
    entropy_ = Stir(entropy_, Tick());
    byte = static_cast<char>(entropy_ >> 24);
  }
}

// It returns at least once a minute, so the loop reads the clock often enough to see every wrap.
std::span<const Readiness> McuPort::Wait(Duration timeout) {
  const uint32_t start = Tick();
  // Rounded up.
  const uint64_t nanos = std::min<Duration>(timeout, milliseconds(kLongestSleepMs)).count();
  const uint32_t length = (nanos + 999'999) / 1'000'000;
  while (true) {
    const uint32_t pause = modem_.Service();
    const bool ready = CheckSocket();
    const uint32_t waited = Tick() - start;
    if (ready || woken_ || waited >= length) {
      woken_ = false;
      return {&readiness_, ready ? 1U : 0U};
    }
    SleepUnlessBusy(std::min(pause, length - waited), &woken_);
  }
}

bool McuPort::CheckSocket() {
  const bool broken = modem_.link() == Link::kBroken;
  if (!broken && modem_.link() != Link::kOpen) return false;
  const bool is_news = !outcome_reported_;
  outcome_reported_ = true;
  readiness_.resolved = readiness_.connected = is_news && !broken;
  readiness_.failure = is_news && broken ? Error::kUnreachable : Error::kNone;
  readiness_.readable = interest_.read && (broken || modem_.has_data());
  readiness_.writable = interest_.write;
  return is_news || readiness_.readable || readiness_.writable;
}

void McuPort::Watch(Socket /*socket*/, Interest interest, uint64_t token) {
  interest_ = interest;
  readiness_.token = token;
}

void McuPort::Lock() { interrupts_were_on_ = DisableInterrupts(); }
void McuPort::Unlock() { RestoreInterrupts(interrupts_were_on_); }

Result<Socket> McuPort::Connect(Transport transport, std::string_view host, uint16_t port,
                                uint64_t token) {
  if (transport != Transport::kStream) return Error::kUnsupported;
  if (const Error error = modem_.Connect(host, port); error != Error::kNone) return error;
  outcome_reported_ = false;
  Watch(Socket{}, {}, token);
  return Socket{};
}

}  // namespace dejanet::mcu
