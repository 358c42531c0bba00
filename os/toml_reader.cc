#include "dejanet/os/toml_reader.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <optional>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "dejanet/os/text.h"

namespace dejanet::config {
namespace {

constexpr size_t kLongestWordCompared = 80;
constexpr size_t kLongestListOfWords = 24;
constexpr int kDeepestNesting = 16;

// In the order of Value::Type.
constexpr std::array kTypeNames = {"a string", "a number", "a fraction", "a boolean",
                                   "a date",   "a list",   "a table"};

// How many letters must be added, dropped, changed or swapped with a neighbour, case aside.
size_t EditDistance(const std::string& a, const std::string& b) {
  const auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  // Between the first i letters of `a` and the first j of `b`.
  std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    edits[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      edits[i][j] = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

// Whether `part` is one or more whole words of `name`, as "inflight" is of "max_inflight_bytes".
bool IsPartOf(const std::string& part, const std::string& name) {
  const auto spaced = [](const std::string& text) {
    return absl::StrReplaceAll(" " + text + " ", {{"_", " "}, {"-", " "}, {".", " "}});
  };
  return absl::StrContains(spaced(name), spaced(part));
}

std::string SizeText(uint64_t bytes) {
  return bytes >= 1 << 20 ? absl::StrCat(bytes >> 20, "MB") : absl::StrCat(bytes);
}

std::optional<uint64_t> ParseSize(absl::string_view text) {
  int shift = 0;
  if (absl::ConsumeSuffix(&text, "kb") || absl::ConsumeSuffix(&text, "kib")) {
    shift = 10;
  } else if (absl::ConsumeSuffix(&text, "mb") || absl::ConsumeSuffix(&text, "mib")) {
    shift = 20;
  } else if (absl::ConsumeSuffix(&text, "gb") || absl::ConsumeSuffix(&text, "gib")) {
    shift = 30;
  } else {
    absl::ConsumeSuffix(&text, "b");
  }
  uint64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) return std::nullopt;
  return std::min(number, UINT64_MAX >> shift) << shift;
}

}  // namespace

std::string Suggest(const std::string& word, const Words& valid) {
  if (valid.empty()) return "";
  const std::string start = word.substr(0, kLongestWordCompared);
  const auto distance = [&](const std::string& other) { return EditDistance(start, other); };
  // A slip of the fingers, or words left out. Any further, and it is another word.
  const size_t most_slips = std::min<size_t>(start.size() / 3, start.size() < 10 ? 1 : 2);
  Words close;
  std::ranges::copy_if(valid, std::back_inserter(close), [&](const std::string& other) {
    return distance(other) <= most_slips || (start.size() > 2 && IsPartOf(start, other));
  });
  if (!close.empty()) {
    return absl::StrCat("; did you mean ", Quote(std::ranges::min(close, {}, distance)), "?");
  }
  if (valid.size() > kLongestListOfWords) return "";
  return "; expected one of: " + absl::StrJoin(valid, ", ");
}

void Value::FailAt(const std::string& message) const { document_->Fail(line_, message); }

void Value::Fail(const std::string& cause) const {
  FailAt(key_.empty() ? cause : absl::StrCat(absl::Utf8SafeCHexEscape(key_), ": ", cause));
}

bool Value::Is(Type type, const std::string& expected) const {
  if (type_ == type) return true;
  Fail(absl::StrCat("expected ", expected, ", not ", kTypeNames[static_cast<size_t>(type_)]));
  return false;
}

bool Value::AsBool() const { return Is(Type::kBoolean, "true or false") && text_ == "true"; }

std::string Value::AsString() const { return Is(Type::kString, "a string") ? text_ : ""; }

std::string Value::AsText() const {
  return type_ < Type::kDate || Is(Type::kString, "a string or a number") ? text_ : "";
}

WallTime Value::AsDate() const {
  absl::Time time;
  const auto fits = [&](const char* format) {
    return absl::ParseTime(format, absl::StrReplaceAll(text_, {{" ", "T"}}), &time, nullptr);
  };
  const bool read = fits(absl::RFC3339_full) || fits("%Y-%m-%dT%H:%M:%E*S") || fits("%Y-%m-%d");
  const absl::civil_year_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  if (read && year >= 1970 && year <= 2150) return WallTime(Duration(absl::ToUnixNanos(time)));
  Fail("expected a date from 1970 to 2150, such as 2038-01-19T03:14:00Z");
  return {};
}

uint64_t Value::AsNumber(uint64_t least, uint64_t most) const {
  uint64_t number = 0;
  if (!Is(Type::kInteger, "a whole number")) return least;
  if (absl::SimpleAtoi(text_, &number) && number >= least && number <= most) return number;
  Fail(absl::StrCat(text_, " is outside the limits of ", least, " to ", most));
  return least;
}

Duration Value::AsDuration(Duration least, Duration most) const {
  if (text_ != "0" && !Is(Type::kString, "a duration with its unit, such as \"30s\"")) return least;
  absl::string_view text = absl::StripAsciiWhitespace(text_);
  const bool backwards = least < Duration::zero() && absl::ConsumePrefix(&text, "-");
  const std::optional<Duration> size = ParseDuration(std::string(text));
  if (!size) {
    Fail(Quote(text_) + R"( is not a duration from 0 to ten years, such as "250ms" or "1m30s")");
    return least;
  }
  const Duration duration = backwards ? -*size : *size;
  if (duration < least) Fail(Quote(text_) + " is under the limit of " + DurationText(least));
  if (duration > most) Fail(Quote(text_) + " is over the limit of " + DurationText(most));
  return std::clamp(duration, least, most);
}

uint64_t Value::AsSize(uint64_t least, uint64_t most, const std::string& suffix) const {
  const std::string text = absl::AsciiStrToLower(AsText());
  const std::optional<uint64_t> size =
      ParseSize(absl::StripSuffix(absl::StripAsciiWhitespace(text), suffix));
  if (size && *size >= least && *size <= most) return *size;
  Fail(size
           ? absl::StrCat(Quote(text_), " is outside the limits of ", least, " to ", SizeText(most))
           : absl::StrCat(Quote(text_), " is not a size, such as 512 or \"5KB", suffix, "\""));
  return least;
}

uint32_t Value::AsPercentage() const {
  constexpr uint32_t kPartsPerPercent = 10'000;
  absl::string_view text = absl::StripAsciiWhitespace(text_);
  double percent = 0;
  if ((text == "0" || absl::ConsumeSuffix(&text, "%")) && absl::SimpleAtod(text, &percent) &&
      percent >= 0 && percent <= 100) {
    return static_cast<uint32_t>(std::lround(percent * kPartsPerPercent));
  }
  Fail(R"(expected a percentage from "0%" to "100%")");
  return 0;
}

size_t Value::AsOneOf(const Words& words) const {
  const auto found = std::ranges::find(words, AsText());
  if (found != words.end()) return found - words.begin();
  Fail("unknown value " + Quote(text_) + Suggest(text_, words));
  return 0;
}

std::vector<const Value*> Value::AsList() const {
  if (type_ != Type::kList) return {this};
  std::vector<const Value*> elements;
  for (const Value& child : children_) elements.push_back(&child);
  return elements;
}

std::vector<const Value*> Value::AsEntries() const {
  std::vector<const Value*> entries;
  if (!Is(Type::kTable, "a table")) return entries;
  for (const Value& child : children_) entries.push_back(&child);
  std::ranges::sort(entries, {}, [](const Value* v) { return std::pair(v->position(), v); });
  return entries;
}

const Value* Table::Get(const std::string& key) {
  known_.push_back(key);
  const auto found = std::ranges::find(unread_, key, &Value::key);
  if (found == unread_.end()) return nullptr;
  const Value* value = *found;
  unread_.erase(found);
  return value;
}

const Value* Table::Require(const std::string& key) {
  const Value* value = Get(key);
  if (value == nullptr) missing_.push_back(key);
  return value;
}

std::vector<const Value*> Table::GetList(const std::string& key) {
  const Value* value = Get(key);
  return value == nullptr ? std::vector<const Value*>() : value->AsList();
}

void Table::FailUnknown(const Value& value, const std::string& key, const Words& valid) {
  value.FailAt("unknown key " + Quote(key) + Suggest(key, valid));
}

void Table::Finish() {
  if (!unread_.empty()) FailUnknown(*unread_.front(), unread_.front()->key(), known_);
  if (!missing_.empty()) value_->Fail("the key " + Quote(missing_.front()) + " is missing");
}

template <class Node>
void Document::Import(const Node& node, Value& value, int depth) {
  using Type = Value::Type;
  value.document_ = this;
  value.line_ = std::max<uint32_t>(1, node.source().begin.line);
  value.column_ = node.source().begin.column;
  if (depth > kDeepestNesting) {
    return Fail(value.line_, absl::StrCat("nesting is over the limit of ", kDeepestNesting));
  }
  const auto add_child = [&](const Node& child, std::string_view key) {
    value.children_.emplace_back().key_ = key;
    Import(child, value.children_.back(), depth + 1);
  };
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, child] : *table) add_child(child, key.str());
  } else if (const toml::array* array = node.as_array()) {
    value.type_ = Type::kList;
    for (const Node& child : *array) add_child(child, value.key_);
  } else if (const auto* string = node.as_string()) {
    value.type_ = Type::kString;
    value.text_ = string->get();
  } else if (const auto* integer = node.as_integer()) {
    value.type_ = Type::kInteger;
    value.text_ = absl::StrCat(integer->get());
  } else if (const auto* fraction = node.as_floating_point()) {
    value.type_ = Type::kFloat;
    value.text_ = absl::StrCat(fraction->get());
  } else if (const auto* boolean = node.as_boolean()) {
    value.type_ = Type::kBoolean;
    value.text_ = boolean->get() ? "true" : "false";
  } else {
    value.type_ = Type::kDate;
    node.visit([&](const auto& date) { value.text_ = (std::ostringstream() << date).str(); });
  }
}

Document::Document(const std::string& text, std::string name) : name_(std::move(name)) {
  root_.document_ = this;
  if (absl::StrContains(text, '\0')) {
    Fail(1, "the file has zero bytes in it; save it as UTF-8 text");
    return;
  }
  try {
    Import<toml::node>(toml::parse(text), root_, 0);
  } catch (const toml::parse_error& error) {
    Fail(error.source().begin.line, std::string(error.description()));
  }
}

void Document::Fail(uint32_t line, const std::string& message) {
  status_.Update(absl::InvalidArgumentError(absl::StrCat(name_, ":", line, ": ", message)));
}

}  // namespace dejanet::config
