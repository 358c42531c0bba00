// What lwIP asks of a port.

#ifndef DEJANET_EXAMPLES_LWIP_ARCH_CC_H_
#define DEJANET_EXAMPLES_LWIP_ARCH_CC_H_

#include <stdint.h>

uint32_t Random(void);
__attribute__((noreturn)) void Panic(const char* message);

#define LWIP_NO_CTYPE_H 1
#define LWIP_RAND() Random()
#define LWIP_PLATFORM_ASSERT(message) Panic(message)
#define LWIP_PLATFORM_DIAG(arguments)

#endif  // DEJANET_EXAMPLES_LWIP_ARCH_CC_H_
