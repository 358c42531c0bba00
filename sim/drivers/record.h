// The answers of one run, by name, and the sources that write and read them.

#ifndef DEJANET_SIM_DRIVERS_RECORD_H_
#define DEJANET_SIM_DRIVERS_RECORD_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "dejanet/os/message.h"
#include "dejanet/sim/choice_source.h"

namespace dejanet {

struct Recording {
  // The answers for one purpose and owner, in order of asking.
  struct Series {
    std::string purpose;
    std::string owner;
    std::vector<uint64_t> answers;

    bool operator==(const Series&) const = default;
  };

  struct StepRecord {
    std::string kind;  // Empty for the draws that no step caused.
    std::string owner;
    uint64_t ordinal = 0;
    bool taken = true;
    std::vector<Series> series;

    uint64_t key() const;
    bool operator==(const StepRecord&) const = default;
  };

  std::vector<StepRecord> steps;         // In order of the run.
  bool others_taken = true;              // What happens to a step that is not among them.
  std::vector<std::string> passed_over;  // The findings that the run went on after.

  bool operator==(const Recording&) const = default;
};

// Passes questions on to another source, and keeps the answers.
class RecordingSource final : public ChoiceSource {
 public:
  explicit RecordingSource(ChoiceSource& source);

  uint64_t Answer(const Question& question) override;
  bool Takes(const Step& step) override;
  bool PassesOver(std::string_view finding) override;

  const Recording& record() const { return record_; }

 private:
  ChoiceSource* source_;
  Recording record_;
  std::unordered_map<uint64_t, size_t> step_positions_;
  std::unordered_map<uint64_t, size_t> series_positions_;  // Within their step.
};

// Answers from a record, which must outlive it. What the record lacks gets the calm answer.
class ReplaySource final : public ChoiceSource {
 public:
  explicit ReplaySource(const Recording& record);

  uint64_t Answer(const Question& question) override;
  bool Takes(const Step& step) override;
  bool PassesOver(std::string_view finding) override;

  // Nothing if the record lacks it.
  std::optional<uint64_t> Recorded(const Question& question) const;
  // The first draw that the record lacked, in words.
  const std::optional<std::string>& divergence() const { return divergence_; }

 private:
  std::unordered_map<uint64_t, const Recording::StepRecord*> steps_;
  std::unordered_map<uint64_t, const std::vector<uint64_t>*> answers_;
  std::optional<std::string> divergence_;
  const Recording* record_;
};

// Another source, whose runs go on after the findings that `passes_over` picks.
class TolerantSource final : public ChoiceSource {
 public:
  TolerantSource(ChoiceSource& source, std::function<bool(std::string_view)> passes_over)
      : source_(&source), passes_over_(std::move(passes_over)) {}

  uint64_t Answer(const Question& question) override { return source_->Answer(question); }
  bool Takes(const Step& step) override { return source_->Takes(step); }
  bool PassesOver(std::string_view finding) override { return passes_over_(finding); }

 private:
  ChoiceSource* source_;
  std::function<bool(std::string_view)> passes_over_;
};

// A recording on its way from a child to its parent.
process::MessageWriter& PutRecording(const Recording& record, process::MessageWriter& out);
Recording TakeRecording(process::MessageReader& in);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_RECORD_H_
