#include "dejanet/core/layers/tls_context.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "dejanet/core/base/check.h"
#include "dejanet/core/layers/openssl.h"

namespace dejanet {
namespace {

using Certificate = Owned<X509, X509_free>;

// Spelled out so that the host's openssl.cnf cannot change a simulated run. All are AEAD with
// forward secrecy.
constexpr char kTls12Ciphers[] = "ECDHE+AESGCM:ECDHE+CHACHA20";
constexpr char kTls13Ciphers[] =
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
constexpr char kGroups[] = "X25519:P-256:P-384:P-521";
constexpr int kSecurityLevel = 2;  // 112 bits: no RSA under 2048 bits, and no SHA-1.

absl::Status Problem(const Pem& pem, const std::string& cause) {
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat(pem.name, ": ", cause));
}

Owned<BIO, BIO_free> Open(const Pem& pem) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.text.data(), static_cast<int>(pem.text.size())));
}

// OpenSSL would otherwise ask at the terminal.
int NoPassphrase(char* /*out*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

absl::StatusOr<std::vector<Certificate>> ReadCertificates(const Pem& pem) {
  const auto input = Open(pem);
  std::vector<Certificate> certificates;
  while (true) {
    X509* next = X509_new_ex(PortLibraryContext(), nullptr);
    const bool read = PEM_read_bio_X509(input.get(), &next, NoPassphrase, nullptr) != nullptr;
    Certificate owned(next);
    if (!read) break;
    certificates.push_back(std::move(owned));
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Problem(pem, absl::StrCat("certificate ", certificates.size() + 1,
                                     " is damaged: ", TakeOpenSslError()));
  }
  if (certificates.empty()) return Problem(pem, "it holds no certificate in PEM form");
  ERR_clear_error();
  return certificates;
}

absl::Status UseIdentity(SSL_CTX* context, const TlsCredentials& credentials) {
  const auto& [certificate, key, authorities] = credentials;
  if (certificate.name.empty()) return Problem(key, "a key needs its certificate");
  if (key.name.empty()) return Problem(certificate, "a certificate needs its key");
  const auto chain = ReadCertificates(certificate);
  if (!chain.ok()) return chain.status();
  for (const Certificate& link : *chain) {
    const bool used = link == chain->front() ? SSL_CTX_use_certificate(context, link.get()) == 1
                                             : SSL_CTX_add1_chain_cert(context, link.get()) == 1;
    if (!used) return Problem(certificate, TakeOpenSslError());
  }
  const Owned<EVP_PKEY, EVP_PKEY_free> secret(PEM_read_bio_PrivateKey_ex(
      Open(key).get(), nullptr, NoPassphrase, nullptr, PortLibraryContext(), nullptr));
  if (secret == nullptr) {
    return Problem(key, absl::StrContains(key.text, "ENCRYPTED")
                            ? "the key is encrypted; `openssl pkey` writes it without a passphrase"
                            : "it holds no private key in PEM form");
  }
  if (X509_check_private_key(chain->front().get(), secret.get()) != 1) {
    return Problem(key, "this is not the key of " + certificate.name);
  }
  if (SSL_CTX_use_PrivateKey(context, secret.get()) != 1) return Problem(key, TakeOpenSslError());
  return absl::OkStatus();
}

absl::Status Trust(SSL_CTX* context, const Pem& authorities) {
  const auto certificates = ReadCertificates(authorities);
  if (!certificates.ok()) return certificates.status();
  for (const Certificate& certificate : *certificates) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get()) != 1) {
      return Problem(authorities, TakeOpenSslError());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<SSL_CTX>> MakeContext(const TlsCredentials& credentials,
                                                     int verify_mode) {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new_ex(PortLibraryContext(), nullptr, TLS_method()),
                                 SSL_CTX_free);
  SSL_CTX* context = owner.get();
  DEJANET_CHECK(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
                SSL_CTX_set_cipher_list(context, kTls12Ciphers) == 1 &&
                SSL_CTX_set_ciphersuites(context, kTls13Ciphers) == 1 &&
                SSL_CTX_set1_groups_list(context, kGroups) == 1);
  SSL_CTX_set_security_level(context, kSecurityLevel);
  SSL_CTX_set_verify(context, verify_mode, nullptr);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // Resumption would read the host's clock, and tie each connection to those before it.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);

  absl::Status status;
  if (!credentials.certificate.name.empty() || !credentials.key.name.empty()) {
    status = UseIdentity(context, credentials);
  }
  if (status.ok() && !credentials.authorities.name.empty()) {
    status = Trust(context, credentials.authorities);
  }
  if (!status.ok()) return status;
  return owner;
}

}  // namespace

absl::StatusOr<TlsContext> TlsContext::ForServer(const TlsCredentials& credentials,
                                                 bool require_certificate) {
  if (credentials.certificate.name.empty()) {
    return absl::InvalidArgumentError("a TLS server needs a certificate and its key");
  }
  if (require_certificate && credentials.authorities.name.empty()) {
    return absl::InvalidArgumentError("require_certificate needs a cafile");
  }
  const auto context = MakeContext(
      credentials,
      require_certificate ? SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT : SSL_VERIFY_NONE);
  if (!context.ok()) return context.status();
  return TlsContext(*context);
}

absl::StatusOr<TlsContext> TlsContext::ForClient(const TlsCredentials& credentials) {
  if (credentials.authorities.name.empty()) {
    return absl::InvalidArgumentError("a TLS client needs authorities to trust");
  }
  const auto context = MakeContext(credentials, SSL_VERIFY_PEER);
  if (!context.ok()) return context.status();
  return TlsContext(*context);
}

}  // namespace dejanet
