// The program's commands. main.cc fills in their options from the command line.

#ifndef DEJANET_CLI_COMMANDS_H_
#define DEJANET_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace dejanet::cli {

// kIncomplete is "no verdict": it stopped early, or a subject was not tested.
enum class Exit : uint8_t { kPassed = 0, kRuleBroken = 1, kBadInput = 2, kIncomplete = 3 };

// Empty ones are not written.
struct ReportPaths {
  std::string html;
  std::string pcap;
};

// How a scenario or a replay file is to be read.
struct SubjectOptions {
  bool remote = false;
  std::vector<std::string> programs;  // Each is PATH or NAME=PATH.
};

struct RunOptions {
  std::string scenario;
  std::optional<uint64_t> seeds;
  std::optional<uint64_t> seed;
  std::string time_limit;
  std::string shard;
  std::optional<int> enumerate;
  uint64_t width = 16;
  std::string fuzz_input;
  int jobs = 0;
  bool keep_going = false;
  bool guided = false;
  std::string corpus;
  std::string known;
  bool update_known = false;
  bool no_shrink = false;
  std::string out = "dejanet-out";
  bool json = false;
  ReportPaths reports;
  std::string junit;
  std::string summary;
  SubjectOptions subjects;
  std::string program;                 // How the user would start this program again.
  std::vector<std::string> arguments;  // All, from the program's name on.
};

struct ReplayOptions {
  std::string file;
  std::optional<uint64_t> seed;
  std::vector<std::string> nodes;
  bool all = false;
  std::optional<uint64_t> break_at;
  std::optional<uint16_t> gdb_port;
  ReportPaths reports;
  std::string reproducer;
  SubjectOptions subjects;
  bool trust = false;
  bool json = false;
};

Exit RunCommand(const RunOptions& options);
// `page` may be empty.
Exit MergeCommand(const std::vector<std::string>& files, const std::string& page);
Exit ReplayCommand(const ReplayOptions& options);
// With no file, it listens on loopback only.
Exit BrokerCommand(const std::string& conf_file);
// `name` is a file's, "client" for a client search with its adapter, or "broker" for a search of
// the broker that `command` starts or whose address it is.
Exit InitCommand(const std::string& name, const std::vector<std::string>& command,
                 const std::string& program);
Exit ListCommand();
Exit ListStatementsCommand(bool json);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_COMMANDS_H_
