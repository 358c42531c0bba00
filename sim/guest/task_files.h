// Files for a node's tasks, on the same disk as a guest's. They outlive the node's crashes, but a
// power loss may take what was not synced.
//
//   TaskFiles& files = sim.Make<TaskFiles>(node);
//   ...
//   files.Write("count.new", "7");
//   files.Sync(task, "count.new");
//   files.Rename("count.new", "count");
//   files.Sync(task, ".");

#ifndef DEJANET_SIM_GUEST_TASK_FILES_H_
#define DEJANET_SIM_GUEST_TASK_FILES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "dejanet/sim/task.h"

namespace dejanet {

// Paths are relative, and stay within the node's folder. An error has the code of its errno.
class TaskFiles {
 public:
  explicit TaskFiles(Node& node);
  ~TaskFiles();

  absl::StatusOr<std::string> Read(const std::string& path);
  // These make the file if there is none. Write() replaces what it holds.
  absl::Status Write(const std::string& path, std::string_view bytes);
  absl::Status WriteAt(const std::string& path, uint64_t offset, std::string_view bytes);
  absl::Status Append(const std::string& path, std::string_view bytes);

  absl::Status MakeFolder(const std::string& path);
  absl::Status Rename(const std::string& from, const std::string& to);
  absl::Status Remove(const std::string& path);

  // Blocks the task until a file's bytes, or the names in a folder such as ".", are on the disk.
  absl::Status Sync(Task& task, const std::string& path);

 private:
  class Folder;

  std::unique_ptr<Folder> folder_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_GUEST_TASK_FILES_H_
