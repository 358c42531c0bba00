// What PosixPort::OpenStorage() gives: the files PATH.0 and PATH.1, which only their owner may
// read. A sync runs on a thread of its own, so the loop goes on serving meanwhile.

#ifndef DEJANET_CORE_POSIX_FILE_STORAGE_H_
#define DEJANET_CORE_POSIX_FILE_STORAGE_H_

#include <array>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "dejanet/core/port/storage.h"
#include "dejanet/core/posix/descriptor.h"
#include "dejanet/core/posix/synced_lengths.h"

namespace dejanet {

class PosixPort;

class FileStorage final : public Storage {
 public:
  explicit FileStorage(PosixPort& port) : port_(&port) {}
  ~FileStorage() { Close(); }

  // Creates the files if both are missing, but not their folder. Gives kDamaged if one has lost
  // what it held. Any other failure leaves errno set.
  Error Open(const std::string& path);
  bool is_open() const { return thread_.joinable(); }

  size_t Capacity() override { return SIZE_MAX; }
  bool Reserve(int bank, size_t size) override;
  Result<size_t> Size(int bank) override;
  Error Read(int bank, size_t offset, std::span<char> out) override;
  Error Write(int bank, size_t offset, std::string_view bytes) override;
  Error Erase(int bank) override;
  Error Sync(Callback done) override;
  Error SyncResult() override;
  // Waits for a sync that is under way, and releases the files.
  void Close() override;

 private:
  Error CheckLengths(const std::string& path);
  Error OpenFiles(const std::string& path);
  void SyncOnRequest();
  Error SyncFiles();

  PosixPort* port_;
  std::array<Descriptor, kBanks> files_;
  std::array<size_t, kBanks> reserved_{};
  // These three pass to the syncing thread with each request, and back with its answer.
  std::array<bool, kBanks> dirty_ = {true, true};
  Descriptor unsynced_folder_;
  SyncedLengths synced_;

  std::mutex mutex_;
  std::condition_variable requested_;
  Callback request_;
  Error result_ = Error::kNone;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_FILE_STORAGE_H_
