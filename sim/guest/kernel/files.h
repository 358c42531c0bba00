// Open files. They are real, but for the guest's output, the devices of randomness and what is made
// up.

#ifndef DEJANET_SIM_GUEST_KERNEL_FILES_H_
#define DEJANET_SIM_GUEST_KERNEL_FILES_H_

#include <cstddef>

#include "dejanet/sim/guest/kernel/descriptors.h"
#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

inline bool IsReal(const Description* description) {
  return description != nullptr && description->kind() == Description::Kind::kFile;
}

void OpenStandardStreams();
void OnNewInput();
Word OpenFile(int folder, const char* path, int flags, int mode);
// These two take a call on a real file: a write of `size` bytes, and fcntl().
Word WriteFile(const Call& call, size_t size);
Word ControlFile(const Call& call);

Answer ServeFiles(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_FILES_H_
