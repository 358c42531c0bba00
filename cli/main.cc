// The command line. Each command's work is in a file of its own.

#include "dejanet/cli/main.h"

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/numbers.h"
#include "dejanet/cli/check_command.h"
#include "dejanet/cli/commands.h"
#include "dejanet/cli/confirm_command.h"
#include "dejanet/cli/judge_command.h"
#include "dejanet/cli/mcu_command.h"
#include "dejanet/cli/output.h"
#include "dejanet/cli/output_paths.h"
#include "dejanet/cli/standard_streams.h"
#include "dejanet/os/child.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"

namespace dejanet::embedded {

extern const char kVersion[];

}  // namespace dejanet::embedded

namespace dejanet::cli {
namespace {

// CLI11 alone would read "-1" as the largest unsigned number, and "010" as 8.
CLI::Validator WholeNumber(uint64_t least, uint64_t most) {
  const auto check = [least, most](std::string& text) -> std::string {
    uint64_t number = 0;
    if (!absl::SimpleAtoi(text, &number) || number < least || number > most) {
      return "\"" + text + "\" is not a whole number from " + WithCommas(least) + " to " +
             WithCommas(most);
    }
    text = std::to_string(number);
    return {};
  };
  return {check, ""};
}

// `bazel run` starts the program elsewhere, but relative paths mean the caller's folder. Returns
// the command that starts the program from there.
std::string EnterCallersFolder(const char* argv0) {
  const char* folder = std::getenv("BUILD_WORKING_DIRECTORY");
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  if (folder == nullptr || workspace == nullptr) return ShellWord(argv0);
  std::filesystem::current_path(folder);
  const std::filesystem::path wrapper = std::filesystem::path(workspace) / "bazelw";
  const bool is_dejanet = std::filesystem::path(argv0).filename() == "dejanet";
  if (!is_dejanet || !std::filesystem::exists(wrapper)) return ShellWord(argv0);
  const std::string relative = wrapper.lexically_relative(folder);
  return ShellWord(relative.starts_with('.') ? relative : "./" + relative) + " run //:dejanet --";
}

void AddReportOptions(CLI::App& command, ReportPaths& paths, const std::string& what) {
  command.add_option("--html", paths.html, "Save " + what + " as a page")->type_name("FILE");
  command.add_option("--pcap", paths.pcap, "Save its traffic for Wireshark")->type_name("FILE");
}

void AddTrustOption(CLI::App& command, bool& trust) {
  command.add_flag("--trust", trust, "Run a replay file's commands, even if they are new to you");
}

void AddSubjectOptions(CLI::App& command, SubjectOptions& options) {
  command
      .add_option("--program", options.programs,
                  "Run this build in place of a guest's program (repeatable)")
      ->type_name("[NAME=]PATH")
      ->allow_extra_args(false);
  command.add_flag("--remote", options.remote, "Allow a live broker on another machine");
}

CLI::App* AddRun(CLI::App& app, RunOptions& options) {
  CLI::App* run = app.add_subcommand("run", "Run a scenario for many seeds");
  run->footer("Example:\n  dejanet run examples/fleet.toml --seeds 10000");
  run->add_option("SCENARIO", options.scenario, "A TOML scenario file")->required();
  CLI::Option* seeds =
      run->add_option("--seeds", options.seeds, "Run seeds 1 to N (100 by default)")
          ->type_name("N")
          ->transform(WholeNumber(1, 1'000'000'000'000));
  CLI::Option* seed = run->add_option("--seed", options.seed, "Run this seed alone")
                          ->type_name("S")
                          ->transform(WholeNumber(0, UINT64_MAX))
                          ->excludes(seeds);
  run->add_option("--for", options.time_limit, "Run seeds for this much real time, such as 10m")
      ->type_name("TIME");
  CLI::Option* shard =
      run->add_option("--shard", options.shard, "Run every Nth of the seeds, from the Ith")
          ->type_name("I/N");
  CLI::Option* enumerate =
      run->add_option("--enumerate", options.enumerate,
                      "Instead of seeds, every run with at most K departures from calm")
          ->type_name("K")
          ->transform(WholeNumber(0, 100))
          ->excludes(seeds, seed, shard);
  run->add_option("--width", options.width,
                  "How many answers --enumerate tries for a draw (16 by default)")
      ->type_name("N")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->needs(enumerate);
  CLI::Option* fuzz_input =
      run->add_option("--fuzz-input", options.fuzz_input,
                      "Instead of seeds, the run that this fuzzer's input gives")
          ->type_name("FILE")
          ->excludes(seeds, seed, shard, enumerate);
  run->add_flag("--no-shrink", options.no_shrink, "Save a failure as it was found");
  run->add_option("--jobs", options.jobs,
                  "Processes to use (one for each core by default, and more for a live broker)")
      ->type_name("N")
      ->transform(WholeNumber(1, 1000));
  run->add_flag("--keep-going", options.keep_going,
                "Go on after a failure, and report each finding once");
  CLI::Option* guided =
      run->add_flag("--guided", options.guided, "Vary the runs that come to new protocol states")
          ->excludes(seed, enumerate, fuzz_input);
  run->add_option("--corpus", options.corpus, "Keep those runs here, and begin with what is there")
      ->type_name("DIR")
      ->needs(guided);
  CLI::Option* known =
      run->add_option("--known", options.known, "A list of findings that do not fail the run")
          ->type_name("FILE")
          ->excludes(enumerate, fuzz_input);
  run->add_flag("--update-known", options.update_known, "Go on, and add all findings to that list")
      ->needs(known);
  run->add_option("--out", options.out, "Where replay files go (dejanet-out by default)")
      ->type_name("DIR");
  AddReportOptions(*run, options.reports, "the first failure, or else the first seed,");
  AddSubjectOptions(*run, options.subjects);
  run->add_option("--junit", options.junit, "Save the result for a CI system")->type_name("FILE");
  run->add_option("--summary", options.summary, "Save the sweep as a page, and each finding's run")
      ->type_name("FILE");
  run->add_flag("--json", options.json, "Print the result as one JSON object");
  return run;
}

CLI::App* AddReplay(CLI::App& app, ReplayOptions& options) {
  CLI::App* replay =
      app.add_subcommand("replay", "Run one seed or replay file again, and show its timeline");
  replay->footer(
      "Examples:\n  dejanet replay dejanet-out/FILE.replay\n  dejanet replay examples/fleet.toml "
      "--seed 7 --node broker");
  replay->add_option("FILE", options.file, "A replay file, or a scenario with --seed")->required();
  replay->add_option("--seed", options.seed, "The scenario's seed")
      ->type_name("S")
      ->transform(WholeNumber(0, UINT64_MAX));
  replay->add_option("--node", options.nodes, "Show only what concerns this node (repeatable)")
      ->type_name("NAME")
      ->allow_extra_args(false);
  replay
      ->add_option("--break-at", options.break_at,
                   "For gdb: run in this process, and raise SIGTRAP at event N (0 for none)")
      ->type_name("N")
      ->transform(WholeNumber(0, UINT64_MAX));
  replay
      ->add_option("--gdb", options.gdb_port,
                   "Serve gdb on this loopback port, for the board or guest that --node names. "
                   "It stops at --break-at, or else at once")
      ->type_name("PORT")
      ->transform(WholeNumber(0, UINT16_MAX));
  replay->add_flag("--all", options.all, "Show every event, however many");
  AddSubjectOptions(*replay, options.subjects);
  AddTrustOption(*replay, options.trust);
  AddReportOptions(*replay, options.reports, "the run");
  replay
      ->add_option("--reproducer", options.reproducer,
                   "Save a script that shows the bug without dejanet, and a bug report beside it")
      ->type_name("FILE.py")
      ->excludes("--gdb", "--break-at");
  replay->add_flag("--json", options.json, "Print the result as one JSON object");
  return replay;
}

CLI::App* AddConfirm(CLI::App& app, ConfirmOptions& options) {
  CLI::App* confirm =
      app.add_subcommand("confirm", "Play findings against the real program, in real time");
  confirm->footer(
      "Exit status: 1 every file's rule broke again, 0 nothing broke, 2 anything else.\n\n"
      "Example:\n  dejanet confirm dejanet-out/*.replay");
  confirm->add_option("FILE", options.files, "Replay files of scenarios with a guest")->required();
  AddSubjectOptions(*confirm, options.subjects);
  AddTrustOption(*confirm, options.trust);
  confirm->add_flag("--all", options.all, "Show every event, however many");
  confirm->add_flag("--json", options.json, "Print the result as one JSON object");
  return confirm;
}

CLI::App* AddJudge(CLI::App& app, JudgeOptions& options) {
  CLI::App* judge = app.add_subcommand("judge", "Judge the MQTT in a packet capture");
  judge->footer("Example:\n  dejanet judge site.pcapng --keylog keys.txt");
  judge->add_option("CAPTURE", options.file, "A pcap or pcapng file")->required();
  judge->add_option("--port", options.ports, "A broker's port, besides 1883 and 8883 (repeatable)")
      ->type_name("N")
      ->transform(WholeNumber(1, UINT16_MAX))
      ->allow_extra_args(false);
  judge->add_option("--keylog", options.key_log, "TLS secrets, as SSLKEYLOGFILE has them")
      ->type_name("FILE");
  judge
      ->add_option("--promise", options.promise,
                   "The keys of the broker's promise; loss and lateness then fail too")
      ->type_name("FILE");
  judge->add_flag("--broker-only", options.broker_only, "Do not judge the clients");
  judge->add_option("--html", options.html, "Save the traffic as a page")->type_name("FILE");
  judge->add_flag("--json", options.json, "Print the result as one JSON object");
  return judge;
}

CLI::App* AddBroker(CLI::App& app, std::string& conf_file) {
  CLI::App* broker = app.add_subcommand("broker", "Serve MQTT on real sockets");
  broker->footer(
      "SIGHUP reloads the file; SIGTERM and SIGINT stop the broker.\n\nExample:\n  dejanet broker "
      "-c mosquitto.conf");
  broker->add_option("-c,--config-file", conf_file, "Without one, port 1883 on loopback only")
      ->type_name("FILE")
      ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; });
  return broker;
}

CLI::App* AddMcu(CLI::App& app, McuOptions& options) {
  CLI::App* mcu = app.add_subcommand("mcu", "Run a firmware image, and exit with its status");
  mcu->footer("Example:\n  dejanet mcu blink.elf --board mps2-an385 --cpu cortex-m0");
  mcu->add_option("FIRMWARE", options.firmware, "An ELF, .hex or .bin[@ADDRESS] file")->required();
  mcu->add_option("--beside", options.beside, "Load this too, such as a bootloader (repeatable)")
      ->type_name("FILE")
      ->allow_extra_args(false);
  mcu->add_option("--board", options.board, "One that `dejanet list` shows, or a TOML file")
      ->type_name("BOARD")
      ->required();
  mcu->add_option("--cpu", options.cpu, "In place of the board's own, such as cortex-m0")
      ->type_name("CPU");
  mcu->add_option("--for", options.time_limit, "Stop after this much virtual time, such as 10s")
      ->type_name("TIME");
  mcu->add_flag("--handle-faults", options.handle_faults,
                "Give faults to the firmware's handlers, and do not stop at the first");
  mcu->add_option("--gdb", options.gdb_port, "Wait for gdb on this port of loopback")
      ->type_name("PORT")
      ->check(CLI::Range(0, 65535));
  mcu->add_flag("--stats", options.stats, "Report instructions, flash, and peak stack and heap");
  return mcu;
}

CLI::App* AddCheck(CLI::App& app, CheckOptions& options) {
  CLI::App* check = app.add_subcommand("check", "Examine every state of a model");
  check->footer("Example:\n  dejanet check quota --set messages=3 --set disconnects=2");
  check->add_option("MODEL", options.model, "One that `dejanet list` shows")->required();
  check->add_option("--set", options.settings, "Set one of its parameters (repeatable)")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  check->add_option("--jobs", options.jobs, "Threads to use (one for each core by default)")
      ->type_name("N")
      ->transform(WholeNumber(1, 1000));
  check->add_flag("--depth-first", options.depth_first,
                  "Keep fewer states waiting, on one thread; counterexamples may be long");
  check->add_flag("--exact", options.exact, "Remember whole states in place of fingerprints");
  check->add_flag("--symmetry", options.symmetry, "Count symmetric states as one");
  check->add_option("--max-depth", options.max_depth, "Examine nothing beyond this many steps")
      ->type_name("N")
      ->transform(WholeNumber(0, UINT64_MAX));
  check->add_option("--for", options.max_time, "Stop after this much real time, such as 10m")
      ->type_name("TIME");
  check
      ->add_option("--max-memory", options.max_megabytes,
                   "Stop at this many megabytes (half of the machine's by default)")
      ->type_name("MB")
      ->transform(WholeNumber(1, 1'000'000'000));
  check->add_option("--out", options.out, "Where a replay file goes (dejanet-out by default)")
      ->type_name("DIR");
  check->add_flag("--json", options.json, "Print the result as one JSON object");
  return check;
}

Exit RefuseArguments(const CLI::ParseError& error, const CLI::App& run) {
  const absl::Status status =
      absl::InvalidArgumentError(Printable(error.what()) + "\nRun with --help to see the options.");
  for (const std::string& path : run.get_option("--junit")->results())
    SaveErrorAsJunit(path, status).IgnoreError();
  return BadInput(status);
}

Exit Dispatch(int argc, char** argv) {
  CLI::App app(
      "Deterministic simulation and model checking for MQTT brokers, clients and firmware.",
      "dejanet");
  app.footer(
      "Exit status: 0 passed, 1 a rule broke, 2 bad input or an error, 3 no verdict: it stopped\n"
      "early, or a subject was not tested.");
  app.set_version_flag("--version", std::string("dejanet ") + embedded::kVersion);
  app.require_subcommand(0, 1);
  RunOptions run_options{.program = EnterCallersFolder(argv[0]), .arguments = {argv, argv + argc}};
  ReplayOptions replay_options;
  CheckOptions check_options{.program = run_options.program};
  const CLI::App* run = AddRun(app, run_options);
  const CLI::App* replay = AddReplay(app, replay_options);
  CLI::App* merge = app.add_subcommand("merge", "Put the results of a sweep's shards together")
                        ->footer("Example:\n  dejanet merge shard-*.json --summary sweep.html");
  std::vector<std::string> shards;
  std::string summary;
  merge->add_option("FILE", shards, "What `run --json` printed")->required();
  merge->add_option("--summary", summary, "Save the whole as a page")->type_name("FILE");
  ConfirmOptions confirm_options;
  const CLI::App* confirm = AddConfirm(app, confirm_options);
  JudgeOptions judge_options;
  const CLI::App* judge = AddJudge(app, judge_options);
  std::string conf_file;
  const CLI::App* broker = AddBroker(app, conf_file);
  McuOptions mcu_options;
  const CLI::App* mcu = AddMcu(app, mcu_options);
  const CLI::App* check = AddCheck(app, check_options);
  CLI::App* list = app.add_subcommand("list", "List the models, rules, faults and boards")
                       ->footer("Example:\n  dejanet list");
  CLI::App* statements =
      list->add_subcommand("statements", "List MQTT's numbered statements, and how each is judged")
          ->footer("Example:\n  dejanet list statements --json");
  bool as_json = false;
  statements->add_flag("--json", as_json, "Print them as JSON");
  std::string new_file = "scenario.toml";
  CLI::App* init = app.add_subcommand("init", "Write a commented scenario to start from");
  init->footer(
      "Example:\n  dejanet init fleet.toml\n  dejanet init client\n  dejanet init broker -- "
      "mosquitto -p {port}\n  dejanet init broker 127.0.0.1:1883");
  init->add_option(
      "FILE", new_file,
      "Its name (scenario.toml by default), or \"client\" or \"broker\" for a search of one");
  std::vector<std::string> new_command;
  init->add_option("COMMAND", new_command, "After \"broker\": what starts it, or its address");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request_for_help) {
    app.exit(request_for_help);
    return Exit::kPassed;
  } catch (const CLI::ParseError& error) {
    return RefuseArguments(error, *run);
  }
  // The broker has its own ways to live with a lack of memory.
  if (broker->parsed()) return BrokerCommand(conf_file);
  process::ExitWhenOutOfMemory(static_cast<int>(Exit::kBadInput), "dejanet ran out of memory\n");
  if (run->parsed()) return RunCommand(run_options);
  if (replay->parsed()) return ReplayCommand(replay_options);
  if (merge->parsed()) return MergeCommand(shards, summary);
  if (confirm->parsed()) return ConfirmCommand(confirm_options);
  if (judge->parsed()) return JudgeCommand(judge_options);
  if (mcu->parsed()) return static_cast<Exit>(McuCommand(mcu_options));
  if (init->parsed()) return InitCommand(new_file, new_command, run_options.program);
  if (check->parsed()) return CheckCommand(check_options);
  if (statements->parsed()) return ListStatementsCommand(as_json);
  if (list->parsed()) return ListCommand();
  std::cerr << app.help();
  return Exit::kBadInput;
}

Exit GuardedMain(int argc, char** argv) {
  ReserveStandardDescriptors();
  WatchStandardStreams();
  try {
    return FinishStandardStreams(Dispatch(argc, argv));
  } catch (const std::system_error& error) {
    return BadInput(absl::UnavailableError(error.what()));
  } catch (const std::bad_alloc&) {
    return BadInput(absl::ResourceExhaustedError("dejanet ran out of memory"));
  }
}

}  // namespace
}  // namespace dejanet::cli

int dejanet::Main(int argc, char** argv, Registry registry) {
  Register(std::move(registry));
  return static_cast<int>(cli::GuardedMain(argc, argv));
}
