// A sensor that reports each reading exactly once, whenever the power fails. Its session and the
// number of its last reading share a journal in flash, so the two cannot disagree. Its client id is
// its modem's host name.

#include <chrono>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "dejanet/core/client/client.h"
#include "dejanet/core/client/client_journal.h"
#include "dejanet/core/loop/loop.h"
#include "dejanet/hw_models/firmware/port/mcu_port.h"
#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace dejanet {
namespace {

constexpr Duration kPeriod = std::chrono::seconds(5);
constexpr uint8_t kLastReading = mqtt::kFirstApplicationRecord;

class Text {
 public:
  Text& operator<<(std::string_view text) {
    DEJANET_CHECK(size_ + text.size() <= sizeof(bytes_));
    std::memcpy(bytes_ + size_, text.data(), text.size());
    size_ += text.size();
    return *this;
  }
  // 64 bits, as in the modem's driver: a Cortex-M0 then links one routine for division, not two.
  Text& operator<<(uint64_t number) {
    if (number >= 10) *this << number / 10;
    return *this << std::string_view(&"0123456789"[number % 10], 1);
  }
  std::string_view view() const { return {bytes_, size_}; }

 private:
  char bytes_[112];
  size_t size_ = 0;
};

void Log(std::string_view what, std::string_view detail = {}) {
  for (const std::string_view part : {what, detail}) {
    for (const char c : part) PutChar(c);
  }
  PutChar('\n');
}

void Require(Error error, std::string_view failure) {
  if (error == Error::kNone) return;
  Log(failure, Describe(error));
  Exit(1);
}

mqtt::ClientOptions Options(std::string_view name) {
  return {.host = "mqtt.example",
          .client_id = name,
          .clean_start = false,
          .keepalive = std::chrono::seconds(30),
          .window = {.max_inflight_messages = 4, .max_queued_messages = 16},
          .receive_maximum = 4,
          .max_packet_size = 512,
          .backoff = {.base_seconds = 1, .max_seconds = 10, .quadratic = true, .jitter = true},
          .ping_timeout = std::chrono::seconds(10)};
}

class Sensor final : private mqtt::ClientListener, private JournalOwner {
 public:
  Sensor(Loop& loop, std::string_view name)
      : name_(name), client_(loop, Options(name), *this), journal_(client_, this) {
    Require(journal_.Open(""), "cannot open the journal: ");
    announced_ = last_reading_;
    Require(client_.Subscribe("commands/#", {.qos = mqtt::Qos::kExactlyOnce}),
            "cannot subscribe: ");
    Require(client_.Start(), "cannot start: ");
    Require(loop.AddTimer(kPeriod, {.repeat = true}, [this] { TakeReading(); }).error(),
            "cannot add a timer: ");
  }

 private:
  Text Stamp(uint32_t reading) const { return Text() << name_ << "#" << reading; }

  void TakeReading() {
    const Error error =
        client_.Publish((Text() << "readings/" << name_).view(), Stamp(last_reading_ + 1).view(),
                        {.qos = mqtt::Qos::kExactlyOnce});
    if (error != Error::kNone) return Log("reading skipped: ", Describe(error));
    journal_.Append(kLastReading, {++last_reading_});
  }

  Error Restore(Record record) override {
    last_reading_ = record.Number();
    return record.type() == kLastReading && record.complete() ? Error::kNone : Error::kDamaged;
  }
  void Save(RecordSink& out) override { out.Append(kLastReading, {last_reading_}); }
  void OnCommitted(Error error) override {
    if (error != Error::kNone) return Log("cannot write to flash: ", Describe(error));
    while (announced_ < last_reading_) Log("reading ", Stamp(++announced_).view());
  }

  void OnConnected(const mqtt::Connack& /*connack*/) override { Log("connected"); }
  void OnDisconnected(const mqtt::Ending& ending) override { Log("offline: ", ending.detail); }
  void OnStopped(const mqtt::Ending& ending) override {
    Log("refused for good: ", ending.detail);
    Exit(1);
  }
  void OnMessage(const mqtt::Publish& message) override { Log("command ", message.payload); }

  std::string_view name_;
  uint32_t last_reading_ = 0;
  uint32_t announced_ = 0;  // The last that the console has shown as safe in flash.
  mqtt::Client client_;
  mqtt::ClientJournal journal_;
};

}  // namespace

// These two replace versions whose texts would take 2 KB of flash. A failed check is told by its
// return address.
[[gnu::noinline]] void CheckFailed(const char* /*file*/, int /*line*/, const char* /*condition*/) {
  __builtin_trap();
}
std::string_view mqtt::NameOf(Reason /*reason*/) { return "the broker said no"; }

}  // namespace dejanet

// In the arena and never destroyed, so that no destructor takes up flash.
int main() {
  static dejanet::mcu::McuPort port;
  dejanet::Loop* loop = port.allocator().New<dejanet::Loop>(port);
  DEJANET_CHECK(loop != nullptr && port.allocator().New<dejanet::Sensor>(*loop, port.name()));
  while (true) loop->Poll();
}
