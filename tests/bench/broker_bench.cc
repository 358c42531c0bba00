// Usage: broker_bench dejanet|mosquitto QOS [WINDOW]
// Starts that broker with its default limits, and prints the messages that it delivers per second
// of its own CPU time.
//
// Each of 50 publishers sends 64 bytes at a time to a subscriber of its own, in MQTT 3.1.1. Like a
// client library, the generator makes one write for each packet. A publisher stays within WINDOW
// messages of its subscriber, so that no queue overflows; a missing message fails the run.
//
// A broker's cost per message says what it can carry only while it is saturated, and on another
// core it would outrun the generator and spend its time waking up. So the two share one core and
// take turns, and each of the broker's turns begins with every window full.

#include <sched.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/posix/posix_port.h"
#include "tests/interop/server.h"

namespace dejanet::bench {
namespace {

using interop::Server;

constexpr size_t kPairs = 50;
constexpr size_t kPayloadBytes = 64;
constexpr uint64_t kDefaultWindow = 20;  // Both brokers' max_inflight_messages.
constexpr double kWarmUpSeconds = 0.1;
constexpr double kMeasuredSeconds = 1;
constexpr mqtt::Version kVersion = mqtt::Version::k311;

void Require(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error(problem);
}

class Load {
 public:
  Load(Port& port, uint16_t broker, mqtt::Qos qos, uint64_t window)
      : port_(port), qos_(qos), window_(window) {
    for (size_t token = 0; token < ends_.size(); ++token) {
      const Result<Socket> socket = port.Connect(Transport::kStream, "127.0.0.1", broker, token);
      Require(socket.ok(), "no socket");
      ends_[token].socket = *socket;
      ends_[token].topic = "bench/" + std::to_string(token / 2);
      port.Watch(*socket, {.read = true}, token);
    }
    while (ready_ < ends_.size()) Poll();
    for (size_t token = 0; token < ends_.size(); token += 2) TopUp(token);
  }

  void Poll() {
    for (const Readiness& ready : port_.Wait(std::chrono::seconds(1))) {
      Require(ready.failure == Error::kNone, "cannot connect");
      if (ready.connected) {
        const std::string id = "client" + std::to_string(ready.token);
        Send(ready.token, mqtt::Connect{.version = kVersion, .client_id = id});
      }
      if (ready.readable) Receive(ready.token);
    }
    Require(port_.Now() - latest_news_ < interop::kPatience, "the broker has gone silent");
  }

  uint64_t delivered() const { return delivered_; }

 private:
  // A publisher has an even token, and its subscriber the next.
  struct End {
    Socket socket{};
    std::string topic;
    std::string input;
    uint64_t messages = 0;  // Sent or received.
    uint64_t acknowledged = 0;
  };

  void Send(size_t token, const mqtt::Packet& packet) {
    scratch_.Truncate(0);
    Require(mqtt::Encode(packet, kVersion, scratch_) == Error::kNone, "cannot encode");
    const Result<size_t> count = port_.Write(ends_[token].socket, scratch_.view());
    Require(count.ok() && *count == scratch_.size(), "cannot write");
  }

  void TopUp(size_t token) {
    End& end = ends_[token];
    uint64_t finished = ends_[token + 1].messages;
    if (qos_ != mqtt::Qos::kAtMostOnce) finished = std::min(finished, end.acknowledged);
    for (; end.messages < finished + window_; ++end.messages) {
      std::array<char, kPayloadBytes> payload{};
      std::memcpy(payload.data(), &end.messages, sizeof(end.messages));
      Send(token, mqtt::Publish{.topic = end.topic,
                                .payload = {payload.data(), payload.size()},
                                .qos = qos_,
                                .packet_id = static_cast<uint16_t>(end.messages % 65535 + 1)});
    }
  }

  void Receive(size_t token) {
    End& end = ends_[token];
    const Result<size_t> count = port_.Read(end.socket, room_);
    Require(count.ok(), "the broker closed a connection");
    latest_news_ = port_.Now();
    end.input.append(room_.data(), *count);
    std::string_view rest = end.input;
    while (true) {
      const mqtt::Decoded decoded = mqtt::Decode(rest, kVersion, mqtt::Sender::kServer);
      Require(!decoded.fault, "a malformed packet");
      if (!decoded.complete) break;
      Handle(token, decoded.packet);
      rest.remove_prefix(decoded.size);
    }
    end.input.erase(0, end.input.size() - rest.size());
    if (const size_t publisher = token & ~size_t{1}; ends_[publisher].messages > 0)
      TopUp(publisher);
  }

  void Handle(size_t token, const mqtt::Packet& packet) {
    End& end = ends_[token];
    if (const auto* message = std::get_if<mqtt::Publish>(&packet)) {
      Require(message->qos == qos_ && message->payload.size() == kPayloadBytes &&
                  std::memcmp(message->payload.data(), &end.messages, sizeof(end.messages)) == 0,
              "a message is missing or changed");
      ++end.messages;
      ++delivered_;
      if (qos_ != mqtt::Qos::kAtMostOnce) Send(token, mqtt::Puback{message->packet_id});
    } else if (std::holds_alternative<mqtt::Puback>(packet)) {
      ++end.acknowledged;
    } else if (std::holds_alternative<mqtt::Connack>(packet) && token % 2 == 1) {
      Buffer list(Heap());
      Require(AppendToList(mqtt::Subscription{end.topic, {qos_}}, list) == Error::kNone, "no room");
      Send(token, mqtt::Subscribe{1, mqtt::ListView<mqtt::Subscription>(list.view())});
    } else {
      ++ready_;  // A publisher's CONNACK or a subscriber's SUBACK.
    }
  }

  Port& port_;
  mqtt::Qos qos_;
  uint64_t window_;
  std::array<End, 2 * kPairs> ends_;
  std::array<char, 1 << 16> room_;
  Buffer scratch_{Heap()};
  Time latest_news_ = port_.Now();
  size_t ready_ = 0;
  uint64_t delivered_ = 0;
};

// Children inherit both settings. SCHED_BATCH keeps a woken process from cutting in.
void TakeTurnsOnOneCore() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  const sched_param priority{};
  Require(sched_setaffinity(0, sizeof(cores), &cores) == 0 &&
              sched_setscheduler(0, SCHED_BATCH, &priority) == 0,
          "cannot set the scheduling");
}

void Measure(const std::vector<std::string>& arguments) {
  Require(arguments.size() >= 2 && (arguments[0] == "dejanet" || arguments[0] == "mosquitto") &&
              (arguments[1] == "0" || arguments[1] == "1"),
          "Usage: broker_bench dejanet|mosquitto 0|1 [WINDOW]");
  TakeTurnsOnOneCore();
  Server server(arguments[0] == "dejanet" ? Server::kOurs : Server::kMosquitto,
                "allow_anonymous true\n");
  Result<std::unique_ptr<PosixPort>> port = PosixPort::Create();
  Require(port.ok(), "no port");
  Load load(**port, server.port(), static_cast<mqtt::Qos>(std::stoi(arguments[1])),
            arguments.size() > 2 ? std::stoul(arguments[2]) : kDefaultWindow);
  const auto run_for = [&](double seconds) {
    const double start = server.process().CpuSeconds();
    double used = 0;
    for (; used < seconds; used = server.process().CpuSeconds() - start) {
      for (const uint64_t goal = load.delivered() + 2000; load.delivered() < goal;) load.Poll();
    }
    return used;
  };
  run_for(kWarmUpSeconds);
  const uint64_t before = load.delivered();
  const double seconds = run_for(kMeasuredSeconds);
  std::printf("rate=%.0f\n", static_cast<double>(load.delivered() - before) / seconds);
}

}  // namespace
}  // namespace dejanet::bench

int main(int argc, char** argv) {
  try {
    dejanet::bench::Measure({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
