// Judges both ends of every MQTT connection in a packet capture. docs/captures.md describes it.
//
//   const absl::StatusOr<capture::Report> report = capture::Judge("site.pcapng", {});

#ifndef DEJANET_SCENARIOS_CAPTURE_JUDGE_H_
#define DEJANET_SCENARIOS_CAPTURE_JUDGE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/model/monitors/promise.h"
#include "dejanet/sim/drivers/run.h"

namespace dejanet::capture {

struct Options {
  std::vector<uint16_t> ports = {1883, 8883};  // Brokers on others are found by their CONNECTs.
  std::string key_log;                         // Its text.
  // With one, the rules that rest on a broker's settings or on steady clocks bind too.
  std::optional<BrokerPromise> promise;
  bool judges_clients = true;
  RunObserver* observer = nullptr;  // Such as a Timeline.
};

// One rule that one party broke, however often.
struct Finding {
  static constexpr size_t kMostFrames = 1000;

  Violation violation;  // The first time.
  uint64_t count = 0;
  std::vector<uint64_t> frames;  // The first so many in which it showed.
};

struct Report {
  uint64_t frames = 0;
  Duration length{};
  std::vector<Finding> findings;  // In order of their first frames.
  std::vector<Finding> advice;
  Coverage coverage;  // The counts, and what was not judged.
};

// It reads the file twice.
absl::StatusOr<Report> Judge(const std::string& path, const Options& options);

}  // namespace dejanet::capture

#endif  // DEJANET_SCENARIOS_CAPTURE_JUDGE_H_
