// An unmodified Linux program on a simulated node. Its clocks, sleeps, sockets, name lookups,
// randomness and thread schedule belong to the simulator. docs/guests.md has the limits.
//
//   Guest& server = sim.Make<Guest>(sim, "server", guest::Program{.command = {"./server", "7"}});
//   sim.faults().Enable({.crash = {server.node()}});
//   sim.RunFor(1min);
//   server.Signal(SIGHUP);
//
// A crash of the node kills the program, and the next boot starts it again in the same folder. If
// the program crashes by itself, that breaks the rule "crash". If it cannot be simulated, the run
// ends in an error, which is no verdict on it.

#ifndef DEJANET_SIM_GUEST_GUEST_H_
#define DEJANET_SIM_GUEST_GUEST_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/sim/guest/program.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

struct GuestOptions {
  // If set, a program that exits is started again after this long, whatever its status.
  std::optional<Duration> restart_after;
  bool start = true;       // If not, it waits for Start().
  bool may_finish = true;  // If not, even an exit with status 0 breaks "guest-exit".

  // If its processes together have allocated and touched more bytes, that breaks "memory-exceeded".
  std::optional<int64_t> memory_limit;

  std::function<void()> on_start;
  // It has been asked to stop.
  std::function<void()> on_stop;
  // It ended by itself, or by a signal from Signal(). Its sockets close next.
  std::function<void()> on_exit;
  // For each line of its output, which also goes on the timeline.
  std::function<void(std::string_view)> on_line;
};

class Guest {
 public:
  // Adds a node of this name. Make it with sim.Make().
  Guest(Sim& sim, std::string name, const guest::Program& program, GuestOptions options = {});
  ~Guest();

  Node& node() const;
  operator Node&() const { return node(); }  // NOLINT(*-explicit-*)

  // Each waits while the node is stalled. A program that is not running gets no signal.
  void Signal(int signal);
  // Sends SIGTERM. It stays stopped, even across a reboot, until Start(), which waits for it to
  // end.
  void Stop();
  void Start();

  bool running() const;
  // Its working folder, which lasts for the run.
  std::filesystem::path folder() const;

 private:
  class Runner;

  std::unique_ptr<Runner> runner_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_GUEST_GUEST_H_
