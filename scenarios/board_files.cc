#include "dejanet/scenarios/board_files.h"

#include <utility>

#include "dejanet/scenarios/disk_files.h"

namespace dejanet {
namespace {

absl::StatusOr<hw::BoardSpec> LoadBoard(const std::string& board) {
  if (!IsBoardPath(board)) return hw::BuiltInBoard(board);
  const absl::StatusOr<std::string> text = ReadTextFile(board);
  if (!text.ok()) return text.status();
  return hw::ParseBoard(*text, board, {}, [&](const std::string& path) {
    return ReadTextFile(PathBeside(board, path));
  });
}

}  // namespace

bool IsBoardPath(const std::string& board) {
  return board.find_first_of("./") != std::string::npos;
}

absl::StatusOr<std::shared_ptr<const hw::Image>> LoadFirmware(
    const std::string& elf, const std::string& board, const std::string& cpu,
    const std::vector<std::string>& beside) {
  absl::StatusOr<hw::BoardSpec> spec = LoadBoard(board);
  if (!spec.ok()) return spec.status();
  if (!cpu.empty()) {
    if (absl::Status status = spec->SetCpu(cpu); !status.ok()) return status;
  }
  return hw::Image::Load(elf, *std::move(spec), beside);
}

}  // namespace dejanet
