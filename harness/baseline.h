// A baseline lists the findings that a team knows of, one to a line. docs/findings.md has more.

#ifndef DEJANET_HARNESS_BASELINE_H_
#define DEJANET_HARNESS_BASELINE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/harness/search.h"

namespace dejanet {

class Baseline {
 public:
  // With no path it is empty. If it `may_be_new`, a file that does not exist counts as empty.
  static absl::StatusOr<Baseline> Read(const std::string& path, bool may_be_new);

  const FindingSet& findings() const { return findings_; }
  // Those that no run had.
  std::vector<std::string> Unseen(const SweepResult& runs) const;
  // Adds the search's findings to the file, and keeps all that it had.
  absl::Status Extend(const SearchOutcome& outcome) const;

 private:
  std::string path_;
  std::string text_;
  FindingSet findings_;
};

// The known findings with their counts, and those that were not seen.
std::string BaselineText(const Baseline& baseline, const SweepResult& runs);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_BASELINE_H_
