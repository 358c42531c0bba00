// Usage: mcu_bench dejanet|qemu busy-arm|busy-rv32|float-arm|idle-arm|idle-rv32|spin-arm|boot-arm
// Runs the row's image from reset to exit, again and again for a CPU second, and prints the rate
// of its instructions, virtual seconds (milliseconds for spin-arm) or boots.

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "dejanet/core/base/check.h"
#include "dejanet/hw_models/boards/board.h"

namespace dejanet::hw {
namespace {

double CpuSeconds(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

template <class Run>
double SecondsPerRun(int who, double at_least, Run run) {
  const double start = CpuSeconds(who);
  int runs = 0;
  for (; CpuSeconds(who) - start < at_least; ++runs) run();
  return (CpuSeconds(who) - start) / runs;
}

// Returns how much of the row's work one run is.
double RunBoard(const std::shared_ptr<const Image>& image, const std::string& row) {
  Board board(image);
  DEJANET_CHECK(board.Run() == Stop::kExited && board.exit_status() == 0);
  if (row.starts_with("busy") || row.starts_with("float")) {
    return static_cast<double>(board.instructions());
  }
  if (row.starts_with("boot")) return 1;
  const double seconds = std::chrono::duration<double>(board.now().time_since_epoch()).count();
  return row.starts_with("spin") ? 1000 * seconds : seconds;
}

void RunQemu(const std::string& elf, const BoardSpec& board) {
  std::vector<const char*> words = {"qemu-system-riscv32", "-M", "virt", "-bios", "none"};
  if (IsArm(board.isa)) words = {"qemu-system-arm", "-M", board.name.c_str(), "-semihosting"};
  words.insert(words.end(),
               {"-nic", "none", "-icount", "shift=0,sleep=off", "-display", "none", "-serial",
                "null", "-monitor", "none", "-kernel", elf.c_str(), nullptr});
  pid_t child = 0;
  int status = 0;
  // Without its network, the MPS2 warns at every start.
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  DEJANET_CHECK(posix_spawnp(&child, words[0], &quiet, nullptr, const_cast<char**>(words.data()),
                             environ) == 0);
  posix_spawn_file_actions_destroy(&quiet);
  DEJANET_CHECK(waitpid(child, &status, 0) == child && status == 0);
}

double Rate(const std::filesystem::path& folder, const std::string& side, const std::string& row) {
  const bool is_arm = row.ends_with("arm");
  const std::string elf = folder / (row + ".elf");
  const char* arm_board = row.starts_with("float") ? "mps2-an386" : "mps2-an385";
  const BoardSpec board = *BuiltInBoard(is_arm ? arm_board : "riscv32-virt");
  const auto image = Image::Load(elf, board);
  DEJANET_CHECK(image.ok());
  const double work = RunBoard(*image, row);
  if (side == "dejanet") {
    return work / SecondsPerRun(RUSAGE_SELF, 1, [&] { RunBoard(*image, row); });
  }

  double seconds = SecondsPerRun(RUSAGE_CHILDREN, 1, [&] { RunQemu(elf, board); });
  if (!row.starts_with("boot")) {
    // Only the boot row holds QEMU's start-up against it.
    const std::string empty = folder / (is_arm ? "boot-arm.elf" : "boot-rv32.elf");
    seconds -= SecondsPerRun(RUSAGE_CHILDREN, 0.1, [&] { RunQemu(empty, board); });
  }
  return work / seconds;
}

}  // namespace
}  // namespace dejanet::hw

int main(int argc, char** argv) {
  DEJANET_CHECK(argc == 3);
  const std::filesystem::path folder = std::filesystem::path(argv[0]).parent_path();
  std::printf("rate=%.0f\n", dejanet::hw::Rate(folder, argv[1], argv[2]));
}
