// The log of `dejanet broker`. It never waits for its reader, since that would stall every client.

#ifndef DEJANET_CLI_BROKER_LOG_H_
#define DEJANET_CLI_BROKER_LOG_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "dejanet/core/broker/reports.h"

namespace dejanet::cli {

class BrokerLog {
 public:
  explicit BrokerLog(int descriptor) : descriptor_(descriptor) {}
  BrokerLog(const BrokerLog&) = delete;
  BrokerLog& operator=(const BrokerLog&) = delete;
  // Gives a slow reader a moment for the last lines.
  ~BrokerLog() { Flush(/*patience_ms=*/500); }

  // What the reader does not take is kept, up to a limit. Beyond it, lines are only counted.
  void Add(mqtt::LogLevel level, std::string_view text);
  void Info(std::string_view text) { Add(mqtt::LogLevel::kInfo, text); }
  void Warn(std::string_view text) { Add(mqtt::LogLevel::kWarning, text); }

  // While this is true, call Flush() now and then.
  bool behind() const { return !backlog_.empty(); }
  void Flush(int patience_ms = 0);

 private:
  void Append(mqtt::LogLevel level, std::string_view text);

  int descriptor_;
  std::string backlog_;
  uint64_t left_out_ = 0;
};

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_BROKER_LOG_H_
