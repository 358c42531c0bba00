#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <utility>

#include "dejanet/cli/check_command.h"
#include "dejanet/cli/commands.h"
#include "dejanet/cli/debug.h"
#include "dejanet/cli/loaded_replay.h"
#include "dejanet/cli/output.h"
#include "dejanet/cli/output_paths.h"
#include "dejanet/harness/loop_judge.h"
#include "dejanet/harness/playback.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/files.h"
#include "dejanet/os/terminal.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/reproducer/reproducer.h"
#include "dejanet/scenarios/scenario_file.h"

namespace dejanet::cli {
namespace {

struct Replayed {
  uint64_t seed = 0;
  Playback playback;
  absl::Status reports_saved;
  Extent extent = Extent::kPart;
};

std::string BugReportPath(const std::string& script) {
  return script.empty() ? "" : std::filesystem::path(script).replace_extension(".report.md");
}

std::vector<std::string> OutputsOf(const ReplayOptions& options) {
  return {options.reports.html, options.reports.pcap, options.reproducer,
          BugReportPath(options.reproducer)};
}

absl::Status SaveReproducer(const LoadedScenario& loaded, const Recording& record,
                            const std::string& path) {
  if (path.empty()) return absl::OkStatus();
  const absl::StatusOr<reproducer::Reproducer> made =
      reproducer::Make(loaded, record, std::filesystem::path(path).filename());
  if (!made.ok()) {
    return absl::FailedPreconditionError("--reproducer: cannot write one, since " +
                                         std::string(made.status().message()));
  }
  if (!made->doubt.empty())
    Warn("the reproducer cannot tell that the bug is gone, since " + made->doubt);
  const absl::Status saved = WriteWholeFile(path, made->script);
  return saved.ok() ? WriteWholeFile(BugReportPath(path), made->report) : saved;
}

template <class Source>
absl::StatusOr<Replayed> PlayAsAsked(const LoadedScenario& loaded, uint64_t seed, Source& source,
                                     const ReplayOptions& options) {
  const ReportPaths& reports = options.reports;
  if (absl::Status status = CheckOutputs(OutputsOf(options), InputsOf(loaded)); !status.ok())
    return status;
  const Scenario scenario = WithLoopsJudged(loaded.run);
  Source for_reports = source;
  for (const std::string& warning : loaded.warnings) Warn(warning);
  const ProgressLine progress([] { return "Replaying"; });
  absl::StatusOr<Playback> playback =
      options.gdb_port   ? PlayUnderGdb(scenario, source, *options.gdb_port, options.nodes,
                                        options.break_at.value_or(0))
      : options.break_at ? PlayHere(scenario, source, *options.break_at)
                         : Play(scenario, source);
  if (!playback.ok()) return playback.status();
  absl::Status saved =
      SaveRun(scenario, for_reports, loaded.name + ", from seed " + std::to_string(seed),
              {reports.html, reports.pcap});
  saved.Update(SaveReproducer(loaded, playback->record, options.reproducer));
  return Replayed{seed, *std::move(playback), saved};
}

absl::StatusOr<Replayed> ReplaySeed(const ReplayOptions& options, uint64_t seed) {
  const absl::StatusOr<LoadedScenario> loaded = LoadOwnScenario(options.file, options.subjects);
  if (!loaded.ok()) return loaded.status();
  SeededSource source(seed);
  return PlayAsAsked(*loaded, seed, source, options);
}

absl::StatusOr<Replayed> ReplayFromFile(const ReplayOptions& options) {
  const std::string& path = options.file;
  if (path.ends_with(".toml"))
    return absl::InvalidArgumentError(path + ": to replay a scenario, add --seed");
  const absl::StatusOr<LoadedReplay> replay = LoadReplay(path, options.trust, options.subjects);
  if (!replay.ok()) return replay.status();
  ReplaySource source(replay->file.record);
  absl::StatusOr<Replayed> replayed =
      PlayAsAsked(replay->scenario, replay->file.seed, source, options);
  if (source.divergence()) Warn(DivergenceText(*source.divergence()));
  if (replayed.ok()) replayed->extent = ExtentOf(replay->file.record);
  return replayed;
}

TimelineView ViewOf(const ReplayOptions& options) {
  TimelineView view{
      .nodes = options.nodes, .event_numbers = true, .palette = Palette::For(STDOUT_FILENO)};
  if (options.all) view.most_lines = 0;
  return view;
}

void PrintRun(const Replayed& replayed, const SweepResult& result, const Shortfall& shortfall,
              const ReplayOptions& options) {
  const Timeline& timeline = replayed.playback.timeline;
  const RunResult& run = replayed.playback.result;
  const TimelineView view = ViewOf(options);
  std::cout << TimelineText(timeline, run.violation, view) << "\n";
  if (!options.all && timeline.entries().size() > view.most_lines) {
    std::cout << "--all shows every event, and --node NAME picks a node.\n";
  }
  std::cout << OneRunText(result, replayed.extent) << ShortfallText(shortfall);
  std::cout << "Seed " << replayed.seed << ", " << Counted(timeline.steps(), "step")
            << ", trace hash " << HashText(run.summary.trace_hash) << ", "
            << (run.violation ? "broke " + ViolationText(*run.violation, view.palette)
                              : "broke no rule\n");
  if (!options.reproducer.empty()) {
    std::cout << "Wrote the bug report " << Printable(BugReportPath(options.reproducer))
              << " and its script. Try that before you send them:\n  python3 "
              << Printable(ShellWord(options.reproducer)) << " --start\n";
  }
  if (shortfall.untested.empty()) return;
  std::cout << view.palette.Paint(Colour::kYellow, "NO VERDICT: " + UntestedHeadline(shortfall))
            << "\n";
}

}  // namespace

Exit ReplayCommand(const ReplayOptions& options) {
  const absl::Status outputs = CheckOutputs(OutputsOf(options), {options.file});
  if (!outputs.ok()) return BadInput(outputs);
  if (!options.reproducer.empty() && !options.reproducer.ends_with(".py"))
    return BadInput(absl::InvalidArgumentError("--reproducer: its name must end in .py"));
  if (const std::optional<Exit> exit = ReplayIfModel(options)) return *exit;
  const absl::StatusOr<Replayed> replayed =
      options.seed ? ReplaySeed(options, *options.seed) : ReplayFromFile(options);
  if (!replayed.ok()) return BadInput(replayed.status());
  if (!replayed->reports_saved.ok()) return BadInput(replayed->reports_saved);
  const Timeline& timeline = replayed->playback.timeline;
  const RunResult& run = replayed->playback.result;
  for (const std::string& node : options.nodes) {
    if (std::count(timeline.node_names().begin(), timeline.node_names().end(), node) == 0) {
      return BadInput(
          absl::InvalidArgumentError("--node: this run has no node named \"" + node + "\""));
    }
  }
  if (run.violation && run.violation->is_error()) {
    if (!options.json) std::cout << TimelineText(timeline, run.violation, ViewOf(options)) << "\n";
    return BadInput(ErrorOf({replayed->seed, *run.violation}));
  }
  SweepResult result;
  result.Add(replayed->seed, run);
  const Shortfall shortfall = ShortfallOf(result, replayed->extent);
  if (options.json) {
    std::vector<FailureRow> rows;
    if (run.violation)
      rows.push_back(
          {{replayed->seed, *run.violation}, timeline.steps(), options.seed ? "" : options.file});
    std::cout << JsonText(result, rows, shortfall);
  } else {
    PrintRun(*replayed, result, shortfall, options);
  }
  if (run.violation) return Exit::kRuleBroken;
  return shortfall.untested.empty() ? Exit::kPassed : Exit::kIncomplete;
}

}  // namespace dejanet::cli
