// Makes a failed write to std::cout or std::cerr an error, where C++ would pass over it in silence.

#ifndef DEJANET_CLI_STANDARD_STREAMS_H_
#define DEJANET_CLI_STANDARD_STREAMS_H_

#include "dejanet/cli/commands.h"

namespace dejanet::cli {

// Call it before anything is printed. From then on a broken pipe, or a limit on the size of files,
// fails a write and does not kill the process.
void WatchStandardStreams();

// Flushes them. Returns `exit` if all was written, and else says why not.
Exit FinishStandardStreams(Exit exit);

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_STANDARD_STREAMS_H_
