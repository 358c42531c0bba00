// One page for a whole sweep, made from what `run --json` printed for each of its shards.

#ifndef DEJANET_HARNESS_REPORT_SUMMARY_H_
#define DEJANET_HARNESS_REPORT_SUMMARY_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"

namespace dejanet {

class SweepSummary {
 public:
  // The paths in `json` start from `folder`. After an error the summary is of no use.
  absl::Status Add(const std::string& json, const std::filesystem::path& folder);

  bool failed() const { return !failures_.empty(); }
  bool has_verdict() const {
    return failed() || (complete_ && untested_.value_or(Names()).empty());
  }
  // Such as "FAILED: 2 findings in 4,000 seeds".
  std::string Headline() const;
  // A line for each failure.
  std::string Text() const;
  // Its links start from `folder`.
  std::string Html(const std::filesystem::path& folder) const;

 private:
  // The shortest run of one finding, and how many had it.
  struct Row {
    uint64_t count = 0;
    uint64_t steps = 0;
    std::string level;
    std::string statements;
    std::string detail;
    std::filesystem::path run;  // Its page, or else its replay file.
  };
  using Rows = std::map<std::string, Row>;
  using Names = std::set<std::string>;
  using Counts = std::map<std::string, uint64_t>;
  // The statements of a standard that bind one kind of party, each with its place in kStatuses.
  using Statements = std::map<std::string, size_t>;

  static std::string TableOf(const char* title, const Rows& rows,
                             const std::filesystem::path& folder);
  std::string StatementsHtml() const;

  Names hashes_;
  uint64_t seeds_ = 0;
  bool complete_ = true;
  Rows failures_;
  Rows known_;
  Rows advice_;
  Counts counts_;
  Counts faults_;
  Counts unjudged_;
  Names reached_;
  std::map<std::string, Statements> statements_;
  // Each has what every shard so far has listed.
  std::optional<Names> unreached_;
  std::optional<Names> unseen_;
  std::optional<Names> untested_;
};

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REPORT_SUMMARY_H_
