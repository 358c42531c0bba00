// Where each program of a guest starts: the shim is the file that the host's kernel runs, and it
// loads the program itself. So a static program is taken over just as a dynamic one is.

#include <elf.h>
#include <sys/prctl.h>

#include <cstdint>
#include <utility>

#include "dejanet/sim/guest/shim/context.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/loader.h"
#include "dejanet/sim/guest/shim/model.h"
#include "dejanet/sim/guest/shim/state.h"
#include "dejanet/sim/guest/shim/traps.h"

namespace dejanet::shim {

// The program gets the stack as the shim did.
asm(R"(
  .pushsection .text
  .globl dejanet_start
dejanet_start:
  mov %rsp, %rdi
  call dejanet_begin
  xor %edx, %edx
  jmp *%rax
  .popsection
)");

// Gives the address at which the program starts.
extern "C" uint64_t dejanet_begin(uint64_t* stack) {
  char** arguments = reinterpret_cast<char**>(stack + 1);
  char** environment = arguments + *stack + 1;
  char** facts = environment;
  while (*facts++ != nullptr) {
  }
  MapMailbox();
  if (std::exchange(Header().started, true)) {
    JoinState(IsOnlyProcess);
  } else {
    Header().running = static_cast<int>(Real(SYS_getpid));
    running = NewContext(*new RealProcess{.id = Header().running});
    // Huge pages would make the memory that it uses depend on the host.
    Real(SYS_prctl, PR_SET_THP_DISABLE, 1);
    BelongToSimulator();
    InstallFilter();
    Boot(TheMailbox().requests, arguments, environment);
  }
  running->thread_pointer = 0;
  running->rescue = nullptr;
  running->process->latest = nullptr;
  Arrive();
  InstallHandlers();
  return Load(BeginProgram(), reinterpret_cast<Elf64_auxv_t*>(facts));
}

}  // namespace dejanet::shim
