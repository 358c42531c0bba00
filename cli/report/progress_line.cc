#include "cli/report/progress_line.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "sim/drivers/process/child.h"

namespace dejanet {
namespace {

constexpr char kClearLine[] = "\r\x1b[K";
constexpr std::chrono::milliseconds kTerminalInterval(100);
constexpr std::chrono::milliseconds kLogInterval(3000);

}  // namespace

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

}  // namespace dejanet
