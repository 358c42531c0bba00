#include "dejanet/sim/guest/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "dejanet/core/base/check.h"

namespace dejanet::guest {
namespace {

constexpr size_t kViewsPerChunk = 64;
constexpr size_t kChunkSize = kViewsPerChunk * sizeof(SocketView);

void* Map(int file, size_t offset, size_t size) {
  void* memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
  DEJANET_CHECK(memory != MAP_FAILED);
  return memory;
}

}  // namespace

SharedMemory::SharedMemory()
    : file_(memfd_create("dejanet-mailbox", MFD_CLOEXEC)),
      mailbox_(static_cast<Mailbox*>(Map(file_, 0, sizeof(Mailbox)))) {
  DEJANET_CHECK(ftruncate(file_, kStateOffset + kStateSize) == 0);
}

SharedMemory::~SharedMemory() {
  for (SocketView* chunk : chunks_) munmap(chunk, kChunkSize);
  munmap(mailbox_, sizeof(Mailbox));
  close(file_);
}

SocketView& SharedMemory::ViewOf(uint16_t socket) {
  while (chunks_.size() <= socket / kViewsPerChunk) {
    chunks_.push_back(static_cast<SocketView*>(
        Map(file_, kViewsOffset + chunks_.size() * kChunkSize, kChunkSize)));
  }
  return chunks_[socket / kViewsPerChunk][socket % kViewsPerChunk];
}

}  // namespace dejanet::guest
