#include "dejanet/scenarios/guests/fields.h"

#include <string>

#include "gtest/gtest.h"

namespace dejanet::guests {
namespace {

guest::Program Filled(const guest::Program& program) {
  return Fill(program, {{"{host}", "hub"}, {"{port}", "1883"}});
}

TEST(GuestFields, AreFilledInCommandsEnvironmentsAndSettings) {
  const auto with = [](const std::string& text) {
    return guest::Program{.command = {"app", text},
                          .environment = {{"URL", text}},
                          .files = {{"app.conf", text}, {"a.json", text}, {"settings", text}}};
  };
  EXPECT_EQ(Filled(with(R"({"to":"{host}","own":"${host}","else":"{x}","port":{port}})")),
            with(R"({"to":"hub","own":"${host}","else":"{x}","port":1883})"));
}

TEST(GuestFields, AreNotSoughtInCode) {
  const guest::Program program{.files = {{"app.py", "print(f'{host}')"},
                                         {"lib/app.mjs", "const {host} = options;"},
                                         {"APP.C", "int ports[] = {port};"},
                                         {"start", "#!/bin/sh\necho {host}"},
                                         {"app.jar", std::string("PK\0{host}", 9)}}};
  EXPECT_EQ(Filled(program), program);
  EXPECT_FALSE(Mentions(program, "{host}"));
}

}  // namespace
}  // namespace dejanet::guests
