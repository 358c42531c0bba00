#include "dejanet/harness/model_runner.h"

#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "dejanet/model/explore/retrace.h"
#include "dejanet/model/explore/search.h"
#include "dejanet/os/child.h"
#include "dejanet/os/files.h"
#include "dejanet/os/message.h"
#include "dejanet/sim/drivers/isolated.h"

namespace dejanet {
namespace {

using explore::AnyModel;
using explore::StateList;
using process::Child;
using process::MessageReader;
using process::MessageWriter;
using process::Outbox;
using Clock = std::chrono::steady_clock;

constexpr Duration kProceedPeriod = std::chrono::milliseconds(20);

// Ends the process if a call into the model does not return. The search's own work may take long.
class WatchedModel final : public AnyModel {
 public:
  WatchedModel(const AnyModel& model, Duration hang_limit)
      : model_(&model),
        watchdog_([this] { return calls_ > 0 ? progress_.load() : ++progress_; }, hang_limit) {
    for (const PropertyInfo& property : model.properties()) AddProperty(property);
  }

  void Begin(const explore::Request& request, explore::Expansion& out) const override {
    const Call call(*this);
    model_->Begin(request, out);
  }
  void Expand(const StateList& states, const explore::Request& request,
              explore::Expansion& out) const override {
    const Call call(*this);
    model_->Expand(states, request, out);
  }
  explore::Facts Describe(const StateList& states) const override {
    const Call call(*this);
    return model_->Describe(states);
  }
  explore::Breach Explain(size_t property, const StateList& states) const override {
    const Call call(*this);
    return model_->Explain(property, states);
  }
  std::unique_ptr<StateList> NewList() const override { return model_->NewList(); }
  bool has_symmetry() const override { return model_->has_symmetry(); }
  bool has_small_states() const override { return model_->has_small_states(); }

 private:
  struct Call {
    explicit Call(const WatchedModel& model) : watched(&model) { ++watched->calls_; }
    ~Call() {
      ++watched->progress_;
      --watched->calls_;
    }
    const WatchedModel* watched;
  };

  const AnyModel* model_;
  mutable std::atomic<int> calls_ = 0;  // Under way.
  mutable std::atomic<uint64_t> progress_ = 0;
  Watchdog watchdog_;
};

// Memory that a search shares with its parent, so that a round costs no system call.
struct Gauges {
  struct Unmap {
    void operator()(Gauges* gauges) const { munmap(gauges, sizeof(Gauges)); }
  };
  static std::unique_ptr<Gauges, Unmap> Share() {
    void* memory =
        mmap(nullptr, sizeof(Gauges), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    DEJANET_CHECK(memory != MAP_FAILED);
    return std::unique_ptr<Gauges, Unmap>(new (memory) Gauges);
  }

  // False once the search should stop.
  bool Show(const explore::Progress& progress) {
    states = progress.states;
    transitions = progress.transitions;
    depth = progress.depth;
    waiting = progress.waiting;
    return !stop;
  }
  explore::Progress Read() const { return {states, transitions, depth, waiting}; }

  std::atomic<uint64_t> states = 0, transitions = 0, depth = 0, waiting = 0;
  std::atomic<bool> stop = false;
};

void PutChanges(const std::vector<explore::Change>& changes, MessageWriter& out) {
  out.Put(changes.size());
  for (const auto& [fact, before, after] : changes) out.Put(fact, before, after);
}

std::string TakeString(MessageReader& in) { return std::string(in.TakeText()); }

std::vector<explore::Change> TakeChanges(MessageReader& in) {
  std::vector<explore::Change> changes(in.Take<size_t>());
  for (explore::Change& change : changes) change = {TakeString(in), TakeString(in), TakeString(in)};
  return changes;
}

// Leaves out the first `known` steps, which the reader has already.
void PutPath(const explore::Path& path, size_t known, MessageWriter& out) {
  out.Put(path.initial_state, path.loop_start, known, path.steps.size());
  PutChanges(path.initial_facts, out);
  for (size_t i = known; i < path.steps.size(); ++i)
    PutChanges(path.steps[i].changes, out.Put(path.steps[i].name));
}

void TakePath(MessageReader& in, explore::Path& path) {
  path.initial_state = in.Take<uint64_t>();
  path.loop_start = in.Take<std::optional<uint64_t>>();
  const auto known = in.Take<size_t>();
  path.steps.resize(in.Take<size_t>());
  path.initial_facts = TakeChanges(in);
  for (size_t i = known; i < path.steps.size(); ++i)
    path.steps[i] = {TakeString(in), TakeChanges(in)};
}

void PutSearchResult(const explore::Result& result, MessageWriter& out) {
  out.Put(explore::Progress(result), result.complete, result.limit, result.miss_chance,
          result.seconds, result.reached.size());
  for (const std::string& name : result.reached) out.Put(name);
  out.Put(result.violation.has_value());
  if (const auto& found = result.violation)
    PutPath(found->path, 0, out.Put(found->kind, found->rule, found->detail));
}

explore::Result TakeSearchResult(MessageReader& in) {
  explore::Result result{in.Take<explore::Progress>()};
  result.complete = in.Take<bool>();
  result.limit = in.Take<explore::Limit>();
  result.miss_chance = in.Take<double>();
  result.seconds = in.Take<double>();
  result.reached.resize(in.Take<size_t>());
  for (std::string& name : result.reached) name = TakeString(in);
  if (!in.Take<bool>()) return result;
  result.violation = {in.Take<explore::PropertyKind>(), TakeString(in), TakeString(in)};
  TakePath(in, result.violation->path);
  return result;
}

// Takes the walks in a child. If it dies, returns the cause and how far its last walk had come.
// It is an error if memory ran out.
absl::StatusOr<std::optional<explore::Counterexample>> FindDeath(
    const AnyModel& model, Duration hang_limit,
    const std::function<void(const AnyModel&, const explore::Walk::Observer&)>& walks) {
  Child child(
      [&](Outbox& outbox) {
        MessageWriter out;
        walks(WatchedModel(model, hang_limit), [&](const explore::Path& path) {
          PutPath(path, path.steps.empty() ? 0 : path.steps.size() - 1, out.Clear());
          outbox.Send(out.bytes());
        });
      },
      Child::Output::kCaptured);
  explore::Path path;
  while (const std::optional<std::string_view> message = child.Receive()) {
    MessageReader in(*message);
    TakePath(in, path);
  }
  if (child.status() == 0) return std::nullopt;
  const Violation cause = CauseOfDeath(child);
  if (cause.is_error()) return absl::ResourceExhaustedError(cause.detail);
  return explore::Counterexample{explore::PropertyKind::kAlways, cause.rule,
                                 "on going on from the last state, " + cause.detail, path};
}

// Sends an error's text, or else an empty text and the result.
void SearchAndSend(const AnyModel& model, const explore::Options& options, Outbox& outbox) {
  MessageWriter out;
  try {
    const explore::Result result = explore::Search(model, options);
    PutSearchResult(result, out.Put(""));
  } catch (const std::logic_error& error) {
    out.Put(error.what());
  }
  outbox.Send(out.bytes());
}

}  // namespace

absl::StatusOr<std::string> SaveCounterexample(const explore::Counterexample& found,
                                               ReplayFile subject,
                                               const std::filesystem::path& folder) {
  subject.rule = found.rule;
  subject.model->initial_state = found.path.initial_state;
  subject.model->loop_start = found.path.loop_start;
  for (const explore::Step& step : found.path.steps) subject.model->steps.push_back(step.name);
  const std::string text = WriteReplayFile(subject);
  // The digest keeps one counterexample from overwriting another.
  const std::filesystem::path file =
      folder / absl::StrFormat("%s-%08x.replay", FileStem(subject.model->name + "-" + found.rule),
                               static_cast<uint32_t>(explore::FingerprintOf(text)));
  if (absl::Status saved = WriteWholeFile(file, text); !saved.ok()) return saved;
  return file.string();
}

absl::StatusOr<explore::Replayed> ReplayModel(const explore::AnyModel& model,
                                              const ModelReplay& replay,
                                              const explore::Walk::Observer& observer) {
  try {
    return explore::Replay(model, replay.initial_state, replay.steps, replay.loop_start, observer);
  } catch (const std::invalid_argument& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

absl::StatusOr<explore::Result> SearchIsolated(const AnyModel& model,
                                               const explore::Options& options,
                                               Duration hang_limit) {
  const Clock::time_point start = Clock::now();
  const auto gauges = Gauges::Share();
  explore::Options relayed = options;
  relayed.proceed = [&](const explore::Progress& progress) { return gauges->Show(progress); };
  Child child(
      [&](Outbox& outbox) { SearchAndSend(WatchedModel(model, hang_limit), relayed, outbox); },
      Child::Output::kCaptured);
  std::optional<std::string_view> message;
  while (!(message = child.Receive(kProceedPeriod)) && !child.ended()) {
    if (options.proceed && !options.proceed(gauges->Read())) gauges->stop = true;
  }
  if (message) {
    MessageReader in(*message);
    if (const std::string error = TakeString(in); !error.empty())
      return absl::InvalidArgumentError(error);
    explore::Result result = TakeSearchResult(in);
    child.Receive();  // Its end, so that its CPU time counts as ours.
    return result;
  }

  const Violation cause = CauseOfDeath(child);
  if (cause.is_error()) return absl::ResourceExhaustedError(cause.detail);
  explore::Result result{gauges->Read()};
  result.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  const auto death = FindDeath(model, hang_limit, [&](const auto& watched, const auto& observer) {
    explore::Retrace(watched, options, result.states, observer);
  });
  result.violation = death.value_or(std::nullopt);
  if (result.violation) return result;
  return absl::AbortedError("the search died, but not when it was repeated: " + cause.detail);
}

absl::StatusOr<explore::Replayed> ReplayIsolated(const AnyModel& model, const ModelReplay& replay,
                                                 Duration hang_limit) {
  const auto death = FindDeath(model, hang_limit, [&](const auto& watched, const auto& observer) {
    ReplayModel(watched, replay, observer).IgnoreError();
  });
  if (!death.ok()) return death.status();
  if (const std::optional<explore::Counterexample>& found = *death)
    return explore::Replayed{found->path, found};
  return ReplayModel(model, replay);
}

}  // namespace dejanet
