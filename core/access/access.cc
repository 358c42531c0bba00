#include "dejanet/core/access/access.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "dejanet/core/access/acl_file.h"
#include "dejanet/core/access/password_file.h"

namespace dejanet::mqtt {
namespace {

struct FileAccess final : AccessControl {
  Authentication Authenticate(std::string_view username,
                              std::optional<std::string_view> password) const override {
    if (!passwords) return Authentication::kUnchecked;
    return password && passwords->Verify(username, *password) ? Authentication::kVerified
                                                              : Authentication::kRefused;
  }

  bool HasUser(std::string_view username) const override {
    return passwords && passwords->Has(username);
  }

  std::string PasswordVersion(std::string_view username) const override {
    return passwords ? passwords->DigestOf(username) : "";
  }

  bool MayPublish(const Principal& who, std::string_view topic) const override {
    return !acl || acl->Allows(who, AclFile::kWrite, topic);
  }

  // As in Mosquitto: a wide filter is granted, and brings only what its owner may read.
  bool MaySubscribe(const Principal& /*who*/, std::string_view /*filter*/) const override {
    return true;
  }

  bool MayReceive(const Principal& who, std::string_view topic) const override {
    return !acl || acl->Allows(who, AclFile::kRead, topic);
  }

  std::optional<PasswordFile> passwords;
  std::optional<AclFile> acl;
};

template <class File>
absl::Status Load(const std::string& path, const FileReader& read, std::optional<File>& file) {
  if (path.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> text = read(path);
  if (!text.ok()) return text.status();
  absl::StatusOr<File> parsed = File::Parse(*text, path);
  if (!parsed.ok()) return parsed.status();
  file = *std::move(parsed);
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadAccess(BrokerSettings& settings, const FileReader& read) {
  auto access = std::make_shared<FileAccess>();
  absl::Status status = Load(settings.password_file, read, access->passwords);
  if (status.ok()) status = Load(settings.acl_file, read, access->acl);
  if (status.ok() && (access->passwords || access->acl)) settings.access = std::move(access);
  return status;
}

}  // namespace dejanet::mqtt
