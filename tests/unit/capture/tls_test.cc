// Captures of what OpenSSL sends, opened with the key log that it writes.

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/layers/openssl.h"
#include "dejanet/scenarios/certificates.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/unit/capture/wire.h"

namespace dejanet::capture {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class TlsSession {
 public:
  explicit TlsSession(const char* suite) {
    const TlsCredentials credentials = TestCredentials({.name = "hub"});
    const std::string both = credentials.certificate.text + credentials.key.text;
    const Owned<BIO, BIO_free> pem(BIO_new_mem_buf(both.data(), static_cast<int>(both.size())));
    const Owned<X509, X509_free> certificate(PEM_read_bio_X509(pem.get(), {}, {}, {}));
    const Owned<EVP_PKEY, EVP_PKEY_free> key(PEM_read_bio_PrivateKey(pem.get(), {}, {}, {}));
    const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_method()));
    SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1);
    if (std::string_view(suite).starts_with("TLS_")) {
      SSL_CTX_set_ciphersuites(context.get(), suite);
    } else {
      SSL_CTX_set_max_proto_version(context.get(), TLS1_2_VERSION);
      SSL_CTX_set_cipher_list(context.get(), suite);
    }
    SSL_CTX_set_keylog_callback(context.get(), [](const SSL* ssl, const char* line) {
      static_cast<std::string*>(SSL_get_app_data(ssl))->append(line).append("\r\n");
    });
    for (auto* end : {&client_, &broker_}) {
      end->reset(SSL_new(context.get()));
      SSL_set_app_data(end->get(), &key_log_);
      SSL_set_bio(end->get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    }
    SSL_set_connect_state(client_.get());
    SSL_set_accept_state(broker_.get());
    for (const bool client : {true, false, true, false, true}) {
      SSL_do_handshake(End(client));
      Carry(client);
    }
  }

  // In TLS 1.3, each end changes its keys before each turn.
  std::vector<Frame> Encrypt(const std::vector<Turn>& talk) {
    for (const auto& [client, bytes] : talk) {
      if (SSL_version(End(client)) == TLS1_3_VERSION) {
        EXPECT_EQ(SSL_key_update(End(client), SSL_KEY_UPDATE_NOT_REQUESTED), 1);
      }
      EXPECT_GT(SSL_write(End(client), bytes.data(), static_cast<int>(bytes.size())), 0);
      Carry(client);
    }
    return FramesOf(turns_);
  }

  const std::string& key_log() const { return key_log_; }

 private:
  SSL* End(bool client) const { return client ? client_.get() : broker_.get(); }

  void Carry(bool from_client) {
    BIO* out = SSL_get_wbio(End(from_client));
    std::string bytes(BIO_ctrl_pending(out), '\0');
    if (BIO_read(out, bytes.data(), static_cast<int>(bytes.size())) <= 0) return;
    BIO_write(SSL_get_rbio(End(!from_client)), bytes.data(), static_cast<int>(bytes.size()));
    turns_.push_back({from_client, bytes});
  }

  std::string key_log_;
  Owned<SSL, SSL_free> client_;
  Owned<SSL, SSL_free> broker_;
  std::vector<Turn> turns_;
};

constexpr Format kOverTls{.port = 8883};

TEST(CaptureOfTls, IsJudgedWithAKeyLog) {
  for (const char* suite : {"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384",
                            "TLS_CHACHA20_POLY1305_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256",
                            "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305"}) {
    const auto verdicts = [&](bool guilty) {
      TlsSession session(suite);
      const std::vector<Frame> frames = session.Encrypt(Talk(guilty));
      return Verdicts(frames, kOverTls, {.key_log = session.key_log()});
    };
    EXPECT_THAT(verdicts(false), IsEmpty()) << suite;
    EXPECT_THAT(verdicts(true), ElementsAre(StartsWith("acknowledgement-mismatch"))) << suite;
  }
}

TEST(CaptureOfTls, SaysWhyItCannotBeRead) {
  for (const char* suite : {"TLS_AES_128_GCM_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"}) {
    TlsSession session(suite);
    const std::vector<Frame> frames = session.Encrypt(Talk(true));
    EXPECT_THAT(Verdicts(frames, kOverTls), ElementsAre(HasSubstr("no key log has its secrets")));
    std::string wrong = session.key_log();
    for (size_t end = wrong.find('\r'); end != std::string::npos; end = wrong.find('\r', end + 1)) {
      wrong[end - 1] = wrong[end - 1] == '0' ? '1' : '0';
    }
    EXPECT_THAT(Verdicts(frames, kOverTls, {.key_log = wrong}),
                ElementsAre(HasSubstr("secrets do not open it")))
        << suite;
  }
  TlsSession session("ECDHE-ECDSA-AES128-SHA256");
  const std::vector<Frame> frames = session.Encrypt(Talk(true));
  EXPECT_THAT(Verdicts(frames, kOverTls, {.key_log = session.key_log()}),
              ElementsAre(HasSubstr("its cipher is neither")));
}

}  // namespace
}  // namespace dejanet::capture
