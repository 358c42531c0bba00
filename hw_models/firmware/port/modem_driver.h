// Drives a modem that speaks Espressif's AT commands: one TCP connection, whose bytes wait in the
// modem until they are asked for. Setting up and connecting go on in Service(). Reading, writing
// and closing block for the few milliseconds that their commands take.
//
// If the UART loses a byte, nothing that follows can be trusted, so the driver resets the modem and
// the connection breaks.

#ifndef DEJANET_HW_MODELS_FIRMWARE_PORT_MODEM_DRIVER_H_
#define DEJANET_HW_MODELS_FIRMWARE_PORT_MODEM_DRIVER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "dejanet/core/base/error.h"

namespace dejanet::mcu {

inline constexpr uint32_t kLongestSleepMs = 60'000;

// Sleeps for up to this long, unless the modem has said something or `*wake` is set.
void SleepUnlessBusy(uint32_t milliseconds, const volatile bool* wake = nullptr);

class ModemDriver {
 public:
  enum class Link : uint8_t {
    kClosed,
    kWanted,  // Once the modem is set up.
    kConnecting,
    kOpen,
    kDoomed,  // Breaks once the modem has been reset.
    kBroken,
  };

  // Blocks until the modem is set up.
  void Start();
  // Handles what has arrived. Returns how many milliseconds may pass before the next call.
  uint32_t Service();

  // The modem's host name, which differs from device to device.
  std::string_view name() const { return name_.view(); }
  Link link() const { return link_; }
  bool has_data() const { return has_data_; }

  Error Connect(std::string_view host, uint16_t port);
  Result<size_t> Read(std::span<char> out);
  Result<size_t> Write(std::string_view bytes);
  void Close();

 private:
  enum class Reply : uint8_t { kNone, kOk, kError, kPrompt, kReady, kLost };

  struct Text {
    std::string_view view() const { return {bytes, size}; }
    // Drops what does not fit.
    void Append(std::string_view text);

    char bytes[96];
    size_t size = 0;
  };

  void Restart();
  void AskNext();
  void Advance(Reply reply);
  Reply Await(uint32_t milliseconds);
  Error Unusable() const;
  Reply NextReply();
  Reply Take(char byte);
  Reply TakeLine(std::string_view line);

  uint32_t step_ = 0;  // Of setting up.
  uint32_t asked_at_ = 0;
  Link link_ = Link::kClosed;
  bool has_data_ = false;
  uint16_t port_ = 0;
  size_t data_left_ = 0;  // Of the reply that is arriving.
  std::span<char> room_;  // For that data.
  Text line_;
  Text name_;
  Text host_;
};

}  // namespace dejanet::mcu

#endif  // DEJANET_HW_MODELS_FIRMWARE_PORT_MODEM_DRIVER_H_
