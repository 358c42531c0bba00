#include "dejanet/scenarios/confirm/exposure.h"

#include <gtest/gtest.h>

#include <string>

namespace dejanet::confirm {
namespace {

bool Exposes(const std::string& local, const std::string& state = "0A") {
  const std::string line = "   0: " + local + " 00000000:0000 " + state + " 00000000:00000000 00";
  return ListensBeyondLoopback(line.c_str(), 1883);
}

TEST(Exposure, IsAListenerOnThePortAtAnyAddressButLoopback) {
  EXPECT_TRUE(Exposes("00000000:075B"));
  EXPECT_TRUE(Exposes("0100000A:075B"));
  EXPECT_TRUE(Exposes("00000000000000000000000000000000:075B"));
  EXPECT_FALSE(Exposes("0100007F:075B"));
  EXPECT_FALSE(Exposes("00000000000000000000000001000000:075B"));
  EXPECT_FALSE(Exposes("0000000000000000FFFF00000100007F:075B"));
  EXPECT_FALSE(Exposes("00000000:075C"));
  EXPECT_FALSE(Exposes("0100000A:075B", /*state=*/"01"));
}

}  // namespace
}  // namespace dejanet::confirm
