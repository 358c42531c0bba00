// What a guest's own ELF files say about its memory. The process must be there, and at rest.

#ifndef DEJANET_SIM_GUEST_SYMBOLS_H_
#define DEJANET_SIM_GUEST_SYMBOLS_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "dejanet/os/stack_frame.h"
#include "dejanet/sim/guest/mailbox.h"

namespace dejanet::guest {

std::vector<process::StackFrame> Backtrace(pid_t process, const Registers& registers);
// As in "Parse, from Serve, from main", or empty.
std::string StackText(std::span<const process::StackFrame> stack);
// By path, how far each program or library lies from the addresses in its file.
std::map<std::string, uint64_t> MappedPrograms(pid_t process);

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_SYMBOLS_H_
