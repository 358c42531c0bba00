// Maps an ELF program and its dynamic loader beside the shim, as exec would have mapped them alone.

#ifndef DEJANET_SIM_GUEST_SHIM_LOADER_H_
#define DEJANET_SIM_GUEST_SHIM_LOADER_H_

#include <elf.h>

#include <cstdint>
#include <string>

namespace dejanet::shim {

// Makes the auxiliary vector the program's, and gives the address to start at.
uint64_t Load(const std::string& path, Elf64_auxv_t* facts);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_LOADER_H_
