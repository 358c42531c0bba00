// Searches and replays a model in another process, so that a crash or hang in the code under test
// is a counterexample like any other. Its path ends in the state that could not be examined.

#ifndef DEJANET_CLI_REPORT_ISOLATED_MODEL_H_
#define DEJANET_CLI_REPORT_ISOLATED_MODEL_H_

#include "absl/status/statusor.h"
#include "core/base/time.h"
#include "model/explore/any_model.h"
#include "model/explore/result.h"
#include "model/explore/walk.h"
#include "sim/drivers/isolated.h"
#include "sim/drivers/replay_file.h"

namespace dejanet {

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

#endif  // DEJANET_CLI_REPORT_ISOLATED_MODEL_H_
