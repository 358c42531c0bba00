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

ReplaySource::ReplaySource(const Recording& record) : others_taken_(record.others_taken) {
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

uint64_t ReplaySource::Answer(const Question& question) {
  const auto series = answers_.find(question.series_key());
  if (series != answers_.end() && question.index < series->second->size()) {
    return (*series->second)[question.index];
  }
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
  return found == steps_.end() ? others_taken_ : found->second->taken;
}

}  // namespace dejanet
