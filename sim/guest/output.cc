#include "dejanet/sim/guest/output.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/sim/console/reports.h"

namespace dejanet::guest {
namespace {

constexpr size_t kLongestLine = 4096;
constexpr size_t kMostLines = 1'000'000;
constexpr size_t kMostMebibytes = 256;

// For a line that has begun with `start`, and goes on with `more`.
size_t LongestLine(std::string_view start, std::string_view more) {
  const size_t size = kReportPrefix.size();
  const std::string head = std::string(start.substr(0, size)).append(more.substr(0, size));
  return head.starts_with(kReportPrefix) ? kLongestReport : kLongestLine;
}

}  // namespace

bool Output::TakeLine(size_t stream, std::string_view& bytes) {
  std::string& line = unfinished_[stream];
  const std::string_view room = bytes.substr(0, LongestLine(line, bytes) - line.size());
  const std::string_view piece = room.substr(0, room.find('\n'));
  line += piece;
  bytes.remove_prefix(piece.size());
  if (bytes.empty()) return false;
  if (bytes.front() == '\n') {
    bytes.remove_prefix(1);
    if (line.ends_with('\r')) line.pop_back();
  }
  last_line_ = std::exchange(line, {});
  ++lines_;
  bytes_ += last_line_.size();
  return true;
}

void Output::Restart() {
  unfinished_ = {};
  last_line_.clear();
}

absl::Status Output::CheckAmount() const {
  if (lines_ <= kMostLines && bytes_ <= kMostMebibytes << 20) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("printed more than ", kMostLines, " lines or ", kMostMebibytes,
                   " MiB in one run; its last line was: ", last_line_));
}

}  // namespace dejanet::guest
