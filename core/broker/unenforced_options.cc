#include "dejanet/core/broker/unenforced_options.h"

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace dejanet::mqtt {
namespace {

struct Unenforced {
  absl::string_view name;  // A final _ makes it a prefix.
  // The values that ask for no more than dejanet does anyway, with | between them. * is any.
  absl::string_view satisfied;
};

constexpr Unenforced kUnenforced[] = {
    {"accept_protocol_versions", "4,5|5,4|3,4,5|5,4,3"},
    {"allow_zero_length_clientid", "true"},
    {"auth_opt_"},
    {"auth_plugin"},
    {"auth_plugin_deny_special_chars", "true|false"},
    {"bind_interface"},
    {"capath"},
    {"ciphers", "DEFAULT|HIGH|ALL|HIGH:!aNULL|HIGH:!aNULL:!MD5|ECDHE+AESGCM:ECDHE+CHACHA20"},
    {"ciphers_tls1.3",
     "TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256"},
    {"clientid_prefixes"},
    {"crlfile"},
    {"dhparamfile", "*"},  // No cipher on offer uses it.
    {"enable_proxy_protocol"},
    {"global_max_clients", "-1"},
    {"global_max_connections", "-1"},
    {"global_plugin"},
    {"listener_allow_anonymous"},
    {"mount_point"},
    {"per_listener_settings", "false"},
    {"plugin"},
    {"plugin_"},
    {"proxy_protocol_"},
    {"psk_file"},
    {"psk_hint"},
    {"socket_domain"},
    {"tls_engine"},
    {"tls_engine_kpass_sha1"},
    {"tls_keyform", "pem"},
    {"tls_version", "tlsv1.2|tlsv1.1|tlsv1"},  // It names the oldest to allow.
    {"use_identity_as_username", "false"},
    {"use_subject_as_username", "false"},
    {"use_username_as_clientid", "false"},
    {"websockets_origin"},
};

bool IsSatisfied(absl::string_view value, absl::string_view satisfied) {
  const std::string given = absl::StrReplaceAll(value, {{" ", ""}});
  for (const absl::string_view each : absl::StrSplit(satisfied, '|', absl::SkipEmpty())) {
    if (each == "*" || each == given) return true;
  }
  return false;
}

}  // namespace

absl::Status CheckUnenforced(absl::string_view name, absl::string_view value) {
  for (const auto& [known, satisfied] : kUnenforced) {
    if (absl::EndsWith(known, "_") ? !absl::StartsWith(name, known) : name != known) continue;
    if (IsSatisfied(value, satisfied)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "dejanet does not enforce this security option; remove it",
        satisfied.empty() ? "" : " or set it to ", satisfied.substr(0, satisfied.find('|'))));
  }
  return absl::NotFoundError("unknown option");
}

}  // namespace dejanet::mqtt
