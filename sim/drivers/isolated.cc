#include "sim/drivers/isolated.h"

#include <fcntl.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "absl/strings/str_cat.h"
#include "sim/drivers/process/child.h"
#include "sim/drivers/process/message.h"
#include "sim/drivers/process/watchdog.h"

namespace dejanet {
namespace {

using process::Child;
using process::Outbox;

constexpr char kFreshRunVariable[] = "DEJANET_FRESH_RUN";

enum class Topic : uint8_t { kQuestion, kStep, kNode, kEvent, kResult };

// In the child: tells the parent of each question and event before it takes effect.
class Relay final : public ChoiceSource, private RunObserver {
 public:
  Relay(ChoiceSource& source, Outbox& outbox) : source_(&source), outbox_(&outbox) {}

  void Run(const Scenario& scenario, bool observed, Duration hang_limit) {
    const RunResult result =
        process::RunWatched(scenario, *this, hang_limit, observed ? this : nullptr);
    outbox_->Send(writer_.Clear().Put(Topic::kResult).PutResult(result).bytes());
    outbox_->Flush();
  }

  uint64_t Answer(const Question& question) override {
    Send(Topic::kQuestion, question, question.purpose.text(), question.owner.text());
    return source_->Answer(question);
  }

  bool Takes(const Step& step) override {
    Send(Topic::kStep, step.kind.text(), step.owner.text(), step.ordinal);
    return source_->Takes(step);
  }

 private:
  void OnNode(std::string_view name) override { Send(Topic::kNode, name); }
  void OnTrace(Time now, const TraceEvent& event) override {
    Send(Topic::kEvent, now, event, event.bytes);
  }

  template <class... Values>
  void Send(const Values&... values) {
    outbox_->Send(writer_.Clear().Put(values...).bytes());
  }

  ChoiceSource* source_;
  Outbox* outbox_;
  process::MessageWriter writer_;
};

// In the parent. Returns the result, or nothing if the child ended first; `now` follows its clock.
std::optional<RunResult> Follow(Child& child, ChoiceSource& source, RunObserver* observer,
                                Time& now) {
  while (const std::optional<std::string_view> message = child.Receive()) {
    process::MessageReader reader(*message);
    switch (reader.Take<Topic>()) {
      case Topic::kQuestion: {
        auto question = reader.Take<Question>();
        question.purpose = Name(reader.TakeText());
        question.owner = Name(reader.TakeText());
        source.Answer(question);
        break;
      }
      case Topic::kStep:
        source.Takes({Name(reader.TakeText()), Name(reader.TakeText()), reader.Take<uint64_t>()});
        break;
      case Topic::kNode:
        observer->OnNode(reader.TakeText());
        break;
      case Topic::kEvent: {
        now = reader.Take<Time>();
        auto event = reader.Take<TraceEvent>();
        event.bytes = reader.TakeText();
        observer->OnTrace(now, event);
        break;
      }
      case Topic::kResult:
        return reader.TakeResult();
    }
  }
  return std::nullopt;
}

}  // namespace

RunResult RunIsolated(const Scenario& scenario, ChoiceSource& source, RunObserver* observer,
                      Duration hang_limit) {
  Child child(
      [&](Outbox& outbox) { Relay(source, outbox).Run(scenario, observer != nullptr, hang_limit); },
      Child::Output::kCaptured);
  Time now;
  if (std::optional<RunResult> result = Follow(child, source, observer, now))
    return *std::move(result);
  RunResult result{.summary = {.virtual_time = now.time_since_epoch()},
                   .violation = CauseOfDeath(child)};
  result.violation->time = now;
  return result;
}

std::optional<RunResult> RunFresh(const std::vector<std::string>& arguments, uint64_t seed,
                                  RunObserver* observer) {
  const auto start_afresh = [&](Outbox& outbox) {
    // GoogleTest would otherwise overwrite this test's report, or give the test to another shard.
    for (const char* name :
         {"XML_OUTPUT_FILE", "GTEST_OUTPUT", "TEST_PREMATURE_EXIT_FILE", "GTEST_TOTAL_SHARDS",
          "GTEST_SHARD_INDEX", "GTEST_SHARD_STATUS_FILE", "TEST_TOTAL_SHARDS"}) {
      unsetenv(name);
    }
    fcntl(outbox.pipe(), F_SETFD, 0);
    setenv(kFreshRunVariable,
           absl::StrCat(outbox.pipe(), " ", seed, " ", observer != nullptr).c_str(), 1);
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    for (const std::string& argument : arguments)
      argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);
    execv("/proc/self/exe", argv.data());
  };
  Child child(start_afresh, Child::Output::kCaptured);
  CalmSource unused;
  Time now;
  return Follow(child, unused, observer, now);
}

void ServeFreshRun(const Scenario& scenario) {
  const char* request = std::getenv(kFreshRunVariable);
  int pipe = 0;
  uint64_t seed = 0;
  int observed = 0;
  // NOLINTNEXTLINE(cert-err34-c): RunFresh() wrote it.
  if (request == nullptr || std::sscanf(request, "%d %" SCNu64 " %d", &pipe, &seed, &observed) != 3)
    return;
  fcntl(pipe, F_SETFD, FD_CLOEXEC);
  const auto buffer = std::make_unique<Outbox::Buffer>();
  Outbox outbox(pipe, *buffer);
  SeededSource source(seed);
  Relay(source, outbox).Run(scenario, observed != 0, kHangLimit);
  _exit(0);
}

}  // namespace dejanet
