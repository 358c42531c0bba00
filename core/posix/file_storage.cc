#include "core/posix/file_storage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/posix/posix_port.h"

namespace dejanet {
namespace {

Error FileError() {
  return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? Error::kNoSpace : Error::kIo;
}

}  // namespace

Error FileStorage::Open(const std::string& path) {
  for (int bank = 0; bank < kBanks; ++bank) {
    const std::string name = path + "." + std::to_string(bank);
    Descriptor& file = files_[bank];
    file = Descriptor(open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file.valid()) return FileError();
    // The kernel drops the lock with the process, however that ends.
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      return errno == EWOULDBLOCK ? Error::kInUse : FileError();
    }
  }
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  unsynced_folder_ = Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!unsynced_folder_.valid()) return FileError();
  thread_ = std::thread(&FileStorage::SyncOnRequest, this);
  return Error::kNone;
}

Result<size_t> FileStorage::Size(int bank) {
  struct stat status{};
  if (fstat(files_[bank].get(), &status) != 0) return FileError();
  return static_cast<size_t>(status.st_size);
}

Error FileStorage::Read(int bank, size_t offset, std::span<char> out) {
  while (!out.empty()) {
    const ssize_t count =
        pread(files_[bank].get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return Error::kIo;
    out = out.subspan(count);
    offset += count;
  }
  return Error::kNone;
}

Error FileStorage::Write(int bank, size_t offset, std::string_view bytes) {
  dirty_[bank] = true;
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(files_[bank].get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError();
    bytes.remove_prefix(count);
    offset += count;
  }
  return Error::kNone;
}

Error FileStorage::Erase(int bank) {
  dirty_[bank] = true;
  return ftruncate(files_[bank].get(), 0) == 0 ? Error::kNone : FileError();
}

Error FileStorage::Sync(Callback done) {
  const std::lock_guard lock(mutex_);
  if (closing_) return Error::kIo;
  request_ = done;
  requested_.notify_one();
  return Error::kWouldBlock;
}

Error FileStorage::SyncResult() {
  const std::lock_guard lock(mutex_);
  return result_;
}

void FileStorage::SyncOnRequest() {
  std::unique_lock lock(mutex_);
  while (true) {
    requested_.wait(lock, [this] { return closing_ || request_; });
    if (closing_) return;
    const Callback done = std::exchange(request_, {});
    lock.unlock();
    const Error result = SyncFiles();
    lock.lock();
    result_ = result;
    port_->Post(this, done);
  }
}

Error FileStorage::SyncFiles() {
  for (int bank = 0; bank < kBanks; ++bank) {
    if (dirty_[bank] && fdatasync(files_[bank].get()) != 0) return FileError();
    dirty_[bank] = false;
  }
  // Once is enough, as the files are never made anew or renamed.
  if (unsynced_folder_.valid() && fsync(unsynced_folder_.get()) != 0) return FileError();
  unsynced_folder_ = {};
  return Error::kNone;
}

void FileStorage::Close() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    requested_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
  port_->Revoke(this);
  for (Descriptor& file : files_) file = {};
}

}  // namespace dejanet
