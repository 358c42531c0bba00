#include "dejanet/core/posix/file_storage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "dejanet/core/posix/posix_port.h"

namespace dejanet {
namespace {

Error FileError() {
  return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? Error::kNoSpace : Error::kIo;
}

std::string NameOf(const std::string& path, int bank) { return path + "." + std::to_string(bank); }

// Negative if the file is missing.
off_t LengthOf(const std::string& name) {
  struct stat status{};
  return stat(name.c_str(), &status) == 0 ? status.st_size : -1;
}

}  // namespace

Error FileStorage::CheckLengths(const std::string& path) {
  const std::array found = {LengthOf(NameOf(path, 0)), LengthOf(NameOf(path, 1))};
  const off_t longest = std::ranges::max(found);
  // The lengths' file is made first. Banks without one are of format 1, which never left both
  // empty.
  if (longest == 0 && LengthOf(SyncedLengths::NameFor(path)) < 0) return Error::kDamaged;
  if (!synced_.Open(path)) return FileError();
  for (int bank = 0; bank < kBanks; ++bank) {
    // Removing both is the way to start afresh.
    if (longest < 0 && !synced_.Forget(bank)) return FileError();
    if (std::cmp_less(std::max<off_t>(found[bank], 0), synced_.lengths()[bank])) {
      return Error::kDamaged;
    }
  }
  return Error::kNone;
}

Error FileStorage::OpenFiles(const std::string& path) {
  for (int bank = 0; bank < kBanks; ++bank) {
    Descriptor& file = files_[bank];
    file = Descriptor(
        open(NameOf(path, bank).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file.valid()) return FileError();
    // The kernel drops the lock with the process, however that ends.
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      return errno == EWOULDBLOCK ? Error::kInUse : FileError();
    }
  }
  return Error::kNone;
}

Error FileStorage::Open(const std::string& path) {
  if (const Error error = CheckLengths(path); error != Error::kNone) return error;
  if (const Error error = OpenFiles(path); error != Error::kNone) return error;
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  unsynced_folder_ = Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!unsynced_folder_.valid()) return FileError();
  thread_ = std::thread(&FileStorage::SyncOnRequest, this);
  return Error::kNone;
}

bool FileStorage::Reserve(int bank, size_t size) {
  if (size <= reserved_[bank]) return true;
  const int file = files_[bank].get();
  const auto end = static_cast<off_t>(size);
  struct stat status{};
  struct statfs disk{};
  if (fstat(file, &status) != 0 || fstatfs(file, &disk) != 0) return false;
  // A fallocate() that fails may keep all the room that there was, so look first. Some file systems
  // give no figures, and some cannot reserve.
  const off_t missing = end - status.st_blocks * S_BLKSIZE;
  if (disk.f_blocks > 0 && missing > static_cast<off_t>(disk.f_bavail * disk.f_frsize))
    return false;
  if (fallocate(file, FALLOC_FL_KEEP_SIZE, 0, end) != 0 && FileError() == Error::kNoSpace) {
    return false;
  }
  reserved_[bank] = size;
  return true;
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
  // Truncating would also give up the room that is set aside for it.
  if (const Result<size_t> size = Size(bank); size.ok() && *size == 0) return Error::kNone;
  if (!synced_.Forget(bank)) return FileError();
  dirty_[bank] = true;
  reserved_[bank] = 0;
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
  synced_.Raise({*Size(0), *Size(1)});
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
  synced_.Close();
}

}  // namespace dejanet
