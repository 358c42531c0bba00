// Runs whole images with every trace compiled, and with none.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "dejanet/hw_models/boards/board.h"
#include "tests/property/mcu/host.h"

namespace dejanet::hw {
namespace {

using ImagePointer = std::shared_ptr<const Image>;

constexpr char kFolder[] = "tests/interop/mcu/";

// `name` is PROGRAM_CPU_LEVEL.elf.
absl::StatusOr<ImagePointer> TryToLoad(const std::string& name, const char* compile_at) {
  const std::vector<std::string> parts = absl::StrSplit(name, '_');
  const char* arm_board = parts[1] == "cortex-m33" ? "mps2-an505" : "mps2-an385";
  BoardSpec spec = *BuiltInBoard(parts[1] == "rv32imac" ? "riscv32-virt" : arm_board);
  EXPECT_TRUE(spec.SetCpu(parts[1]).ok());
  setenv("DEJANET_COMPILE_AT", compile_at, 1);
  return Image::Load(kFolder + name, spec);
}

ImagePointer Load(const std::string& name, const char* compile_at) {
  return TryToLoad(name, compile_at).value();
}

void Mix(uint64_t& hash, uint64_t value) {
  hash ^= value;
  hash = NextRandom(hash);
}

struct Console final : SerialDevice {
  explicit Console(const Board& board) : board(&board) {}
  void OnByte(uint8_t byte) override { Mix(hash, board->instructions() << 8 | byte); }

  const Board* board;
  uint64_t hash = 0;
};

// Runs a new board to its exit in random slices. The hash is of all that it prints and when, and of
// its time and registers after each slice.
uint64_t HashOfARun(const ImagePointer& image) {
  Board board(image, {.handle_faults = true});
  Console console(board);
  board.uart(0).Attach(&console);
  board.AttachSemihostingConsole(&console);
  const auto registers = static_cast<int>(board.RegisterNames().size());
  std::mt19937 random(1);
  Stop stop = Stop::kInstructions;
  while (stop == Stop::kInstructions) {
    const uint64_t most = uint64_t{1} << random() % 17;
    stop = board.Run({.instructions = 1 + random() % most});
    Mix(console.hash, board.instructions());
    Mix(console.hash, board.now().time_since_epoch().count());
    for (int i = 0; i < registers; ++i) Mix(console.hash, board.ReadRegister(i));
  }
  EXPECT_EQ(stop, Stop::kExited);
  return console.hash;
}

TEST(Images, RunAlikeCompiledAndInterpreted) {
  int images = 0;
  for (const auto& file : std::filesystem::directory_iterator(kFolder)) {
    const std::string name = file.path().filename();
    SCOPED_TRACE(name);
    const ImagePointer interpreted = Load(name, "0");
    const ImagePointer compiled = Load(name, "1");
    EXPECT_EQ(HashOfARun(compiled), HashOfARun(interpreted));
    EXPECT_EQ(interpreted->compiled_bytes(), 0);
    EXPECT_EQ(compiled->compiled_bytes() > 0, kHostCompiles);
    ++images;
  }
  EXPECT_GT(images, 0);
}

class SharedCode : public testing::Test {
 protected:
  static constexpr char kName[] = "scheduler_cortex-m4_O2.elf";

  const uint64_t expected_ = HashOfARun(Load(kName, "0"));
  const ImagePointer image_ = Load(kName, "1");
};

TEST_F(SharedCode, ASecondBoardCompilesNothing) {
  HashOfARun(image_);
  const size_t bytes = image_->compiled_bytes();
  EXPECT_EQ(HashOfARun(image_), expected_);
  EXPECT_EQ(image_->compiled_bytes(), bytes);
}

TEST_F(SharedCode, AForkAddsToACopyOfItsOwn) {
  Board(image_).Run({.instructions = 1000});
  const size_t bytes = image_->compiled_bytes();
  EXPECT_EXIT(std::_Exit(HashOfARun(image_) == expected_ ? 0 : 1), testing::ExitedWithCode(0), "");
  EXPECT_EQ(image_->compiled_bytes(), bytes);
  EXPECT_EQ(HashOfARun(image_), expected_);
}

TEST_F(SharedCode, EachThreadMayHaveAnImage) {
  auto other = std::async(std::launch::async, HashOfARun, Load(kName, "1"));
  EXPECT_EQ(HashOfARun(image_), expected_);
  EXPECT_EQ(other.get(), expected_);
}

TEST_F(SharedCode, ASettingThatIsNoNumberIsRefused) {
  EXPECT_EQ(TryToLoad(kName, "soon").status().message(),
            "DEJANET_COMPILE_AT: \"soon\" is not a number of runs");
}

}  // namespace
}  // namespace dejanet::hw
