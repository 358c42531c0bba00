// The disk under a guest's folder. The real files stand for Linux's page cache, and this keeps what
// has reached the disk, so that a power loss can take the rest away.
//
// It is a journalling file system. Changes to names reach the disk in order, and all at once when
// any folder is synced. A file's bytes reach it when that file is synced. Within 30 seconds
// everything is written back by itself.

#ifndef DEJANET_SIM_GUEST_FOLDER_DISK_H_
#define DEJANET_SIM_GUEST_FOLDER_DISK_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/sim/guest/mailbox.h"
#include "dejanet/sim/node.h"

namespace dejanet::guest {

class FolderDisk {
 public:
  FolderDisk(Node& node, std::filesystem::path folder);

  // Call it before each start. What is in the folder unannounced counts as synced.
  void Survey();
  bool may_fail() const;
  // Serves Op::kChangeFiles, or gives nothing if the request makes no sense.
  std::optional<int64_t> Serve(std::string_view request, bool may_refuse);
  // The same, decoded. `other` is the second path, for the kinds that have one.
  int64_t Change(const FileChange& change, const std::string& path, const std::string& other = "",
                 bool may_refuse = true);
  // The guest must have ended.
  void LosePower();

 private:
  struct File {
    bool is_dirty() const { return is_mapped || dirty_begin <= dirty_end; }

    std::filesystem::file_type type = std::filesystem::file_type::regular;
    std::string synced;  // Its bytes, or a symlink's target.
    // What may differ from them. Its size may too, even if the range is empty.
    int64_t dirty_begin = INT64_MAX;
    int64_t dirty_end = 0;
    bool is_mapped = false;
  };
  // By path, so that a folder comes before what it holds.
  using Names = std::map<std::string, std::shared_ptr<File>, std::less<>>;
  // It takes away `from`, if that is not empty, and gives `to` the file.
  struct NameChange {
    void ApplyTo(Names& names) const;

    std::string from;
    std::string to;
    std::shared_ptr<File> file;
  };

  void ChangeName(FileChange::Kind kind, const std::string& path, const std::string& other);
  int64_t Write(const std::string& path, const FileChange& change, bool may_refuse);
  int64_t BeginSync(const std::string& path);
  void Sync(std::string_view path);
  void SyncNames();
  void SyncBytes(const std::string& path, File& file) const;
  void ScheduleWriteBack();
  void Restore(const Names& survivors);
  void Touch(const std::filesystem::path& path) const;

  Node* node_;
  std::filesystem::path folder_;
  Names names_;
  Names synced_names_;
  std::vector<NameChange> unsynced_changes_;
  bool surveyed_ = false;
  bool write_back_scheduled_ = false;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_FOLDER_DISK_H_
