#include "dejanet/scenarios/file/firmware_files.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "dejanet/scenarios/board_files.h"
#include "dejanet/scenarios/disk_files.h"
#include "dejanet/scenarios/file/labels.h"
#include "dejanet/sim/name.h"

namespace dejanet::scenario {
namespace {

// Symbols and source lines do not count, since they change nothing in a run.
std::string HashOf(const hw::Image& image) {
  uint64_t hash = image.entry();
  for (const hw::ElfFile::Segment& segment : image.segments()) {
    hash = Mix(hash, segment.load_address);
    for (const uint8_t byte : segment.bytes) hash = Mix(hash, byte);
  }
  return absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
}

// `places` says where the firmware is, and then each file beside it.
ImageOrError Load(std::vector<std::string> places, const FirmwareNames& names,
                  const hw::FileReader& read_file) {
  absl::StatusOr<hw::BoardSpec> board = hw::BuiltInBoard(names.board);
  if (IsBoardPath(names.board)) {
    const absl::StatusOr<std::string> text = read_file(names.board);
    if (!text.ok()) return text.status();
    board = hw::ParseBoard(*text, names.board, {}, [&](const std::string& path) {
      return read_file(PathBeside(names.board, path));
    });
  }
  if (!board.ok()) return board.status();
  if (!names.cpu.empty()) {
    if (absl::Status status = board->SetCpu(names.cpu); !status.ok()) return status;
  }
  for (std::string& place : places) {
    const hw::FileName name(place);
    const absl::StatusOr<std::string> path = FileAt(name.path, ".elf");
    if (!path.ok()) return path.status();
    place = *path + name.suffix;
  }
  return hw::Image::Load(places[0], *std::move(board), {places.begin() + 1, places.end()});
}

// An image is recorded under the names of all its files, as its hash and their places.
std::string KeyOf(const FirmwareNames& names) {
  std::string key = names.firmware;
  for (const std::string& name : names.beside) absl::StrAppend(&key, " + ", name);
  return key;
}

}  // namespace

ImageOrError RecordFirmware(const std::string& scenario_path, const FirmwareNames& names,
                            LoadedScenario& loaded) {
  if (names.board == loaded.name) return absl::InvalidArgumentError("the board is the scenario");
  std::vector<std::string> places = {PlaceOf(scenario_path, names.firmware)};
  for (const std::string& name : names.beside) places.push_back(PlaceOf(scenario_path, name));
  ImageOrError image = Load(places, names, [&](const std::string& path) {
    absl::StatusOr<std::string> text = ReadTextFile(PathBeside(scenario_path, path));
    if (text.ok()) loaded.files.try_emplace(path, *text);
    return text;
  });
  if (!image.ok()) return image;
  loaded.files[KeyOf(names)] = absl::StrCat(HashOf(**image), " ", absl::StrJoin(places, "\n"));
  return image;
}

ImageOrError RecordedFirmware(const FirmwareNames& names, LoadedScenario& loaded) {
  const auto read_file = [&](const std::string& path) -> absl::StatusOr<std::string> {
    const auto file = loaded.files.find(path);
    if (file == loaded.files.end())
      return absl::NotFoundError(path + ": the file was not recorded");
    return file->second;
  };
  const auto file = loaded.files.find(KeyOf(names));
  if (file == loaded.files.end()) {
    return absl::NotFoundError(names.firmware + ": the image was not recorded");
  }
  const std::pair<std::string, std::string> record =
      absl::StrSplit(file->second, absl::MaxSplits(' ', 1));
  const auto& [recorded_hash, where] = record;
  const std::vector<std::string> places = absl::StrSplit(where, '\n');
  ImageOrError image = Load(places, names, read_file);
  if (!image.ok()) return image;
  if (const std::string hash = HashOf(**image); hash != recorded_hash) {
    loaded.warnings.push_back(absl::StrCat(absl::StrJoin(places, " with "),
                                           " is not the image that was recorded: its hash is ",
                                           hash, ", and was ", recorded_hash));
  }
  return image;
}

}  // namespace dejanet::scenario
