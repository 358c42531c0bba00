// Opens the records of a captured TLS 1.2 or 1.3 connection, with the secrets of a key log in the
// format of SSLKEYLOGFILE. It knows AES-GCM and ChaCha20-Poly1305.

#ifndef DEJANET_SCENARIOS_CAPTURE_TLS_READER_H_
#define DEJANET_SCENARIOS_CAPTURE_TLS_READER_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace dejanet::capture {

// Secrets by label, and then by the client's random number.
using KeyLog = std::map<std::pair<std::string, std::string>, std::string>;

KeyLog ReadKeyLog(const std::string& text);

class TlsReader {
 public:
  // `keys` must outlive it.
  explicit TlsReader(const KeyLog& keys) : keys_(&keys) {}

  // Returns the application's data in the records that `bytes` complete.
  std::string Feed(bool from_client, std::string_view bytes);
  // Once it is not empty, nothing more can be read: "its secrets are not in the key log".
  std::string_view trouble() const { return trouble_; }
  // Whether that end has sent an alert, as it does before it closes.
  bool has_ended(bool client) const { return from_.at(client ? 1 : 0).ended; }

 private:
  struct Keys {
    std::string secret;  // In TLS 1.3.
    std::string key;
    std::string iv;
    uint64_t sequence = 0;
  };
  struct Direction {
    std::string unfinished;
    bool encrypts = false;  // In TLS 1.2: after its ChangeCipherSpec.
    bool ended = false;
    Keys traffic;
    std::optional<Keys> handshake;  // In TLS 1.3, until a record is not under them.
  };

  void TakeRecord(bool from_client, std::string_view record, std::string& data);
  void TakeHello(bool from_client, std::string_view body);
  void DeriveKeys12();
  Keys Keys13(const std::string& secret) const;
  std::string Secret(const std::string& label);
  std::string Expand(const std::string& secret, const std::string& label, size_t size) const;
  std::optional<std::string> Open(Keys& keys, std::string_view record) const;

  const KeyLog* keys_;
  std::array<Direction, 2> from_;  // The server, and the client.
  std::string client_random_;
  std::string server_random_;
  const char* cipher_ = nullptr;
  const char* digest_ = nullptr;
  size_t key_size_ = 0;
  bool is_13_ = false;
  bool has_explicit_nonce_ = false;
  std::string_view trouble_;
};

}  // namespace dejanet::capture

#endif  // DEJANET_SCENARIOS_CAPTURE_TLS_READER_H_
