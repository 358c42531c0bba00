// What must still be judged in wide windows and large groups.

#include <string>

#include "tests/unit/monitors/mqtt_conformance.h"

namespace dejanet::mqtt_fixture {
namespace {

class WideWindow : public Conformance {
 protected:
  static constexpr uint16_t kWidth = 100;

  WideWindow() { Start({.conduct = Conduct::kDejanet}); }
  void FillWindow() {
    for (uint16_t id = 1; id <= kWidth; ++id) {
      Receive(1, std::to_string(id));
      Write(kSubscriber, Message(1, id, std::to_string(id)));
    }
  }
};

TEST_F(WideWindow, AnIdInUseIsFound) {
  FillWindow();
  Receive(1, "new");
  Write(kSubscriber, Message(1, 70, "new"));
  EXPECT_EQ(Found(), "packet-id-in-use");
}

TEST_F(WideWindow, AnIdIsFreeOnceAnsweredInAnyOrder) {
  FillWindow();
  for (int i = 0; i < kWidth; ++i) {
    const auto id = static_cast<uint16_t>(i * 37 % kWidth + 1);
    const std::string payload = "again " + std::to_string(id);
    Read(kSubscriber, Puback{id});
    Receive(1, payload);
    Write(kSubscriber, Message(1, id, payload));
  }
  for (uint16_t id = 1; id <= kWidth; ++id) {
    if (id != 42) Read(kSubscriber, Puback{id});
  }
  Resume();
  EXPECT_EQ(FoundOnSettling(), "resend-missing");
  EXPECT_NE(detail_.find("PUBLISH 42"), std::string::npos) << detail_;
}

TEST_F(WideWindow, EachReceiptUnderAReusedIdNeedsItsAnswer) {
  const auto id_of = [](int i) { return static_cast<uint16_t>(i % 40 + 1); };
  for (int i = 0; i < kWidth; ++i) Read(kPublisher, Message(1, id_of(i), std::to_string(i), "u"));
  for (int i = kWidth - 1; i > 0; --i) Write(kPublisher, Puback{id_of(i)});
  EXPECT_EQ(FoundOnSettling(), "acknowledgement-missing");
  Write(kPublisher, Puback{id_of(0)});
  EXPECT_EQ(FoundOnSettling(), "");
}

class Group : public Conformance {
 protected:
  void Join(uint32_t members) {
    Start({.conduct = Conduct::kDejanet});
    for (uint32_t i = 0; i < members; ++i) {
      Connect(kOther + i, "member " + std::to_string(i));
      Subscribe(kOther + i, "$share/g/jobs", 1);
    }
  }
  void Deal(const std::string& payload, uint32_t member) {
    Send(Message(1, 1, payload, "jobs"), kOther + member);
  }
};

TEST_F(Group, AMemberGetsEachMessageOnceAndNothingElse) {
  Join(3);
  for (int i = 0; i < 200; ++i) Receive(1, std::to_string(i), "jobs");
  for (int i = 199; i >= 0; --i) Deal(std::to_string(i), i % 3);
  EXPECT_EQ(FoundOnSettling(), "");
  Deal("3", 0);
  EXPECT_EQ(Found(), "duplicate-or-invented");
  Deal("never published", 1);
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(Group, AMemberMayGetAMessageFromFarBack) {
  Join(2);
  for (int i = 0; i < 3000; ++i) Receive(0, std::to_string(i), "jobs");
  Write(kOther, Message(0, 0, "0", "jobs"));
  Write(kOther + 1, Message(0, 0, "2999", "jobs"));
}

TEST_F(Group, ALoneMemberThatKeepsUpEarnsNoAllowance) {
  Join(1);
  for (int i = 0; i < 3000; ++i) {
    Receive(0, std::to_string(i), "jobs");
    Write(kOther, Message(0, 0, std::to_string(i), "jobs"));
  }
  Write(kOther, Message(0, 0, "0", "jobs"));
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

TEST_F(Group, AFormerMemberMayGetOnlyWhatCameBeforeItLeft) {
  Join(2);
  Receive(1, "before", "jobs");
  using namespace std::string_view_literals;
  monitor_.Read(At(), kOther, "\xa2\x12\0\x09\0\0\x0d$share/g/jobs"sv);
  Write(kOther, mqtt::Unsuback{9, "\0"sv});
  Receive(1, "after", "jobs");
  Deal("before", 0);
  EXPECT_EQ(Found(), "");
  Deal("after", 0);
  EXPECT_EQ(Found(), "duplicate-or-invented");
}

}  // namespace
}  // namespace dejanet::mqtt_fixture
