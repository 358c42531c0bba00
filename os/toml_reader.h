// Typed, checked access to a TOML document. Reading goes on after a mistake, with harmless values,
// and the Document keeps the first one as "name:line: cause".
//
//   Document document(text, "fleet.toml");
//   Table root(document.root());
//   if (auto value = root.Get("duration")) duration = value->AsDuration();
//   root.Finish();   // any other key is a mistake

#ifndef DEJANET_OS_TOML_READER_H_
#define DEJANET_OS_TOML_READER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/core/base/time.h"
#include "dejanet/os/text.h"

namespace dejanet::config {

using Words = std::vector<std::string>;

// "; did you mean ...?" if a valid word is close to `word`, or else the valid ones if they are few.
std::string Suggest(const std::string& word, const Words& valid);

class Document;

class Value {
 public:
  enum class Type : uint8_t { kString, kInteger, kFloat, kBoolean, kDate, kList, kTable };

  // The elements of a list have the list's key.
  const std::string& key() const { return key_; }
  Type type() const { return type_; }
  // For sorting by place in the file.
  uint64_t position() const { return uint64_t{line_} << 32 | column_; }

  void Fail(const std::string& cause) const;

  bool AsBool() const;
  std::string AsString() const;
  // A string, number or boolean, as text.
  std::string AsText() const;
  uint64_t AsNumber(uint64_t least, uint64_t most) const;
  // Has a sign only if `least` is negative.
  Duration AsDuration(Duration least = {}, Duration most = kForever) const;
  // 2038-01-19 or 2038-01-19T03:14:00Z, in quotes or not. With no zone it is UTC.
  WallTime AsDate() const;
  // 512 or "5KB", in powers of 1024. As text it may end with `suffix`.
  uint64_t AsSize(uint64_t least, uint64_t most, const std::string& suffix = "") const;
  // "0.5%", in parts per million.
  uint32_t AsPercentage() const;
  // Which of `words` it is.
  size_t AsOneOf(const Words& words) const;
  // Anything but a list counts as a list of one.
  std::vector<const Value*> AsList() const;
  // A table's values, in the file's order.
  std::vector<const Value*> AsEntries() const;

 private:
  friend class Document;
  friend class Table;

  bool Is(Type type, const std::string& expected) const;
  void FailAt(const std::string& message) const;

  Document* document_ = nullptr;
  std::string key_;
  Type type_ = Type::kTable;
  uint32_t line_ = 1;
  uint32_t column_ = 1;
  std::string text_;
  std::vector<Value> children_;
};

// Learns its valid keys from those that it is asked for.
class Table {
 public:
  explicit Table(const Value& value) : value_(&value), unread_(value.AsEntries()) {}

  // Both give null if the key is absent.
  const Value* Get(const std::string& key);
  const Value* Require(const std::string& key);
  // The key's AsList(), or nothing.
  std::vector<const Value*> GetList(const std::string& key);

  // Reports an unknown key, or else a missing one.
  void Finish();
  // In place of Finish(), for a table with keys of other kinds.
  const std::vector<const Value*>& unread() const { return unread_; }
  const Words& known() const { return known_; }
  static void FailUnknown(const Value& value, const std::string& key, const Words& valid);

 private:
  const Value* value_;
  std::vector<const Value*> unread_;
  Words known_;
  Words missing_;
};

class Document {
 public:
  Document(const std::string& text, std::string name);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const Value& root() const { return root_; }
  const absl::Status& status() const { return status_; }
  void Fail(uint32_t line, const std::string& message);

 private:
  template <class Node>
  void Import(const Node& node, Value& value, int depth);

  std::string name_;
  absl::Status status_;
  Value root_;
};

}  // namespace dejanet::config

#endif  // DEJANET_OS_TOML_READER_H_
