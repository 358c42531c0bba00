#include "dejanet/scenarios/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <array>

#include "dejanet/core/base/check.h"
#include "dejanet/core/layers/openssl.h"

namespace dejanet {
namespace {

using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

const unsigned char* BytesOf(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Key KeyOf(const std::string& name) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> seed{};
  SHA256(BytesOf(name), name.size(), seed.data());
  return Key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, seed.data(), seed.size()));
}

std::string PemText(const auto& write) {
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  DEJANET_CHECK(write(out.get()) == 1);
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &text));
  return {text, size};
}

void SetName(X509_NAME* field, const std::string& name) {
  DEJANET_CHECK(X509_NAME_add_entry_by_NID(field, NID_commonName, V_ASN1_UTF8STRING, BytesOf(name),
                                           static_cast<int>(name.size()), -1, 0) == 1);
}

void SetDate(ASN1_TIME* field, std::chrono::sys_seconds date) {
  DEJANET_CHECK(ASN1_TIME_set(field, date.time_since_epoch().count()) != nullptr);
}

void MarkAsAuthority(X509* certificate) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> mark(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE"));
  DEJANET_CHECK(X509_add_ext(certificate, mark.get(), -1) == 1);
}

void SetHost(X509* certificate, const std::string& host) {
  const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  const int kind = address != nullptr ? GEN_IPADD : GEN_DNS;
  sk_GENERAL_NAME_push(names.get(),
                       a2i_GENERAL_NAME(nullptr, nullptr, nullptr, kind, host.c_str(), 0));
  DEJANET_CHECK(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0) == 1);
}

std::string Issue(const CertificateSpec& spec) {
  const Owned<X509, X509_free> owner(X509_new());
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), spec.name == spec.authority ? 1 : 2);
  SetName(X509_get_subject_name(certificate), spec.name);
  SetName(X509_get_issuer_name(certificate), spec.authority);
  SetDate(X509_getm_notBefore(certificate), spec.valid_from);
  SetDate(X509_getm_notAfter(certificate), spec.valid_until);
  if (spec.name == spec.authority) {
    MarkAsAuthority(certificate);
  } else {
    SetHost(certificate, spec.name);
  }
  DEJANET_CHECK(X509_set_pubkey(certificate, KeyOf(spec.name).get()) == 1 &&
                X509_sign(certificate, KeyOf(spec.authority).get(), nullptr) > 0);
  return PemText([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

}  // namespace

Pem TestAuthority(const std::string& name) {
  return {name, Issue({.name = name, .authority = name})};
}

TlsCredentials TestCredentials(const CertificateSpec& spec) {
  const std::string key = PemText([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, KeyOf(spec.name).get(), nullptr, nullptr, 0, nullptr,
                                    nullptr);
  });
  return {{spec.name + ".crt", Issue(spec)}, {spec.name + ".key", key}, TestAuthority()};
}

}  // namespace dejanet
