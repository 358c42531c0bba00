// Dealings with the user's terminal: colours, a line that shows progress, and Ctrl-C.

#ifndef DEJANET_OS_TERMINAL_H_
#define DEJANET_OS_TERMINAL_H_

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <functional>
#include <string>

namespace dejanet {

enum class Colour : uint8_t { kRed = 31, kGreen = 32, kYellow = 33, kFaint = 2, kBold = 1 };

class Palette {
 public:
  Palette() = default;
  // Colours only a terminal, and not when NO_COLOR is set.
  static Palette For(int descriptor);

  std::string Paint(Colour colour, std::string text) const;

 private:
  bool enabled_ = false;
};

// Shows on standard error that work goes on: on a terminal as one line that is drawn over and over,
// and in a log as a new line every few seconds. It draws while this process waits for a child,
// which is where the work is done. Only one may exist at a time.
class ProgressLine {
 public:
  // `text` is asked for ten times a second at most.
  explicit ProgressLine(std::function<std::string()> text);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  void Draw();

  std::function<std::string()> text_;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_draw_ = std::chrono::steady_clock::now();
};

// While it lives, the first SIGINT, SIGTERM or SIGHUP is only noted, here and in forks, so that a
// search can stop and report. Another one, a second or more later, ends the process. Only one may
// exist at a time.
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

}  // namespace dejanet

#endif  // DEJANET_OS_TERMINAL_H_
