#include "dejanet/cli/debug.h"

#include <algorithm>
#include <iostream>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/hw_models/node/gdb_server.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/guest/debugger.h"

namespace dejanet::cli {
namespace {

hw::BoardNode* BoardOf(Node& node) { return dynamic_cast<hw::BoardNode*>(node.machine()); }
guest::Debuggable* GuestOf(Node& node) { return dynamic_cast<guest::Debuggable*>(node.machine()); }

absl::StatusOr<Node*> PickNode(Sim& sim, const std::vector<std::string>& names) {
  std::vector<Node*> nodes;
  for (NodeIndex i = 0; i < sim.node_count(); ++i) {
    Node& node = sim.node(i);
    const bool is_named = names.empty() || std::ranges::count(names, node.name()) > 0;
    if (is_named && (BoardOf(node) != nullptr || GuestOf(node) != nullptr)) nodes.push_back(&node);
  }
  if (nodes.size() == 1) return nodes.front();
  if (nodes.empty()) {
    return absl::InvalidArgumentError(names.empty() ? "this run has no firmware and no guest"
                                                    : "--node names no board or guest of this run");
  }
  return absl::InvalidArgumentError(absl::StrCat("pick one of the ", nodes.size(),
                                                 " boards and guests, as with --node ",
                                                 std::string(nodes.front()->name())));
}

class Session final : public TraceObserver {
 public:
  Session(uint16_t port, std::vector<std::string> names, uint64_t events)
      : port_(port), names_(std::move(names)), events_left_(events) {}

  void Begin(Sim& sim) {
    sim_ = &sim;
    sim.trace().Watch(*this);
    // The run's first action: its nodes exist by then, and none has run.
    sim.InBackground({}, [this] {
      has_nodes_ = true;
      if (events_left_ == 0) Attach();
    });
  }

  const absl::Status& status() const { return status_; }

 private:
  void OnTrace(Time /*now*/, const TraceEvent& /*event*/) override {
    if (events_left_ > 0 && --events_left_ == 0 && has_nodes_) Attach();
  }

  void Attach() {
    const absl::StatusOr<Node*> node = PickNode(*sim_, names_);
    if (!node.ok()) return Conclude(node.status());
    if (BoardOf(**node) != nullptr) return Conclude(AttachToBoard(**node));
    GuestOf(**node)->BeforeNextTurn(
        [this, node = *node](pid_t process) { Conclude(AttachToGuest(*node, process)); });
  }

  absl::Status AttachToBoard(Node& node) {
    auto server = hw::GdbServer::Listen(port_);
    if (!server.ok()) return server.status();
    board_server_ = *std::move(server);
    BoardOf(node)->set_debugger(board_server_.get());
    Announce(node, "gdb-multiarch " + ShellWord(BoardOf(node)->board().image().path()),
             {absl::StrCat("target remote 127.0.0.1:", board_server_->port())});
    return absl::OkStatus();
  }

  absl::Status AttachToGuest(Node& node, pid_t process) {
    auto debugger = guest::Debugger::Attach(process, port_);
    if (!debugger.ok()) return debugger.status();
    guest_debugger_ = *std::move(debugger);
    Announce(node, "gdb", guest_debugger_->commands());
    return absl::OkStatus();
  }

  static void Announce(const Node& node, std::string line,
                       const std::vector<std::string>& commands) {
    for (const std::string& command : commands) line += " -ex " + ShellWord(command);
    std::cerr << Printable(node.name()) + " waits for:\n  " + line + "\n";
  }

  void Conclude(absl::Status status) {
    status_ = std::move(status);
    if (!status_.ok()) sim_->Fail("misuse", "");
  }

  uint16_t port_;
  std::vector<std::string> names_;
  uint64_t events_left_;
  bool has_nodes_ = false;
  Sim* sim_ = nullptr;
  absl::Status status_ = absl::InvalidArgumentError("the node did not run after that event");
  std::unique_ptr<hw::GdbServer> board_server_;
  std::unique_ptr<guest::Debugger> guest_debugger_;
};

}  // namespace

absl::StatusOr<Playback> PlayUnderGdb(const Scenario& scenario, ChoiceSource& source, uint16_t port,
                                      const std::vector<std::string>& nodes, uint64_t events) {
  Session session(port, nodes, events);
  const Scenario debugged = [&](Sim& sim) {
    session.Begin(sim);
    scenario(sim);
  };
  Playback playback = PlayHere(debugged, source, /*break_at=*/0);
  if (session.status().ok()) return playback;
  return absl::InvalidArgumentError("--gdb: " + std::string(session.status().message()));
}

}  // namespace dejanet::cli
