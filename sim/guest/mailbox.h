// The memory that the simulator shares with a guest's shim. They take turns, and pass the turn by
// writing a byte to a pipe.
//
// A turn is costly, so the simulator shows ahead of time what each socket holds and has room for.
// The shim then reads and writes without asking, and lists what it did; the simulator repeats that
// on the real sockets when the turn comes back. No virtual time passes in between.

#ifndef DEJANET_SIM_GUEST_MAILBOX_H_
#define DEJANET_SIM_GUEST_MAILBOX_H_

#include <cstddef>
#include <cstdint>

namespace dejanet::guest {

// What the guest inherits. All are below the usual limit of 1024 open files.
enum ReservedDescriptor : uint16_t {
  kFolderDescriptor = 1016,
  kShimDescriptor,
  kMailboxDescriptor,
  kToGuestDescriptor,
  kFromGuestDescriptor,
  kToOriginalDescriptor,
  kLifelineDescriptor,
  kNullDescriptor,
};

// These are the same in every run, as the true paths are not.
inline constexpr char kFolderPath[] = "/proc/self/fd/1016";
inline constexpr char kShimPath[] = "/proc/self/fd/1017";

inline constexpr uint32_t kMostSockets = 1 << 16;
inline constexpr int64_t kNoDeadline = INT64_MAX;

enum class Op : uint8_t {
  // These need no answer.
  kPrint,    // socket: 1 or 2, the stream.
  kConsume,  // value: how many of the bytes on view.
  kWrite,    // It fits the room on view.
  kFinishWriting,
  kClose,
  kTap,  // value: a Tap.
  kNote,

  // Each of these ends the turn. The answer is minus an errno if it fails.
  kWait,            // value: the deadline. News of a socket, or a signal, ends it sooner.
  kRefresh,         // Brings the views up to date.
  kReadEnd,         // Gives 0 at the end of the stream.
  kTryWrite,        // Gives how many bytes.
  kUnacknowledged,  // Gives how many written bytes have yet to arrive.
  kPeek,            // value: the most bytes. Gives how many it put at the start of `requests`.
  kListen,          // value: the port. This and the next two give a socket.
  kAccept,
  kConnect,  // value: the address << 16 | the port.
  kResolve,  // Gives an address.
  kDrawEntropy,
  kDrawSchedule,  // Gives 0 for the calm one.
  // These two are never answered.
  kUnknownCall,  // value: its number.
  kGiveUp,       // Its bytes say what cannot be simulated.
};

enum class Tap : uint8_t { kStart, kWrite, kRead, kEnd };

// Its bytes follow it, padded to its alignment.
struct Request {
  Op op{};
  uint16_t socket = 0;
  uint32_t size = 0;
  int64_t value = 0;

  constexpr size_t footprint() const { return sizeof(Request) + (size_t{size} + 7) / 8 * 8; }
};

// Addresses are IPv4, in the host's byte order.
struct SocketView {
  uint32_t unread;
  uint32_t begin;  // bytes[begin, end) are the first of the unread.
  uint32_t end;
  uint32_t room;
  uint32_t peer_address;
  uint16_t peer_port;
  uint16_t port;
  int32_t connect_error;
  bool connected;
  bool readable;
  bool writable;
  bool ended;  // A read would fail, or find the end of the stream.
  char bytes[4064];
};

struct Mailbox {
  static constexpr size_t kLargestRequest = 64 << 10;

  struct Header {
    // Set before the guest starts.
    char host_name[65];
    uint32_t address;
    int32_t process_id;  // As the guest sees it.
    bool keep_original;  // See Launcher.

    // Set by the simulator for each turn. Times are nanoseconds of the guest's monotonic clock.
    int64_t now;  // The guest may sleep on by itself, to before `horizon`.
    int64_t horizon;
    int64_t wall_offset;
    int64_t answer;
    uint64_t signals;  // Bit 0 is signal 1.
    uint32_t changed_count;
    int32_t cpu;  // See SharedCpu.
    bool writes_may_be_cut;

    // Set by the shim.
    bool started;
    int32_t copy;   // The true id of the process that the original has just made.
    uint32_t used;  // Of `requests`.
    int32_t fault;  // A signal such as SIGSEGV, while the guest's handler for it runs.
  } header;

  alignas(Request) char requests[4 * kLargestRequest];
  uint16_t changed[kMostSockets];
  SocketView sockets[kMostSockets];
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_MAILBOX_H_
