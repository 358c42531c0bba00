// Cuts what a guest prints on its two streams into lines.

#ifndef DEJANET_SIM_GUEST_OUTPUT_H_
#define DEJANET_SIM_GUEST_OUTPUT_H_

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace dejanet::guest {

class Output {
 public:
  // Takes from the front of `bytes`. True if that finished a line, which is then last_line().
  bool TakeLine(size_t stream, std::string_view& bytes);
  // For a new process. The amount printed in the run still counts.
  void Restart();
  // A timeline holds every line, so there must be an end to them.
  absl::Status CheckAmount() const;

  const std::string& last_line() const { return last_line_; }
  bool has_unfinished_line(size_t stream) const { return !unfinished_[stream].empty(); }

 private:
  std::array<std::string, 2> unfinished_;
  std::string last_line_;
  size_t lines_ = 0;
  size_t bytes_ = 0;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_OUTPUT_H_
