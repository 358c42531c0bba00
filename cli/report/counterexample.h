// What the model checker found, as text and as a replay file.

#ifndef DEJANET_CLI_REPORT_COUNTEREXAMPLE_H_
#define DEJANET_CLI_REPORT_COUNTEREXAMPLE_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "cli/report/terminal.h"
#include "model/explore/result.h"
#include "model/explore/walk.h"
#include "sim/drivers/replay_file.h"

namespace dejanet {

// The numbered steps, each with what it changed.
std::string PathText(const explore::Path& path, const Palette& palette);
// The path, and then the rule and how it was broken.
std::string CounterexampleText(const explore::Counterexample& found, const Palette& palette);
// The counts, and how far they can be trusted.
std::string SearchText(const explore::Result& result);
// "time", say, or empty.
std::string LimitName(explore::Limit limit);

// The steps, and what each changed, as a page.
std::string ReplayedHtml(const explore::Replayed& replayed, const std::string& model);

// `subject` names the model, its parameters and any test. Returns the file's path.
absl::StatusOr<std::string> SaveCounterexample(const explore::Counterexample& found,
                                               ReplayFile subject,
                                               const std::filesystem::path& folder);
absl::StatusOr<explore::Replayed> ReplayModel(const explore::AnyModel& model,
                                              const ModelReplay& replay,
                                              const explore::Walk::Observer& observer = {});
std::string ReplayedText(const explore::Replayed& replayed, const Palette& palette);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_COUNTEREXAMPLE_H_
