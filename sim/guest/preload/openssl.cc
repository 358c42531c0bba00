// For a guest that uses OpenSSL: the monitors get the plaintext, and the seed gives the randomness.

// NOLINTNEXTLINE(readability-identifier-naming): the older interface alone reaches every caller.
#define OPENSSL_SUPPRESS_DEPRECATED

#include <openssl/rand.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "dejanet/sim/guest/mailbox.h"
#include "dejanet/sim/guest/preload/replace.h"
#include "dejanet/sim/guest/shim/entry.h"

namespace dejanet::shim {
namespace {

using guest::Tap;

// By socket: plaintext that was reported, but that the guest has to offer again.
std::array<size_t, guest::kMostSockets> reported_ahead;
std::array<bool, guest::kMostSockets> tapped;

int DrawBytes(unsigned char* out, int size) {
  Real(SYS_getrandom, out, size);
  return 1;
}

// OpenSSL's own generator mixes in the CPU's randomness and its cycle counter.
void ReplaceGenerator() {
  static constexpr RAND_METHOD kSeeded{
      .bytes = DrawBytes, .pseudorand = DrawBytes, .status = [] { return 1; }};
  static constinit bool replaced = false;
  if (!std::exchange(replaced, true)) DEJANET_ORIGINAL(RAND_set_rand_method)(&kSeeded);
}

// Negative if it does not work on a socket of its own, and so cannot be tapped.
int SocketOf(const SSL* ssl) {
  return static_cast<int>(Enter(Call(kFindConnection, DEJANET_ORIGINAL(SSL_get_fd)(ssl))));
}

void Report(int socket, Tap tap, const void* bytes = nullptr, size_t size = 0) {
  Enter(Call(kReportTap, socket, tap, bytes, size));
}

void StartTap(const SSL* ssl) {
  const int socket = SocketOf(ssl);
  if (socket < 0) return;
  tapped[socket] = true;
  reported_ahead[socket] = 0;
  Report(socket, Tap::kStart);
}

bool IsTapped(int socket) { return socket >= 0 && tapped[socket]; }

void AfterRead(const SSL* ssl, const void* bytes, size_t count) {
  const int socket = SocketOf(ssl);
  if (!IsTapped(socket)) return;
  if (count > 0) return Report(socket, Tap::kRead, bytes, count);
  const int error = DEJANET_ORIGINAL(SSL_get_error)(ssl, 0);
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) Report(socket, Tap::kEnd);
}

// The peer may read the first records of a write that is still blocked, so all of it is reported
// as soon as any has been offered to the socket.
void AfterWrite(const SSL* ssl, const void* bytes, size_t offered, size_t taken) {
  const int socket = SocketOf(ssl);
  if (!IsTapped(socket)) return;
  const bool blocked = taken == 0 && DEJANET_ORIGINAL(SSL_want)(ssl) == SSL_WRITING &&
                       DEJANET_ORIGINAL(SSL_is_init_finished)(ssl) != 0;
  size_t& ahead = reported_ahead[socket];
  if (const size_t under_way = blocked ? offered : taken; under_way > ahead) {
    Report(socket, Tap::kWrite, static_cast<const char*>(bytes) + ahead, under_way - ahead);
    ahead = under_way;
  }
  ahead -= taken;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

DEJANET_REPLACEMENT int RAND_bytes(unsigned char* out, int size) { return DrawBytes(out, size); }

DEJANET_REPLACEMENT SSL_CTX* SSL_CTX_new(const SSL_METHOD* method) {
  ReplaceGenerator();
  return DEJANET_ORIGINAL(SSL_CTX_new)(method);
}

DEJANET_REPLACEMENT SSL_CTX* SSL_CTX_new_ex(OSSL_LIB_CTX* library, const char* properties,
                                            const SSL_METHOD* method) {
  ReplaceGenerator();
  return DEJANET_ORIGINAL(SSL_CTX_new_ex)(library, properties, method);
}

DEJANET_REPLACEMENT int SSL_set_fd(SSL* ssl, int descriptor) {
  const int result = DEJANET_ORIGINAL(SSL_set_fd)(ssl, descriptor);
  StartTap(ssl);
  return result;
}

DEJANET_REPLACEMENT void SSL_set_bio(SSL* ssl, BIO* reading, BIO* writing) {
  DEJANET_ORIGINAL(SSL_set_bio)(ssl, reading, writing);
  StartTap(ssl);
}

DEJANET_REPLACEMENT int SSL_read(SSL* ssl, void* out, int size) {
  const int count = DEJANET_ORIGINAL(SSL_read)(ssl, out, size);
  if (size > 0) AfterRead(ssl, out, std::max(count, 0));
  return count;
}

DEJANET_REPLACEMENT int SSL_read_ex(SSL* ssl, void* out, size_t size, size_t* count) {
  const int result = DEJANET_ORIGINAL(SSL_read_ex)(ssl, out, size, count);
  if (size > 0) AfterRead(ssl, out, result == 1 ? *count : 0);
  return result;
}

DEJANET_REPLACEMENT int SSL_write(SSL* ssl, const void* bytes, int size) {
  const int count = DEJANET_ORIGINAL(SSL_write)(ssl, bytes, size);
  AfterWrite(ssl, bytes, std::max(size, 0), std::max(count, 0));
  return count;
}

DEJANET_REPLACEMENT int SSL_write_ex(SSL* ssl, const void* bytes, size_t size, size_t* count) {
  const int result = DEJANET_ORIGINAL(SSL_write_ex)(ssl, bytes, size, count);
  AfterWrite(ssl, bytes, size, result == 1 ? *count : 0);
  return result;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace dejanet::shim
