#include "cli/progress_line.h"

#include <unistd.h>

#include <iostream>

namespace dejanet::cli {
namespace {

constexpr char kClearLine[] = "\r\x1b[K";
constexpr std::chrono::milliseconds kInterval(100);

}  // namespace

ProgressLine::ProgressLine()
    : enabled_(isatty(STDERR_FILENO) != 0),
      next_draw_(std::chrono::steady_clock::now() + kInterval) {}

ProgressLine::~ProgressLine() {
  if (drawn_) std::cerr << kClearLine;
}

void ProgressLine::Update(const std::function<std::string()>& text) {
  if (!enabled_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + kInterval;
  drawn_ = true;
  std::cerr << kClearLine + text();
}

}  // namespace dejanet::cli
