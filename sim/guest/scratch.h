// The one temporary folder of this process. A janitor process removes it when this one and all its
// guests have ended, however they end.

#ifndef DEJANET_SIM_GUEST_SCRATCH_H_
#define DEJANET_SIM_GUEST_SCRATCH_H_

#include <filesystem>

#include "absl/status/statusor.h"

namespace dejanet::guest {

class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  absl::StatusOr<std::filesystem::path> NewFolder();
  // The janitor waits until nobody holds this descriptor.
  int lifeline() const { return lifeline_; }

 private:
  absl::Status status_;
  std::filesystem::path root_;
  int folders_ = 0;
  int lifeline_ = -1;
  int janitor_ = 0;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_SCRATCH_H_
