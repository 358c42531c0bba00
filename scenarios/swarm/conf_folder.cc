#include "dejanet/scenarios/swarm/conf_folder.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/core/access/access.h"
#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/mosquitto_conf.h"

namespace dejanet::swarm {
namespace {

// In both, the password is "guest".
constexpr char kSha512Passwords[] =
    "guest:$6$c3dhcm0tc2FsdC0x$n6bTNIKSYsypUGTOavUr5MuANRz+CyPHsShhQU1CqqSxgvW4n42mh2"
    "8mrmnQpiBCHZoCP+nF4yYsttILLKMumA==";
constexpr char kPbkdf2Passwords[] =
    "guest:$7$2$c3dhcm0tc2FsdC0x$eVYGzmlPbInSEtzmT/MpktwUyve5lzfD++6FM/H7JR7ScIR5ALhq"
    "hDK+qgRcZSVbUlTAXDISf99q6McJTuWsOQ==";

constexpr char kAclByUser[] =
    "topic #\ntopic $x/#\n\n# Those with a password.\nuser guest\n"
    "topic read #\ntopic write #\ntopic readwrite $x/#\ntopic deny secret\n";
constexpr char kAclByPattern[] =
    "\xEF\xBB\xBFpattern #\r\npattern $x/#\r\npattern read own/%c\r\npattern write own/%u\r\n";

struct Files final : mqtt::ConfFiles {
  absl::StatusOr<std::vector<std::string>> List(const std::string& /*directory*/,
                                                const std::string& /*including_file*/) override {
    std::vector<std::string> paths;
    paths.reserve(texts.size());
    for (const auto& [path, text] : texts) paths.push_back(path);
    return paths;
  }
  absl::StatusOr<std::string> Read(const std::string& path) override { return texts.at(path); }

  std::map<std::string, std::string> texts;
};

}  // namespace

ConfFolder::ConfFolder(const Dice& dice, bool keeps_secret)
    : passwords_(dice.Any<const char*>("passwords", {nullptr, kSha512Passwords, kPbkdf2Passwords})),
      acl_(keeps_secret ? kAclByUser
                        : dice.Any<const char*>("acl", {nullptr, kAclByUser, kAclByPattern})),
      included_(dice.Flip("included", {1, 2})) {}

mqtt::BrokerSettings ConfFolder::Reread(mqtt::BrokerSettings settings) const {
  Files files;
  settings.allow_anonymous = true;
  if (passwords_ != nullptr) files.texts[settings.password_file = "passwords"] = passwords_;
  if (acl_ != nullptr) files.texts[settings.acl_file = "acl"] = acl_;
  std::string text = mqtt::WriteMosquittoConf(settings);
  if (included_) {
    files.texts["broker.conf"] =
        std::exchange(text, "log_dest stdout  # Ignored.\ninclude_dir .\n");
  }
  absl::StatusOr<mqtt::MosquittoConf> conf =
      mqtt::ReadMosquittoConf(text, "mosquitto.conf", &files);
  DEJANET_CHECK(conf.ok());
  const auto read = [&](const std::string& path) { return files.Read(path); };
  DEJANET_CHECK(mqtt::LoadAccess(conf->settings, read).ok());
  return std::move(conf->settings);
}

}  // namespace dejanet::swarm
