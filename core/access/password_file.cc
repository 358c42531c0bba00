#include "dejanet/core/access/password_file.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "dejanet/core/access/lines.h"

namespace dejanet::mqtt {
namespace {

// Each CONNECT hashes on the broker's one thread. mosquitto_passwd uses 101 or 1000.
constexpr int kMostIterations = 1'000'000;

const unsigned char* BytesOf(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

absl::StatusOr<PasswordFile> PasswordFile::Parse(std::string_view text,
                                                 std::string_view file_name) {
  PasswordFile file;
  absl::Status status =
      ForEachLine(text, file_name, [&](std::string_view line) { return file.Add(line); });
  if (!status.ok()) return status;
  return file;
}

std::string PasswordFile::Add(std::string_view line) {
  const size_t colon = line.find(':');
  if (colon == 0 || colon == std::string_view::npos) {
    return "expected user:hash, as `mosquitto_passwd FILE USER` writes it";
  }
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(Trimmed(line.substr(colon + 1))), '$');
  if (parts.size() < 3 || !parts[0].empty()) {
    return "the password is not hashed; `mosquitto_passwd -U FILE` hashes a file of plain "
           "passwords, and `mosquitto_passwd FILE USER` sets one";
  }
  const bool iterated = parts[1] == "7";
  if (!iterated && parts[1] != "6") {
    return "only $7$ and $6$ hashes are supported; set the password again with "
           "`mosquitto_passwd -H sha512-pbkdf2 FILE USER`";
  }
  Hash hash;
  if (parts.size() != (iterated ? 5 : 4) ||
      !absl::Base64Unescape(parts[parts.size() - 2], &hash.salt) ||
      !absl::Base64Unescape(parts.back(), &hash.digest) ||
      hash.digest.size() != SHA512_DIGEST_LENGTH) {
    return "the hash is damaged; set the password again with `mosquitto_passwd FILE USER`";
  }
  if (iterated && (!absl::SimpleAtoi(parts[2], &hash.iterations) || hash.iterations < 1 ||
                   hash.iterations > kMostIterations)) {
    return "the hash's iterations are not a number from 1 to 1000000";
  }
  const bool is_new = users_.emplace(Trimmed(line.substr(0, colon)), std::move(hash)).second;
  return is_new ? "" : "this user already has a password on an earlier line";
}

std::string PasswordFile::DigestOf(std::string_view user) const {
  const auto found = users_.find(user);
  return found != users_.end() ? found->second.digest : "";
}

bool PasswordFile::Verify(std::string_view user, std::string_view password) const {
  if (users_.empty()) return false;
  const auto found = users_.find(user);
  const Hash& hash = (found != users_.end() ? found : users_.begin())->second;
  std::array<unsigned char, SHA512_DIGEST_LENGTH> digest{};
  bool hashed = false;
  if (hash.iterations == 0) {
    const std::string salted = std::string(password) + hash.salt;
    hashed = SHA512(BytesOf(salted), salted.size(), digest.data()) != nullptr;
  } else {
    hashed = PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()),
                               BytesOf(hash.salt), static_cast<int>(hash.salt.size()),
                               hash.iterations, EVP_sha512(), digest.size(), digest.data()) == 1;
  }
  const bool equal = CRYPTO_memcmp(digest.data(), hash.digest.data(), digest.size()) == 0;
  return hashed && equal && found != users_.end();
}

}  // namespace dejanet::mqtt
