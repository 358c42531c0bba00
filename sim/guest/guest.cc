#include "dejanet/sim/guest/guest.h"

#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/harness/registry.h"
#include "dejanet/sim/console/input.h"
#include "dejanet/sim/console/reports.h"
#include "dejanet/sim/guest/debugger.h"
#include "dejanet/sim/guest/folder_disk.h"
#include "dejanet/sim/guest/launcher.h"
#include "dejanet/sim/guest/output.h"
#include "dejanet/sim/guest/sanitizer_report.h"
#include "dejanet/sim/guest/socket_server.h"
#include "dejanet/sim/guest/symbols.h"
#include "dejanet/sim/machine.h"

namespace dejanet {
namespace {

using guest::Mailbox;
using guest::Op;

// No real program starts at the very instant of boot, and many take a time of zero to mean never.
constexpr Duration kTimeToBoot = std::chrono::seconds(10);
constexpr Duration kMemoryCheckGap = std::chrono::minutes(1);
// Above any true id, so that none of its numbers names a process of the host.
constexpr int32_t kFirstProcessId = 5'000'000;

constexpr uint64_t BitOf(int signal) { return uint64_t{1} << (signal - 1); }

void Call(const std::function<void()>& callback) {
  if (callback) callback();
}

std::string DescribeExit(int status, const std::string& stack) {
  if (!WIFSIGNALED(status)) return absl::StrCat("exited with status ", WEXITSTATUS(status));
  return absl::StrCat("died: ", strsignal(WTERMSIG(status)), stack.empty() ? "" : ", in ", stack);
}

std::pair<guest::Request, std::string_view> TakeRequest(std::string_view& requests) {
  guest::Request request;
  const size_t size = requests.copy(reinterpret_cast<char*>(&request), sizeof(request));
  const std::string_view bytes = requests.substr(size, request.size);
  requests.remove_prefix(std::min(request.footprint(), requests.size()));
  return {request, bytes};
}

[[maybe_unused]] const bool kRegistered = Register(
    {.name = "guests",
     .order = 60,
     .rules = {{kGuestExitRule, "",
                "A guest broker does not exit, nor does a client with a status other than 0."},
               {kMemoryRule, "", "A guest keeps within the memory that it has promised."}}});

}  // namespace

class Guest::Runner final : public Machine, public guest::Debuggable {
 public:
  Runner(Sim& sim, std::string name, const guest::Program& program, GuestOptions options)
      : sim_(&sim), options_(std::move(options)), wanted_(options_.start) {
    sim.AddNode(std::move(name), [this](Node& node) {
      node_ = &node;
      node.set_machine(this);
      node.host().EmulateLinux();
      clock_offset_ = std::max(kTimeToBoot - node.Now().time_since_epoch(), Duration::zero());
      start_at_ = {};
      node.host().Wake();
    });
    absl::StatusOr<guest::Launcher::Lease> launcher = guest::Launcher::Take(node_->name(), program);
    if (launcher.ok()) {
      launcher_ = *std::move(launcher);
      sockets_.emplace(node_->host(), launcher_->memory());
      disk_.emplace(*node_, launcher_->folder());
      if (sim.engine().collects_states()) WatchEdges(program);
    } else {
      GiveUp(launcher.status());
    }
    sim.AddBacklog([this] { return stopping_ || (AwaitsStart() && start_at_ == Time()); });
    if (!options_.memory_limit) return;
    sim.OnSettled([this] { CheckMemory(); });
    WatchMemory();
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
  // From one start to its end.
  struct Life {
    bool got_going = false;     // It has waited, or used the network.
    std::string_view unserved;  // Of its latest turn's requests.
    int64_t wake_at = 0;
    uint64_t signals = 0;
    uint64_t signals_sent = 0;
    size_t input_shown = 0;  // Of the next command and its newline.
  };

  Mailbox::Header& header() const { return launcher_->memory().mailbox().header; }
  dejanet_edge_map& edges() const { return launcher_->memory().mailbox().edges; }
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
      } else if (!life_->unserved.empty()) {
        // It may have slept on by itself, and what it did then must wait for that moment.
        if (const int64_t moment = NextMoment(); Clock() < moment) return WhenItReads(moment);
        ServeMoment();
      } else if (sockets_->Publish() || life_->signals != 0 || Clock() >= life_->wake_at ||
                 header().wall_offset != WallOffset() || HasInputToShow()) {
        Resume();
      } else {
        return WhenItReads(life_->wake_at);
      }
    }
    return kNever;
  }

  void Halt() override {
    if (launcher_) launcher_->Kill();
    if (sockets_) sockets_->Forget();
    life_.reset();
    stopping_ = done_ = false;
  }

  void OnPowerLoss() override {
    if (sockets_) sockets_->OnPowerLoss();
    if (disk_) disk_->LosePower();
  }

  void Launch() {
    Call(options_.on_start);
    if (node_->input() != nullptr) node_->input()->OnStart();
    output_.Restart();
    life_.emplace(Life());
    disk_->Survey();
    const auto id = static_cast<int32_t>((node_->index() * 64 + starts_++ % 64) % 100'000);
    // A copy skips most of the first turn (see Launcher), so that turn's edges never count.
    edges().wanted = 0;
    EndTurn(launcher_->Start({guest::SocketServer::AddressOf(node_->host()),
                              kFirstProcessId + id * 1000, Clock(), WallOffset(),
                              node_->input() != nullptr}));
    edges().wanted = sim_->engine().collects_states() ? 1 : 0;
  }

  void BeforeNextTurn(std::function<void(pid_t)> action) override {
    before_turn_ = std::move(action);
  }

  bool HasInputToShow() const {
    return node_->input() != nullptr && !node_->input()->empty() &&
           header().input_begin == header().input_end;
  }

  void ShowInput() {
    Mailbox& mailbox = launcher_->memory().mailbox();
    const std::string line = node_->input()->Next()->text() + '\n';
    header().input_begin = 0;
    header().input_end = line.copy(mailbox.input, sizeof(mailbox.input), life_->input_shown);
    header().input_is_new = true;
    life_->input_shown += header().input_end;
  }

  void OnInputTaken() {
    const Line* command = node_->input() != nullptr ? node_->input()->Next() : nullptr;
    if (command == nullptr || life_->input_shown <= command->text().size()) return;
    life_->input_shown = 0;
    node_->input()->Take();
  }

  void Resume() {
    if (HasInputToShow()) ShowInput();
    if (before_turn_) std::exchange(before_turn_, nullptr)(header().running);
    Mailbox::Header& turn = header();
    turn.now = Clock();
    turn.horizon =
        ClockAt(std::min(sim_->engine().QuietUntil(), sim_->now() + std::chrono::hours(24)));
    turn.wall_offset = WallOffset();
    turn.disk_may_fail = disk_->may_fail();
    turn.signals = std::exchange(life_->signals, 0);
    EndTurn(launcher_->Resume());
  }

  void EndTurn(const absl::Status& status) {
    if (!status.ok()) return GiveUp(status);
    const Mailbox& mailbox = launcher_->memory().mailbox();
    life_->unserved = {mailbox.requests,
                       std::min<size_t>(std::exchange(header().used, 0), sizeof(mailbox.requests))};
    life_->wake_at = 0;
  }

  int64_t NextMoment() const {
    for (std::string_view rest = life_->unserved; !rest.empty();) {
      const auto [request, bytes] = TakeRequest(rest);
      if (request.op == Op::kMoment) return request.value;
    }
    return header().now;
  }

  void ServeMoment() {
    // A callback may crash the node.
    while (life_ && !failed_ && !life_->unserved.empty()) {
      const auto [request, bytes] = TakeRequest(life_->unserved);
      if (request.op == Op::kMoment) return;
      const std::optional<int64_t> answer = Serve(request, bytes);
      if (!answer) {
        failed_ = true;
        return node_->Blame(kCrashRule, "overwrote memory that is not its own");
      }
      header().answer = *answer;
    }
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
      case Op::kInputTaken:
        OnInputTaken();
        return 0;
      case Op::kProcessStarted:
        launcher_->process().OnStarted(static_cast<pid_t>(request.value));
        return 0;
      case Op::kProcessEnded:
        launcher_->process().OnEnded(static_cast<pid_t>(request.value));
        return 0;
      case Op::kChangeFiles:
        return disk_->Serve(bytes, header().disk_may_fail);
      case Op::kExit:
        OnExit(static_cast<int>(request.value), bytes);
        return 0;
      case Op::kDrawEntropy: {
        int64_t entropy = 0;
        node_->host().FillRandom({reinterpret_cast<char*>(&entropy), sizeof(entropy)});
        return entropy;
      }
      case Op::kDrawSchedule:
        return sim_->choices().Maybe("thread-schedule", node_->id(), {3, 4}, UINT32_MAX);
      case Op::kUnknownCall:
        GiveUp("made the system call " + guest::SystemCallName(request.value) +
               ", which is not simulated");
        return 0;
      case Op::kGiveUp:
        GiveUp(bytes);
        return 0;
      default:
        life_->got_going = true;
        return sockets_->Serve(request, bytes);
    }
  }

  void Print(size_t stream, std::string_view bytes) {
    while (life_ && output_.TakeLine(stream, bytes)) {
      if (const absl::Status amount = output_.CheckAmount(); !amount.ok()) return GiveUp(amount);
      if (!TakeReport(*node_, output_.last_line())) node_->Note("prints: " + output_.last_line());
      if (options_.on_line) options_.on_line(output_.last_line());
      if (auto finding = sanitizer_.TakeLine(output_.last_line())) Blame(*std::move(finding));
    }
  }

  // As Node::Blame(), with a variant.
  void Blame(Violation violation) {
    violation.subject = node_->name();
    violation.detail.insert(0, violation.subject + " ");
    sim_->Fail(std::move(violation));
  }

  // The nodes that run one program share its states.
  void WatchEdges(const guest::Program& program) {
    if (program.command.empty()) return;
    const std::string name = std::filesystem::path(program.command.front()).filename();
    sim_->engine().OnCoverage([this, salt = Name(name).hash()](Coverage& /*coverage*/) {
      if (std::exchange(edges().used, 0) == 0) return;
      const std::string_view taken(reinterpret_cast<char*>(edges().taken), sizeof(edges().taken));
      for (size_t edge = 0; (edge = taken.find('\1', edge)) != std::string_view::npos;) {
        edges().taken[edge] = 0;
        sim_->engine().Reach(Mix(salt, edge));
      }
    });
  }

  void WatchMemory() {
    sim_->InBackground(kMemoryCheckGap, [this] {
      CheckMemory();
      WatchMemory();
    });
  }

  // What it uses is not in the text, since that differs a little from host to host.
  void CheckMemory() {
    if (!life_ || failed_ || launcher_->process().MemoryInUse() <= options_.memory_limit) return;
    node_->Blame(kMemoryRule, absl::StrCat("uses more than the ", *options_.memory_limit,
                                           " bytes that it promised"));
  }

  std::vector<process::StackFrame> StackAt(std::string_view bytes) const {
    if (bytes.empty()) return {};
    guest::Registers registers{};
    bytes.copy(reinterpret_cast<char*>(&registers), sizeof(registers));
    return guest::Backtrace(header().running, registers);
  }

  void OnExit(int status, std::string_view registers) {
    for (const size_t stream : {0, 1}) {
      if (output_.has_unfinished_line(stream)) Print(stream, "\n");
    }
    if (!life_ || failed_) return;
    const std::vector<process::StackFrame> stack = StackAt(registers);
    const std::string how = DescribeExit(status, guest::StackText(stack));
    node_->Note(how);
    JudgeExit(status, how, process::CrashVariant(process::KindOfEnd(status), stack));
    const bool was_stopped = stopping_;
    Halt();
    if (!was_stopped) Call(options_.on_exit);
    node_->host().CloseAllSockets();
    done_ = !was_stopped && !options_.restart_after;
    start_at_ = was_stopped ? Time() : sim_->now() + options_.restart_after.value_or(Duration());
  }

  void JudgeExit(int status, const std::string& how, const std::string& variant) {
    const std::string& line = output_.last_line();
    const std::string what = std::string(node_->name()) + " " + how;
    const std::string last_line = line.empty() ? "" : "; its last line was: " + line;
    if (WIFSIGNALED(status)) {
      if ((life_->signals_sent & BitOf(WTERMSIG(status))) != 0) return;
      return Blame(
          {.rule = std::string(kCrashRule), .detail = how + last_line, .variant = variant});
    }
    const bool asked_to_end =
        (life_->signals_sent & (BitOf(SIGTERM) | BitOf(SIGINT) | BitOf(SIGQUIT))) != 0;
    if ((WEXITSTATUS(status) == 0 && options_.may_finish) || asked_to_end) return;
    // A mistake in its command or its settings, most likely.
    if (starts_ == 1 && !life_->got_going)
      return sim_->GiveUp(kGuestError, what + " as it started" + last_line);
    if (options_.restart_after) return;
    Blame({.rule = std::string(kGuestExitRule), .detail = how + last_line, .variant = variant});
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
  std::optional<guest::SocketServer> sockets_;
  std::optional<guest::FolderDisk> disk_;
  std::optional<Life> life_;
  guest::Output output_;
  guest::SanitizerReport sanitizer_;
  std::function<void(pid_t)> before_turn_;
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
