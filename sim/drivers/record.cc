#include "dejanet/sim/drivers/record.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace dejanet {

uint64_t Recording::StepRecord::key() const {
  return kind.empty() ? kNoStep : Step{Name(kind), Name(owner), ordinal}.key();
}

RecordingSource::RecordingSource(ChoiceSource& source) : source_(&source) {
  record_.steps.emplace_back();
  step_positions_[kNoStep] = 0;
}

uint64_t RecordingSource::Answer(const Question& question) {
  const uint64_t answer = std::min(source_->Answer(question), question.max);
  std::vector<Recording::Series>& series = record_.steps[step_positions_.at(question.step)].series;
  const auto [position, is_new] = series_positions_.emplace(question.series_key(), series.size());
  if (is_new)
    series.push_back({std::string(question.purpose.text()), std::string(question.owner.text())});
  series[position->second].answers.push_back(answer);
  return answer;
}

bool RecordingSource::Takes(const Step& step) {
  const bool taken = source_->Takes(step);
  step_positions_[step.key()] = record_.steps.size();
  record_.steps.push_back(
      {std::string(step.kind.text()), std::string(step.owner.text()), step.ordinal, taken});
  return taken;
}

bool RecordingSource::PassesOver(std::string_view finding) {
  if (!source_->PassesOver(finding)) return false;
  record_.passed_over.emplace_back(finding);
  return true;
}

ReplaySource::ReplaySource(const Recording& record) : record_(&record) {
  for (const Recording::StepRecord& step : record.steps) {
    const uint64_t key = step.key();
    steps_[key] = &step;
    for (const Recording::Series& series : step.series) {
      const Question question{
          .purpose = Name(series.purpose), .owner = Name(series.owner), .step = key};
      answers_[question.series_key()] = &series.answers;
    }
  }
}

std::optional<uint64_t> ReplaySource::Recorded(const Question& question) const {
  const auto series = answers_.find(question.series_key());
  if (series == answers_.end() || question.index >= series->second->size()) return std::nullopt;
  return (*series->second)[question.index];
}

uint64_t ReplaySource::Answer(const Question& question) {
  if (const std::optional<uint64_t> answer = Recorded(question)) return *answer;
  if (divergence_) return 0;
  divergence_ =
      absl::StrCat("draw ", question.index + 1, " of \"", std::string(question.purpose.text()),
                   "\" for ", std::string(question.owner.text()));
  if (const auto step = steps_.find(question.step);
      step != steps_.end() && question.step != kNoStep) {
    absl::StrAppend(&*divergence_, ", after ", step->second->kind, " ", step->second->ordinal,
                    " of ", step->second->owner);
  }
  return 0;
}

bool ReplaySource::Takes(const Step& step) {
  const auto found = steps_.find(step.key());
  return found == steps_.end() ? record_->others_taken : found->second->taken;
}

bool ReplaySource::PassesOver(std::string_view finding) {
  return std::ranges::count(record_->passed_over, finding) > 0;
}

process::MessageWriter& PutRecording(const Recording& record, process::MessageWriter& out) {
  out.Put(record.others_taken, record.passed_over.size());
  for (const std::string& finding : record.passed_over) out.Put(finding);
  out.Put(record.steps.size());
  for (const Recording::StepRecord& step : record.steps) {
    out.Put(step.kind, step.owner, step.ordinal, step.taken, step.series.size());
    for (const Recording::Series& series : step.series) {
      out.Put(series.purpose, series.owner, series.answers.size());
      for (const uint64_t answer : series.answers) out.Put(answer);
    }
  }
  return out;
}

Recording TakeRecording(process::MessageReader& in) {
  Recording record{.others_taken = in.Take<bool>()};
  record.passed_over.resize(in.Take<size_t>());
  for (std::string& finding : record.passed_over) finding = in.TakeText();
  record.steps.resize(in.Take<size_t>());
  for (Recording::StepRecord& step : record.steps) {
    step = {std::string(in.TakeText()), std::string(in.TakeText()), in.Take<uint64_t>(),
            in.Take<bool>()};
    step.series.resize(in.Take<size_t>());
    for (Recording::Series& series : step.series) {
      series = {std::string(in.TakeText()), std::string(in.TakeText())};
      series.answers.resize(in.Take<size_t>());
      for (uint64_t& answer : series.answers) answer = in.Take<uint64_t>();
    }
  }
  return record;
}

}  // namespace dejanet
