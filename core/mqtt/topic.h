// Topic names, topic filters and the text that they are made of.
//
//   Matches("sensors/+/temperature", "sensors/3/temperature")  // true

#ifndef DEJANET_CORE_MQTT_TOPIC_H_
#define DEJANET_CORE_MQTT_TOPIC_H_

#include <optional>
#include <string_view>

namespace dejanet::mqtt {

// Well-formed UTF-8 of at most 65,535 bytes, with no U+0000.
bool IsValidText(std::string_view text);

bool HasWildcard(std::string_view topic);
// Valid text, not empty, with no wildcard.
bool IsValidTopicName(std::string_view topic);
// Valid text, not empty, where + fills a level and # fills the last.
bool IsValidTopicFilter(std::string_view filter);

// Both must be valid. A leading wildcard does not match a topic that starts with $.
bool Matches(std::string_view filter, std::string_view topic);

struct SharedFilter {
  std::string_view group;
  std::string_view filter;
};

// Whether it starts with "$share/".
bool IsSharedFilter(std::string_view filter);
// The parts of "$share/group/filter", if it has that form.
std::optional<SharedFilter> SplitSharedFilter(std::string_view filter);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_TOPIC_H_
