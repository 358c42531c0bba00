// One party of a protocol, as actor_model.h runs it: a copyable value with a step function.
//
//   struct Echo {
//     using Message = int;
//     void Step(const explore::Event<int>& event, explore::Effects<int>& out) {
//       if (event.kind == explore::EventKind::kMessage) out.Send(event.peer, event.message);
//     }
//     void Encode(explore::Encoder& out) const { ... }  // Unless it is Plain.
//   };
//
// It may also have these. Without the last two, a counterexample shows members by name (show.h).
//
//   Echo Durable() const;                        // What a crash leaves; by default, how it began.
//   void Describe(explore::Facts&) const;        // What a counterexample shows of it,
//   static std::string Show(const Message&);     // and of a message.

#ifndef DEJANET_MODEL_EXPLORE_ACTOR_H_
#define DEJANET_MODEL_EXPLORE_ACTOR_H_

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

namespace dejanet::explore {

// Actors are numbered from zero in the order that they are added.
using ActorId = size_t;

enum class EventKind : uint8_t {
  kStart,  // At first, and after each crash.
  kMessage,
  kTimer,
  kDisconnected,  // All that was under way to and from the peer is lost. The link works again.
};

template <class Message>
struct Event {
  EventKind kind = EventKind::kStart;
  ActorId peer = 0;
  Message message{};
  int timer = 0;
};

template <class Message>
class Effects {
 public:
  explicit Effects(uint32_t& timers) : timers_(&timers) {}

  void Send(ActorId to, Message message) { sent_.emplace_back(to, std::move(message)); }
  // A timer has no duration: once set, it fires once, at any moment.
  void SetTimer(int timer) { *timers_ |= BitOf(timer); }
  void CancelTimer(int timer) { *timers_ &= ~BitOf(timer); }

  const std::vector<std::pair<ActorId, Message>>& sent() const { return sent_; }

 private:
  static uint32_t BitOf(int timer) {
    if (timer < 0 || timer > 31) throw std::invalid_argument("timers are numbered from 0 to 31");
    return uint32_t{1} << timer;
  }

  uint32_t* timers_;
  std::vector<std::pair<ActorId, Message>> sent_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_ACTOR_H_
