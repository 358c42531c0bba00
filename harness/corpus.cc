#include "dejanet/harness/corpus.h"

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/harness/report/text.h"
#include "dejanet/os/files.h"
#include "dejanet/sim/drivers/replay_file.h"
#include "xxhash.h"

namespace dejanet {

absl::StatusOr<std::unique_ptr<Guide>> GuideWithCorpus(const std::filesystem::path& folder,
                                                       absl::Status& saved) {
  namespace fs = std::filesystem;
  static constexpr char kExtension[] = ".recording";
  if (folder.empty()) return std::make_unique<Guide>();
  std::error_code error;
  fs::create_directories(folder, error);
  std::set<fs::path> paths;  // In the same order on any machine.
  if (!error) paths.insert(fs::directory_iterator(folder, error), {});
  if (error) return absl::ErrnoToStatus(error.value(), folder.string());
  std::vector<Recording> inherited;
  for (const fs::path& path : paths) {
    if (path.extension() != kExtension) continue;
    const absl::StatusOr<std::string> text = ReadWholeFile(path);
    if (!text.ok()) return text.status();
    absl::StatusOr<ReplayFile> file = ReadReplayFile(*text, path.string());
    if (!file.ok()) return file.status();
    inherited.push_back(std::move(file->record));
  }
  // Named by their contents, so that shards can share the folder.
  return std::make_unique<Guide>(std::move(inherited), [folder, &saved](const Recording& record) {
    const std::string text = WriteReplayFile({.test = "corpus", .record = record});
    const std::string name = HashText(XXH3_64bits(text.data(), text.size())) + kExtension;
    if (saved.ok()) saved = WriteWholeFile(folder / name, text);
  });
}

}  // namespace dejanet
