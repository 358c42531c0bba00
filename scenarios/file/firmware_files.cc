#include "dejanet/scenarios/file/firmware_files.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "dejanet/scenarios/board_files.h"
#include "dejanet/scenarios/disk_files.h"
#include "dejanet/scenarios/file/labels.h"
#include "dejanet/sim/name.h"

namespace dejanet::scenario {
namespace {

// Symbols and source lines do not count, since they change nothing in a run.
std::string HashOf(const hw::Image& image) {
  uint64_t hash = image.elf().entry();
  for (const hw::ElfFile::Segment& segment : image.elf().segments()) {
    hash = Mix(hash, segment.load_address);
    for (const uint8_t byte : segment.bytes) hash = Mix(hash, byte);
  }
  return absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
}

absl::StatusOr<hw::BoardSpec> RecordedBoard(const std::string& board,
                                            const LoadedScenario& loaded) {
  if (!IsBoardPath(board)) return hw::BuiltInBoard(board);
  const auto file = loaded.files.find(board);
  if (file == loaded.files.end()) return absl::NotFoundError(board + ": the file was not recorded");
  return hw::ParseBoard(file->second, board);
}

ImageOrError Load(const std::string& where, const FirmwareNames& names,
                  const LoadedScenario& loaded) {
  absl::StatusOr<hw::BoardSpec> board = RecordedBoard(names.board, loaded);
  if (!board.ok()) return board.status();
  if (!names.cpu.empty()) {
    if (absl::Status status = board->SetCpu(names.cpu); !status.ok()) return status;
  }
  const absl::StatusOr<std::string> path = FileAt(where, ".elf");
  if (!path.ok()) return path.status();
  return hw::Image::Load(*path, *std::move(board));
}

}  // namespace

ImageOrError RecordFirmware(const std::string& scenario_path, const FirmwareNames& names,
                            LoadedScenario& loaded) {
  if (names.board == loaded.name) return absl::InvalidArgumentError("the board is the scenario");
  if (IsBoardPath(names.board)) {
    absl::StatusOr<std::string> text = ReadTextFile(PathBeside(scenario_path, names.board));
    if (!text.ok()) return text.status();
    loaded.files[names.board] = *std::move(text);
  }
  const std::string where = PlaceOf(scenario_path, names.firmware);
  ImageOrError image = Load(where, names, loaded);
  if (image.ok()) loaded.files[names.firmware] = absl::StrCat(HashOf(**image), " ", where);
  return image;
}

ImageOrError RecordedFirmware(const FirmwareNames& names, LoadedScenario& loaded) {
  const auto file = loaded.files.find(names.firmware);
  if (file == loaded.files.end()) {
    return absl::NotFoundError(names.firmware + ": the image was not recorded");
  }
  const std::pair<std::string, std::string> record =
      absl::StrSplit(file->second, absl::MaxSplits(' ', 1));
  const auto& [recorded_hash, where] = record;
  ImageOrError image = Load(where, names, loaded);
  if (!image.ok()) return image;
  if (const std::string hash = HashOf(**image); hash != recorded_hash) {
    loaded.warnings.push_back(absl::StrCat(where,
                                           " is not the image that was recorded: its hash is ",
                                           hash, ", and was ", recorded_hash));
  }
  return image;
}

}  // namespace dejanet::scenario
