#include "dejanet/core/access/access.h"

#include <map>
#include <string>

#include "dejanet/core/access/acl_file.h"
#include "dejanet/core/access/password_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet::mqtt {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Written by mosquitto_passwd 2.0.11: by default, with -H sha512, and with -I 1000.
constexpr char kAlice[] =
    "alice:$7$101$XsFYWRQg+8TCnwzB$0RAvoxAOVZnOy/b6b8Q+EzDm1FtRz1VHdURZ8GGiWtMBT6JYWZsAXU0JqIt9cK8E"
    "nV9uBJQMF+WH3fybky/pmQ==";
constexpr char kBob[] =
    "bob:$6$BipAlXPF74Q1V+lA$H4KcXNULdW7AlYC+oLxJw0R3oCY2cMI/8jS+Y1rHrc/cLGVBompk/XYCumFAUDpjNyfNUs"
    "BzZKDmt7Dz+IBwlw==";
constexpr char kCarol[] =
    "car ol:$7$1000$4DCVDnft6GCO9ZkB$P/HHbulpJKCM27X2KSbI7kROSVgfBksI+64KOyseuDzZ9PejuTDf8vmc/AJiTP"
    "S7FeH0qSZCQB1DIAkHSTujow==";

template <class File>
std::string ErrorOf(const std::string& text) {
  return std::string(File::Parse(text, "f").status().message());
}

TEST(PasswordFile, VerifiesWhatMosquittoPasswdWroteHoweverItWasSaved) {
  for (const std::string end : {"\n", "\r\n", " \t\r\n\r\n# note\r\n\t"}) {
    const auto file =
        PasswordFile::Parse("\xEF\xBB\xBF" + (kAlice + end) + kBob + end + kCarol, "f");
    ASSERT_TRUE(file.ok()) << file.status();
    EXPECT_TRUE(file->Verify("alice", "wonder"));
    EXPECT_TRUE(file->Verify("bob", "pass word"));
    EXPECT_TRUE(file->Verify("car ol", "pä:ss"));
    EXPECT_FALSE(file->Verify("alice", "wonder "));
    EXPECT_FALSE(file->Verify("bob", std::string("pass word\0", 10)));
    EXPECT_FALSE(file->Verify("alice", ""));
    EXPECT_FALSE(file->Verify("nobody", "wonder"));  // Hashed against alice's entry.
  }
  EXPECT_FALSE(PasswordFile::Parse("", "f")->Verify("", ""));
}

TEST(PasswordFile, NamesTheLineAndTheFix) {
  const std::string first = std::string(kAlice) + "\r\n";
  const auto error = [&](const std::string& line) { return ErrorOf<PasswordFile>(first + line); };
  EXPECT_THAT(error("dave:secret"),
              StartsWith("f:2: the password is not hashed; `mosquitto_passwd"));
  EXPECT_THAT(error("dave:secret"), Not(HasSubstr("secret")));
  EXPECT_THAT(error("dave"), StartsWith("f:2: expected user:hash"));
  EXPECT_THAT(error("dave:$argon2id$v=19$abc"), HasSubstr("only $7$ and $6$"));
  EXPECT_THAT(error(std::string(kBob).substr(0, 60)), HasSubstr("damaged"));
  EXPECT_THAT(error(std::string(kCarol).replace(10, 4, "0")), HasSubstr("iterations"));
  EXPECT_THAT(error(kAlice), HasSubstr("already"));
  EXPECT_THAT(error(std::string("\xFF\xFE"
                                "a\0",
                                4)),
              HasSubstr("UTF-8"));
}

class AclTest : public testing::Test {
 protected:
  std::string Rights(const Principal& who, std::string_view topic) const {
    return std::string(acl_.Allows(who, AclFile::kRead, topic) ? "r" : "") +
           (acl_.Allows(who, AclFile::kWrite, topic) ? "w" : "");
  }

  AclFile acl_ = AclFile::Parse(
                     "\xEF\xBB\xBF# rules\r\ntopic read public/#\r\n"
                     "user\talice smith \r\n\ttopic #\r\ntopic deny safe/+\r\n"
                     "user bob\r\ntopic write\tliving room/lamp \r\n"
                     "pattern write status/%c\r\npattern homes/%u/#\r\npattern read %c/inbox\r\n"
                     "user alice smith\r\ntopic read $SYS/load\r\n",
                     "f")
                     .value();
};

TEST_F(AclTest, TopicLinesBelongToTheUserAboveThem) {
  EXPECT_EQ(Rights({"id"}, "public/news"), "r");
  EXPECT_EQ(Rights({"id", "bob"}, "public/news"), "");
  EXPECT_EQ(Rights({"id", "stranger"}, "public/news"), "");
  EXPECT_EQ(Rights({"id", "bob"}, "living room/lamp"), "w");
  EXPECT_EQ(Rights({"id", "alice smith"}, "anything/else"), "rw");
  EXPECT_EQ(Rights({"id", "alice smith"}, "safe/code"), "");
  EXPECT_EQ(Rights({"id", "alice smith"}, "$SYS/uptime"), "");
  EXPECT_EQ(Rights({"id", "alice smith"}, "$SYS/load"), "r");
}

TEST_F(AclTest, PatternsAreForEveryoneWithAPlainName) {
  EXPECT_EQ(Rights({"id"}, "status/id"), "w");
  EXPECT_EQ(Rights({"id", "stranger"}, "status/other"), "");
  EXPECT_EQ(Rights({"id", "stranger"}, "homes/stranger/door"), "rw");
  EXPECT_EQ(Rights({"id"}, "homes//door"), "");
  EXPECT_EQ(Rights({"%u", "bob"}, "status/bob"), "");
  EXPECT_EQ(Rights({"+"}, "status/id"), "");
  EXPECT_EQ(Rights({"#"}, "status/id"), "");
  EXPECT_EQ(Rights({"id", "bob/door"}, "homes/bob/door"), "");
  EXPECT_EQ(Rights({"$SYS"}, "$SYS/inbox"), "");
}

TEST_F(AclTest, ADenyingPatternCannotBeDodged) {
  acl_ = AclFile::Parse("topic #\npattern deny config/%c", "f").value();
  EXPECT_EQ(Rights({"id"}, "config/id"), "");
  EXPECT_EQ(Rights({"id"}, "config/other"), "rw");
  EXPECT_EQ(Rights({"a/b"}, "config/a/b"), "");
}

TEST(AclFile, NamesTheLineAndTheCause) {
  EXPECT_THAT(ErrorOf<AclFile>("\ntopics a"), StartsWith("f:2: a line starts with"));
  EXPECT_THAT(ErrorOf<AclFile>("topic raed a"), StartsWith("f:1: expected read, write"));
  EXPECT_EQ(ErrorOf<AclFile>("topic deny"), "f:1: the topic is missing");
  EXPECT_EQ(ErrorOf<AclFile>("user "), "f:1: the user's name is missing");
  EXPECT_THAT(ErrorOf<AclFile>("pattern read a/#/%c"), StartsWith("f:1: not a topic filter"));
}

TEST(LoadAccess, JoinsTheFilesThatAreNamed) {
  std::map<std::string, std::string> files = {{"pw", kAlice}, {"acl", "user alice\ntopic read a"}};
  const FileReader read = [&](const std::string& path) { return files.at(path); };
  BrokerSettings settings{.acl_file = "acl"};
  ASSERT_TRUE(LoadAccess(settings, read).ok());
  EXPECT_EQ(settings.access->Authenticate("alice", "any"), Authentication::kUnchecked);

  settings.password_file = "pw";
  ASSERT_TRUE(LoadAccess(settings, read).ok());
  const auto access = settings.access;
  EXPECT_EQ(access->Authenticate("alice", "wonder"), Authentication::kVerified);
  EXPECT_EQ(access->Authenticate("alice", std::nullopt), Authentication::kRefused);
  EXPECT_TRUE(access->MayReceive({"id", "alice"}, "a"));
  EXPECT_FALSE(access->MayPublish({"id", "alice"}, "a"));

  files["acl"] = "nonsense";
  EXPECT_THAT(std::string(LoadAccess(settings, read).message()), StartsWith("acl:1: "));
  EXPECT_EQ(settings.access, access);
}

TEST(AclFile, RefusesQuotesWhichWouldMakeADenialMiss) {
  for (const char* line :
       {"topic deny \"home/safe\"", "topic deny 'a b'", "topic \"a b\"",
        "pattern deny home/\"my room\"/#", "topic deny \u201Ca\u201D", "user \"ada\""}) {
    EXPECT_THAT(ErrorOf<AclFile>(line), testing::HasSubstr("without quotes")) << line;
  }
  EXPECT_TRUE(AclFile::Parse("topic deny ada's/12\"", "f").ok());
}

}  // namespace
}  // namespace dejanet::mqtt
