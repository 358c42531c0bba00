// One connection of the real Loop, under every order of what its application and its peer may do.
//
// A Loop cannot be copied. So a state is the steps that led to it, which are played again on a
// fresh loop, and it is told from others by all that the loop shows of itself afterwards.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/core/loop/loop.h"
#include "dejanet/model/monitors/loop_watch.h"
#include "dejanet/model/specs/judged.h"
#include "dejanet/model/specs/one_socket_port.h"
#include "dejanet/model/specs/spec.h"

namespace dejanet::specs {
namespace {

constexpr Rule kLastMessageLost{"last-message-lost", "",
                                "A message that the end of the stream completes is delivered."};
constexpr Rule kOverruleIgnored{"overrule-ignored", "",
                                "A connection that is kept open during ERROR stays open."};

// The application's calls come first.
enum class Act : uint8_t {
  kSend,
  kConsume,
  kToggleFull,
  kDrain,
  kClose,
  kFail,
  kFailAndOverrule,
  kResolve,
  kAccept,
  kRefuse,
  kPeerSends,
  kPeerReads,
  kPeerCloses,
  kReset,
  kPoll,
  kWait,
  kShutDown,
  kNone,
};
constexpr std::array kActNames = {"send a byte",
                                  "consume a byte",
                                  "toggle full",
                                  "drain",
                                  "close",
                                  "fail",
                                  "fail and overrule it",
                                  "the name is resolved",
                                  "the peer accepts",
                                  "the peer refuses",
                                  "the peer sends a byte",
                                  "the peer makes room for a byte",
                                  "the peer closes",
                                  "the peer resets",
                                  "poll",
                                  "wait for the next timer",
                                  "shut down"};

struct Move {
  Act act;
  Act in_next_event = Act::kNone;  // What the handler does at the first event that this causes.
};

// A protocol whose one message is all the unread bytes at the end of the stream.
class UntilTheEnd final : public Layer {
  Flow OnEvent(const Event& event) override {
    if (Is<event::Close>(event)) Emit(event::User{.bytes = ReceivedBelow()});
    return Flow::kPass;
  }
};

class Run final : private LoopWatch, private Handler {
 public:
  Run(uint32_t bytes, Verdicts& verdicts) : LoopWatch(verdicts), verdicts_(&verdicts), cap_(bytes) {
    connection_ = *loop_.Connect("peer", 1, *this, {.receive_cap = bytes, .send_cap = bytes});
    connection_->PushLayer(layer_);
  }

  bool Allows(Act act) const {
    if (connection_ == nullptr) return false;
    const bool peer_is_there = stage_ == Act::kAccept && port_.after_incoming == Error::kWouldBlock;
    switch (act) {
      case Act::kConsume:
        return connection_->unread() > 0;
      case Act::kResolve:
        return stage_ == Act::kNone;
      case Act::kAccept:
      case Act::kRefuse:
        return stage_ == Act::kResolve;
      case Act::kPeerSends:
        return peer_is_there && port_.incoming < cap_;
      case Act::kPeerReads:
        return peer_is_there && port_.room < cap_;
      case Act::kPeerCloses:
      case Act::kReset:
        return peer_is_there;
      case Act::kPoll:
        return port_.IsReady() || loop_.NextDeadline() <= port_.now;
      case Act::kWait:
        return !Allows(Act::kPoll) && loop_.NextDeadline() != kNever;
      default:
        return true;
    }
  }

  void Make(const Move& move) {
    armed_ = move.in_next_event;
    if (move.act <= Act::kFailAndOverrule) {
      Call(move.act);
    } else {
      Happen(move.act);
    }
    armed_ = Act::kNone;
    if (!Allows(Act::kPoll)) Settled(port_.now);
  }

  const Connection* connection() const { return connection_; }
  const std::string& events() const { return events_; }
  void ForgetEvents() { events_.clear(); }

  void Encode(explore::Encoder& out) const {
    const Time next = std::max(loop_.NextDeadline(), port_.now);
    EncodeAt(port_.now, out, static_cast<const LoopWatch&>(*this), port_, next,
             loop_.timer_count());
    if (connection_ == nullptr) return;
    EncodeAt(port_.now, out, stage_, connection_->lifecycle(), connection_->unread(),
             connection_->unsent(), unconsumed_);
  }

 private:
  void Call(Act act) {
    if (act == Act::kSend) (void)connection_->Send("x");
    if (act == Act::kToggleFull) connection_->SetFull(!connection_->full());
    if (act == Act::kDrain) connection_->Drain();
    if (act == Act::kClose) connection_->Close();
    if (act == Act::kConsume && unconsumed_ > 0) {
      --unconsumed_;
      connection_->Consume(1);
    }
    if (act != Act::kFail && act != Act::kFailAndOverrule) return;
    const bool was_closing = connection_->closing();
    overrule_ = act == Act::kFailAndOverrule;
    connection_->Fail(Error::kProtocol);
    if (std::exchange(overrule_, false) && !was_closing && !connection_->draining() &&
        connection_->closing())
      verdicts_->Broken(kOverruleIgnored, "it is closing although its handler kept it open");
  }

  void Happen(Act act) {
    if (act <= Act::kRefuse) stage_ = act;
    if (act == Act::kResolve) port_.progress.resolved = true;
    if (act == Act::kAccept) port_.progress.connected = true;
    if (act == Act::kRefuse) port_.progress.failure = Error::kRefused;
    if (act == Act::kPeerSends) ++port_.incoming;
    if (act == Act::kPeerReads) ++port_.room;
    if (act == Act::kPeerCloses) port_.after_incoming = Error::kEndOfStream;
    if (act == Act::kReset) port_.after_incoming = Error::kReset;
    if (act == Act::kWait) port_.now = loop_.NextDeadline();
    if (act == Act::kPoll) loop_.Poll();
    if (act == Act::kShutDown) loop_.Shutdown();
  }

  void OnPoll(Time now) override { Polled(now, /*punctual=*/true); }

  void OnEvent(Connection& connection, const Event& event) override {
    events_.append(events_.empty() ? "" : " ").append(NameOf(event));
    if (const auto* read = std::get_if<event::Read>(&event)) unconsumed_ += read->count;
    if (const auto* message = std::get_if<event::User>(&event)) {
      got_last_message_ = message->bytes.size() == unconsumed_;
    } else if (Is<event::Close>(event) && !got_last_message_) {
      verdicts_->Broken(kLastMessageLost, "CLOSE came without a message of all the unread bytes");
    }
    if (Is<event::Failure>(event) && overrule_) connection.KeepOpen();
    if (armed_ != Act::kNone) Call(std::exchange(armed_, Act::kNone));
    if (Is<event::Close>(event)) connection_ = nullptr;
  }

  Verdicts* verdicts_;
  size_t cap_;
  OneSocketPort port_;
  UntilTheEnd layer_;
  Loop loop_{port_, this};
  Connection* connection_ = nullptr;
  Act stage_ = Act::kNone;  // The latest of the peer's three answers to the connect.
  Act armed_ = Act::kNone;
  size_t unconsumed_ = 0;
  bool overrule_ = false;
  bool got_last_message_ = false;
  std::string events_;
};

struct CloseOrder {
  struct State final : Judged {
    void Encode(explore::Encoder& out) const { out.Add(breach() != nullptr, encoding); }

    std::vector<Move> moves;
    // What the loop shows after them.
    std::string encoding;
    std::vector<Act> allowed;
    Lifecycle lifecycle{Lifecycle::Phase::kClosed};
    size_t unread = 0;
    size_t unsent = 0;
    std::string events;  // Of the last move.
  };

  void Play(State& state) const {
    Run run(bytes, state);
    for (const Move& move : state.moves) {
      run.ForgetEvents();
      run.Make(move);
    }
    state.encoding.clear();
    explore::Encoder(state.encoding).Add(run);
    state.allowed.clear();
    for (size_t act = 0; act < kActNames.size(); ++act) {
      if (run.Allows(static_cast<Act>(act))) state.allowed.push_back(static_cast<Act>(act));
    }
    const Connection* connection = run.connection();
    state.lifecycle = connection ? connection->lifecycle() : Lifecycle(Lifecycle::Phase::kClosed);
    state.unread = connection ? connection->unread() : 0;
    state.unsent = connection ? connection->unsent() : 0;
    state.events = run.events();
  }

  std::vector<State> Initial() const {
    State state;
    Play(state);
    return {state};
  }

  void Next(const State& state, explore::Steps<State>& steps) const {
    for (const Act act : state.allowed) {
      const char* name = kActNames[static_cast<size_t>(act)];
      const bool fair = act == Act::kPoll || act == Act::kWait;
      (fair ? steps.Add(name) : steps.AddOptional(name)).moves.push_back({act});
      if (act != Act::kPoll && act != Act::kShutDown) continue;
      for (size_t call = 0; static_cast<Act>(call) <= Act::kFailAndOverrule; ++call) {
        steps.AddOptional("{}, and in the first event {}", name, kActNames[call])
            .moves.push_back({act, static_cast<Act>(call)});
      }
    }
    for (State& next : steps.added()) Play(next);
  }

  void Require(explore::Properties<State>& properties) const {
    RequireNoBreach(properties);
    const auto ending = [](const State& s) {
      return s.lifecycle.closing() || s.lifecycle.draining();
    };
    properties.AtRest("closes", std::not_fn(ending));
    properties.Reachable("closing-with-unread-bytes",
                         [](const State& s) { return s.lifecycle.closing() && s.unread > 0; });
    properties.Reachable("draining-while-full", [](const State& s) {
      return s.lifecycle.draining() && s.lifecycle.full() && s.unsent > 0;
    });
    properties.Reachable("closed", [](const State& s) { return s.allowed.empty(); });
  }

  void Describe(const State& state, explore::Facts& facts) const {
    constexpr std::array kPhases = {"resolving", "connecting", "open", "listening", "closed"};
    facts.Add("latest events", state.events);
    facts.Add("connection", kPhases[static_cast<size_t>(state.lifecycle.phase())]);
    facts.Add("closing", state.lifecycle.closing());
    facts.Add("draining", state.lifecycle.draining());
    facts.Add("full", state.lifecycle.full());
    facts.Add("unread", state.unread);
    facts.Add("unsent", state.unsent);
  }

  uint32_t bytes;
};

}  // namespace

Spec CloseOrderSpec() {
  return {
      "close-order",
      "A connection of the event loop that is closed, drained, failed or shut down at any time.",
      {{"bytes", 2, 1, 100, "what each buffer holds"}},
      [](const Values& values) {
        return Erase(CloseOrder{static_cast<uint32_t>(values.at("bytes"))});
      }};
}

}  // namespace dejanet::specs
