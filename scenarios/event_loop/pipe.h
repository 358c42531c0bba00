// One connection in the event loop's search, with both of its ends. The bytes sent follow a known
// pattern, so each end can check all that it is given.

#ifndef DEJANET_SCENARIOS_EVENT_LOOP_PIPE_H_
#define DEJANET_SCENARIOS_EVENT_LOOP_PIPE_H_

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/model/monitors/rule.h"
#include "dejanet/scenarios/transport.h"
#include "dejanet/sim/sim.h"

namespace dejanet::event_loop {

// How bytes become the handler's.
enum class Framing : uint8_t {
  kNone,      // It reads them itself.
  kEachRead,  // A layer makes a message of whatever has come.
  kUntilEof,  // A layer makes one message of everything, at CLOSE.
};

struct PipePlan {
  MqttTransport transport = MqttTransport::kTcp;
  bool scrambled = false;  // Under the framing is a layer that changes each byte.
  Framing framing = Framing::kNone;
  ConnectionOptions options;
};

class End final : private Handler {
 public:
  End(Node& node, const PipePlan& plan) : node_(&node), plan_(plan) {}
  void Face(End& far) { far_ = &far; }

  void Listen(uint16_t port);
  void Dial(uint16_t port);
  // Runs `action` once the connection is ready for bytes, or never.
  void WhenReady(std::function<void(End&)> action);

  // These are for WhenReady().
  void Send(uint32_t count);
  void Drain() { connection_->Drain(); }
  void Close() { connection_->Close(); }
  void Fail(bool keep_open);
  void Pause(bool paused);
  // A hoarding handler leaves its bytes unconsumed.
  void Hoard(bool hoards);
  void SwapFraming();
  void WantPolls(bool wanted) { connection_->WantPolls(wanted); }
  void Wake(uint32_t count, uint32_t size);

  // From now on it takes all that comes.
  void Cooperate();
  void CheckComplete() const;
  // Closes whatever it has open.
  void HangUp();
  void OnSocketEvent(const TraceEvent& event);

  Node& node() const { return *node_; }
  bool ended() const { return ending_ != CloseCause::kNone; }

 private:
  class Scrambler final : public Layer {
    Flow OnEvent(const Event& event) override;
    std::string_view received() const override { return plain_; }
    void Consume(size_t count) override;
    bool Send(std::string_view bytes) override;

    std::string plain_;  // As long as what lies unconsumed below, so that the cap still binds.
  };
  class Framer final : public Layer {
   public:
    explicit Framer(bool until_eof) : until_eof_(until_eof) {}
    void Deliver();

   private:
    Flow OnEvent(const Event& event) override;

    bool until_eof_;
  };

  void OnEvent(Connection& connection, const Event& event) override;
  void OnOpen(Connection& connection);
  void OnClose();
  bool HasDrained() const;
  void OnWakeup(std::string_view payload);
  bool MakesReady(const Event& event) const;
  void Take(std::string_view bytes);
  void TakeReceived();
  void Break(const Rule& rule, const std::string& what) const;
  Framer& NewFramer() { return framers_.emplace_back(plan_.framing == Framing::kUntilEof); }

  Node* node_;
  PipePlan plan_;
  End* far_ = nullptr;
  Connection* listener_ = nullptr;
  Connection* connection_ = nullptr;
  Scrambler scrambler_;
  // One that was swapped out is not used again, since its OnRemoved() may be yet to come.
  std::deque<Framer> framers_;
  std::vector<std::function<void(End&)>> agenda_;
  std::deque<std::string> wakeups_;
  uint64_t sent_ = 0;
  uint64_t taken_ = 0;
  uint64_t wakeups_sent_ = 0;
  CloseCause ending_ = CloseCause::kNone;
  bool accepts_ = false;
  bool ready_ = false;
  bool paused_ = false;
  bool hoards_ = false;
  bool keeps_open_ = false;
  bool socket_failed_ = false;
};

struct Pipe {
  Pipe(Node& dialer, Node& listener, const PipePlan& plan)
      : ends{End(dialer, plan), End(listener, plan)} {
    ends[0].Face(ends[1]);
    ends[1].Face(ends[0]);
  }

  std::array<End, 2> ends;
};

}  // namespace dejanet::event_loop

#endif  // DEJANET_SCENARIOS_EVENT_LOOP_PIPE_H_
