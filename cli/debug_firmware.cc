#include "dejanet/cli/debug_firmware.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "dejanet/hw_models/node/gdb_server.h"
#include "dejanet/os/text.h"

namespace dejanet::cli {
namespace {

absl::StatusOr<hw::BoardNode*> PickBoard(Sim& sim, const std::vector<std::string>& nodes) {
  std::vector<hw::BoardNode*> boards;
  for (NodeIndex i = 0; i < sim.node_count(); ++i) {
    auto* board = dynamic_cast<hw::BoardNode*>(sim.node(i).machine());
    if (board != nullptr && (nodes.empty() || std::ranges::count(nodes, sim.node(i).name()) > 0)) {
      boards.push_back(board);
    }
  }
  if (boards.size() == 1) return boards.front();
  if (boards.empty()) {
    return absl::InvalidArgumentError(nodes.empty() ? "--gdb: this run has no firmware"
                                                    : "--gdb: --node names no board of this run");
  }
  return absl::InvalidArgumentError(absl::StrCat("--gdb: pick one of the ", boards.size(),
                                                 " boards, as with --node ",
                                                 std::string(boards.front()->node().name())));
}

}  // namespace

absl::StatusOr<Playback> PlayUnderGdb(const Scenario& scenario, ChoiceSource& source, uint16_t port,
                                      const std::vector<std::string>& nodes) {
  const auto server = hw::GdbServer::Listen(port);
  if (!server.ok())
    return absl::InvalidArgumentError("--gdb: " + std::string(server.status().message()));
  absl::Status status;
  const auto attach = [&](Sim& sim) {
    const absl::StatusOr<hw::BoardNode*> board = PickBoard(sim, nodes);
    status = board.status();
    if (!board.ok()) return sim.Fail("misuse", "");
    (*board)->set_debugger(server->get());
    std::cerr << Printable((*board)->node().name()) << " waits for:\n  gdb-multiarch "
              << ShellWord((*board)->board().image().path())
              << " -ex 'target remote 127.0.0.1:" << (*server)->port() << "'\n";
  };
  const Scenario debugged = [&](Sim& sim) {
    // The run's first event: its nodes exist by then, and none has run.
    sim.InBackground({}, [&] { attach(sim); });
    scenario(sim);
  };
  Playback playback = PlayHere(debugged, source, /*break_at=*/0);
  if (!status.ok()) return status;
  return playback;
}

}  // namespace dejanet::cli
