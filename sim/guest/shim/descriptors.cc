#include "dejanet/sim/guest/shim/descriptors.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "dejanet/sim/guest/shim/clock.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/signals.h"
#include "dejanet/sim/guest/shim/threads.h"

namespace dejanet::shim {
namespace {

constinit Immortal<std::vector<std::shared_ptr<Description>>> table;

bool IsReserved(int descriptor) {
  return descriptor >= guest::kFolderDescriptor && descriptor <= guest::kNullDescriptor;
}

size_t SizeOf(std::span<const iovec> buffers) {
  size_t size = 0;
  for (const iovec& buffer : buffers) size += buffer.iov_len;
  return size;
}

// A read or write of several buffers is one of a single buffer, as it is in the kernel.
Word ReceiveWhole(Description& source, std::span<char> out, int flags) {
  const bool peek = (flags & MSG_PEEK) != 0;
  const bool wants_all = (flags & MSG_WAITALL) != 0;
  Word total = 0;
  do {
    Word count = source.Read(out.subspan(total), peek);
    if (count == -EAGAIN && (count = AwaitEvents(source, POLLIN, flags)) == 0) continue;
    if (count <= 0) return total > 0 ? total : count;
    total += count;
    if (!wants_all || source.nonblocking || (flags & MSG_DONTWAIT) != 0) break;
    if (peek && std::cmp_less(total, out.size()))
      GiveUp("waited in recv() with both MSG_PEEK and MSG_WAITALL, which is not simulated");
  } while (std::cmp_less(total, out.size()));
  return total;
}

Word SendWhole(Description& sink, std::string_view bytes, int flags) {
  const bool blocks = !sink.nonblocking && (flags & MSG_DONTWAIT) == 0;
  Word total = 0;
  while (!bytes.empty()) {
    Word count = sink.Write(bytes);
    if (count == -EAGAIN && (count = AwaitEvents(sink, POLLOUT, flags)) == 0) continue;
    if (count == -EPIPE && total == 0 && (flags & MSG_NOSIGNAL) == 0) RaiseInThread(*self, SIGPIPE);
    if (count < 0) return total > 0 ? total : count;
    total += count;
    bytes.remove_prefix(count);
    if (!blocks) break;
  }
  return total;
}

}  // namespace

Description::~Description() {
  for (Watcher* watcher : std::exchange(watchers, {})) watcher->OnClosed();
}

void Description::Changed() const {
  for (Watcher* watcher : watchers) watcher->OnChanged();
}

Word Install(std::shared_ptr<Description> description, int flags) {
  const Word descriptor = Kernel(SYS_fcntl, guest::kNullDescriptor,
                                 (flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
  if (descriptor < 0) return descriptor;
  description->nonblocking = (flags & O_NONBLOCK) != 0;
  InstallAt(static_cast<int>(descriptor), std::move(description));
  return descriptor;
}

void InstallAt(int descriptor, std::shared_ptr<Description> description) {
  if (std::cmp_less_equal(table->size(), descriptor)) table->resize(descriptor + 1);
  (*table)[descriptor].swap(description);
}

Description* Find(int descriptor) {
  return static_cast<size_t>(descriptor) < table->size() ? (*table)[descriptor].get() : nullptr;
}

std::shared_ptr<Description> Hold(int descriptor) {
  return Find(descriptor) != nullptr ? (*table)[descriptor] : nullptr;
}

Word AwaitEvents(const Description& description, uint32_t events, int flags) {
  if (description.nonblocking || (flags & MSG_DONTWAIT) != 0) return -EAGAIN;
  const int64_t timeout = events == POLLIN ? description.receive_timeout : description.send_timeout;
  const Word result =
      Await([&] { return (description.Events() & (events | POLLERR | POLLHUP)) != 0; },
            timeout == 0 ? kNoDeadline : After(timeout));
  return result == -ETIMEDOUT ? -EAGAIN : result;
}

Word Receive(int descriptor, std::span<const iovec> buffers, int flags) {
  if ((flags & (MSG_OOB | MSG_ERRQUEUE)) != 0) GiveUpOnCall("recv() with the flags", flags);
  const size_t size = SizeOf(buffers);
  if (size == 0) return 0;
  const std::shared_ptr<Description> source = Hold(descriptor);
  if (buffers.size() == 1) {
    return ReceiveWhole(*source, {static_cast<char*>(buffers[0].iov_base), size}, flags);
  }
  std::vector<char> whole(size);
  const Word count = ReceiveWhole(*source, whole, flags);
  std::span<const char> rest(whole.data(), std::max<Word>(count, 0));
  for (const iovec& buffer : buffers) {
    const size_t piece = std::min(rest.size(), buffer.iov_len);
    std::ranges::copy(rest.first(piece), static_cast<char*>(buffer.iov_base));
    rest = rest.subspan(piece);
  }
  return count;
}

Word Send(int descriptor, std::span<const iovec> buffers, int flags) {
  if ((flags & (MSG_OOB | MSG_FASTOPEN)) != 0) GiveUpOnCall("send() with the flags", flags);
  const std::shared_ptr<Description> sink = Hold(descriptor);
  const auto bytes_of = [](const iovec& buffer) {
    return std::string_view(static_cast<const char*>(buffer.iov_base), buffer.iov_len);
  };
  if (buffers.size() == 1) return SendWhole(*sink, bytes_of(buffers[0]), flags);
  std::vector<char> whole(SizeOf(buffers));
  char* end = whole.data();
  for (const iovec& buffer : buffers) end = std::ranges::copy(bytes_of(buffer), end).out;
  return SendWhole(*sink, {whole.data(), end}, flags);
}

Word Close(int descriptor) {
  if (IsReserved(descriptor)) return -EBADF;
  const Word result = Kernel(SYS_close, descriptor);
  if (Find(descriptor) != nullptr) {
    InstallAt(descriptor, nullptr);
  } else if (result == 0 && descriptor > 0) {
    CountOpenFiles(-1);
  }
  return result;
}

Word Duplicate(const Call& call) {
  const int from = call.arguments[0];
  if (const int to = call.arguments[1];
      (call.number == SYS_dup2 || call.number == SYS_dup3) && IsReserved(to)) {
    GiveUpOnCall("the shim's own descriptor", to);
  }
  if (Find(from) == nullptr) LeaveOriginal();
  const Word copy = Kernel(call);
  if (copy >= 0) InstallAt(static_cast<int>(copy), Hold(from));
  return copy;
}

Word Control(const Call& call) {
  Description* description = Find(call.arguments[0]);
  const int command = call.arguments[1];
  if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) return Duplicate(call);
  if (command == F_SETLK || command == F_SETLKW) LeaveOriginal();
  if (description == nullptr || command == F_GETFD || command == F_SETFD) return Kernel(call);
  if (command == F_GETFL) return O_RDWR | (description->nonblocking ? O_NONBLOCK : 0);
  const int flags = call.arguments[2];
  if (command != F_SETFL || (flags & O_ASYNC) != 0) GiveUpOnCall("fcntl() command", command);
  description->nonblocking = (flags & O_NONBLOCK) != 0;
  return 0;
}

Word ControlDevice(const Call& call) {
  Description* description = Find(call.arguments[0]);
  const uint32_t request = call.arguments[1];
  int* value = call.arguments[2];
  if (description == nullptr || request == FIOCLEX || request == FIONCLEX) return Kernel(call);
  if (request == TCGETS || request == TIOCGWINSZ) return -ENOTTY;
  if (request == FIONBIO) {
    description->nonblocking = *value != 0;
  } else if (request == FIONREAD) {
    *value = static_cast<int>(description->Unread());
  } else if (request == TIOCOUTQ) {
    *value = static_cast<int>(description->Unacknowledged());
  } else {
    GiveUpOnCall("ioctl() request", request);
  }
  return 0;
}

}  // namespace dejanet::shim
