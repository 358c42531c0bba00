// A guided search's corpus as a folder of recordings, which lasts between runs and shards.

#ifndef DEJANET_HARNESS_CORPUS_H_
#define DEJANET_HARNESS_CORPUS_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "dejanet/sim/drivers/guide.h"

namespace dejanet {

// The guide begins with the folder's recordings, and adds those that it keeps. The first failure
// to do that goes into `saved`, which must outlive it. With no folder, nothing lasts.
absl::StatusOr<std::unique_ptr<Guide>> GuideWithCorpus(const std::filesystem::path& folder,
                                                       absl::Status& saved);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_CORPUS_H_
