// Ed25519 certificates for tests, made in memory and the same every time. Each key follows from a
// name, so anyone can work it out: never use one outside a test.
//
//   TlsContext::ForServer(TestCredentials({.name = "broker"}));
//   TlsContext::ForClient({.authorities = TestAuthority()});

#ifndef DEJANET_SCENARIOS_CERTIFICATES_H_
#define DEJANET_SCENARIOS_CERTIFICATES_H_

#include <chrono>
#include <compare>
#include <string>

#include "dejanet/core/layers/tls_context.h"

namespace dejanet {

inline constexpr char kTestAuthority[] = "dejanet test authority";

struct CertificateSpec {
  std::string name;  // A host name or an IP address.
  std::string authority = kTestAuthority;
  // A simulated wall clock starts on 2030-01-01.
  std::chrono::sys_days valid_from{};
  std::chrono::sys_days valid_until = std::chrono::year{9999} / 12 / 31;

  auto operator<=>(const CertificateSpec&) const = default;
};

Pem TestAuthority(const std::string& name = kTestAuthority);
// They trust TestAuthority(), whoever signed the certificate.
TlsCredentials TestCredentials(const CertificateSpec& spec);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_CERTIFICATES_H_
