// One line on standard error that is drawn over and over, and only on a terminal.

#ifndef DEJANET_CLI_PROGRESS_LINE_H_
#define DEJANET_CLI_PROGRESS_LINE_H_

#include <chrono>
#include <functional>
#include <string>

namespace dejanet::cli {

class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // Cheap to call often: `text` is asked for ten times a second at most.
  void Update(const std::function<std::string()>& text);

 private:
  bool enabled_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_PROGRESS_LINE_H_
