// Reads the report of a sanitizer among the lines that a guest prints.

#ifndef DEJANET_SIM_GUEST_SANITIZER_REPORT_H_
#define DEJANET_SIM_GUEST_SANITIZER_REPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "dejanet/os/stack_frame.h"
#include "dejanet/sim/violation.h"

namespace dejanet::guest {

class SanitizerReport {
 public:
  // Gives the finding at the report's summary. Its detail follows the guest's name.
  std::optional<Violation> TakeLine(const std::string& line);

 private:
  // The report's first, which is of the fault or of the largest leak.
  std::vector<process::StackFrame> stack_;
  bool awaits_stack_ = false;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_SANITIZER_REPORT_H_
