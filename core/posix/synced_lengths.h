// The file PATH.lengths, which says how long each bank of a FileStorage was at its latest sync.
//
// No crash makes a file shorter than that, so one that is has been cut, emptied or removed. The
// journal could not tell by itself: a cut looks like its last write torn, and no file like a new
// one.

#ifndef DEJANET_CORE_POSIX_SYNCED_LENGTHS_H_
#define DEJANET_CORE_POSIX_SYNCED_LENGTHS_H_

#include <array>
#include <cstdint>
#include <string>

#include "dejanet/core/port/storage.h"
#include "dejanet/core/posix/descriptor.h"

namespace dejanet {

class SyncedLengths {
 public:
  using Lengths = std::array<uint64_t, Storage::kBanks>;

  static std::string NameFor(const std::string& path) { return path + ".lengths"; }

  // Creates the file if it is missing. A failure, here and below, leaves errno set.
  bool Open(const std::string& path);
  void Close() { file_ = {}; }
  // Zeros if the file says nothing that can be trusted.
  const Lengths& lengths() const { return lengths_; }

  // After a sync. It need not be durable itself, since an older record only claims less.
  void Raise(const Lengths& lengths);
  // Before a bank is erased. Blocks until that is durable.
  bool Forget(int bank);

 private:
  bool Store(const Lengths& lengths);

  Descriptor file_;
  Lengths lengths_{};
};

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_SYNCED_LENGTHS_H_
