// Files are real, but for the guest's output and the devices of randomness.

#ifndef DEJANET_SIM_GUEST_SHIM_FILES_H_
#define DEJANET_SIM_GUEST_SHIM_FILES_H_

#include <cstddef>
#include <span>

#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {

void OpenStandardStreams();
Word OpenFile(int folder, const char* path, int flags, int mode);
// Gives the guest's own folder the same name in every run.
Word GetWorkingFolder(char* out, size_t size);

Word FillRandom(std::span<char> out);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_FILES_H_
