#include "dejanet/hw_models/firmware/port/modem_driver.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "dejanet/hw_models/firmware/port/hardware.h"
#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet::mcu {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

// The first ends whatever the modem has heard so far.
constexpr std::string_view kSetUp[] = {"\r\nAT+RST\r\n", "ATE0\r\n", "AT+CIPRECVMODE=1\r\n",
                                       "AT+CWHOSTNAME?\r\n"};
constexpr uint32_t kSetUpSteps = std::size(kSetUp);
constexpr std::string_view kNamePrefix = "+CWHOSTNAME:";
constexpr std::string_view kDataPrefix = "+CIPRECVDATA:";

constexpr uint32_t kReplyMs = 500;
constexpr uint32_t kNetworkReplyMs = 20'000;  // Longer than the modem itself waits.
constexpr uint32_t kPromptMs = 20;
constexpr size_t kMostAtOnce = 1024;

// From the interrupt handler. The indexes wrap with their type.
struct {
  volatile char bytes[256];
  volatile uint8_t in;
  volatile uint8_t out;
  volatile bool lost;
} received;

void Send(std::string_view text) {
  for (const char byte : text) SendToModem(byte);
}

// 64 bits, because a core with no divider has that routine for its clock already.
void SendNumber(uint64_t number) {
  if (number >= 10) SendNumber(number / 10);
  SendToModem(static_cast<char>('0' + number % 10));
}

void SendCommand(std::string_view start, uint32_t last_argument) {
  Send(start);
  SendNumber(last_argument);
  Send("\r\n");
}

size_t ParseNumber(std::string_view digits) {
  size_t number = 0;
  for (const char digit : digits) number = number * 10 + (digit - '0');
  return number;
}

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

void OnModemByte(char byte) {
  const uint8_t next = received.in + 1;
  if (next == received.out) return OnModemOverrun();
  received.bytes[received.in] = byte;
  received.in = next;
}

void OnModemOverrun() { received.lost = true; }

void SleepUnlessBusy(uint32_t milliseconds, const volatile bool* wake) {
  const uint32_t were_on = DisableInterrupts();
  if (received.in == received.out && !received.lost && (wake == nullptr || !*wake)) {
    Sleep(1000 * std::clamp<uint32_t>(milliseconds, 1, kLongestSleepMs));
  }
  RestoreInterrupts(were_on);
}

void ModemDriver::Text::Append(std::string_view text) {
  for (const char byte : text) {
    if (size < sizeof(bytes)) bytes[size++] = byte;
  }
}

void ModemDriver::Start() {
  Restart();
  for (uint32_t pause = Service(); step_ < kSetUpSteps; pause = Service()) SleepUnlessBusy(pause);
}

void ModemDriver::Restart() {
  if (link_ == Link::kConnecting || link_ == Link::kOpen) link_ = Link::kDoomed;
  received.lost = has_data_ = false;
  step_ = line_.size = data_left_ = 0;
  AskNext();
}

void ModemDriver::AskNext() {
  asked_at_ = Tick();
  if (step_ < kSetUpSteps) return Send(kSetUp[step_]);
  if (link_ != Link::kWanted) return;
  link_ = Link::kConnecting;
  Send("AT+CIPSTART=\"TCP\",\"");
  Send(host_.view());
  SendCommand("\",", port_);
}

uint32_t ModemDriver::Service() {
  for (Reply reply = NextReply(); reply != Reply::kNone; reply = NextReply()) Advance(reply);
  if (step_ == kSetUpSteps && link_ != Link::kConnecting) return kLongestSleepMs;
  const uint32_t patience = step_ < kSetUpSteps ? kReplyMs : kNetworkReplyMs;
  const uint32_t waited = Tick() - asked_at_;
  if (waited < patience) return patience - waited;
  Restart();
  return kReplyMs;
}

void ModemDriver::Advance(Reply reply) {
  if (reply == Reply::kLost || (reply == Reply::kReady && step_ > 0)) return Restart();
  if (step_ == kSetUpSteps) {
    if (link_ == Link::kConnecting) link_ = reply == Reply::kOk ? Link::kOpen : Link::kBroken;
  } else if (reply == (step_ == 0 ? Reply::kReady : Reply::kOk)) {
    if (link_ == Link::kDoomed) link_ = Link::kBroken;
    ++step_;
    AskNext();
  }
}

Error ModemDriver::Connect(std::string_view host, uint16_t port) {
  if (link_ != Link::kClosed) return Error::kOutOfSockets;
  // These would end the command's argument.
  if (host.size() > sizeof(host_.bytes) || host.find_first_of("\",\\\r\n") != host.npos) {
    return Error::kInvalidArgument;
  }
  host_.size = 0;
  host_.Append(host);
  port_ = port;
  link_ = Link::kWanted;
  if (step_ == kSetUpSteps) AskNext();
  return Error::kNone;
}

Error ModemDriver::Unusable() const {
  return link_ == Link::kBroken ? Error::kEndOfStream : Error::kWouldBlock;
}

Result<size_t> ModemDriver::Read(std::span<char> out) {
  if (link_ != Link::kOpen || !std::exchange(has_data_, false)) return Unusable();
  room_ = out = out.first(std::min(out.size(), kMostAtOnce));
  SendCommand("AT+CIPRECVDATA=", out.size());
  const Reply reply = Await(kReplyMs);
  const size_t count = out.size() - std::exchange(room_, {}).size();
  if (reply == Reply::kLost) Restart();
  if (reply != Reply::kOk || count == 0) return Unusable();
  has_data_ |= count == out.size();
  return count;
}

Result<size_t> ModemDriver::Write(std::string_view bytes) {
  if (link_ != Link::kOpen) return Unusable();
  bytes = {bytes.data(), std::min(bytes.size(), kMostAtOnce)};
  SendCommand("AT+CIPSEND=", bytes.size());
  Reply reply = Await(kReplyMs);
  if (reply == Reply::kOk) reply = Await(kReplyMs);
  if (reply == Reply::kPrompt) {
    Send(bytes);
    reply = Await(kNetworkReplyMs);
    if (reply == Reply::kOk) return bytes.size();
  } else if (reply == Reply::kLost) {
    // If the prompt was lost, the modem would send the next command to the peer in place of these.
    for (const uint32_t start = Tick(); Tick() - start < kPromptMs;) Nap(1000);
    Send(bytes);
  }
  // An error that CLOSED has explained needs no reset.
  if (reply == Reply::kLost || link_ == Link::kOpen) Restart();
  return Unusable();
}

void ModemDriver::Close() {
  if (link_ == Link::kOpen) Send("AT+CIPCLOSE\r\n");
  if (link_ == Link::kConnecting || (link_ == Link::kOpen && Await(kReplyMs) == Reply::kLost)) {
    Restart();
  }
  link_ = Link::kClosed;
  has_data_ = false;
}

// Silence, and a modem that has reset itself, count as kLost.
ModemDriver::Reply ModemDriver::Await(uint32_t milliseconds) {
  const uint32_t start = Tick();
  while (true) {
    const Reply reply = NextReply();
    if (reply != Reply::kNone) return reply == Reply::kReady ? Reply::kLost : reply;
    const uint32_t waited = Tick() - start;
    if (waited >= milliseconds) return Reply::kLost;
    SleepUnlessBusy(milliseconds - waited);
  }
}

ModemDriver::Reply ModemDriver::NextReply() {
  while (received.out != received.in && !received.lost) {
    const char byte = received.bytes[received.out];
    received.out = received.out + 1;
    if (const Reply reply = Take(byte); reply != Reply::kNone) return reply;
  }
  return received.lost ? Reply::kLost : Reply::kNone;
}

ModemDriver::Reply ModemDriver::Take(char byte) {
  if (data_left_ > 0) {
    if (room_.empty()) return Reply::kLost;
    --data_left_;
    room_.front() = byte;
    room_ = room_.subspan(1);
  } else if (byte == '\n') {
    return line_.size == 0 ? Reply::kNone : TakeLine({line_.bytes, std::exchange(line_.size, 0)});
  } else if (byte == '>' && line_.size == 0) {
    return Reply::kPrompt;
  } else if (std::string_view line = line_.view(); byte == ',' && Consume(line, kDataPrefix)) {
    data_left_ = ParseNumber(line);
    line_.size = 0;
  } else if (byte != '\r') {
    line_.Append({&byte, 1});
  }
  return Reply::kNone;
}

ModemDriver::Reply ModemDriver::TakeLine(std::string_view line) {
  if (line == "OK"sv || line == "SEND OK"sv) return Reply::kOk;
  if (line.starts_with("+IPD,"sv)) has_data_ = link_ == Link::kOpen;
  if (line == "ERROR"sv || line == "SEND FAIL"sv) return Reply::kError;
  if (line == "ready"sv) return Reply::kReady;
  if (line == "CLOSED"sv && link_ == Link::kOpen) link_ = Link::kBroken;
  if (Consume(line, kNamePrefix)) {
    name_.size = 0;
    name_.Append(line);
  }
  return Reply::kNone;
}

}  // namespace dejanet::mcu
