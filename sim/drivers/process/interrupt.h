// Ctrl-C, SIGTERM and SIGHUP ask a search to stop and report what it has found.

#ifndef DEJANET_SIM_DRIVERS_PROCESS_INTERRUPT_H_
#define DEJANET_SIM_DRIVERS_PROCESS_INTERRUPT_H_

#include <array>
#include <csignal>

namespace dejanet::process {

// One at a time. While it lives, the first such signal is only noted, here and in forks. Another
// one, a second or more later, ends the process.
class InterruptCatcher {
 public:
  InterruptCatcher();
  InterruptCatcher(const InterruptCatcher&) = delete;
  InterruptCatcher& operator=(const InterruptCatcher&) = delete;
  ~InterruptCatcher();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

  std::array<struct sigaction, kSignals.size()> previous_{};
};

// The signal that the living InterruptCatcher has noted, or 0.
int CaughtSignal();
inline bool Interrupted() { return CaughtSignal() != 0; }

}  // namespace dejanet::process

#endif  // DEJANET_SIM_DRIVERS_PROCESS_INTERRUPT_H_
