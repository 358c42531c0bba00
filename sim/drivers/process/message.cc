#include "sim/drivers/process/message.h"

namespace dejanet::process {

MessageWriter& MessageWriter::PutResult(const RunResult& result) {
  Put(result.summary, result.marks.size());
  for (const Mark& mark : result.marks) Put(mark.name, mark.reached);
  Put(result.peaks.size());
  for (const auto& [image, peak] : result.peaks) Put(image, peak);
  Put(result.violation.has_value());
  if (result.violation)
    Put(result.violation->rule, result.violation->detail, result.violation->time);
  return *this;
}

RunResult MessageReader::TakeResult() {
  RunResult result{Take<RunSummary>()};
  result.marks.resize(Take<size_t>());
  for (Mark& mark : result.marks) {
    mark.name = TakeText();
    mark.reached = Take<bool>();
  }
  for (auto count = Take<size_t>(); count > 0; --count) {
    MemoryPeak& peak = result.peaks[std::string(TakeText())];
    peak = Take<MemoryPeak>();
  }
  if (!Take<bool>()) return result;
  Violation& violation = result.violation.emplace();
  violation.rule = TakeText();
  violation.detail = TakeText();
  violation.time = Take<Time>();
  return result;
}

}  // namespace dejanet::process
