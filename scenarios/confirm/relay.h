// A node whose reads and writes are those of a real process, and so are judged as its own. It hands
// over one packet at a time, and then waits until the process is at rest and has been heard out.
// That leaves no doubt about the order in which it read. A bug that needs packets to be read
// together shows on a stage that says so: the process is then held while they are handed over.

#ifndef DEJANET_SCENARIOS_CONFIRM_RELAY_H_
#define DEJANET_SCENARIOS_CONFIRM_RELAY_H_

#include <chrono>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/core/posix/descriptor.h"
#include "dejanet/scenarios/confirm/stage.h"
#include "dejanet/scenarios/mqtt_framer.h"

namespace dejanet::confirm {

// The relay takes all that the process writes, or it could not tell when that was written.
inline constexpr uint32_t kRelayBuffer = Buffer::kMaxSize;
// The least that a real process may be late by.
inline constexpr Duration kLeastSlack = std::chrono::seconds(1);

// Whether a broker may have more to do after it. Pings go on for ever, and do not count.
bool MayCallForWork(const TraceEvent& event);

// What a relay's real sockets lead to.
class Counterpart {
 public:
  // "broker" or "client".
  virtual const std::string& role() const = 0;
  // Whether it has done all that it will about what it was sent. No byte has passed for `silence`.
  virtual bool AtRest(Duration silence) const = 0;
  virtual void Signal(int /*signal*/) const {}
  virtual void Kill() {}

 protected:
  ~Counterpart() = default;
};

class Relay : private RealPart {
 public:
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

 protected:
  Relay(Sim& sim, Stage& stage, Counterpart& process);
  ~Relay() { stage_->Remove(*this); }

  // Whether the process is meant to be at work, so that time counts.
  virtual bool serving() const = 0;
  // Each time that the node may act, before any packet is handed over.
  virtual void TakeTurn() = 0;
  // The process is at rest. These two come before and after what it wrote is passed on.
  virtual void OnRest() = 0;
  virtual void OnHeardOut() {}

  void OnBoot(Node& node);
  void OnCrash();
  // It may take any time to start.
  void OnStarting() { last_look_.reset(); }
  // Pairs a socket of the node with a real one. The node's is not `open` while it connects.
  void Join(Socket socket, Descriptor real, bool open);
  void HearOut();

  bool over() const { return sim_->violation().has_value(); }
  Sim& sim() const { return *sim_; }
  Stage& stage() const { return *stage_; }
  Node& own_node() const { return *node_; }

 private:
  struct Link {
    Socket socket;    // The node's.
    Descriptor real;  // To the process.
    bool open = false;
    MqttFramer framer;
    bool peer_ended = false;
    std::string heard;  // From the process, and not yet passed on.
    MqttFramer heard_framer;
    bool process_ended = false;
  };

  void Pump() final;
  bool HandOver(Link& link);
  void Send(const Link& link, std::string_view bytes);
  void Hold();
  void Release();
  bool AwaitSilence();
  void PassOn(Link& link);
  void KeepTime();

  Sim* sim_;
  Stage* stage_;
  Counterpart* process_;
  Node* node_ = nullptr;
  std::list<Link> links_;
  bool paused_ = false;
  bool held_ = false;
  Duration lateness_{};            // What has been added to the node's clock.
  std::optional<Time> last_look_;  // These two are on the real clock.
  Time last_traffic_;
};

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_RELAY_H_
