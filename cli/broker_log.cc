#include "dejanet/cli/broker_log.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <ctime>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"

namespace dejanet::cli {
namespace {

using mqtt::LogLevel;

constexpr size_t kLargestBacklog = 1 << 20;

}  // namespace

void BrokerLog::Append(LogLevel level, std::string_view text) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char stamp[32];
  std::strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime_r(&now, &parts));
  absl::StrAppend(&backlog_, stamp, level == LogLevel::kWarning ? " warning: " : " ",
                  Printable(text), "\n");
}

void BrokerLog::Add(LogLevel level, std::string_view text) {
  // Warnings have room of their own, which routine lines cannot take.
  if (backlog_.size() < (level == LogLevel::kWarning ? kLargestBacklog : kLargestBacklog / 2)) {
    Append(level, text);
  } else {
    ++left_out_;
  }
  Flush();
}

// O_NONBLOCK would affect every process that shares the pipe or terminal. But a pipe that polls as
// writable takes PIPE_BUF bytes at once.
void BrokerLog::Flush(int patience_ms) {
  size_t done = 0;
  pollfd target{.fd = descriptor_, .events = POLLOUT};
  while (done < backlog_.size() && poll(&target, 1, patience_ms) == 1) {
    const ssize_t count =
        write(descriptor_, &backlog_[done], std::min<size_t>(backlog_.size() - done, PIPE_BUF));
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) break;
    // With its reader gone or its disk full, there is nobody to keep the rest for.
    done = count < 0 ? backlog_.size() : done + count;
  }
  backlog_.erase(0, done);
  if (left_out_ == 0 || behind()) return;
  Append(LogLevel::kWarning, absl::StrCat(std::exchange(left_out_, 0),
                                          " lines of this log were left out, as nobody read it"));
  Flush(patience_ms);
}

}  // namespace dejanet::cli
