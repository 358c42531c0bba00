#include "dejanet/hw_models/boards/board.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "dejanet/hw_models/cpu/bus.h"
#include "dejanet/hw_models/peripherals/kind.h"

namespace dejanet::hw {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;
using testing::ContainsRegex;
using testing::HasSubstr;

struct Device : Board, SerialDevice {
  explicit Device(const std::shared_ptr<const Image>& image) : Board(image) {
    uart(0).Attach(this);
  }
  virtual ~Device() = default;

  void OnByte(uint8_t byte) override { output.push_back(static_cast<char>(byte)); }
  Stop Do(const std::string& letters) {
    output.clear();
    uart(0).Send(letters);
    return Run({.until = now() + milliseconds(20)});
  }
  std::string Ask(const std::string& letters) {
    EXPECT_EQ(Do(letters), Stop::kTime) << DescribeFailure();
    return output;
  }

  std::string output;
};

class BoardTest : public testing::TestWithParam<Isa> {
 protected:
  static std::shared_ptr<const Image> Load(const std::string& prefix,
                                           const std::string& suffix = "") {
    BoardSpec spec = *BuiltInBoard(IsArm(GetParam()) ? "mps2-an385" : "riscv32-virt");
    spec.isa = GetParam();
    return Image::Load(prefix + std::string(CpuName(spec.isa)) + suffix + ".elf", spec).value();
  }

  std::string RuleBrokenBy(const std::string& letters) {
    device_.PowerCycle();
    return device_.Do(letters) == Stop::kFailed ? std::string(device_.failure()->rule()) : "none";
  }

  // When the timer's interrupt makes the firmware exit.
  Duration TimeOfTick(Device& device) {
    EXPECT_EQ(device.Do("ts"), Stop::kExited);
    return device.now().time_since_epoch();
  }

  std::shared_ptr<const Image> image_ = Load("tests/unit/mcu/probe_");
  Device device_{image_};
};

TEST_P(BoardTest, ExitsWithTheImagesStatusAndStaysThere) {
  EXPECT_EQ(device_.Do("12x"), Stop::kExited);
  EXPECT_EQ(device_.output, "12");
  EXPECT_EQ(device_.exit_status(), 5);
  EXPECT_EQ(device_.Run(), Stop::kExited);
  EXPECT_EQ(device_.NextWork(), kNever);
}

TEST_P(BoardTest, NamesEachFailure) {
  EXPECT_EQ(RuleBrokenBy("z"), "hard-fault");
  EXPECT_EQ(RuleBrokenBy("o"), "stack-overflow");
  EXPECT_EQ(RuleBrokenBy("d"), "none");
  EXPECT_EQ(RuleBrokenBy("l"), "lock-up");
  EXPECT_EQ(RuleBrokenBy("i"), "unsupported-instruction");
  EXPECT_EQ(RuleBrokenBy("j"), "unmapped-access");
  EXPECT_EQ(RuleBrokenBy("n"), "unmapped-access");
  EXPECT_THAT(
      device_.DescribeFailure(),
      ContainsRegex("write to 0x30000000.*WriteNowhere.* at tests/unit/mcu/probe.cc:67\n.* sp "));
}

TEST_P(BoardTest, ReportsPeakStackAndHeap) {
  device_.Ask("1");
  const uint32_t shallow = device_.memory_use().peak_stack;
  device_.Ask("dh");
  device_.PowerCycle();
  EXPECT_LT(shallow, 200);
  // Eleven frames, each with 64 bytes of locals.
  EXPECT_GT(device_.memory_use().peak_stack, 11 * 64);
  EXPECT_LT(device_.memory_use().peak_stack, 11 * 128);
  EXPECT_EQ(device_.memory_use().peak_heap, 1000);
  EXPECT_GT(device_.memory_use().flash, 500);
}

TEST_P(BoardTest, SleepsUntilItsTimer) {
  device_.uart(0).Send("ts");
  ASSERT_EQ(device_.Run({.stop_asleep = true}), Stop::kAsleep);
  const Time wake = device_.NextWork();
  const uint64_t instructions = device_.instructions();
  EXPECT_GT(wake - device_.now(), microseconds(400));
  EXPECT_EQ(device_.Run({.until = wake}), Stop::kTime);
  EXPECT_EQ(device_.instructions(), instructions);
  EXPECT_FALSE(device_.asleep());
}

TEST_P(BoardTest, AFastCrystalTicksEarlyAndLatencyMakesItLate) {
  Device fast(image_);
  Device late(image_);
  fast.SetClockError(10'000);
  late.SetInterruptLatency(microseconds(70));
  const Duration usual = TimeOfTick(device_);
  EXPECT_NEAR(TimeOfTick(fast).count(), usual.count() / 1.01, 2);
  EXPECT_EQ(TimeOfTick(late), usual + microseconds(70));
}

TEST_P(BoardTest, CountersWrapWhenAsked) {
  device_.WrapCountersAfter(milliseconds(19));
  EXPECT_THAT(device_.Ask("c"), testing::StartsWith("fff"));
  EXPECT_THAT(device_.Ask("c"), testing::StartsWith("0000"));
}

TEST_P(BoardTest, AnOverrunLosesBytesAndTellsTheFirmware) {
  device_.uart(0).Overrun(1);
  EXPECT_EQ(device_.Ask("123"), "!23");
  device_.uart(0).set_flow_control(false);
  EXPECT_THAT(device_.Ask("e123"), HasSubstr("!"));
}

TEST_P(BoardTest, ARealPeerHearsEachByteAtItsEndAndAtItsOwnRate) {
  device_.Ask("1");
  const uint32_t baud = device_.uart(0).baud();
  device_.uart(0).set_peer({.baud = baud});
  device_.output.clear();
  device_.uart(0).Send("f");
  const Duration byte_time = Duration(std::chrono::seconds(10)) / baud;
  device_.Run({.until = device_.now() + 9 * byte_time / 2});
  EXPECT_EQ(device_.output, "fff");
  EXPECT_EQ(device_.Ask("1"), "fffff1");
  EXPECT_EQ(device_.uart(0).garbled(), 0);
  device_.uart(0).set_peer({.baud = baud * 5 / 4});
  device_.Do("1");
  EXPECT_GT(device_.uart(0).garbled(), 0);
}

TEST_P(BoardTest, PowerLeavesGarbageWhereNothingIsLoaded) {
  std::set<std::string> counts;
  for (uint32_t garbage = 0; garbage < 4; ++garbage) {
    device_.PowerCycle(0, {}, garbage);
    counts.insert(device_.Ask("hb"));
    EXPECT_EQ(device_.memory_use().peak_heap, 1000);
  }
  EXPECT_EQ(counts.size(), 4);
}

TEST_P(BoardTest, FlashOutlivesPowerAndRamOutlivesOnlyAReset) {
  EXPECT_EQ(device_.Ask("fpf"), "ffffffff12345678");
  EXPECT_EQ(device_.Do("r"), Stop::kSoftwareReset);
  EXPECT_EQ(device_.Ask("b"), "2");
  device_.PowerCycle();
  EXPECT_EQ(device_.Ask("bf"), "112345678");
  EXPECT_EQ(Device(image_).Ask("f"), "ffffffff");
  EXPECT_EQ(device_.Ask("ef"), "ffffffff");
}

TEST_P(BoardTest, ATornWriteChangesSomeOfItsBitsAndNoOthers) {
  std::set<uint32_t> outcomes;
  for (uint64_t tear = 0; tear < 8; ++tear) {
    Device device(image_);
    device.flash()->OnOperation([&](const NorFlash::Operation&) { device.RequestStop(); });
    ASSERT_EQ(device.Do("p"), Stop::kRequested);
    device.PowerCycle(tear);
    const uint32_t word = std::stoul(device.Ask("f"), nullptr, 16);
    EXPECT_EQ(tear == 0 ? word : word & 0x12345678, 0x12345678);
    outcomes.insert(word);
  }
  EXPECT_GT(outcomes.size(), 4);
}

TEST_P(BoardTest, TheWatchdogResetsTheBoard) {
  if (IsArm(GetParam())) {
    EXPECT_EQ(device_.Do("w"), Stop::kWatchdogReset);
    EXPECT_EQ(device_.Ask("b"), "2");
  } else {
    EXPECT_EQ(RuleBrokenBy("w"), "unmapped-access");
  }
}

TEST_P(BoardTest, PatchedCodeRunsOnItsOwnDeviceAlone) {
  EXPECT_EQ(device_.Ask("a"), "1");
  // "return 2;"
  const std::vector<uint8_t> arm = {0x02, 0x20, 0x70, 0x47};
  const std::vector<uint8_t> riscv = {0x09, 0x45, 0x82, 0x80};
  ASSERT_TRUE(
      device_.WriteMemory(image_->elf().Find("Answer")->base, IsArm(GetParam()) ? arm : riscv));
  EXPECT_EQ(device_.Ask("a"), "2");
  EXPECT_EQ(Device(image_).Ask("a"), "1");
}

TEST_P(BoardTest, StepsSlicesAndBreakpointsDoNotChangeTheRun) {
  const auto image = Load("tests/interop/mcu/scheduler_", "_O2");
  Device whole(image);
  ASSERT_EQ(whole.Run(), Stop::kExited);

  Device cut(image);
  const uint32_t address = image->elf().Find("SwitchTask")->base;
  int hits = 0;
  Stop stop = Stop::kNone;
  for (uint64_t i = 0; stop < Stop::kExited; ++i) {
    cut.SetBreakpoint(address, i % 16 == 0);
    const uint64_t end = cut.instructions() + i % 211;
    stop = i % 3 == 0 ? cut.Run({.until = cut.now() + Duration(i % 9973)})
                      : cut.Run({.instructions = i % 211});
    ASSERT_TRUE(stop != Stop::kInstructions || cut.instructions() == end);
    ASSERT_TRUE(stop != Stop::kBreakpoint || cut.pc() == address);
    hits += stop == Stop::kBreakpoint ? 1 : 0;
  }
  EXPECT_GT(hits, 0);
  EXPECT_EQ(cut.output, whole.output);
  EXPECT_EQ(cut.now(), whole.now());
  EXPECT_EQ(cut.instructions(), whole.instructions());
}

TEST_P(BoardTest, ADeviceIsSmall) {
  device_.Ask("dp");
  const size_t before = mallinfo2().uordblks;
  Device other(image_);
  other.Ask("dp");
  EXPECT_LE(other.memory_use().written, 3 * kPageSize);
  EXPECT_LT(mallinfo2().uordblks - before, other.memory_use().written + (64 << 10));
}

INSTANTIATE_TEST_SUITE_P(Cpus, BoardTest,
                         testing::Values(Isa::kArmV6M, Isa::kArmV7M, Isa::kCortexM4,
                                         Isa::kRv32Imac));

class PlicTest : public testing::Test, InterruptInputs {
 protected:
  static constexpr uint32_t kBase = 0x0C000000;
  static constexpr uint32_t kEnabled = kBase + 0x2000;
  static constexpr uint32_t kThreshold = kBase + 0x200000;
  static constexpr uint32_t kClaim = kBase + 0x200004;
  static constexpr uint32_t kSource = 3;

  PlicTest() {
    bus_.Add(kPlic.create({}), {kBase, kPlic.size}, {kMachineExternalLine});
    bus_.ResetPeripherals();
    bus_.Write(kBase + 4 * kSource, 4, 1);
    bus_.Write(kEnabled, 4, 1 << kSource);
    bus_.controller->SetLine(kSource, true);
  }

  uint32_t Claim() {
    uint32_t source = 0;
    bus_.Read(kClaim, 4, source);
    return source;
  }
  void SetLine(int /*line*/, bool level) override { interrupting_ = level; }

  bool interrupting_ = false;
  Contents contents_;
  Bus bus_{contents_, *this};
};

TEST_F(PlicTest, TheThresholdMasksTheInterruptButNotAClaim) {
  EXPECT_TRUE(interrupting_);
  bus_.Write(kThreshold, 4, 7);
  EXPECT_FALSE(interrupting_);
  EXPECT_EQ(Claim(), kSource);
}

TEST_F(PlicTest, CompletingADisabledSourceDoesNothing) {
  EXPECT_EQ(Claim(), kSource);
  bus_.Write(kEnabled, 4, 0);
  bus_.Write(kClaim, 4, kSource);
  bus_.Write(kEnabled, 4, 1 << kSource);
  EXPECT_FALSE(interrupting_);
  bus_.Write(kClaim, 4, kSource);
  EXPECT_TRUE(interrupting_);
}

std::string ErrorIn(const std::string& peripherals) {
  const std::string start =
      "cpu = 'cortex-m0'\nclock_hz = 8000000\nmemory = [{kind = 'rom', base = 0, size = '64KB'}]\n";
  return std::string(
      ParseBoard(start + "peripherals = " + peripherals, "my.toml").status().message());
}

TEST(BoardSpecTest, MistakesNameTheirLine) {
  EXPECT_EQ(ErrorIn("[{kind = 'cmsdk-uart', base = 0x40000000, interrupts = [3, 'nmi']}]"), "");
  EXPECT_THAT(ErrorIn("[{kind = 'cmsdk-urat', base = 0}]"),
              ContainsRegex("my.toml:4: .*mean \"cmsdk-uart"));
  EXPECT_THAT(ErrorIn("[\n{kind = 'clint', base = 0x8000}]"),
              ContainsRegex("my.toml:5: .*overlaps"));
  EXPECT_THAT(ErrorIn("[{kind = 'nor-flash', base = 0x20000010}]"), HasSubstr("multiples of 4096"));
  EXPECT_THAT(ErrorIn("[{kind = 'plic', base = 0xFFFFF000}]"), HasSubstr("past the last address"));
  EXPECT_THAT(ErrorIn("[{kind = 'plic'}]"), HasSubstr("\"base\" is missing"));
}

}  // namespace
}  // namespace dejanet::hw
