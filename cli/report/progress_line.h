// Shows on standard error that work goes on: on a terminal as one line that is drawn over and over,
// and in a log as a new line every few seconds.

#ifndef DEJANET_CLI_REPORT_PROGRESS_LINE_H_
#define DEJANET_CLI_REPORT_PROGRESS_LINE_H_

#include <chrono>
#include <functional>
#include <string>

namespace dejanet {

// One at a time. It draws while this process waits for a child, which is where the work is done.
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

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_PROGRESS_LINE_H_
