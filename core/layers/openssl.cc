#include "dejanet/core/layers/openssl.h"

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/provider.h>
#include <openssl/rand.h>

#include <array>
#include <utility>

#include "dejanet/core/base/check.h"

namespace dejanet {
namespace {

constexpr char kName[] = "dejanet-port";
constexpr unsigned kStrengthInBits = 256;
constexpr size_t kLargestRequest = 1 << 16;

thread_local Port* current_port = nullptr;

// A provider with one algorithm: a generator that has no state of its own.

void* NewGenerator(void* provider, void* /*parent*/, const OSSL_DISPATCH* /*parent_calls*/) {
  return provider;
}

void FreeGenerator(void* /*generator*/) {}

int Succeed(void* /*generator*/) { return 1; }

int Instantiate(void* /*generator*/, unsigned /*strength*/, int /*prediction_resistance*/,
                const unsigned char* /*personalization*/, size_t /*size*/,
                const OSSL_PARAM* /*parameters*/) {
  return 1;
}

int Generate(void* /*generator*/, unsigned char* out, size_t size, unsigned strength,
             int /*prediction_resistance*/, const unsigned char* /*extra*/, size_t /*extra_size*/) {
  if (current_port == nullptr) return RAND_priv_bytes_ex(nullptr, out, size, strength);
  current_port->FillRandom({reinterpret_cast<char*>(out), size});
  return 1;
}

int GetParameters(void* /*generator*/, OSSL_PARAM* wanted) {
  if (OSSL_PARAM* state = OSSL_PARAM_locate(wanted, OSSL_RAND_PARAM_STATE)) {
    OSSL_PARAM_set_int(state, EVP_RAND_STATE_READY);
  }
  if (OSSL_PARAM* strength = OSSL_PARAM_locate(wanted, OSSL_RAND_PARAM_STRENGTH)) {
    OSSL_PARAM_set_uint(strength, kStrengthInBits);
  }
  if (OSSL_PARAM* largest = OSSL_PARAM_locate(wanted, OSSL_RAND_PARAM_MAX_REQUEST)) {
    OSSL_PARAM_set_size_t(largest, kLargestRequest);
  }
  return 1;
}

OSSL_DISPATCH Entry(int id, auto* function) { return {id, reinterpret_cast<void (*)()>(function)}; }

const OSSL_ALGORITHM* QueryOperation(void* /*provider*/, int operation, int* no_cache) {
  static const std::array kGenerator = {Entry(OSSL_FUNC_RAND_NEWCTX, NewGenerator),
                                        Entry(OSSL_FUNC_RAND_FREECTX, FreeGenerator),
                                        Entry(OSSL_FUNC_RAND_INSTANTIATE, Instantiate),
                                        Entry(OSSL_FUNC_RAND_UNINSTANTIATE, Succeed),
                                        Entry(OSSL_FUNC_RAND_GENERATE, Generate),
                                        Entry(OSSL_FUNC_RAND_ENABLE_LOCKING, Succeed),
                                        Entry(OSSL_FUNC_RAND_GET_CTX_PARAMS, GetParameters),
                                        OSSL_DISPATCH{}};
  static const std::array kAlgorithms = {
      OSSL_ALGORITHM{kName, "provider=dejanet-port", kGenerator.data(), nullptr}, OSSL_ALGORITHM{}};
  *no_cache = 0;
  return operation == OSSL_OP_RAND ? kAlgorithms.data() : nullptr;
}

int InitProvider(const OSSL_CORE_HANDLE* /*core*/, const OSSL_DISPATCH* /*core_calls*/,
                 const OSSL_DISPATCH** calls, void** provider) {
  static std::array table = {Entry(OSSL_FUNC_PROVIDER_QUERY_OPERATION, QueryOperation),
                             OSSL_DISPATCH{}};
  *calls = table.data();
  *provider = &table;  // Anything but null.
  return 1;
}

}  // namespace

OSSL_LIB_CTX* PortLibraryContext() {
  static OSSL_LIB_CTX* const kContext = [] {
    OSSL_LIB_CTX* context = OSSL_LIB_CTX_new();
    DEJANET_CHECK(context != nullptr && OSSL_PROVIDER_load(context, "default") != nullptr &&
                  OSSL_PROVIDER_add_builtin(context, kName, InitProvider) == 1 &&
                  OSSL_PROVIDER_load(context, kName) != nullptr &&
                  RAND_set_DRBG_type(context, kName, nullptr, nullptr, nullptr) == 1);
    return context;
  }();
  return kContext;
}

EntropyScope::EntropyScope(Port& port) : outer_(std::exchange(current_port, &port)) {}

EntropyScope::~EntropyScope() { current_port = outer_; }

std::string TakeOpenSslError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown cause";
}

}  // namespace dejanet
