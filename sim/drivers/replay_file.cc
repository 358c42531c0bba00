#include "dejanet/sim/drivers/replay_file.h"

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "toml++/toml.h"

namespace dejanet {
namespace {

// Run lengths let a short file claim any number of answers; this bounds what reading it costs.
constexpr uint64_t kMostAnswers = 200'000'000;

// From format 2 on, a file ends with this. Without it, a file cut short would be a calmer run.
constexpr std::string_view kEndMark = "\n[end]";
constexpr char kCutShort[] = "the file is cut short: it does not end with [end]";

std::string FirstLine() { return absl::StrCat("dejanet_replay = ", ReplayFile::kFormat, "\n"); }

std::string Quoted(const std::string& text, toml::format_flags flags = {}) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, flags | toml::format_flags::allow_unicode_strings);
  std::string quoted = out.str();
  // TOML drops one line break after the opening quotes, so it must not be the text's own.
  if (quoted.starts_with(R"(""")")) quoted.insert(3, "\n");
  return quoted;
}

// TOML's strings hold only UTF-8, and a scenario's file may hold any bytes.
std::string FileValue(const std::string& contents) {
  std::string quoted = Quoted(contents, toml::format_flags::allow_multi_line_strings);
  try {
    if (toml::parse("file = " + quoted)["file"].value<std::string>() == contents) return quoted;
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): it is not text.
  }
  return "{ base64 = \"" + absl::Base64Escape(contents) + "\" }";
}

// "0*3 120 7" is three zeros, then 120, then 7.
std::string AnswersText(const std::vector<uint64_t>& answers) {
  std::string text;
  for (auto run = answers.begin(); run != answers.end();) {
    const auto end =
        std::find_if(run, answers.end(), [&](uint64_t other) { return other != *run; });
    absl::StrAppend(&text, text.empty() ? "" : " ", *run);
    if (end - run > 1) absl::StrAppend(&text, "*", end - run);
    run = end;
  }
  return text;
}

void WriteSeries(const Recording::StepRecord& step, std::string& out) {
  for (const Recording::Series& series : step.series) {
    absl::StrAppend(&out, Quoted(series.purpose + " " + series.owner), " = \"",
                    AnswersText(series.answers), "\"\n");
  }
}

void WriteModel(const ModelReplay& model, std::string& out) {
  absl::StrAppend(&out, "\n[model]\nname = ", Quoted(model.name),
                  "\ninitial_state = ", model.initial_state, "\nsteps = [\n");
  for (const std::string& step : model.steps) absl::StrAppend(&out, "  ", Quoted(step), ",\n");
  out += "]\n";
  if (model.loop_start) absl::StrAppend(&out, "loop_start = ", *model.loop_start, "\n");
  if (!model.parameters.empty()) out += "\n[model.parameters]\n";
  for (const auto& [name, value] : model.parameters)
    absl::StrAppend(&out, Quoted(name), " = ", Quoted(value), "\n");
}

struct Malformed {
  uint32_t line;
  std::string cause;
};

// In the scenarios of format 1, a bandwidth such as "8kb/s" meant bytes. Today's must say "8kB/s".
void SpellOutBytes(std::string& scenario) {
  constexpr std::string_view kKey = "bandwidth";
  for (size_t at = 0; (at = scenario.find(kKey, at)) != std::string::npos;) {
    at += kKey.size();
    const size_t unit = scenario.find_first_not_of("=\"' \t0123456789._kKmMgG", at);
    if (unit != std::string::npos && scenario.compare(unit, 2, "b/") == 0) scenario[unit] = 'B';
  }
}

class Reader {
 public:
  ReplayFile Read(const toml::table& root) {
    const std::optional<int64_t> format = root["dejanet_replay"].value_exact<int64_t>();
    if (!format) throw Malformed{1, "this is not a replay file: it has no dejanet_replay number"};
    if (*format < 1 || *format > ReplayFile::kFormat) {
      Refuse(
          *root.get("dejanet_replay"),
          absl::StrCat("this file has format ", *format, ", and this dejanet reads formats 1 to ",
                       ReplayFile::kFormat, "; use a newer dejanet"));
    }
    if (*format > 1 && !root.contains("end")) throw Malformed{root.source().end.line, kCutShort};
    ReplayFile replay;
    replay.record.steps.emplace_back();
    for (const auto& [key, node] : root) ReadField(key.str(), node, replay);
    if ((replay.test.empty() && !replay.model) == replay.scenario.empty())
      throw Malformed{1, "it must name either a test, a scenario or a model"};
    if (*format == 1 && replay.files.contains(replay.scenario)) {
      SpellOutBytes(replay.files[replay.scenario]);
    }
    return replay;
  }

 private:
  [[noreturn]] static void Refuse(const toml::node& node, std::string cause) {
    throw Malformed{node.source().begin.line, std::move(cause)};
  }

  static const std::string& Text(const toml::node& node) {
    if (!node.is_string()) Refuse(node, "expected text in quotes");
    return node.as_string()->get();
  }

  static std::string FileContents(const toml::node& node) {
    const toml::node* encoded = node.is_table() ? node.as_table()->get("base64") : nullptr;
    if (encoded == nullptr) return Text(node);
    std::string contents;
    if (!absl::Base64Unescape(Text(*encoded), &contents)) Refuse(node, "expected base64");
    return contents;
  }

  static bool Boolean(const toml::node& node) {
    if (!node.is_boolean()) Refuse(node, "expected true or false");
    return node.as_boolean()->get();
  }

  static const toml::table& Table(const toml::node& node) {
    if (!node.is_table()) Refuse(node, "expected a table");
    return *node.as_table();
  }

  static uint64_t Number(absl::string_view text, const toml::node& node) {
    uint64_t number = 0;
    if (!absl::SimpleAtoi(text, &number))
      Refuse(node, absl::StrCat("expected a number, not \"", text, "\""));
    return number;
  }

  static uint64_t Count(const toml::node& node) {
    const std::optional<int64_t> count = node.value_exact<int64_t>();
    if (!count || *count < 0) Refuse(node, "expected a whole number from 0 up");
    return *count;
  }

  static ModelReplay ReadModel(const toml::table& table) {
    ModelReplay model;
    for (const auto& [key, node] : table) {
      if (key == "name") {
        model.name = Text(node);
      } else if (key == "parameters") {
        for (const auto& [name, value] : Table(node))
          model.parameters.emplace(name.str(), Text(value));
      } else if (key == "initial_state") {
        model.initial_state = Count(node);
      } else if (key == "steps") {
        if (!node.is_array()) Refuse(node, "expected a list of steps");
        for (const toml::node& step : *node.as_array()) model.steps.push_back(Text(step));
      } else if (key == "loop_start") {
        model.loop_start = Count(node);
      } else {
        Refuse(node, absl::StrCat("unknown key \"", std::string(key.str()), "\""));
      }
    }
    if (model.name.empty()) Refuse(table, "this model has no name");
    if (model.loop_start > model.steps.size())
      Refuse(*table.get("loop_start"), "the loop starts after the last step");
    return model;
  }

  void ReadField(std::string_view key, const toml::node& node, ReplayFile& replay) {
    if (key == "test") {
      replay.test = Text(node);
    } else if (key == "scenario") {
      replay.scenario = Text(node);
    } else if (key == "rule") {
      replay.rule = Text(node);
    } else if (key == "seed") {
      replay.seed = Number(Text(node), node);
    } else if (key == "take_other_steps") {
      replay.record.others_taken = Boolean(node);
    } else if (key == "passed_over") {
      if (!node.is_array()) Refuse(node, "expected a list of findings");
      for (const toml::node& each : *node.as_array())
        replay.record.passed_over.push_back(Text(each));
    } else if (key == "files") {
      for (const auto& [name, text] : Table(node))
        replay.files.emplace(name.str(), FileContents(text));
    } else if (key == "model") {
      replay.model = ReadModel(Table(node));
    } else if (key == "start") {
      ReadStep(Table(node), replay.record.steps.front());
    } else if (key == "step") {
      if (!node.is_array()) Refuse(node, "expected [[step]] tables");
      for (const toml::node& item : *node.as_array()) {
        ReadStep(Table(item), replay.record.steps.emplace_back());
        if (replay.record.steps.back().kind.empty()) Refuse(item, "this step has no id");
      }
    } else if (key == "end") {
      if (!Table(node).empty()) Refuse(node, "nothing belongs after [end]");
    } else if (key != "dejanet_replay") {
      Refuse(node, absl::StrCat("unknown key \"", std::string(key), "\""));
    }
  }

  void ReadStep(const toml::table& table, Recording::StepRecord& step) {
    // A TOML table is sorted by key; the file has the order of asking.
    std::vector<std::pair<std::string, const toml::node*>> entries;
    for (const auto& [key, node] : table) entries.emplace_back(key.str(), &node);
    std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
      return a.second->source().begin < b.second->source().begin;
    });
    for (const auto& [key, node] : entries) {
      if (key == "id") {
        const std::vector<std::string> words = absl::StrSplit(Text(*node), absl::MaxSplits(' ', 2));
        if (words.size() != 3) Refuse(*node, "a step's id is its kind, its number and its owner");
        step.kind = words[0];
        step.ordinal = Number(words[1], *node);
        step.owner = words[2];
      } else if (key == "taken") {
        step.taken = Boolean(*node);
      } else {
        const size_t space = key.find(' ');
        if (space == std::string::npos) Refuse(*node, absl::StrCat("unknown key \"", key, "\""));
        step.series.push_back({key.substr(0, space), key.substr(space + 1), ReadAnswers(*node)});
      }
    }
  }

  std::vector<uint64_t> ReadAnswers(const toml::node& node) {
    std::vector<uint64_t> answers;
    for (const absl::string_view run :
         absl::StrSplit(Text(node), absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
      const size_t star = run.find('*');
      const uint64_t count =
          star == absl::string_view::npos ? 1 : Number(run.substr(star + 1), node);
      if (count > kMostAnswers - answer_count_)
        Refuse(node, absl::StrCat("a file may hold ", kMostAnswers, " answers at most"));
      answer_count_ += count;
      answers.insert(answers.end(), count, Number(run.substr(0, star), node));
    }
    return answers;
  }

  uint64_t answer_count_ = 0;
};

}  // namespace

std::string WriteReplayFile(const ReplayFile& replay) {
  std::string out = FirstLine();
  if (!replay.test.empty()) absl::StrAppend(&out, "test = ", Quoted(replay.test), "\n");
  if (!replay.scenario.empty()) absl::StrAppend(&out, "scenario = ", Quoted(replay.scenario), "\n");
  if (!replay.model) absl::StrAppend(&out, "seed = \"", replay.seed, "\"\n");
  absl::StrAppend(&out, "rule = ", Quoted(replay.rule), "\n");
  if (!replay.record.others_taken) out += "take_other_steps = false\n";
  if (!replay.record.passed_over.empty()) {
    const auto quote = [](std::string* text, const std::string& each) { *text += Quoted(each); };
    absl::StrAppend(&out, "passed_over = [", absl::StrJoin(replay.record.passed_over, ", ", quote),
                    "]\n");
  }
  if (replay.model) WriteModel(*replay.model, out);
  if (!replay.files.empty()) out += "\n[files]\n";
  for (const auto& [name, text] : replay.files) {
    absl::StrAppend(&out, Quoted(name), " = ", FileValue(text), "\n");
  }
  for (const Recording::StepRecord& step : replay.record.steps) {
    if (step.kind.empty()) {
      out += "\n[start]\n";
    } else if (step.taken != replay.record.others_taken || !step.series.empty()) {
      absl::StrAppend(&out, "\n[[step]]\nid = ",
                      Quoted(absl::StrCat(step.kind, " ", step.ordinal, " ", step.owner)), "\n",
                      step.taken ? "" : "taken = false\n");
    }
    WriteSeries(step, out);
  }
  return out.append(kEndMark).append("\n");
}

absl::StatusOr<ReplayFile> ReadReplayFile(std::string_view text, std::string_view file_name) {
  const auto error = [&](uint32_t line, std::string_view cause) {
    return absl::InvalidArgumentError(
        absl::StrCat(std::string(file_name), ":", line, ": ", std::string(cause)));
  };
  const std::string first_line = FirstLine();
  if (first_line.starts_with(text)) return error(1, kCutShort);
  try {
    return Reader().Read(toml::parse(text));
  } catch (const toml::parse_error& failure) {
    const bool cut_short = text.starts_with(first_line) && text.rfind(kEndMark) == text.npos;
    return error(failure.source().begin.line, cut_short ? kCutShort : failure.description());
  } catch (const Malformed& failure) {
    return error(failure.line, failure.cause);
  }
}

}  // namespace dejanet
