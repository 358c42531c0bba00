#include "dejanet/core/access/acl_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "dejanet/core/access/lines.h"
#include "dejanet/core/mqtt/topic.h"

namespace dejanet::mqtt {
namespace {

constexpr std::array<std::pair<std::string_view, uint8_t>, 4> kAccessWords{
    {{"read", AclFile::kRead},
     {"write", AclFile::kWrite},
     {"readwrite", AclFile::kRead | AclFile::kWrite},
     {"deny", AclFile::kDeny}}};

std::pair<std::string_view, std::string_view> SplitFirstWord(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  return {word, Trimmed(text.substr(word.size()))};
}

// The quotes would count as part of the name, so a `deny` would protect nothing.
bool IsQuoted(std::string_view text) {
  for (const std::string_view quote : {"\"", "'", "`", "\u2018", "\u201C"}) {
    if (text.starts_with(quote)) return true;
  }
  return text.find("/\"") != std::string_view::npos;
}

enum class Expansion : uint8_t { kDone, kNoUser, kUnsafe };

Expansion Expand(std::string_view pattern, const Principal& who, std::string& filter) {
  filter.clear();
  Expansion result = Expansion::kDone;
  while (!pattern.empty()) {
    const bool is_user = pattern.starts_with("%u");
    if (!is_user && !pattern.starts_with("%c")) {
      filter += pattern.front();
      pattern.remove_prefix(1);
      continue;
    }
    if (is_user && !who.username) return Expansion::kNoUser;
    const std::string_view name = is_user ? *who.username : who.client_id;
    // Such a name would reach into other clients' topics, or into the broker's own.
    if (name.find_first_of("+#/") != std::string_view::npos ||
        (filter.empty() && name.starts_with('$'))) {
      result = Expansion::kUnsafe;
    }
    filter += name;
    pattern.remove_prefix(2);
  }
  return result;
}

}  // namespace

absl::StatusOr<AclFile> AclFile::Parse(std::string_view text, std::string_view file_name) {
  AclFile file;
  Rules* section = &file.anonymous_;
  absl::Status status = ForEachLine(text, file_name, [&](std::string_view line) -> std::string {
    const auto [keyword, rest] = SplitFirstWord(line);
    if (keyword == "topic") return AddRule(rest, *section);
    if (keyword == "pattern") return AddRule(rest, file.patterns_);
    if (keyword != "user") return "a line starts with user, topic or pattern";
    if (rest.empty()) return "the user's name is missing";
    if (IsQuoted(rest)) return "write the user's name without quotes, even if it has a space";
    section = &file.users_[std::string(rest)];
    return {};
  });
  if (!status.ok()) return status;
  return file;
}

std::string AclFile::AddRule(std::string_view words, Rules& rules) {
  const auto [first, rest] = SplitFirstWord(words);
  const auto* access =
      std::ranges::find(kAccessWords, first, [](auto& word) { return word.first; });
  const bool has_access = access != kAccessWords.end();
  if (IsQuoted(has_access ? rest : words)) {
    return "write the topic without quotes, even if it has a space; + matches a level that has "
           "them";
  }
  if (!has_access && !rest.empty()) {
    return "expected read, write, readwrite or deny, which a topic with a space needs";
  }
  const std::string_view filter = has_access ? rest : first;
  if (filter.empty()) return "the topic is missing";
  if (!IsValidTopicFilter(filter)) {
    return "not a topic filter: it is UTF-8, + fills a level, and # fills the last";
  }
  rules.push_back({std::string(filter), has_access ? access->second : uint8_t{kRead | kWrite}});
  return {};
}

uint8_t AclFile::AccessByPatterns(const Principal& who, std::string_view topic) const {
  thread_local std::string filter;  // So that a message costs no allocation.
  uint8_t access = 0;
  for (const Rule& rule : patterns_) {
    const Expansion expansion = Expand(rule.filter, who, filter);
    // An odd name must be no way around a `deny`.
    if (expansion == Expansion::kUnsafe) access |= rule.access & kDeny;
    if (expansion == Expansion::kDone && !filter.empty() && Matches(filter, topic)) {
      access |= rule.access;
    }
  }
  return access;
}

bool AclFile::Allows(const Principal& who, Access wanted, std::string_view topic) const {
  uint8_t access = AccessByPatterns(who, topic);
  const auto user = who.username ? users_.find(*who.username) : users_.end();
  if (!who.username || user != users_.end()) {
    for (const Rule& rule : who.username ? user->second : anonymous_) {
      if (Matches(rule.filter, topic)) access |= rule.access;
    }
  }
  return (access & kDeny) == 0 && (access & wanted) != 0;
}

}  // namespace dejanet::mqtt
