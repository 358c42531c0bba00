// The whole `dejanet` command line, for a program that adds a protocol of its own. See
// docs/protocols.md.

#ifndef DEJANET_CLI_MAIN_H_
#define DEJANET_CLI_MAIN_H_

#include "dejanet/harness/registry.h"

namespace dejanet {

// Call it once, from main(), and return its result.
int Main(int argc, char** argv, Registry registry = {});

}  // namespace dejanet

#endif  // DEJANET_CLI_MAIN_H_
