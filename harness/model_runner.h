// Searches a model, and saves and replays its counterexamples. The isolated forms use another
// process, so that a crash or hang in the code under test is a counterexample like any other. Its
// path ends in the state that could not be examined.

#ifndef DEJANET_HARNESS_MODEL_RUNNER_H_
#define DEJANET_HARNESS_MODEL_RUNNER_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "dejanet/core/base/time.h"
#include "dejanet/model/explore/any_model.h"
#include "dejanet/model/explore/result.h"
#include "dejanet/model/explore/walk.h"
#include "dejanet/sim/drivers/isolated.h"
#include "dejanet/sim/drivers/replay_file.h"

namespace dejanet {

// `subject` names the model, its parameters and any test. Returns the file's path.
absl::StatusOr<std::string> SaveCounterexample(const explore::Counterexample& found,
                                               ReplayFile subject,
                                               const std::filesystem::path& folder);
absl::StatusOr<explore::Replayed> ReplayModel(const explore::AnyModel& model,
                                              const ModelReplay& replay,
                                              const explore::Walk::Observer& observer = {});

// As explore::Search(), but `options.proceed` is called only every few hundredths of a second. An
// error means that the options do not suit the model, that the model is not deterministic, or
// that memory ran out.
absl::StatusOr<explore::Result> SearchIsolated(const explore::AnyModel& model,
                                               const explore::Options& options,
                                               Duration hang_limit = kHangLimit);

// As ReplayModel().
absl::StatusOr<explore::Replayed> ReplayIsolated(const explore::AnyModel& model,
                                                 const ModelReplay& replay,
                                                 Duration hang_limit = kHangLimit);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_MODEL_RUNNER_H_
