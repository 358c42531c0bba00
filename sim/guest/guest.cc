#include "dejanet/sim/guest/guest.h"

#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/harness/registry.h"
#include "dejanet/sim/guest/launcher.h"
#include "dejanet/sim/guest/output.h"
#include "dejanet/sim/guest/socket_server.h"
#include "dejanet/sim/machine.h"

namespace dejanet {
namespace {

using guest::Mailbox;
using guest::Op;

// No real program starts at the very instant of boot, and many take a time of zero to mean never.
constexpr Duration kTimeToBoot = std::chrono::seconds(10);
// A guest may leave bytes unread and wait for more, with an edge-triggered epoll.
constexpr Duration kLookAgain = std::chrono::milliseconds(10);
// Above any true id, so that the shim can tell the two kinds apart.
constexpr int32_t kFirstProcessId = 5'000'000;

constexpr uint64_t BitOf(int signal) { return uint64_t{1} << (signal - 1); }

// They come from outside the simulation: a `ulimit`, say, or the filter on system calls.
constexpr uint64_t kSignalsOfTheHost =
    BitOf(SIGKILL) | BitOf(SIGSYS) | BitOf(SIGXCPU) | BitOf(SIGXFSZ);

void Call(const std::function<void()>& callback) {
  if (callback) callback();
}

std::string UnknownCallText(int64_t number) {
  const std::string name = guest::SystemCallName(number);
  const bool spawns = name == "clone()" || name.ends_with("fork()") || name.starts_with("execve");
  return "made the system call " + name +
         (spawns ? " to start another program or process, which is not simulated: run the "
                   "program itself, in the foreground"
                 : ", which is not simulated");
}

[[maybe_unused]] const bool kRegistered = Register(
    {.name = "guests",
     .order = 60,
     .rules = {{kGuestExitRule, "",
                "A guest broker does not exit, nor does a client with a status other than 0."}}});

}  // namespace

class Guest::Runner final : public Machine {
 public:
  Runner(Sim& sim, std::string name, const guest::Program& program, GuestOptions options)
      : sim_(&sim), options_(std::move(options)), wanted_(options_.start) {
    sim.AddNode(std::move(name), [this](Node& node) {
      node_ = &node;
      node.set_machine(this);
      clock_offset_ = std::max(kTimeToBoot - node.Now().time_since_epoch(), Duration::zero());
      start_at_ = {};
      node.host().Wake();
    });
    absl::StatusOr<guest::Launcher::Lease> launcher = guest::Launcher::Take(node_->name(), program);
    if (launcher.ok()) {
      launcher_ = *std::move(launcher);
    } else {
      GiveUp(launcher.status());
    }
    sim.AddBacklog([this] { return stopping_ || (AwaitsStart() && start_at_ == Time()); });
  }

  Node& node() const { return *node_; }
  bool running() const { return life_.has_value(); }
  std::filesystem::path folder() const { return launcher_ ? launcher_->folder() : ""; }

  void Signal(int signal) {
    if (!life_ || signal < 1 || signal > SIGRTMAX) return;
    node_->Note(absl::StrCat("is sent the signal ", strsignal(signal)));
    life_->signals |= BitOf(signal);
    life_->signals_sent |= BitOf(signal);
    node_->host().Wake();
  }

  void Want(bool wanted) {
    wanted_ = wanted;
    done_ = false;
    node_->Run([this, wanted] {
      node_->host().Wake();
      if (wanted || !life_ || std::exchange(stopping_, true)) return;
      Call(options_.on_stop);
      Signal(SIGTERM);
    });
  }

 private:
  // Of one process.
  struct Life {
    guest::SocketServer sockets;
    bool alive = true;
    bool got_going = false;  // It has waited, or used the network.
    bool turn_unserved = false;
    int64_t wake_at = 0;
    uint64_t signals = 0;
    uint64_t signals_sent = 0;
  };

  Mailbox::Header& header() const { return launcher_->mailbox().header; }
  int64_t ClockAt(Time time) const {
    return Nanos(node_->host().clock().Monotonic(time) + clock_offset_);
  }
  int64_t Clock() const { return ClockAt(sim_->now()); }
  int64_t WallOffset() const {
    return node_->host().WallNow().time_since_epoch().count() - Clock();
  }
  Time WhenItReads(int64_t reading) const {
    if (reading - Clock() > (kForever / 4).count()) return kNever;
    return node_->host().clock().WhenItReads(Time(Duration(reading) - clock_offset_));
  }

  bool AwaitsStart() const { return node_->up() && !life_ && wanted_ && !done_; }

  Time Poll() override {
    while (launcher_ && !failed_ && node_->up()) {
      if (!life_) {
        if (!AwaitsStart()) break;
        if (sim_->now() < start_at_) return start_at_;
        Launch();
      } else if (life_->turn_unserved) {
        // It may have slept on by itself, and what it did then must wait for that moment.
        if (Clock() < header().now) return WhenItReads(header().now);
        ServeTurn();
      } else if (life_->sockets.Publish() || life_->signals != 0 || Clock() >= life_->wake_at) {
        Resume();
      } else {
        return std::min(WhenItReads(life_->wake_at),
                        life_->sockets.has_unread_bytes() ? sim_->now() + kLookAgain : kNever);
      }
    }
    return kNever;
  }

  void Halt() override {
    if (launcher_) launcher_->Kill();
    life_.reset();
    stopping_ = done_ = false;
  }

  void Launch() {
    Call(options_.on_start);
    output_.Restart();
    life_.emplace(guest::SocketServer(node_->host(), launcher_->mailbox()));
    const auto id = static_cast<int32_t>((node_->index() * 64 + starts_++ % 64) % 100'000);
    EndTurn(launcher_->Start({guest::SocketServer::AddressOf(node_->host()),
                              kFirstProcessId + id * 1000, Clock(), WallOffset()}));
  }

  void Resume() {
    Mailbox::Header& turn = header();
    turn.now = Clock();
    turn.horizon =
        ClockAt(std::min(sim_->engine().QuietUntil(), sim_->now() + std::chrono::hours(24)));
    turn.wall_offset = WallOffset();
    turn.signals = std::exchange(life_->signals, 0);
    EndTurn(launcher_->Resume());
  }

  void EndTurn(const absl::StatusOr<bool>& alive) {
    if (!alive.ok()) return GiveUp(alive.status());
    life_->alive = *alive;
    life_->turn_unserved = true;
  }

  void ServeTurn() {
    life_->turn_unserved = false;
    life_->wake_at = 0;
    const Mailbox& mailbox = launcher_->mailbox();
    std::string_view rest(mailbox.requests, std::min<size_t>(std::exchange(header().used, 0),
                                                             sizeof(mailbox.requests)));
    // A callback may crash the node.
    while (life_ && !failed_ && rest.size() >= sizeof(guest::Request)) {
      guest::Request request;
      std::memcpy(&request, rest.data(), sizeof(request));
      const std::optional<int64_t> answer =
          Serve(request, rest.substr(sizeof(request), request.size));
      if (!answer) {
        failed_ = true;
        return node_->Blame(kCrashRule, "overwrote memory that is not its own");
      }
      header().answer = *answer;
      rest.remove_prefix(std::min(request.footprint(), rest.size()));
    }
    if (life_ && !failed_ && !life_->alive) OnProcessEnded();
  }

  std::optional<int64_t> Serve(const guest::Request& request, std::string_view bytes) {
    switch (request.op) {
      case Op::kPrint:
        Print(request.socket % 2, bytes);
        return 0;
      case Op::kNote:
        node_->Note(bytes);
        return 0;
      case Op::kWait:
        life_->got_going = true;
        life_->wake_at = request.value;
        return 0;
      case Op::kRefresh:
        return 0;
      case Op::kDrawEntropy: {
        int64_t entropy = 0;
        node_->host().FillRandom({reinterpret_cast<char*>(&entropy), sizeof(entropy)});
        return entropy;
      }
      case Op::kDrawSchedule:
        return sim_->choices().Maybe("thread-schedule", node_->id(), {3, 4}, UINT32_MAX);
      case Op::kUnknownCall:
        GiveUp(UnknownCallText(request.value));
        return 0;
      case Op::kGiveUp:
        GiveUp(bytes);
        return 0;
      default:
        life_->got_going = true;
        return life_->sockets.Serve(request, bytes);
    }
  }

  void Print(size_t stream, std::string_view bytes) {
    while (life_ && output_.TakeLine(stream, bytes)) {
      if (const absl::Status amount = output_.CheckAmount(); !amount.ok()) return GiveUp(amount);
      node_->Note("prints: " + output_.last_line());
      if (options_.on_line) options_.on_line(output_.last_line());
    }
  }

  void OnProcessEnded() {
    for (const size_t stream : {0, 1}) {
      if (output_.has_unfinished_line(stream)) Print(stream, "\n");
    }
    if (!life_ || failed_) return;
    // A handler that reports a fault and exits does not make it any less of a crash.
    const int status =
        header().fault != 0 ? W_EXITCODE(0, header().fault) : launcher_->exit_status();
    const std::string how = WIFSIGNALED(status)
                                ? absl::StrCat("died: ", strsignal(WTERMSIG(status)))
                                : absl::StrCat("exited with status ", WEXITSTATUS(status));
    node_->Note(how);
    JudgeExit(status, how);
    const bool was_stopped = stopping_;
    Halt();
    if (!was_stopped) Call(options_.on_exit);
    node_->host().CloseAllSockets();
    done_ = !was_stopped && !options_.restart_after;
    start_at_ = was_stopped ? Time() : sim_->now() + options_.restart_after.value_or(Duration());
  }

  void JudgeExit(int status, const std::string& how) {
    const std::string& line = output_.last_line();
    const std::string what = std::string(node_->name()) + " " + how;
    const std::string last_line = line.empty() ? "" : "; its last line was: " + line;
    if (WIFSIGNALED(status)) {
      const uint64_t signal = BitOf(WTERMSIG(status));
      if ((life_->signals_sent & signal) != 0) return;
      if ((kSignalsOfTheHost & signal) != 0) return sim_->GiveUp(kGuestError, what + last_line);
      return node_->Blame(kCrashRule, how + last_line);
    }
    const bool asked_to_end =
        (life_->signals_sent & (BitOf(SIGTERM) | BitOf(SIGINT) | BitOf(SIGQUIT))) != 0;
    if ((WEXITSTATUS(status) == 0 && options_.may_finish) || asked_to_end) return;
    // A mistake in its command or its settings, most likely.
    if (starts_ == 1 && !life_->got_going)
      return sim_->GiveUp(kGuestError, what + " as it started" + last_line);
    if (!options_.restart_after) node_->Blame(kGuestExitRule, how + last_line);
  }

  void GiveUp(const absl::Status& status) { GiveUp(std::string(status.message())); }

  void GiveUp(std::string_view cause) {
    failed_ = true;
    sim_->GiveUp(kGuestError, std::string(node_->name()).append(" ").append(cause));
  }

  Sim* sim_;
  GuestOptions options_;
  Node* node_ = nullptr;
  guest::Launcher::Lease launcher_;
  std::optional<Life> life_;
  guest::Output output_;
  Duration clock_offset_{};
  Time start_at_;
  uint32_t starts_ = 0;
  bool wanted_;
  bool stopping_ = false;
  bool done_ = false;  // It has exited, and nothing restarts it.
  bool failed_ = false;
};

Guest::Guest(Sim& sim, std::string name, const guest::Program& program, GuestOptions options)
    : runner_(std::make_unique<Runner>(sim, std::move(name), program, std::move(options))) {}

Guest::~Guest() = default;

Node& Guest::node() const { return runner_->node(); }
bool Guest::running() const { return runner_->running(); }
std::filesystem::path Guest::folder() const { return runner_->folder(); }
void Guest::Stop() { runner_->Want(false); }
void Guest::Start() { runner_->Want(true); }

void Guest::Signal(int signal) {
  node().Run([this, signal] { runner_->Signal(signal); });
}

}  // namespace dejanet
