#include "dejanet/scenarios/disk_files.h"

#include <filesystem>
#include <system_error>
#include <vector>

namespace dejanet {
namespace {

namespace fs = std::filesystem;

class DiskConfFiles final : public mqtt::ConfFiles {
 public:
  explicit DiskConfFiles(std::vector<std::string>* paths_read) : paths_read_(paths_read) {}

  absl::StatusOr<std::vector<std::string>> List(const std::string& directory,
                                                const std::string& including_file) override {
    const std::string folder = PathBeside(including_file, directory);
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      paths.push_back(entry->path());
    }
    if (error) return absl::NotFoundError(folder + ": " + error.message());
    return paths;
  }

  absl::StatusOr<std::string> Read(const std::string& path) override {
    if (paths_read_ != nullptr) paths_read_->push_back(path);
    return ReadTextFile(path);
  }

 private:
  std::vector<std::string>* paths_read_;
};

}  // namespace

absl::StatusOr<mqtt::MosquittoConf> LoadMosquittoConf(const std::string& path,
                                                      std::vector<std::string>* included) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  DiskConfFiles files(included);
  return mqtt::ReadMosquittoConf(*text, path, &files);
}

std::string PathBeside(const std::string& file, const std::string& path) {
  return fs::path(file).parent_path() / path;
}

}  // namespace dejanet
