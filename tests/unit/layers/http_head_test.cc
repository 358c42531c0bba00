#include "dejanet/core/layers/http_head.h"

#include <gtest/gtest.h>

#include <string>

namespace dejanet {
namespace {

using Stage = HttpHead::Stage;

TEST(HttpHead, EndsAtTheSameByteHoweverItIsSplit) {
  const std::string text = "GET /mqtt HTTP/1.1\r\nA: 1\r\nContent-Length: 9\r\na:  2 \r\n\r\n";
  const std::string bytes = text + "\x82\x80more";
  for (size_t piece = 1; piece <= bytes.size(); ++piece) {
    HttpHead head(HttpHead::Kind::kRequest);
    size_t used = 0;
    for (size_t at = 0; at < bytes.size(); at += piece) used += head.Feed(bytes.substr(at, piece));
    ASSERT_EQ(head.stage(), Stage::kComplete) << piece;
    EXPECT_EQ(used, text.size()) << piece;
    EXPECT_TRUE(head.IsHttp11Get());
    EXPECT_EQ(head.Field("A"), "1,2");
  }
}

TEST(HttpHead, ReadsARefusalWhateverBodyItAnnounces) {
  HttpHead head(HttpHead::Kind::kResponse);
  head.Feed("HTTP/1.1 404 Not Found\r\nContent-Length: 99999999999\r\n\r\n");
  ASSERT_EQ(head.stage(), Stage::kComplete);
  EXPECT_EQ(head.status(), 404);
}

TEST(HttpHead, ALongFoldedFieldIsMalformed) {
  HttpHead head(HttpHead::Kind::kRequest);
  head.Feed("GET / HTTP/1.1\r\nA: 1\r\n " + std::string(10'000, 'x') + "\r\n\r\n");
  EXPECT_EQ(head.stage(), Stage::kMalformed);
}

}  // namespace
}  // namespace dejanet
