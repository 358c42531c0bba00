// The four ways to carry MQTT, with a certificate made for the occasion.

#ifndef DEJANET_TESTS_INTEROP_CARRIER_H_
#define DEJANET_TESTS_INTEROP_CARRIER_H_

#include <string>

#include "dejanet/core/layers/layers.h"
#include "dejanet/scenarios/disk_files.h"
#include "gtest/gtest.h"
#include "tests/interop/process.h"

namespace dejanet::interop {

inline constexpr char kAnonymous[] = "allow_anonymous true\n";

// Self-signed, for 127.0.0.1.
struct Certificate {
  Certificate() {
    OutputOf({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
              "-nodes", "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1", "-out",
              file, "-keyout", key});
  }

  Folder folder;
  std::string file = folder.Path("certificate.pem");
  std::string key = folder.Path("key.pem");
};

inline const Certificate& TheCertificate() {
  static const Certificate certificate;
  return certificate;
}

struct Carrier {
  bool tls = false;
  bool websocket = false;

  // As the scheme of a URL.
  std::string name() const { return websocket ? (tls ? "wss" : "ws") : (tls ? "ssl" : "tcp"); }

  // For the listener, in either broker.
  std::string Options() const {
    std::string protocol = websocket ? "protocol websockets\n" : "";
    if (!tls) return protocol;
    return protocol + "certfile " + TheCertificate().file + "\nkeyfile " + TheCertificate().key +
           "\n";
  }

  mqtt::ClientLayers Layers(uint16_t port) const {
    return mqtt::ClientLayers::Load({.host = "127.0.0.1",
                                     .port = port,
                                     .tls = tls,
                                     .cafile = tls ? TheCertificate().file : "",
                                     .websocket = websocket},
                                    ReadTextFile)
        .value();
  }

  friend void PrintTo(const Carrier& carrier, std::ostream* out) { *out << carrier.name(); }
};

inline auto EveryCarrier() {
  return testing::Values(Carrier{}, Carrier{.tls = true}, Carrier{.websocket = true},
                         Carrier{.tls = true, .websocket = true});
}

}  // namespace dejanet::interop

#endif  // DEJANET_TESTS_INTEROP_CARRIER_H_
