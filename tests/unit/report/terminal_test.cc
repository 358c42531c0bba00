#include "dejanet/os/text.h"

#include "gtest/gtest.h"

namespace dejanet {
namespace {

TEST(Terminal, ControlCharactersAndBrokenTextAreEscaped) {
  EXPECT_EQ(Printable("été 温度"), "été 温度");
  EXPECT_EQ(Printable("a\x1b[2J\nb"), "a\\x1b[2J\\x0ab");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable("\xe2\x80\xae…\xe2\x81\xa6"), "\\xe2\\x80\\xae…\\xe2\\x81\\xa6");
  EXPECT_EQ(Printable("\xe6\xb8"), "\\xe6\\xb8");
  EXPECT_EQ(PrintableLines("a\n\nb\r", "> "), "> a\n> b\\x0d\n");
}

TEST(Terminal, WhatXmlCannotHoldIsEscaped) {
  EXPECT_EQ(Printable("\xef\xbf\xbd\xf4\x8f\xbf\xbd"), "\xef\xbf\xbd\xf4\x8f\xbf\xbd");
  EXPECT_EQ(Printable("\xef\xbf\xbe"), "\\xef\\xbf\\xbe");
  EXPECT_EQ(Printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");
  EXPECT_EQ(Printable("\xe0\x9f\xbf"), "\\xe0\\x9f\\xbf");
  EXPECT_EQ(Printable("\xf0\x8f\xbf\xbd"), "\\xf0\\x8f\\xbf\\xbd");
  EXPECT_EQ(Printable("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
}

TEST(Terminal, AShellWordStaysOneWord) {
  EXPECT_EQ(ShellWord("out/a-1.replay"), "out/a-1.replay");
  EXPECT_EQ(ShellWord(""), "''");
  EXPECT_EQ(ShellWord("it's $(x)"), "'it'\\''s $(x)'");
  EXPECT_EQ(ShellWord("a\n'b"), "$'a\\x0a\\'b'");
}

TEST(Terminal, CountsReadWell) {
  EXPECT_EQ(Counted(1, "seed"), "1 seed");
  EXPECT_EQ(Counted(1'000'020, "seed"), "1,000,020 seeds");
}

}  // namespace
}  // namespace dejanet
