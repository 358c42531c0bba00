#include "dejanet/scenarios/confirm/client_relay.h"

#include <sys/wait.h>

#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "dejanet/sim/console/input.h"
#include "dejanet/sim/console/reports.h"

namespace dejanet::confirm {
namespace {

// The command as it is typed. A `connect` is given the relay's address.
std::string TextOf(const Line& command, uint16_t relay_port) {
  if (command.verb() != "connect") return command.text() + "\n";
  std::vector<std::string> words = absl::StrSplit(command.text(), ' ');
  for (std::string& word : words) {
    if (word.starts_with("host=")) word = std::string("host=") + mqtt::kLoopback;
    if (word.starts_with("port=")) word = "port=" + std::to_string(relay_port);
  }
  return absl::StrJoin(words, " ") + "\n";
}

}  // namespace

ClientRelay::ClientRelay(const ClientAdapter::Arguments& arguments, Stage& stage, Process& process,
                         std::optional<Duration> restart_after)
    : Relay(arguments.testbed.sim(), stage, process),
      judge_(&arguments.testbed.judge()),
      process_(&process),
      host_(arguments.settings.host),
      port_(arguments.settings.port),
      restart_after_(restart_after),
      started_(arguments.settings.start) {
  sim().AddNode(arguments.name, [this](Node& node) {
    OnBoot(node);
    if (started_) start_at_ = sim().now();
  });
  judge_->AddClient(node(), arguments.promise, port_);
  LinkOptions link = sim().network().LinkBetween(node().host(), nullptr);
  link.buffer = kRelayBuffer;
  sim().network().SetLink(node().host(), link);
  sim().trace().Observe(*this);
}

void ClientRelay::OnTrace(Time /*now*/, const TraceEvent& event) {
  if (event.kind != TraceEvent::Kind::kCrash || event.node != node().index()) return;
  OnCrash();
  while (process().Accept().valid()) {
  }
}

void ClientRelay::Start() {
  if (!std::exchange(started_, true)) start_at_ = sim().now();
}

void ClientRelay::Launch() {
  start_at_.reset();
  untyped_.reset();
  OnStarting();
  if (const absl::Status status = process().Start(); !status.ok()) return stage().GiveUp(status);
  judge_->monitor().Started(judge_->At(node()));
  if (Input* input = node().input()) input->OnStart();
  HearOut();
}

void ClientRelay::TakeTurn() {
  if (start_at_ && sim().now() >= *start_at_) Launch();
  TypeCommands();
  while (!over()) {
    Descriptor real = process().Accept();
    if (!real.valid()) return;
    Join(*node().host().Connect(Transport::kStream, host_, port_, /*token=*/0), std::move(real),
         /*open=*/false);
  }
}

void ClientRelay::TypeCommands() {
  const Input* input = node().input();
  while (input != nullptr && !input->empty() && serving() && !over() &&
         !process().HasUnreadInput()) {
    if (!untyped_) untyped_ = TextOf(*input->Next(), process().port());
    untyped_->erase(0, process().Type(*untyped_));
    HearOut();
  }
}

void ClientRelay::OnRest() {
  if (!untyped_ || !untyped_->empty() || process().HasUnreadInput()) return;
  untyped_.reset();
  node().input()->Take();
}

void ClientRelay::OnHeardOut() {
  const std::optional<int> end = process().Reap();
  for (const std::string& line : process().TakeOutput()) {
    if (!TakeReport(node(), line)) node().Note(line);
  }
  if (!end) return;
  const std::string how = "ended with " + DescribeEnd(*end);
  if (WIFSIGNALED(*end)) return node().Blame(kCrashRule, how);
  if (!restart_after_ && WEXITSTATUS(*end) != 0) return node().Blame(kGuestExitRule, how);
  node().Note(how);
  judge_->monitor().Crashed(judge_->At(node()));
  judge_->monitor().Stopped(judge_->At(node()));
  if (restart_after_) start_at_ = After(sim().now(), *restart_after_);
}

}  // namespace dejanet::confirm
