// OpenSSL as core/ uses it: owning pointers, and a library context whose randomness is the port's.

#ifndef DEJANET_CORE_LAYERS_OPENSSL_H_
#define DEJANET_CORE_LAYERS_OPENSSL_H_

#include <openssl/types.h>

#include <memory>
#include <string>

#include "dejanet/core/port/port.h"

namespace dejanet {

template <auto Free>
struct CallToFree {
  void operator()(auto* object) const { Free(object); }
};

// For example Owned<X509, X509_free>.
template <class T, auto Free>
using Owned = std::unique_ptr<T, CallToFree<Free>>;

// The rest of the process keeps OpenSSL's default context and its generator.
OSSL_LIB_CTX* PortLibraryContext();

// While one lives, that context draws this thread's random bytes from `port`. At other times it
// draws from OpenSSL's own generator.
class EntropyScope {
 public:
  explicit EntropyScope(Port& port);
  EntropyScope(const EntropyScope&) = delete;
  EntropyScope& operator=(const EntropyScope&) = delete;
  ~EntropyScope();

 private:
  Port* outer_;
};

// The first cause in this thread's error queue, which it empties.
std::string TakeOpenSslError();

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_OPENSSL_H_
