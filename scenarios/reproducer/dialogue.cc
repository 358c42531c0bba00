#include "dejanet/scenarios/reproducer/dialogue.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "dejanet/core/base/error.h"
#include "dejanet/sim/drivers/isolated.h"

namespace dejanet::reproducer {
namespace {

using std::chrono::milliseconds;
using EventKind = TraceEvent::Kind;
using Kind = Turn::Kind;

constexpr std::string_view kFindingMark = "finding";

// A program finishes its turn after it has broken a rule, so the run's last event need not be the
// guilty one. This marks the first event that comes after the finding.
class FindingMarker final : public TraceObserver {
 public:
  explicit FindingMarker(Sim& sim) : sim_(&sim) {}

  void OnTrace(Time /*now*/, const TraceEvent& /*event*/) override {
    if (!sim_->violation() || std::exchange(marked_, true)) return;
    sim_->trace().Add({.kind = EventKind::kGauge, .bytes = kFindingMark});
  }

 private:
  Sim* sim_;
  bool marked_ = false;
};

// Who is to blame is known only at the end, so it keeps every event.
struct Recorder final : RunObserver {
  struct Entry {
    Time time;
    TraceEvent event;
    std::string bytes;
  };

  void OnNode(std::string_view name) override { names.emplace_back(name); }

  void OnTrace(Time now, const TraceEvent& event) override {
    if (event.kind == EventKind::kGauge && event.bytes == kFindingMark) {
      events_before_finding = entries.size() - 1;
    } else {
      entries.push_back({now, event, std::string(event.bytes)});
    }
  }

  std::vector<std::string> names;
  std::vector<Entry> entries;
  size_t events_before_finding = SIZE_MAX;
};

// It leaves the text alone unless it begins with the prefix.
bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

class Follower {
 public:
  Follower(const std::vector<std::string>& names, NodeIndex subject)
      : names_(&names), subject_(subject) {}

  void Take(Time now, const TraceEvent& event) {
    if (stalled_until_ && now >= *stalled_until_) Resume(*stalled_until_);
    now_ = now;
    const bool follows_step = std::exchange(after_step_, event.kind == EventKind::kStep);
    if (follows_step && event.kind == EventKind::kNote && event.node != kNoNode)
      Add(Kind::kRemark).text = (*names_)[event.node] + ": " + std::string(event.bytes);
    if (event.node == subject_) TakeOwn(event);
  }

  void MarkFinding() {
    const auto last = std::find_if(turns().rbegin(), turns().rend(),
                                   [](const Turn& turn) { return turn.kind != Kind::kRemark; });
    if (last != turns().rend()) last->is_last_before_finding = true;
  }

  absl::StatusOr<Dialogue> Finish(Violation finding) {
    if (!obstacle_.empty()) return absl::FailedPreconditionError(obstacle_);
    Welcome(now_ + milliseconds(1000));
    dialogue_.finding = std::move(finding);
    return std::move(dialogue_);
  }

 private:
  std::vector<Turn>& turns() { return dialogue_.turns; }
  Turn& Add(Kind kind, size_t connection = 0) {
    return turns().emplace_back(Turn{kind, now_, connection});
  }

  void TakeOwn(const TraceEvent& event) {
    switch (event.kind) {
      case EventKind::kFault:
        return TakeFault(static_cast<Fault>(event.value));
      case EventKind::kNote:
        return TakeNote(event.bytes);
      case EventKind::kStall:
        if (event.value == 0) return Resume(now_);
        if (running_ && !stalled_until_) Add(Kind::kIsSignalled).number = SIGSTOP;
        if (running_) stalled_until_ = now_ + Duration(event.value);
        return;
      case EventKind::kCrash:
        if (running_) Add(Kind::kIsSignalled).number = SIGKILL;
        return NoteEnd();
      case EventKind::kCommand:
      case EventKind::kReport:
        NoteLife();
        Add(event.kind == EventKind::kCommand ? Kind::kIsTold : Kind::kReports).text = event.bytes;
        return;
      case EventKind::kConnect:
        attempted_at_ = now_;
        return NoteLife();
      case EventKind::kConnectFailed:
      case EventKind::kUnknownName:
        return Refuse();
      case EventKind::kAccept:
      case EventKind::kConnected:
        return Open(event);
      default:
        return TakeOnConnection(event);
    }
  }

  void TakeFault(Fault fault) {
    using enum Fault;
    const std::string name(InfoOf(fault).name.text());
    for (const Fault each : {kDrift, kTickWrap, kClockStep, kWallClockStep}) {
      if (fault == each) obstacle_ = "its run has a fault of the program's clock (" + name + ")";
    }
    for (const Fault each : {kLostWrite, kTornWrite, kSlowSync, kDiskError, kDiskFull}) {
      if (fault == each) obstacle_ = "its run has a fault of the program's disk (" + name + ")";
    }
    if (fault == kLookupFailure) Refuse();
  }

  // A guest's life shows in the trace only as notes.
  void TakeNote(std::string_view note) {
    if (Consume(note, "prints: ")) {
      NoteLife();
      dialogue_.printed.emplace_back(note);
    } else if (Consume(note, "is sent the signal ")) {
      for (int number = 1; number < NSIG; ++number) {
        if (note == strsignal(number)) Add(Kind::kIsSignalled).number = number;
      }
    } else if (int status = -1;
               note.starts_with("died: ") || (Consume(note, "exited with status ") &&
                                              absl::SimpleAtoi(std::string(note), &status))) {
      NoteLife();
      Add(Kind::kExits).number = status;
      NoteEnd();
    }
  }

  void NoteLife() {
    if (!std::exchange(running_, true)) Add(Kind::kIsStarted);
  }

  void NoteEnd() {
    running_ = false;
    stalled_until_.reset();
    open_.clear();
  }

  void Resume(Time time) {
    if (!std::exchange(stalled_until_, std::nullopt)) return;
    turns().push_back({.kind = Kind::kIsSignalled, .time = time, .number = SIGCONT});
  }

  // The script stops listening as soon as it has the connection before.
  void Refuse() {
    if (std::exchange(refused_at_, now_)) return;
    const auto last = std::find_if(turns().rbegin(), turns().rend(),
                                   [](const Turn& turn) { return turn.kind == Kind::kConnects; });
    const bool is_first = last == turns().rend();
    if (is_first) dialogue_.doubt = "the script cannot see if its first attempt was refused";
    turns().insert(last.base(), {Kind::kIsRefused, is_first ? Time() : last->time});
  }

  // It listens again between the last failure and the next attempt.
  void Welcome(Time next_attempt) {
    const std::optional<Time> refused_at = std::exchange(refused_at_, std::nullopt);
    if (!refused_at) return;
    const Duration margin = std::min<Duration>((next_attempt - *refused_at) / 2, milliseconds(500));
    if (margin < milliseconds(100))
      dialogue_.doubt = "the script may have taken a connection that it had to refuse";
    const Time time = *refused_at + margin;
    turns().insert(std::ranges::upper_bound(turns(), time, {}, &Turn::time),
                   {Kind::kIsWelcome, time});
  }

  void Open(const TraceEvent& event) {
    NoteLife();
    Welcome(attempted_at_);
    // An accept has the port, and a connect has zero.
    if (std::exchange(port_, event.value).value_or(event.value) != event.value)
      obstacle_ = "the program has several listeners, or both takes and makes connections";
    open_[event.stream] = dialogue_.connections.size();
    Add(event.initiator ? Kind::kConnects : Kind::kIsConnectedTo, dialogue_.connections.size());
    dialogue_.connections.push_back({(*names_)[event.peer]});
  }

  void TakeOnConnection(const TraceEvent& event) {
    const auto found = open_.find(event.stream);
    if (found == open_.end() || event.peer == kNoNode) return;
    const size_t index = found->second;
    Connection& connection = dialogue_.connections[index];
    const auto has = [&](Kind kind) {
      return std::ranges::any_of(
          turns(), [&](const Turn& turn) { return turn.kind == kind && turn.connection == index; });
    };
    if (event.kind == EventKind::kRead) {
      AddBytes(Kind::kReads, index, connection.read, event.bytes);
    } else if (event.kind == EventKind::kWrite) {
      if (event.value > 0) dialogue_.doubt = "in the simulation its socket was full, and here not";
      AddBytes(Kind::kWrites, index, connection.written, event.bytes);
    } else if (event.kind == EventKind::kBroken) {
      if (static_cast<Error>(event.value) != Error::kEndOfStream) {
        Add(Kind::kFindsReset, index);
        open_.erase(found);  // What it does after that cannot be seen.
      } else if (!has(Kind::kFindsEnd)) {
        Add(Kind::kFindsEnd, index);
      }
    } else if (event.kind == EventKind::kClose || event.kind == EventKind::kFinishWriting) {
      if (!has(Kind::kCloses)) Add(Kind::kCloses, index);
      if (event.kind == EventKind::kClose) open_.erase(found);
    }
  }

  void AddBytes(Kind kind, size_t index, std::string& all, std::string_view bytes) {
    if (bytes.empty()) return;
    // Some programs read a packet in several calls.
    const Turn& last = turns().back();
    if (kind != Kind::kReads || last.kind != kind || last.connection != index || last.time != now_)
      Add(kind, index).begin = all.size();
    turns().back().end = all.append(bytes).size();
  }

  const std::vector<std::string>* names_;
  NodeIndex subject_;
  Dialogue dialogue_;
  std::string obstacle_;
  std::map<uint32_t, size_t> open_;  // Connections by their streams.
  Time now_;
  Time attempted_at_;
  std::optional<Time> refused_at_;
  std::optional<Time> stalled_until_;
  std::optional<int64_t> port_;
  bool running_ = true;
  bool after_step_ = false;
};

}  // namespace

absl::StatusOr<Dialogue> RecordDialogue(const Scenario& scenario, ChoiceSource& source) {
  Recorder recorder;
  const Scenario marked = [&](Sim& sim) {
    sim.trace().Watch(sim.Make<FindingMarker>(sim));
    scenario(sim);
  };
  const RunResult run = RunIsolated(marked, source, &recorder);
  if (!run.violation) return absl::FailedPreconditionError("the run breaks no rule");
  if (run.violation->is_error()) return absl::FailedPreconditionError(run.violation->detail);
  const auto name = std::ranges::find(recorder.names, run.violation->subject);
  if (name == recorder.names.end())
    return absl::FailedPreconditionError("its finding blames no single program");

  Follower follower(recorder.names, static_cast<NodeIndex>(name - recorder.names.begin()));
  const size_t before_finding = std::min(recorder.events_before_finding, recorder.entries.size());
  size_t count = 0;
  for (Recorder::Entry& entry : recorder.entries) {
    entry.event.bytes = entry.bytes;
    follower.Take(entry.time, entry.event);
    if (++count == before_finding) follower.MarkFinding();
  }
  return follower.Finish(*run.violation);
}

}  // namespace dejanet::reproducer
