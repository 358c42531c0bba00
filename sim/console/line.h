// A command or a report: a verb and `key=value` words. In a value, %, space and bytes outside
// printable ASCII are written %XX.
//
//   Line("publish").Add("topic", "a b").Add("qos", 1).text();   // publish topic=a%20b qos=1

#ifndef DEJANET_SIM_CONSOLE_LINE_H_
#define DEJANET_SIM_CONSOLE_LINE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dejanet {

class Line {
 public:
  explicit Line(std::string_view text) : text_(text) {}

  Line& Add(std::string_view key, std::string_view value);
  Line& Add(std::string_view key, uint64_t number) { return Add(key, std::to_string(number)); }

  const std::string& text() const { return text_; }
  std::string_view verb() const { return std::string_view(text_).substr(0, text_.find(' ')); }
  std::optional<std::string> Get(std::string_view key) const;
  // Empty if the line is well formed. Otherwise it follows "because".
  std::string Flaw() const;

 private:
  std::string text_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_CONSOLE_LINE_H_
