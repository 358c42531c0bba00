#include "core/broker/unenforced_options.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace dejanet::mqtt {
namespace {

struct Unenforced {
  absl::string_view name;  // A final _ makes it a prefix.
  absl::string_view harmless_value;
};

constexpr Unenforced kUnenforced[] = {
    {"accept_protocol_versions"},
    {"allow_zero_length_clientid", "true"},
    {"auth_opt_"},
    {"auth_plugin"},
    {"auth_plugin_deny_special_chars", "true"},
    {"bind_interface"},
    {"capath"},
    {"check_retain_source", "false"},
    {"ciphers"},
    {"ciphers_tls1.3"},
    {"clientid_prefixes"},
    {"crlfile"},
    {"dhparamfile"},
    {"enable_proxy_protocol"},
    {"global_max_clients"},
    {"global_max_connections"},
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
    {"tls_version"},
    {"use_identity_as_username", "false"},
    {"use_subject_as_username", "false"},
    {"use_username_as_clientid", "false"},
    {"websockets_origin"},
};

}  // namespace

absl::Status CheckUnenforced(absl::string_view name, absl::string_view value) {
  for (const auto& [known, harmless] : kUnenforced) {
    if (absl::EndsWith(known, "_") ? !absl::StartsWith(name, known) : name != known) continue;
    if (!harmless.empty() && value == harmless) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("dejanet does not enforce this security option; remove it",
                     harmless.empty() ? "" : " or set it to ", harmless));
  }
  return absl::NotFoundError("unknown option");
}

}  // namespace dejanet::mqtt
