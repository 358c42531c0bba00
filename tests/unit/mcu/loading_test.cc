// Board descriptions, and the files that go into a board's memory.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "dejanet/hw_models/boards/board.h"

namespace dejanet::hw {
namespace {

using testing::HasSubstr;

constexpr char kChip[] = R"(<?xml version="1.0"?>
<device><!-- <peripherals> --><size>32</size><resetValue>7</resetValue><peripherals>
  <peripheral><name>T1</name><baseAddress>0x40000000</baseAddress><registers>
    <register><name>CR</name><addressOffset>0</addressOffset><resetValue>#101</resetValue></register>
    <register><name>ID</name><addressOffset>4</addressOffset><access>read-only</access></register>
    <cluster><name>CH%s</name><dim>2</dim><dimIncrement>4</dimIncrement><dimIndex>A,B</dimIndex>
      <addressOffset>8</addressOffset><size>16</size>
      <register><name>LO</name><addressOffset>0</addressOffset></register>
      <register derivedFrom="LO"><name>HI</name><addressOffset>2</addressOffset></register>
    </cluster>
  </registers></peripheral>
  <peripheral derivedFrom='T1'><name>T2</name><baseAddress>0x40001000</baseAddress></peripheral>
</peripherals></device>)";

absl::StatusOr<BoardSpec> Describe(const std::string& more, const std::string& svd = kChip) {
  const std::string start = R"(cpu = "cortex-m3"
clock_hz = 8_000_000
memory = [{ kind = "ram", base = 0, size = "8KB", mirrors = 0x10000 }]
)";
  return ParseBoard(start + more, "my.toml", {}, [&](const std::string&) { return svd; });
}

std::string ErrorIn(const absl::Status& status) { return std::string(status.message()); }

std::string Save(const std::string& name, const std::string& bytes) {
  std::string path = testing::TempDir() + name;
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// The instructions follow two vectors.
Board BoardWith(std::vector<uint16_t> code, const std::string& description) {
  code.insert(code.begin(), {0x2000, 0, 9, 0});
  const std::string bytes(reinterpret_cast<const char*>(code.data()), 2 * code.size());
  return Board(Image::Load(Save("code.bin", bytes), Describe(description).value()).value());
}

TEST(Svd, GivesNamesAndResetValues) {
  const StubSpec stubs = Describe("svd = 'chip.svd'").value().stubs;
  EXPECT_EQ(stubs.registers.size(), 8);
  EXPECT_EQ(stubs.Find(0x40001000)->name, "T2.CR");
  EXPECT_EQ(stubs.Find(0x40001000)->reset, 5);
  EXPECT_EQ(stubs.Find(0x40000004)->zeros, ~7U);
  EXPECT_EQ(stubs.Find(0x4000000C)->name, "T1.CHB.LO");
  EXPECT_EQ(stubs.Find(0x4000000C)->reset, 0x00070007);
  EXPECT_EQ(stubs.Find(0x40000010), nullptr);
}

TEST(Svd, MistakesNameTheirLine) {
  const auto error = [](const std::string& svd) {
    return ErrorIn(Describe("svd = 'chip.svd'", svd).status());
  };
  const auto with = [&](const std::string& peripheral) {
    return error("<device><peripherals>\n" + peripheral + "</peripherals></device>");
  };
  EXPECT_THAT(error(""), HasSubstr("no <device>"));
  EXPECT_THAT(error("<device>\n</a>"), HasSubstr("chip.svd:2: this tag closes no"));
  EXPECT_THAT(with("<peripheral><size>x</size></peripheral>"), HasSubstr(":2: <size> is not a"));
  EXPECT_THAT(with("<peripheral derivedFrom='A'><name>A</name></peripheral>"),
              HasSubstr("derivedFrom"));
  EXPECT_THAT(with("<peripheral><dim>0xFFFFFFFFFF</dim></peripheral>"), HasSubstr("too many"));
  for (size_t size = 0; size + 1 < sizeof(kChip); ++size) {
    EXPECT_NE(error(std::string(kChip, size)), "");
  }
}

TEST(Stubs, TheSuggestedLineEndsTheWait) {
  // r0 = 0x40000000; [r0] = 1; then waits for [r0] & 12 to be 12.
  const std::vector<uint16_t> code = {0xF04F, 0x4080, 0x2101, 0x6001, 0x6801,
                                      0xF001, 0x020C, 0x2A0C, 0xD1FA, 0xE7FE};
  for (const auto& [stub, line, value] : {
           std::tuple("svd = 'chip.svd'", "{ address = 0x40000000, reset = 0x5, ones = 0xc }", 13U),
           {"peripherals = [{ kind = 'reads-zero', base = 0x40000000 }]",
            "{ address = 0x40000000, value = 0xc }", 12U},
       }) {
    Board stuck = BoardWith(code, stub);
    EXPECT_EQ(stuck.Run({.instructions = 1000}), Stop::kAsleep);
    const uint64_t instructions = stuck.instructions();
    EXPECT_THAT(stuck.DescribePolling(), testing::EndsWith(line));
    EXPECT_EQ(stuck.instructions(), instructions);
    Board freed = BoardWith(code, std::string(stub) + "\nregisters = [" + line + "]");
    EXPECT_EQ(freed.Run({.instructions = 1000}), Stop::kAsleep);
    EXPECT_EQ(freed.ReadRegister(1), value);
    EXPECT_EQ(freed.DescribePolling(), "");
  }
}

TEST(Spin, OnlyALoopThatChangesNothingIsSkipped) {
  // Both keep r1 the same from round to round: [r0] += step, where r0 = 0x1000.
  for (const uint16_t step : {0, 1}) {
    Board board = BoardWith(
        {0xF44F, 0x5080, 0x6801, static_cast<uint16_t>(0x3100 | step), 0x6001, 0x2100, 0xE7FA}, "");
    EXPECT_EQ(board.Run({.instructions = 500'001}),
              step == 0 ? Stop::kAsleep : Stop::kInstructions);
    uint32_t rounds = 0;
    board.ReadMemory(0x1000, {reinterpret_cast<uint8_t*>(&rounds), 4});
    EXPECT_EQ(rounds, step * 100'000);
  }
}

TEST(Spin, ALongRoundIsFoundToo) {
  // Counts r0 down from 200, with a call each time, and starts over. The callee only returns.
  Board board = BoardWith({0x20C8, 0xF000, 0xF803, 0x3801, 0xD1FB, 0xE7F9, 0x4770}, "");
  EXPECT_EQ(board.Run({.instructions = 1'000'000}), Stop::kAsleep);
}

TEST(Adapters, OneThatTheBoardHasNoPeripheralForIsRefused) {
  EXPECT_THAT(ErrorIn(Describe("adapter = 'ethernet'").status()), HasSubstr("no Ethernet"));
  EXPECT_THAT(ErrorIn(Describe("adapter = 'slip'").status()), HasSubstr("no second UART"));
}

TEST(Stubs, MistakesAreRefused) {
  const auto error = [](const std::string& line) {
    return ErrorIn(Describe("registers = [" + line + "]").status());
  };
  EXPECT_THAT(error("{ address = 0x10000 }"), HasSubstr("overlaps"));
  EXPECT_THAT(error("{ address = 0x40000002 }"), HasSubstr("multiples of 4"));
  EXPECT_THAT(error("{ address = 0x40000000, ones = 1, zeros = 3 }"), HasSubstr("both"));
  EXPECT_THAT(error("{ value = 1 }"), HasSubstr("\"address\" is missing"));
}

TEST(Mirrors, CodeRewrittenThroughAMirrorRunsAnew) {
  // r0 = 0x10000; writes "movs r2, #7" over the "movs r2, #1" that follows.
  Board board = BoardWith({0xF44F, 0x3080, 0xF242, 0x2107, 0x8241, 0x2201, 0xE7FE}, "");
  EXPECT_EQ(board.Run(), Stop::kAsleep);
  EXPECT_EQ(board.ReadRegister(2), 7);
}

TEST(Mirrors, NothingAnswersInALoopOfThem) {
  Board board =
      BoardWith({0xF04F, 0x4080, 0x6801, 0xE7FE},
                "peripherals = [{ kind = 'mirror', base = 0x40000000, of = 0x40000000 }]");
  ASSERT_EQ(board.Run(), Stop::kFailed);
  EXPECT_EQ(board.failure()->rule(), "unmapped-access");
}

TEST(Hex, MistakesNameTheirLine) {
  const auto error = [](const std::string& text) {
    return ErrorIn(Image::Load(Save("a.hex", text), Describe("").value()).status());
  };
  const std::string vectors = ":080000000020000009000000CF\r\n";
  EXPECT_EQ(error(vectors + ":00000001FF\r\n"), "");
  EXPECT_THAT(error(vectors), HasSubstr("cut short"));
  EXPECT_THAT(error(vectors + ":00000001FE"), HasSubstr("line 2: its checksum"));
  EXPECT_THAT(error(vectors + ":01000001FE"), HasSubstr("line 2: its length"));
  EXPECT_THAT(error(vectors + vectors), HasSubstr("line 2: it gives an address a second time"));
  EXPECT_THAT(error("S00600004844521B"), HasSubstr("line 1: not an Intel HEX record"));
  EXPECT_THAT(error(":00000001FF"), HasSubstr("nothing to load"));
}

TEST(Semihosting, TellsACLibraryItsFeaturesAndItsMemory) {
  const Contents contents = {.regions = {{{0, kPageSize}}}};
  TraceCache traces(2);
  const std::unique_ptr<Cpu> cpu = Cpu::Create({}, contents, traces);
  Memory& memory = cpu->bus.memory;
  Semihosting host(cpu->bus, {0x800, 0x400}, {});
  const auto call = [&](uint32_t operation, std::vector<uint32_t> block) {
    memory.Poke(0, {reinterpret_cast<const uint8_t*>(block.data()), 4 * block.size()});
    return host.Call(operation, 0);
  };
  const auto words = [&](size_t count) {
    std::vector<uint32_t> read(count);
    memory.Peek(0x200, {reinterpret_cast<uint8_t*>(read.data()), 4 * count});
    return read;
  };
  const uint8_t name[] = ":semihosting-features";
  memory.Poke(0x100, name);
  EXPECT_EQ(call(0x01, {0x101, 0, 20}), UINT32_MAX);
  const uint32_t file = call(0x01, {0x100, 0, 21});
  EXPECT_EQ(call(0x0C, {file}), 5);
  EXPECT_EQ(call(0x06, {file, 0x200, 8}), 3);
  EXPECT_THAT(words(2), testing::ElementsAre(0x42464853, 3));
  EXPECT_EQ(call(0x16, {0x200}), 0);
  EXPECT_THAT(words(4), testing::ElementsAre(0x800, 0xC00, 0xC00, 0x800));
}

TEST(Cortex, PrioritiesHaveTheBoardsBits) {
  // basepri = 0xFF; r1 = basepri; the same through the first interrupt's priority, into r2.
  Board board = BoardWith({0x20FF, 0xF380, 0x8811, 0xF3EF, 0x8111, 0xF24E, 0x4300, 0xF2CE, 0x0300,
                           0x7018, 0x781A, 0xE7FE},
                          "priority_bits = 3");
  ASSERT_EQ(board.Run(), Stop::kAsleep);
  EXPECT_EQ(board.ReadRegister(1), 0xE0);
  EXPECT_EQ(board.ReadRegister(2), 0xE0);
}

TEST(Cortex, TheCycleCounterNeedsBothOfItsEnables) {
  for (const uint16_t trace_enabled : {0, 1}) {
    // DEMCR = trace_enabled << 24; DWT_CTRL = 1; two NOPs; r2 = DWT_CYCCNT.
    Board board = BoardWith(
        {0xF64E, 0x50FC, 0xF2CE, 0x0000, static_cast<uint16_t>(0x2100 | trace_enabled), 0x0609,
         0x6001, 0xF241, 0x0000, 0xF2CE, 0x0000, 0x2101, 0x6001, 0xBF00, 0xBF00, 0x6842, 0xE7FE},
        "");
    ASSERT_EQ(board.Run(), Stop::kAsleep);
    EXPECT_EQ(board.ReadRegister(2), 3 * trace_enabled);
  }
}

TEST(Cortex, RelyingOnAUnitThatIsNotModelledBlamesNobody) {
  // MPU_CTRL = 1.
  Board board =
      BoardWith({0xF64E, 0x5094, 0xF2CE, 0x0000, 0x2101, 0x6001, 0xE7FE}, "mpu_regions = 0");
  ASSERT_EQ(board.Run(), Stop::kFailed);
  EXPECT_EQ(board.failure()->kind, FailureKind::kNotModelled);
  EXPECT_THAT(board.failure()->cause, HasSubstr("MPU"));
}

TEST(Cortex, ARegisterOfALaterCpuIsNotIgnored) {
  Board board = BoardWith({0xF380, 0x880B, 0xE7FE}, "");  // msr psplim, r0
  ASSERT_EQ(board.Run(), Stop::kFailed);
  EXPECT_EQ(board.failure()->rule(), "unsupported-instruction");
}

}  // namespace
}  // namespace dejanet::hw
