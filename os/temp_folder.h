// A temporary folder that does not outlast its users, however they end. A cleaner process waits
// until nobody holds the other end of its socket, then removes the folder and kills its own process
// group.

#ifndef DEJANET_OS_TEMP_FOLDER_H_
#define DEJANET_OS_TEMP_FOLDER_H_

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "absl/status/status.h"

namespace dejanet {

class TempFolder {
 public:
  // Makes $TMPDIR/PREFIX-XXXXXX, which only this user can enter.
  explicit TempFolder(const std::string& prefix);
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  // Waits for the cleaner, except in a fork of the process that made the folder.
  ~TempFolder();

  // The other methods mean nothing unless this is OK.
  const absl::Status& status() const { return status_; }
  const std::filesystem::path& path() const { return path_; }
  // A program that is given this descriptor keeps the folder for as long as it runs.
  int lifeline() const { return lifeline_; }
  // A program that is started in this group is killed with the folder. Unlike PR_SET_PDEATHSIG,
  // that still works once the program has changed its user.
  pid_t process_group() const { return cleaner_; }

 private:
  int StartCleaner(const std::string& pattern);

  absl::Status status_;
  std::filesystem::path path_;
  int lifeline_ = -1;
  pid_t cleaner_ = -1;
};

}  // namespace dejanet

#endif  // DEJANET_OS_TEMP_FOLDER_H_
