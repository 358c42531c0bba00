// Gives each node its own copy of the static variables of C code, as each device has its own RAM.
// They are found in the symbol table. One becomes a node's own once a task that uses dejanet.h has
// changed it, and a reboot gives it back the value that it had before.

#ifndef DEJANET_SIM_C_STATICS_H_
#define DEJANET_SIM_C_STATICS_H_

namespace dejanet::internal {

// Call it before the first task runs. Returns true, so that it can initialise a constant.
bool KeepStaticsApart();

}  // namespace dejanet::internal

#endif  // DEJANET_SIM_C_STATICS_H_
