#include "dejanet/core/mqtt/codec.h"

#include <gtest/gtest.h>

#include <sstream>
#include <string>

#include "dejanet/core/mqtt/describe.h"
#include "dejanet/core/mqtt/message.h"
#include "dejanet/core/mqtt/topic.h"

namespace dejanet::mqtt {
namespace {

using enum Reason;
using enum Sender;
using enum Version;

// "30 03 'a" is two bytes in hex and then text.
std::string Bytes(const std::string& words) {
  std::string bytes;
  std::istringstream in(words);
  for (std::string word; in >> word;) {
    bytes += word[0] == '\'' ? word.substr(1)
                             : std::string(1, static_cast<char>(std::stoi(word, nullptr, 16)));
  }
  return bytes;
}

TEST(Codec, ReadsAndWritesKnownBytes) {
  const struct {
    Version version;
    Sender sender;
    const char* bytes;
    const char* text;
  } cases[] = {
      {k311, kClient, "10 0d 0 4 'MQTT 4 2 0 3c 0 1 'c",
       R"(CONNECT "c" v3.1.1 clean keepalive=60)"},
      {k5, kClient, "10 1e 0 4 'MQTT 5 cc 0 0 3 21 0 2 0 1 'c 0 0 1 'w 0 1 'x 0 1 'u 0 1 'p",
       R"(CONNECT "c" v5 keepalive=0 user="u" will="w" receive-max=2)"},
      {k5, kClient, "10 1a 0 4 'MQTT 5 4 0 0 0 0 1 'c 5 18 0 0 0 9 0 1 'w 0 1 'x",
       R"(CONNECT "c" v5 keepalive=0 will="w" will-delay=9)"},
      {k311, kServer, "20 2 0 5", "CONNACK return code 5 (not authorized)"},
      {k5, kServer, "20 3 1 0 0", "CONNACK session-present"},
      {k311, kClient, "3a 8 0 2 'a a 0 7 'hi", R"(PUBLISH qos=1 id=7 dup "a\n" 2 bytes)"},
      {k5, kClient, "50 3 0 1 97", "PUBREC id=1 0x97 (quota exceeded)"},
      {k5, kClient, "62 2 1 0", "PUBREL id=256"},
      {k5, kClient, "82 7 0 1 0 0 1 '# 2e",
       R"(SUBSCRIBE id=1 "#" qos=2 no-local retain-as-published retain-handling=2)"},
      {k311, kServer, "90 4 0 1 1 80", "SUBACK id=1 qos=1 0x80 (unspecified error)"},
      {k311, kServer, "b0 2 0 1", "UNSUBACK id=1"},
      {k5, kServer, "e0 1 8e", "DISCONNECT 0x8e (session taken over)"},
      {k5, kServer, "f0 6 18 4 15 0 1 'm", "AUTH 0x18 (continue authentication)"},
  };
  for (const auto& each : cases) {
    const std::string bytes = Bytes(each.bytes);
    const Decoded decoded = Decode(bytes, each.version, each.sender);
    ASSERT_TRUE(decoded.complete) << each.text << ": " << decoded.fault.cause;
    EXPECT_EQ(Describe(decoded.packet, each.version), each.text);
    Buffer out(Heap());
    ASSERT_EQ(Encode(decoded.packet, each.version, out), Error::kNone);
    EXPECT_EQ(out.view(), bytes) << each.text;
  }
}

TEST(Codec, RefusesBadPacketsWithTheRightReason) {
  const struct {
    Version version;
    const char* bytes;
    Reason reason;
  } cases[] = {
      {k5, "0", kMalformedPacket},
      {k311, "f0 0", kMalformedPacket},
      {k5, "36", kMalformedPacket},
      {k5, "38", kMalformedPacket},
      {k5, "60 2 0 1", kMalformedPacket},
      {k5, "30 ff ff ff ff", kMalformedPacket},
      {k5, "c0 80 0", kMalformedPacket},
      {k5, "c0 1 0", kMalformedPacket},
      {k5, "d0 0", kProtocolError},
      {k5, "40 2 0 0", kProtocolError},
      {k5, "40 3 0 1 92", kProtocolError},
      {k311, "40 3 0 1 0", kMalformedPacket},
      {k311, "30 3 0 1 '#", kTopicNameInvalid},
      {k311, "30 3 0 5 'a", kMalformedPacket},
      {k5, "30 3 0 0 0", kProtocolError},
      {k5, "30 8 0 1 'a 4 1 0 1 0", kProtocolError},
      {k5, "30 6 0 1 'a 2 b 1", kProtocolError},
      {k5, "30 7 0 1 'a 3 23 0 0", kTopicAliasInvalid},
      {k5, "30 7 0 1 'a 3 21 0 1", kMalformedPacket},
      {k5, "10 10 0 4 'MQTT 5 2 0 0 3 21 0 0 0 0", kProtocolError},
      {k5, "10 c 0 4 'MQTT 6 2 0 0 0 0", kUnsupportedProtocolVersion},
      {k5, "10 c 0 4 'MQTT 4 3 0 0 0 0", kMalformedPacket},
      {k311, "82 2 0 1", kProtocolError},
      {k311, "82 7 0 1 0 2 'a# 0", kTopicFilterInvalid},
      {k311, "82 6 0 1 0 1 'a 4", kMalformedPacket},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(Decode(Bytes(each.bytes), each.version, kClient).fault.reason, each.reason)
        << each.bytes;
  }
}

TEST(Codec, GivesTheClaimedSizeBeforeTheBody) {
  const Decoded decoded = Decode(Bytes("30 ff ff ff 7f"), k5, kClient);
  EXPECT_FALSE(decoded.complete || decoded.fault);
  EXPECT_EQ(decoded.size, kMaxPacketSize);
}

TEST(Codec, WritesNothingOfAPacketThatMqttCannotExpress) {
  Buffer out(Heap());
  EXPECT_EQ(Encode(Publish{.topic = std::string(65536, 'a')}, k5, out), Error::kTooLarge);
  EXPECT_TRUE(out.empty());
}

TEST(Topic, TextIsStrictUtf8) {
  for (const char* good : {"c2 a0", "ef bb bf", "f4 8f bf bf", "'12345678 e2 82 ac"})
    EXPECT_TRUE(IsValidText(Bytes(good))) << good;
  for (const char* bad :
       {"0", "'123 0 '5678", "c0 80", "e0 9f bf", "ed a0 80", "f4 90 80 80", "e2 82", "80"})
    EXPECT_FALSE(IsValidText(Bytes(bad))) << bad;
}

TEST(Topic, ABadByteIsFoundAnywhereInAName) {
  for (size_t size = 1; size <= 25; ++size) {
    for (size_t at = 0; at < size; ++at) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string name(size, 'a');
        name[at] = static_cast<char>(byte);
        ASSERT_EQ(IsValidTopicName(name), byte != 0 && byte != '+' && byte != '#' && byte < 0x80);
      }
    }
  }
  EXPECT_FALSE(IsValidTopicName(std::string(65536, 'a')));
}

TEST(Topic, Matches) {
  for (const auto& [filter, topic] : {std::pair{"a/#", "a"},
                                      {"a/+", "a/"},
                                      {"+/+", "/a"},
                                      {"#", "a/b"},
                                      {"$SYS/#", "$SYS/a"},
                                      {"+/#", "a"},
                                      {"a/+/#", "a/"}})
    EXPECT_TRUE(Matches(filter, topic)) << filter;
  for (const auto& [filter, topic] : {std::pair{"a/+", "a"},
                                      {"+", "/a"},
                                      {"#", "$SYS"},
                                      {"a/#", "ab"},
                                      {"a", "a/b"},
                                      {"ab/#", "a"}})
    EXPECT_FALSE(Matches(filter, topic)) << filter;
}

TEST(Message, SharesItsBytesAndKeepsOnlyForwardedProperties) {
  alignas(8) char memory[128];
  ArenaAllocator arena(memory);
  Buffer buffer(Heap());
  PropertyWriter writer(buffer);
  writer.Add(PropertyId::kTopicAlias, 1).Add(PropertyId::kContentType, "text");
  {
    const Message copy = *Message::Create(arena, "t", "p", writer.properties());
    EXPECT_EQ(Message(copy).payload().data(), copy.payload().data());
    EXPECT_FALSE(copy.properties().Has(PropertyId::kTopicAlias));
    EXPECT_EQ(copy.properties().Text(PropertyId::kContentType), "text");
    EXPECT_EQ(Message::Create(arena, "t", std::string(128, 'x')).error(), Error::kOutOfMemory);
  }
  EXPECT_EQ(arena.used(), 0);
}

}  // namespace
}  // namespace dejanet::mqtt
