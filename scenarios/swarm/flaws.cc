#include "dejanet/scenarios/swarm/flaws.h"

#include "absl/strings/escaping.h"
#include "dejanet/core/base/check.h"

namespace dejanet::swarm {
namespace {

using mqtt::Version;

constexpr bool kOpens = true;
constexpr bool kFollows = false;

constexpr Flaw kFlaws[] = {
    {"a topic that is not UTF-8", "1.5.4-1 3.3.2-1", "1.5.3-1 3.3.2-1", kFollows,
     R"-(32 ('a\xC0\xAF' 03 E7 [] 78))-"},
    {"a topic with a surrogate", "1.5.4-1", "1.5.3-1", kFollows,
     R"-(32 ('a\xED\xA0\x80' 03 E7 [] 78))-"},
    {"a topic with U+0000", "1.5.4-2 4.7.3-2", "1.5.3-2 4.7.3-2", kFollows,
     R"-(32 ('a\x00' 03 E7 [] 78))-"},
    {"a topic with a wildcard", "3.3.2-2 4.7.0-1", "3.3.2-2 4.7.1-1", kFollows,
     "32 ('a/+' 03 E7 [] 78)"},
    {"an empty topic", "4.7.3-1", "4.7.3-1", kFollows, "32 ('' 03 E7 [] 78)"},
    {"a PUBLISH at QoS 3", "3.3.1-4", "3.3.1-4", kFollows, "36 ('a' 03 E7 [] 78)"},
    {"a PUBLISH with DUP at QoS 0", "3.3.1-2", "3.3.1-2", kFollows, "38 ('a' [] 78)"},
    {"a PUBLISH with packet identifier 0", "2.2.1-3", "2.3.1-1", kFollows, "32 ('a' 00 00 [] 78)"},
    {"a User Property that is not UTF-8", "1.5.7-1", "", kFollows,
     R"-(30 ('a' [26 'k' '\xFF'] 78))-"},
    {"a Response Topic that is not UTF-8", "3.3.2-13", "", kFollows,
     R"-(30 ('a' [08 '\xFF'] 78))-"},
    {"a Response Topic with a wildcard", "3.3.2-14", "", kFollows, "30 ('a' [08 'b/#'] 78)"},
    {"a Content Type that is not UTF-8", "3.3.2-19", "", kFollows, R"-(30 ('a' [03 '\xFF'] 78))-"},
    {"a Topic Alias of 0", "3.3.2-8", "", kFollows, "30 ('a' [23 00 00] 78)"},
    {"a PUBLISH with a Subscription Identifier", "3.3.4-6", "", kFollows, "30 ('a' [0B 01] 78)"},
    {"a length that is padded", "1.5.5-1", "", kFollows, "C0 80 00"},
    {"a PINGREQ with a reserved flag", "2.1.3-1", "2.2.2-1,2", kFollows, "C1 ()"},
    {"a PUBREL with the wrong flags", "3.6.1-1", "3.6.1-1", kFollows, "60 (03 E7)"},
    {"a SUBSCRIBE with the wrong flags", "3.8.1-1", "3.8.1-1", kFollows, "80 (03 E7 [] 'a' 00)"},
    {"a SUBSCRIBE with no filter", "3.8.3-2", "3.8.3-3", kFollows, "82 (03 E7 [])"},
    {"a filter that is not UTF-8", "3.8.3-1", "3.8.3-1", kFollows, R"-(82 (03 E7 [] '\xFF' 00))-"},
    {"a filter with reserved options", "3.8.3-5", "3.8.3-4", kFollows, "82 (03 E7 [] 'a' 40)"},
    {"a filter at QoS 3", "4.13.1-1", "3.8.3-4", kFollows, "82 (03 E7 [] 'a' 03)"},
    {"a filter that goes on after #", "4.7.1-1", "4.7.1-2", kFollows, "82 (03 E7 [] 'a/#/b' 00)"},
    {"a filter with + inside a level", "4.7.1-2", "4.7.1-3", kFollows, "82 (03 E7 [] 'a+' 00)"},
    {"a shared filter with No Local", "3.8.3-4", "", kFollows, "82 (03 E7 [] '$share/g/a' 04)"},
    {"a shared filter with no name", "4.8.2-1", "", kFollows, "82 (03 E7 [] '$share//a' 00)"},
    {"a shared filter with a wildcard for a name", "4.8.2-2", "", kFollows,
     "82 (03 E7 [] '$share/+/a' 00)"},
    {"an UNSUBSCRIBE with the wrong flags", "3.10.1-1", "3.10.1-1", kFollows, "A0 (03 E7 [] 'a')"},
    {"an UNSUBSCRIBE with no filter", "3.10.3-2", "3.10.3-2", kFollows, "A2 (03 E7 [])"},
    {"an UNSUBSCRIBE that is not UTF-8", "3.10.3-1", "3.10.3-1", kFollows,
     R"-(A2 (03 E7 [] '\xFF'))-"},
    {"a DISCONNECT with a reserved flag", "3.14.1-1", "3.14.1-1", kFollows, "E1 ()"},
    {"an AUTH with a reserved flag", "3.15.1-1", "", kFollows, "F1 ()"},
    {"a packet of a reserved type", "4.13.1-1", "4.8.0-1", kFollows, "00 ()"},
    {"a second CONNECT", "3.1.0-2", "3.1.0-2", kFollows, "10 ('MQTT' V 02 00 3C [] 'stray')"},
    {"a PINGREQ", "3.1.0-1", "3.1.0-1", kOpens, "C0 ()"},
    {"another protocol's name", "3.1.2-1", "3.1.2-1", kOpens, "10 ('MQTX' V 02 00 3C [] 'stray')"},
    {"an unknown protocol level", "3.1.2-2", "3.1.2-2", kOpens,
     "10 ('MQTT' 63 02 00 3C [] 'stray')"},
    {"a reserved connect flag", "3.1.2-3 3.1.4-1", "3.1.2-3 3.1.4-1", kOpens,
     "10 ('MQTT' V 03 00 3C [] 'stray')"},
    {"a will flag and no will", "3.1.2-9", "3.1.2-9", kOpens, "10 ('MQTT' V 06 00 3C [] 'stray')"},
    {"a will's QoS and no will", "3.1.2-11", "3.1.2-11,13", kOpens,
     "10 ('MQTT' V 0A 00 3C [] 'stray')"},
    {"a will's RETAIN and no will", "3.1.2-13", "3.1.2-15", kOpens,
     "10 ('MQTT' V 22 00 3C [] 'stray')"},
    {"a will at QoS 3", "3.1.2-12", "3.1.2-14", kOpens,
     "10 ('MQTT' V 1E 00 3C [] 'stray' [] 'a' 'x')"},
    {"a will's topic that is not UTF-8", "3.1.3-11", "3.1.3-10", kOpens,
     R"-(10 ('MQTT' V 06 00 3C [] 'stray' [] '\xFF' 'x'))-"},
    {"a user name and no flag for it", "3.1.2-16", "3.1.2-18", kOpens,
     "10 ('MQTT' V 02 00 3C [] 'stray' 'guest')"},
    {"a user name's flag and no name", "3.1.2-17", "3.1.2-19", kOpens,
     "10 ('MQTT' V 82 00 3C [] 'stray')"},
    {"a user name that is not UTF-8", "3.1.3-12", "3.1.3-11", kOpens,
     R"-(10 ('MQTT' V 82 00 3C [] 'stray' '\xFF'))-"},
    {"a password and no flag for it", "3.1.2-18", "3.1.2-20", kOpens,
     "10 ('MQTT' V 82 00 3C [] 'stray' 'guest' 'guest')"},
    {"a password's flag and no password", "3.1.2-19", "3.1.2-21", kOpens,
     "10 ('MQTT' V C2 00 3C [] 'stray' 'guest')"},
    {"a password and no user name", "", "3.1.2-22", kOpens,
     "10 ('MQTT' V 42 00 3C [] 'stray' 'guest')"},
    {"a CONNECT that stops short of its client id", "3.1.3-3", "3.1.3-3", kOpens,
     "10 ('MQTT' V 02 00 3C [])"},
    {"a client id that is not UTF-8", "3.1.3-4", "3.1.3-4", kOpens,
     R"-(10 ('MQTT' V 02 00 3C [] '\xFF'))-"},
    {"an unknown Authentication Method, and a PUBLISH behind it", "3.1.4-6", "", kOpens,
     "10 ('MQTT' V 02 00 3C [15 'none'] 'stray') 30 ('a' [] 6E 6F)"},
    {"a lasting session with no id, and a PUBLISH behind it", "", "3.1.4-5", kOpens,
     "10 ('MQTT' V 00 00 3C '') 30 ('a' 6E 6F)"},
};

// Every length here fits in one byte.
std::string Sized(const std::string& bytes) { return static_cast<char>(bytes.size()) + bytes; }

std::string TakeText(std::string_view& pattern, std::string_view prefix) {
  const size_t end = pattern.find('\'');
  std::string text;
  DEJANET_CHECK(absl::CUnescape(std::string(pattern.substr(0, end)), &text));
  pattern.remove_prefix(end + 1);
  if (!prefix.empty() && text.starts_with('a')) text.insert(0, std::string(prefix) + '/');
  if (text == "stray") text.insert(0, prefix);
  return '\0' + Sized(text);
}

// Takes all up to the bracket that closes the present group.
std::string TakeGroup(std::string_view& pattern, Version version, std::string_view prefix) {
  std::string bytes;
  while (!pattern.empty()) {
    const char symbol = pattern[0];
    pattern.remove_prefix(1);
    if (symbol == ')' || symbol == ']') break;
    if (symbol == '\'') {
      bytes += TakeText(pattern, prefix);
    } else if (symbol == '(' || symbol == '[') {
      const std::string group = TakeGroup(pattern, version, prefix);
      if (symbol == '(' || version == Version::k5) bytes += Sized(group);
    } else if (symbol == 'V') {
      bytes += version == Version::k5 ? '\5' : '\4';
    } else if (symbol != ' ') {
      bytes += absl::HexStringToBytes(std::string{symbol, pattern[0]});
      pattern.remove_prefix(1);
    }
  }
  return bytes;
}

}  // namespace

std::span<const Flaw> Flaws() { return kFlaws; }

std::string BytesOf(const Flaw& flaw, Version version, std::string_view prefix) {
  if ((version == Version::k5 ? flaw.in_5 : flaw.in_311).empty()) {
    if (!flaw.opens_connection) return "";
    version = version == Version::k5 ? Version::k311 : Version::k5;
  }
  std::string_view pattern = flaw.pattern;
  return TakeGroup(pattern, version, prefix);
}

}  // namespace dejanet::swarm
