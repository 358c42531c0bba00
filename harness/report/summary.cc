#include "dejanet/harness/report/summary.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "dejanet/os/text.h"
#include "nlohmann/json.hpp"

namespace dejanet {
namespace embedded {

extern const char kSummaryHtml[];

}  // namespace embedded
namespace {

using Json = nlohmann::json;

// What a sweep has done with a statement. Of those that its shards give, the first holds.
constexpr auto kStatuses = std::to_array<std::pair<const char*, const char*>>({
    {"exercised", "Exercised"},
    {"unknown", "Cannot be told"},
    {"unreached", "Never reached"},
    {"unjudged", "Judged by no rule"},
});

std::string TextIn(const Json& row, const char* key) {
  return row.contains(key) && !row[key].is_null() ? row[key].get<std::string>() : "";
}

std::string Remark(const Json& row) {
  const std::string subject = TextIn(row, "subject");
  return (subject.empty() ? "" : subject + ": ") + TextIn(row, "reason");
}

void Intersect(std::optional<std::set<std::string>>& so_far, std::set<std::string> names) {
  if (so_far) std::erase_if(names, [&](const auto& name) { return !so_far->contains(name); });
  so_far = std::move(names);
}

std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(absl::StripTrailingAsciiWhitespace(PrintableLines(text, "")),
                             {{"&", "&amp;"}, {"<", "&lt;"}});
}

// No path can be taken for a scheme or a host, as all but its plainest characters are encoded.
std::string LinkTo(const std::filesystem::path& path) {
  std::string link = "./";
  for (const unsigned char c : path.string()) {
    if (absl::ascii_isalnum(c) || c == '/' || c == '.' || c == '-') {
      link += static_cast<char>(c);
    } else {
      absl::StrAppendFormat(&link, "%%%02X", c);
    }
  }
  return link;
}

std::string Section(const std::string& title, const std::string& rows) {
  return rows.empty() ? "" : "<h2>" + title + "</h2>\n<table>\n" + rows + "</table>\n";
}

std::string ListOf(const std::string& title, const std::set<std::string>& names) {
  std::string rows;
  for (const std::string& name : names) rows += "<tr><td>" + Escaped(name) + "</tr>\n";
  return Section(title, rows);
}

std::string CountsOf(const std::string& title, const std::map<std::string, uint64_t>& counts) {
  std::string rows;
  for (const auto& [name, count] : counts) {
    if (count > 0) rows += "<tr><td>" + Escaped(name) + "<td>" + WithCommas(count) + "</tr>\n";
  }
  return Section(title, rows);
}

}  // namespace

absl::Status SweepSummary::Add(const std::string& json, const std::filesystem::path& folder) try {
  const Json shard = Json::parse(json);
  if (!hashes_.insert(shard.at("trace_hash").get<std::string>()).second) {
    return absl::InvalidArgumentError("it has the same runs as an earlier file");
  }
  seeds_ += shard.at("seeds").get<uint64_t>();
  complete_ &= shard.at("complete").get<bool>();
  for (const auto& [key, rows] :
       {std::pair("failures", &failures_), {"known", &known_}, {"advice", &advice_}}) {
    for (const Json& each : shard.at(key)) {
      Row& row = (*rows)[each.at("finding").get<std::string>()];
      const std::string run = TextIn(each, each.contains("page") ? "page" : "replay_file");
      const Row other{
          .count = row.count + each.at("count").get<uint64_t>(),
          .steps = each.value("steps", uint64_t{0}),
          .level = TextIn(each, "level"),
          .statements = absl::StrJoin(each.at("statements").get<std::vector<std::string>>(), ", "),
          .detail = TextIn(each, "detail"),
          .run = run.empty() ? "" : std::filesystem::absolute(folder / run)};
      if (row.run.empty() || (!run.empty() && other.steps < row.steps)) row = other;
      row.count = other.count;
    }
  }
  for (const auto& [name, count] : shard.at("counts").get<Counts>()) counts_[name] += count;
  for (const auto& [name, count] : shard.at("faults").get<Counts>()) faults_[name] += count;
  for (const Json& each : shard.at("unjudged"))
    unjudged_[Remark(each)] += each.at("count").get<uint64_t>();
  if (!shard.contains("statements")) ++unjudged_["the statements of a shard that lists none"];
  const Json parties = shard.value("statements", Json::object());
  for (const auto& [party, lists] : parties.items()) {
    for (size_t status = 0; status < kStatuses.size(); ++status) {
      for (const std::string& id : lists.value(kStatuses[status].first, Names())) {
        size_t& best = statements_[party].try_emplace(id, status).first->second;
        best = std::min(best, status);
      }
    }
  }
  reached_.merge(shard.at("reached").get<Names>());
  Intersect(unreached_, shard.at("unreached").get<Names>());
  Intersect(unseen_, shard.at("known_unseen").get<Names>());
  Names untested;
  for (const Json& each : shard.at("untested")) untested.insert(Remark(each));
  Intersect(untested_, std::move(untested));
  return absl::OkStatus();
} catch (const Json::exception& error) {
  return absl::InvalidArgumentError(
      absl::StrCat("this is not what `run --json` prints (", error.what(), ")"));
}

std::string SweepSummary::Headline() const {
  const std::string seeds = Counted(seeds_, "seed");
  if (failed()) return "FAILED: " + Counted(failures_.size(), "finding") + " in " + seeds;
  if (!complete_) return "INCOMPLETE: stopped early, with no rule broken in " + seeds;
  return (has_verdict() ? "PASSED: " : "NO VERDICT: a subject was not tested in ") + seeds;
}

std::string SweepSummary::Text() const {
  std::string text;
  for (const auto& [finding, row] : failures_) {
    absl::StrAppend(&text, Printable(finding), " in ", Counted(row.count, "seed"), "\n");
  }
  return text;
}

std::string SweepSummary::TableOf(const char* title, const Rows& rows,
                                  const std::filesystem::path& folder) {
  std::string html;
  for (const auto& [finding, row] : rows) {
    std::string name = Escaped(finding);
    if (!row.run.empty()) {
      name = absl::StrCat("<a href=\"", LinkTo(row.run.lexically_proximate(folder)), "\">", name,
                          "</a>");
    }
    absl::StrAppend(&html, "<tr><td>", name, "<td>", WithCommas(row.count), "<td>",
                    row.run.empty() ? "" : WithCommas(row.steps), "<td>", Escaped(row.level),
                    "<td>", Escaped(row.statements), "<td>", Escaped(row.detail), "</tr>\n");
  }
  constexpr char kHead[] =
      "<tr><th>Finding<th>Seeds<th>Steps<th>Level<th>Statements<th>Seen</tr>\n";
  return Section(title, html.empty() ? "" : kHead + html);
}

std::string SweepSummary::StatementsHtml() const {
  std::string html;
  for (const auto& [party, statements] : statements_) {
    std::array<std::vector<std::string>, kStatuses.size()> lists;
    for (const auto& [id, status] : statements) lists[status].push_back(id);
    std::string rows;
    for (size_t status = 0; status < lists.size(); ++status) {
      std::vector<std::string>& ids = lists[status];
      if (ids.empty()) continue;
      std::ranges::sort(
          ids, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
      absl::StrAppend(&rows, "<tr><th>", kStatuses[status].second, "<td>", ids.size(), "<td>",
                      Escaped(absl::StrJoin(ids, ", ")), "</tr>\n");
    }
    html += Section("Statements: " + Escaped(party), rows);
  }
  return html;
}

std::string SweepSummary::Html(const std::filesystem::path& folder) const {
  const std::filesystem::path start = std::filesystem::absolute(folder / ".").lexically_normal();
  const std::string body = absl::StrCat(
      "<h1>", Headline(), "</h1>\n", TableOf("Findings", failures_, start),
      TableOf("Known findings", known_, start),
      ListOf("Known, but gone or not reached", unseen_.value_or(Names())),
      TableOf("Advice", advice_, start), ListOf("Not tested", untested_.value_or(Names())),
      CountsOf("Not judged", unjudged_), ListOf("Never reached", unreached_.value_or(Names())),
      ListOf("Reached", reached_), CountsOf("Counts", counts_),
      CountsOf("Faults that struck", faults_), StatementsHtml());
  return absl::StrReplaceAll(embedded::kSummaryHtml, {{"@BODY@", body}});
}

}  // namespace dejanet
