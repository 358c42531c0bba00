// What outlives a power cut: two banks of bytes, between which core/journal alternates. On Linux
// they are the files NAME.0 and NAME.1; on an MCU, two runs of NOR flash erase blocks.
//
// An implementation needs no atomic operation. If the power fails, any part of what was written or
// erased since the last finished Sync() may have happened, in any order, or be garbage. Every other
// byte must keep its value.

#ifndef DEJANET_CORE_PORT_STORAGE_H_
#define DEJANET_CORE_PORT_STORAGE_H_

#include <cstddef>
#include <span>
#include <string_view>

#include "dejanet/core/base/callback.h"
#include "dejanet/core/base/error.h"

namespace dejanet {

class Storage {
 public:
  static constexpr int kBanks = 2;
  // The offset and size of every write are multiples of this.
  static constexpr size_t kWriteUnit = 8;
  // What erased flash reads as. A hole in a file may read as anything.
  static constexpr char kErased = '\xFF';

  // The most that one bank can hold: SIZE_MAX for files.
  virtual size_t Capacity() = 0;
  // Sets room aside for the bank to grow to `size`, until it is next erased. False if there is
  // none. It may be called during a sync.
  virtual bool Reserve(int /*bank*/, size_t size) { return size <= Capacity(); }
  // How far a bank can be read: a file's length (0 if it is missing), or Capacity() for flash.
  virtual Result<size_t> Size(int bank) = 0;
  // Fills all of `out`, which lies within Size(). It sees writes that are not yet synced.
  virtual Error Read(int bank, size_t offset, std::span<char> out) = 0;

  // Writes to bytes that are erased or past the end, so on flash it only clears bits. After
  // kNoSpace or kIo any part may have been written.
  virtual Error Write(int bank, size_t offset, std::string_view bytes) = 0;
  // Truncates the file to nothing, or erases each of the bank's blocks.
  virtual Error Erase(int bank) = 0;

  // Makes both banks durable as they now read, with the files' folder entries and whatever an
  // earlier process left unsynced. Gives kNone or a failure if it has finished, as on flash.
  // Otherwise it gives kWouldBlock, and a later Port::Wait() calls `done`, on the loop's thread,
  // and then returns without blocking. Until then only Capacity(), Reserve() and Close() are
  // called.
  virtual Error Sync(Callback done) = 0;
  // How the sync that called `done` went.
  virtual Error SyncResult() { return Error::kNone; }

  // The last call. A pending `done` is dropped.
  virtual void Close() {}

 protected:
  ~Storage() = default;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_PORT_STORAGE_H_
