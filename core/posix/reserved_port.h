// A free loopback port for a server that another process is about to start.

#ifndef DEJANET_CORE_POSIX_RESERVED_PORT_H_
#define DEJANET_CORE_POSIX_RESERVED_PORT_H_

#include "dejanet/core/posix/descriptor.h"
#include "dejanet/core/posix/socket_address.h"

namespace dejanet {

// Sets `address` to one. The socket stays bound to it without listening, so the kernel gives the
// port to nobody else, yet a server with SO_REUSEADDR can listen there. On failure the socket is
// not valid, and errno says why.
Descriptor ReserveLoopbackPort(SocketAddress& address);

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_RESERVED_PORT_H_
