// For functions that take the place of a library's.

#ifndef DEJANET_SIM_GUEST_PRELOAD_REPLACE_H_
#define DEJANET_SIM_GUEST_PRELOAD_REPLACE_H_

#include <dlfcn.h>

// The guest's calls of the function with this name come here.
#define DEJANET_REPLACEMENT extern "C" [[gnu::visibility("default")]]

// The library's own function of this name.
#define DEJANET_ORIGINAL(name)                                            \
  ([] {                                                                   \
    static constinit void* address = nullptr;                             \
    if (address == nullptr) address = dejanet::shim::FindOriginal(#name); \
    return reinterpret_cast<decltype(&(name))>(address);                  \
  }())

namespace dejanet::shim {

// A library that the program loaded later, for itself alone, is not among those that come next.
inline void* FindOriginal(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  return dlsym(dlopen("libssl.so.3", RTLD_LAZY | RTLD_NOLOAD), name);
}

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_PRELOAD_REPLACE_H_
