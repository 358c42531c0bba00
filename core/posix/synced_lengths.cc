#include "dejanet/core/posix/synced_lengths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dejanet/core/journal/crc.h"

namespace dejanet {
namespace {

struct Stored {
  SyncedLengths::Lengths lengths{};
  uint64_t check = 0;
};

uint64_t CheckOf(const SyncedLengths::Lengths& lengths) {
  return journal::Crc(0, {reinterpret_cast<const char*>(lengths.data()), sizeof(lengths)});
}

}  // namespace

bool SyncedLengths::Open(const std::string& path) {
  file_ = Descriptor(
      open(NameFor(path).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  Stored stored;
  if (!file_.valid() || pread(file_.get(), &stored, sizeof(stored), 0) < 0) return false;
  if (stored.check == CheckOf(stored.lengths)) lengths_ = stored.lengths;
  return true;
}

bool SyncedLengths::Store(const Lengths& lengths) {
  const Stored stored{lengths, CheckOf(lengths)};
  return pwrite(file_.get(), &stored, sizeof(stored), 0) == sizeof(stored);
}

void SyncedLengths::Raise(const Lengths& lengths) {
  if (lengths != lengths_ && Store(lengths)) lengths_ = lengths;
}

bool SyncedLengths::Forget(int bank) {
  if (lengths_[bank] == 0) return true;
  Lengths lowered = lengths_;
  lowered[bank] = 0;
  if (!Store(lowered) || fdatasync(file_.get()) != 0) return false;
  lengths_ = lowered;
  return true;
}

}  // namespace dejanet
