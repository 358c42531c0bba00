#include "dejanet/core/broker/mosquitto_conf.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace dejanet::mqtt {
namespace {

using Text = absl::string_view;

// Mosquitto's options that are safe to ignore. A final _ makes a prefix.
constexpr Text kIgnorable =
    "address addresses allow_duplicate_messages auto_id_prefix autosave_interval "
    "autosave_on_changes bridge_ cleansession clientid connection connection_messages "
    "disable_client_cert_date_checks enable_control_api http_dir idle_timeout include_dir "
    "keepalive_interval listener_auto_id_prefix local_ log_ max_topic_alias_broker "
    "notification_topic notifications "
    "notifications_local_only packet_buffer_size password persistent_client_expiration pid_file "
    "remote_ restart_timeout retain_expiry_interval retry_interval round_robin set_tcp_nodelay "
    "start_type store_clean_interval sys_interval threshold topic try_private "
    "upgrade_outgoing_qos username websockets_";

bool IsIgnorable(Text name) {
  for (const Text known : absl::StrSplit(kIgnorable, ' ')) {
    if (absl::EndsWith(known, "_") ? absl::StartsWith(name, known) : name == known) return true;
  }
  return false;
}

// Mosquitto still reads these two older names.
std::string_view CurrentName(std::string_view name) {
  if (name == "retained_persistence") return "persistence";
  return name == "maximum_qos" ? "max_qos" : name;
}

// Mosquitto's order for included files: without regard to case, and capitals first in a tie.
bool IncludedBefore(const std::string& a, const std::string& b) {
  return std::pair(absl::AsciiStrToLower(a), a) < std::pair(absl::AsciiStrToLower(b), b);
}

// A comment starts a line or follows white space.
Text WithoutComment(Text line) {
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '#' && (i == 0 || absl::ascii_isspace(line[i - 1]))) return line.substr(0, i);
  }
  return line;
}

class Reader {
 public:
  // As in Mosquitto, only the main file may include others; `files` is null for the rest.
  absl::Status ReadFile(Text text, const std::string& file, ConfFiles* files) {
    if (absl::StrContains(text, '\0')) {
      return absl::InvalidArgumentError(
          absl::StrCat(file, ":1: the file has zero bytes in it; save it as UTF-8 text"));
    }
    absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
    const char line_end = absl::StrContains(text, '\n') ? '\n' : '\r';
    int number = 0;
    for (Text line : absl::StrSplit(text, line_end)) {
      ++number;
      line = absl::StripAsciiWhitespace(WithoutComment(line));
      if (line.empty()) continue;
      const std::pair<std::string, std::string> option =
          absl::StrSplit(line, absl::MaxSplits(absl::ByAnyChar(" \t"), 1));
      const IgnoredOption place{option.first, file, number};
      absl::Status status = place.name == "include_dir" && files != nullptr
                                ? Include(place, option.second, *files)
                                : Apply(place, option.second);
      if (!status.ok()) return status;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<MosquittoConf> Finish(const std::string& file) {
    BrokerSettings& settings = conf_.settings;
    if (const absl::Status status = Validate(settings); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(file, ": ", status.message()));
    }
    // In Mosquitto, a listener that the file asks for refuses anonymous clients even on loopback.
    const bool configured = std::ranges::any_of(settings.listeners, [](const auto& listener) {
      return !listener.provisional || !listener.host.empty();
    });
    if (configured && !settings.allow_anonymous) settings.allow_anonymous = false;
    return std::move(conf_);
  }

 private:
  static absl::Status ErrorAt(const IgnoredOption& place, Text cause) {
    return absl::InvalidArgumentError(absl::StrCat(place.file, ":", place.line, ": ", cause));
  }

  // A wrong guess at any of these would protect the wrong port, or with the wrong file.
  const char* Ambiguity(const std::string& name) const {
    const bool has_port = seen_.contains("port");
    const bool has_listener = seen_.contains("listener");
    if ((name == "port" && (has_port || has_listener)) ||
        (name == "bind_address" && has_port && has_listener)) {
      return "it is unclear which listener is meant; write each as `listener PORT [ADDRESS]`";
    }
    if ((name == "acl_file" || name == "password_file") && seen_.contains(name)) {
      return "given twice, but one file serves all listeners";
    }
    return nullptr;
  }

  absl::Status Apply(const IgnoredOption& place, const std::string& value) {
    // Ignoring `name=value` as an unknown option would quietly drop a limit.
    if (!std::ranges::all_of(place.name,
                             [](char c) { return absl::ascii_isgraph(c) && c != '='; })) {
      return ErrorAt(place, absl::StrCat("expected a name, a space and a value, not \"",
                                         absl::CHexEscape(place.name), "\""));
    }
    if (const char* doubt = Ambiguity(place.name)) return ErrorAt(place, place.name + ": " + doubt);
    seen_.insert(place.name);
    if (place.name == "user") {
      conf_.user = std::string(absl::StripAsciiWhitespace(value));
      return conf_.user.empty() ? ErrorAt(place, "user: expected a name") : absl::OkStatus();
    }
    absl::Status status = ApplyOption(conf_.settings, CurrentName(place.name), value);
    // Any other name is a slip, and a misspelt acl_file or require_certificate lets everyone in.
    if (absl::IsNotFound(status) && IsIgnorable(place.name)) {
      conf_.ignored.push_back(place);
      return absl::OkStatus();
    }
    return status.ok() ? status : ErrorAt(place, status.message());
  }

  absl::Status Include(const IgnoredOption& place, Text value, ConfFiles& files) {
    const auto fail = [&](Text cause) {
      return ErrorAt(place, absl::StrCat("include_dir: ", cause));
    };
    const std::string directory(absl::StripAsciiWhitespace(value));
    if (directory.empty()) return fail("expected a directory");
    absl::StatusOr<std::vector<std::string>> paths = files.List(directory, place.file);
    if (!paths.ok()) return fail(paths.status().message());
    std::ranges::sort(*paths, IncludedBefore);
    for (const std::string& path : *paths) {
      if (!absl::EndsWith(path, ".conf")) continue;
      const absl::StatusOr<std::string> text = files.Read(path);
      if (!text.ok()) return fail(text.status().message());
      if (absl::Status status = ReadFile(*text, path, nullptr); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  MosquittoConf conf_;
  std::set<std::string> seen_;
};

}  // namespace

absl::StatusOr<MosquittoConf> ReadMosquittoConf(std::string_view text, std::string_view file_name,
                                                ConfFiles* files) {
  Reader reader;
  absl::Status status = reader.ReadFile({text.data(), text.size()}, std::string(file_name), files);
  if (!status.ok()) return status;
  return reader.Finish(std::string(file_name));
}

std::string WriteMosquittoConf(const BrokerSettings& settings) {
  std::string text;
  for (const auto& [name, value] : ToOptions(settings)) {
    absl::StrAppend(&text, name, " ", value, "\n");
  }
  return text;
}

}  // namespace dejanet::mqtt
