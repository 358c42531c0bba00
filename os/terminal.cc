#include "dejanet/os/terminal.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/os/child.h"

namespace dejanet {
namespace {

constexpr char kClearLine[] = "\r\x1b[K";
constexpr std::chrono::milliseconds kTerminalInterval(100);
constexpr std::chrono::milliseconds kLogInterval(3000);

using Clock = std::chrono::steady_clock;

// `timeout` and others signal both a process and its group, which is one request and not two.
constexpr std::chrono::seconds kSameRequest(1);

std::atomic<int> caught = 0;
std::atomic<Clock::time_point> caught_at;

void OnSignal(int signal) {
  if (caught == 0) {
    caught_at = Clock::now();
    caught = signal;
  } else if (Clock::now() - caught_at.load() >= kSameRequest) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

Palette Palette::For(int descriptor) {
  Palette palette;
  palette.enabled_ = isatty(descriptor) != 0 && std::getenv("NO_COLOR") == nullptr;
  return palette;
}

std::string Palette::Paint(Colour colour, std::string text) const {
  if (!enabled_) return text;
  return absl::StrCat("\x1b[", static_cast<int>(colour), "m", text, "\x1b[0m");
}

ProgressLine::ProgressLine(std::function<std::string()> text)
    : text_(std::move(text)), on_terminal_(isatty(STDERR_FILENO) != 0) {
  process::WhileWaiting([this] { Draw(); });
}

ProgressLine::~ProgressLine() {
  process::WhileWaiting({});
  if (drawn_ && on_terminal_) std::fputs(kClearLine, stderr);
}

// Not through std::cerr, whose failure is an error: a result must not depend on how long it took.
void ProgressLine::Draw() {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_draw_ < (on_terminal_ ? kTerminalInterval : kLogInterval)) return;
  last_draw_ = now;
  drawn_ = true;
  std::fputs((on_terminal_ ? kClearLine + text_() : text_() + "\n").c_str(), stderr);
}

InterruptCatcher::InterruptCatcher() {
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous_[i]);
    const bool under_nohup = kSignals[i] == SIGHUP && previous_[i].sa_handler == SIG_IGN;
    if (!under_nohup) std::signal(kSignals[i], OnSignal);
  }
}

InterruptCatcher::~InterruptCatcher() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  caught = 0;
}

int CaughtSignal() { return caught; }

}  // namespace dejanet
