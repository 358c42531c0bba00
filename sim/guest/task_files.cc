#include "dejanet/sim/guest/task_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <utility>

#include "dejanet/os/temp_folder.h"
#include "dejanet/sim/guest/folder_disk.h"
#include "dejanet/sim/guest/program.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

using Kind = guest::FileChange::Kind;

class TaskFiles::Folder final : private TraceObserver {
 public:
  explicit Folder(Node& node) : node_(&node) { node.sim().trace().Watch(*this); }

  // A task runs on to its next wait even when its node has gone down, but must change nothing.
  absl::Status Check(const std::string& path) {
    CatchUp();
    if (!guest::IsWithinFolder(path))
      return absl::InvalidArgumentError(path + " is not within the node's folder");
    return node_->up() ? real_.status() : absl::ErrnoToStatus(EIO, path);
  }

  std::filesystem::path RealPath(const std::string& path) const { return real_.path() / path; }

  // Gives what the disk does.
  absl::StatusOr<int64_t> Tell(const guest::FileChange& change, const std::string& path,
                               const std::string& other = "") {
    const auto plain = [](const std::filesystem::path& each) { return each.lexically_normal(); };
    const int64_t answer = disk_.Change(change, plain(path), plain(other));
    if (answer < 0) return absl::ErrnoToStatus(static_cast<int>(-answer), path);
    if (!node_->up()) return absl::ErrnoToStatus(EIO, path);
    return answer;
  }

  // After a call that gave `result`.
  absl::Status Report(int result, Kind kind, const std::string& path,
                      const std::string& other = "") {
    return result == 0 ? Tell({kind}, path, other).status() : absl::ErrnoToStatus(errno, path);
  }

 private:
  // A disk cannot add to the trace from here.
  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    if (event.kind != TraceEvent::Kind::kCrash || event.node != node_->index() ||
        node_->host().powered())
      return;
    lost_power_ = true;
    node_->sim().InBackground({}, [this] { CatchUp(); });
  }

  void CatchUp() {
    if (!std::exchange(lost_power_, false)) return;
    disk_.LosePower();
    disk_.Survey();
  }

  Node* node_;
  TempFolder real_{"dejanet-files"};
  guest::FolderDisk disk_{*node_, real_.path()};
  bool lost_power_ = false;
};

TaskFiles::TaskFiles(Node& node) : folder_(std::make_unique<Folder>(node)) {}
TaskFiles::~TaskFiles() = default;

absl::StatusOr<std::string> TaskFiles::Read(const std::string& path) {
  if (absl::Status status = folder_->Check(path); !status.ok()) return status;
  if (!std::filesystem::is_regular_file(folder_->RealPath(path)))
    return absl::ErrnoToStatus(ENOENT, path);
  std::ifstream file(folder_->RealPath(path), std::ios::binary);
  return std::string(std::istreambuf_iterator(file), {});
}

absl::Status TaskFiles::Write(const std::string& path, std::string_view bytes) {
  absl::Status status = WriteAt(path, 0, "");
  if (status.ok())
    status = folder_->Report(truncate(folder_->RealPath(path).c_str(), 0), Kind::kWrite, path);
  return status.ok() ? WriteAt(path, 0, bytes) : status;
}

absl::Status TaskFiles::WriteAt(const std::string& path, uint64_t offset, std::string_view bytes) {
  absl::Status status = folder_->Check(path);
  const std::filesystem::path real = folder_->RealPath(path);
  if (status.ok() && access(real.c_str(), F_OK) != 0) {
    status =
        folder_->Report(mknod(real.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0), Kind::kNewFile, path);
  }
  if (!status.ok() || bytes.empty()) return status;
  const auto begin = static_cast<int64_t>(offset);
  status = folder_->Tell({Kind::kWrite, begin, begin + std::ssize(bytes)}, path).status();
  if (!status.ok()) return status;
  std::ofstream file(real, std::ios::binary | std::ios::in);
  return file.seekp(begin) << bytes << std::flush ? status : absl::ErrnoToStatus(errno, path);
}

absl::Status TaskFiles::Append(const std::string& path, std::string_view bytes) {
  if (absl::Status status = WriteAt(path, 0, ""); !status.ok()) return status;
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(folder_->RealPath(path), error);
  return error ? absl::ErrnoToStatus(error.value(), path) : WriteAt(path, size, bytes);
}

absl::Status TaskFiles::MakeFolder(const std::string& path) {
  if (absl::Status status = folder_->Check(path); !status.ok()) return status;
  return folder_->Report(mkdir(folder_->RealPath(path).c_str(), S_IRWXU), Kind::kNewFolder, path);
}

absl::Status TaskFiles::Rename(const std::string& from, const std::string& to) {
  absl::Status status = folder_->Check(from);
  status.Update(folder_->Check(to));
  if (!status.ok()) return status;
  return folder_->Report(
      std::rename(folder_->RealPath(from).c_str(), folder_->RealPath(to).c_str()), Kind::kRename,
      from, to);
}

absl::Status TaskFiles::Remove(const std::string& path) {
  if (absl::Status status = folder_->Check(path); !status.ok()) return status;
  return folder_->Report(std::remove(folder_->RealPath(path).c_str()), Kind::kRemove, path);
}

absl::Status TaskFiles::Sync(Task& task, const std::string& path) {
  if (absl::Status status = folder_->Check(path); !status.ok()) return status;
  if (access(folder_->RealPath(path).c_str(), F_OK) != 0) return absl::ErrnoToStatus(errno, path);
  const absl::StatusOr<int64_t> duration = folder_->Tell({Kind::kBeginSync}, path);
  if (!duration.ok()) return duration.status();
  task.Sleep(Duration(*duration));
  return folder_->Tell({Kind::kEndSync}, path).status();
}

}  // namespace dejanet
