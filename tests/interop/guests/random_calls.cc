// Usage: random_calls FIRST COUNT [patient]
// Makes a seeded sequence of calls for each seed, in a process of its own, and prints a line of
// what they gave. Linux and the simulator must print the same. Its sockets stay on loopback.

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int kCalls = 60;
constexpr std::array kSignals = {SIGUSR1, SIGUSR2, SIGPIPE, SIGCHLD};

enum class Kind : uint8_t {
  kTcp,
  kTcpListener,
  kUdp,
  kUnix,
  kUnixListener,
  kPipe,
  kCounter,
  kTimer,
  kSignals,
  kFile
};

struct Slot {
  int descriptor;
  Kind kind;
};

std::mt19937 dice;
std::string said;
std::vector<Slot> slots;
int epoll = -1;
bool patient = false;  // It gives a busy kernel time to deliver.
std::array<volatile sig_atomic_t, NSIG> handled;

int Below(size_t count) { return static_cast<int>(dice() % count); }

template <class T>
T AnyOf(std::initializer_list<T> values) {
  return values.begin()[Below(values.size())];
}

int64_t Say(const std::string& call, int64_t result) {
  said += " " + call + "=" + (result < 0 ? strerrorname_np(errno) : std::to_string(result));
  if (patient) usleep(2000);
  return result;
}

int64_t Say(const char* call, const Slot& slot, int64_t result) {
  const int error = errno;
  const std::string text = call + ("(" + std::to_string(slot.descriptor) + ")");
  errno = error;
  return Say(text, result);
}

int Keep(const char* call, int descriptor, Kind kind) {
  if (Say(call, descriptor) < 0) return descriptor;
  const int on = 1;
  if (kind == Kind::kTcp) setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  slots.push_back({descriptor, kind});
  return descriptor;
}

// Null if there is none of these kinds. No kinds means any.
const Slot* Pick(std::initializer_list<Kind> kinds = {}) {
  std::vector<const Slot*> fitting;
  for (const Slot& slot : slots) {
    if (kinds.size() == 0 || std::ranges::count(kinds, slot.kind) > 0) fitting.push_back(&slot);
  }
  return fitting.empty() ? nullptr : fitting[Below(fitting.size())];
}

const Slot* PickSocket() { return Pick({Kind::kTcp, Kind::kUdp, Kind::kUnix}); }

int BoundToLoopback(int type) {
  const int socket_made = socket(AF_INET, type | SOCK_NONBLOCK, 0);
  const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  if (bind(socket_made, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
    _exit(9);
  return socket_made;
}

int ConnectTo(int from, int to) {
  sockaddr_storage address{};
  socklen_t size = sizeof(address);
  getsockname(to, reinterpret_cast<sockaddr*>(&address), &size);
  return connect(from, reinterpret_cast<sockaddr*>(&address), size);
}

void OpenTcpPair() {
  const int listener = BoundToLoopback(SOCK_STREAM);
  listen(listener, 1);
  Say("connect", ConnectTo(Keep("tcp", socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), Kind::kTcp),
                           listener));
  pollfd request{listener, POLLIN, 0};
  poll(&request, 1, -1);
  Keep("accept", accept4(listener, nullptr, nullptr, SOCK_NONBLOCK), Kind::kTcp);
  close(listener);
}

void OpenListener() {
  if (Below(2) == 0) {
    listen(Keep("tcp-listener", BoundToLoopback(SOCK_STREAM), Kind::kTcpListener), 100);
    return;
  }
  const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const sockaddr_un address{AF_UNIX, {AnyOf({'s', 't', 'u'})}};
  if (Say("bind", bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof(address))) ==
      0) {
    listen(Keep("unix-listener", listener, Kind::kUnixListener), 100);
  }
}

// A port that is bound but not listened on refuses, and is surely nobody else's.
void Dial() {
  const Slot* listener = Pick({Kind::kTcpListener, Kind::kUnixListener});
  const bool is_unix = listener != nullptr && listener->kind == Kind::kUnixListener;
  const int target = listener != nullptr ? listener->descriptor : BoundToLoopback(SOCK_STREAM);
  const int stream = socket(is_unix ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  Say("connect", ConnectTo(Keep("dial", stream, is_unix ? Kind::kUnix : Kind::kTcp), target));
}

void Accept() {
  const Slot* listener = Pick({Kind::kTcpListener, Kind::kUnixListener});
  if (listener == nullptr) return;
  Keep("accept", accept4(listener->descriptor, nullptr, nullptr, SOCK_NONBLOCK),
       listener->kind == Kind::kTcpListener ? Kind::kTcp : Kind::kUnix);
}

void OpenUdpPair() {
  const int first = Keep("udp", BoundToLoopback(SOCK_DGRAM), Kind::kUdp);
  const int second = Keep("udp", BoundToLoopback(SOCK_DGRAM), Kind::kUdp);
  // The copies keep the ports from going to another program.
  if (dup(first) < 0 || dup(second) < 0) _exit(9);
  ConnectTo(first, second);
  if (Below(2) == 0) ConnectTo(second, first);
}

void OpenPair() {
  int ends[2];
  const int type = AnyOf<int>({0, 0, SOCK_STREAM, SOCK_STREAM, SOCK_SEQPACKET});
  if (type == 0 ? pipe2(ends, O_NONBLOCK) : socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends))
    _exit(9);
  for (const int end : ends)
    Keep(type == 0             ? "pipe"
         : type == SOCK_STREAM ? "pair"
                               : "packets",
         end, type == 0 ? Kind::kPipe : Kind::kUnix);
}

sigset_t SetOf(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

std::string AnyName() { return AnyOf({"a", "b", "d", "d/a"}); }

void OpenOther() {
  const sigset_t signals = SetOf(SIGUSR1);
  switch (Below(5)) {
    case 0:
      Keep("eventfd", eventfd(Below(3), EFD_NONBLOCK | AnyOf<int>({0, EFD_SEMAPHORE})),
           Kind::kCounter);
      break;
    case 1:
      Keep("timerfd", timerfd_create(AnyOf({CLOCK_MONOTONIC, CLOCK_REALTIME}), TFD_NONBLOCK),
           Kind::kTimer);
      break;
    case 2:
      Keep("signalfd", signalfd(-1, &signals, SFD_NONBLOCK), Kind::kSignals);
      break;
    default: {
      const std::string name = AnyName();
      const int flags = AnyOf({O_RDONLY, O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_EXCL,
                               O_WRONLY | O_CREAT | O_TRUNC, O_RDWR | O_CREAT | O_APPEND | O_SYNC});
      if (name != "d")
        Keep(("open:" + name).c_str(), open(name.c_str(), flags, S_IRWXU), Kind::kFile);
    }
  }
}

void Write() {
  const Slot* slot = Pick();
  if (slot == nullptr) return;
  const uint64_t count = 1 + Below(3);
  std::string bytes(AnyOf({0, 1, 5, 20}), static_cast<char>('a' + Below(26)));
  // Kernels differ on whether an empty packet counts as unread.
  if (slot->kind == Kind::kUnix && bytes.empty()) return;
  if (slot->kind == Kind::kCounter)
    bytes.assign(reinterpret_cast<const char*>(&count), sizeof(count));
  Say("write", *slot, write(slot->descriptor, bytes.data(), bytes.size()));
}

void Read() {
  const Slot* slot = Pick();
  if (slot == nullptr) return;
  std::string bytes(AnyOf({3, 8, 200}), '\0');
  const bool peeks = Below(4) == 0;
  const int64_t count = Say(peeks ? "peek" : "read", *slot,
                            peeks ? recv(slot->descriptor, bytes.data(), bytes.size(), MSG_PEEK)
                                  : read(slot->descriptor, bytes.data(), bytes.size()));
  if (count > 0)
    said += ":" + std::to_string(bytes[0]) + ":" +
            std::to_string(bytes[slot->kind == Kind::kSignals ? 0 : count - 1]);
}

void Close() {
  const Slot* slot = Pick();
  if (slot == nullptr) return;
  const linger abort{1, 0};
  const bool aborts = Below(4) == 0 && setsockopt(slot->descriptor, SOL_SOCKET, SO_LINGER, &abort,
                                                  sizeof(abort)) == 0;
  Say(aborts ? "abort" : "close", *slot, close(slot->descriptor));
  slots.erase(slots.begin() + (slot - slots.data()));
}

void Shutdown() {
  const int how = AnyOf({SHUT_WR, SHUT_WR, SHUT_RD, SHUT_RDWR});
  constexpr const char* kNames[] = {"shut-read", "shut-write", "shut-both"};
  const Slot* slot = PickSocket();
  if (slot == nullptr) return;
  Say(kNames[how], *slot, shutdown(slot->descriptor, how));
  if (slot->kind != Kind::kTcp) return;
  // The simulator delays no ACK. That of a FIN would wake its sender's epoll at some later time.
  const int on = 1;
  for (const Slot& each : slots)
    setsockopt(each.descriptor, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
  // Not by POLLHUP, which a socket that is shut both ways has before that ACK.
  const auto connected = [&] {
    sockaddr_storage peer{};
    socklen_t size = sizeof(peer);
    return getpeername(slot->descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0;
  };
  for (int unacknowledged = 1; unacknowledged > 0 && connected();) {
    ioctl(slot->descriptor, TIOCOUTQ, &unacknowledged);
    if (unacknowledged > 0) usleep(1000);
  }
}

void Duplicate() {
  if (const Slot* slot = Pick())
    Keep(("dup:" + std::to_string(slot->descriptor)).c_str(), dup(slot->descriptor), slot->kind);
}

void Inspect() {
  const Slot* slot = PickSocket();
  if (slot == nullptr) return;
  int value = 0;
  socklen_t size = sizeof(value);
  if (Below(2) == 0) {
    getsockopt(slot->descriptor, SOL_SOCKET, SO_ERROR, &value, &size);
    Say("error", *slot, value);
  } else if (Below(2) == 0) {
    Say("peer", *slot, getpeername(slot->descriptor, reinterpret_cast<sockaddr*>(&value), &size));
  } else {
    Say("unread", *slot, ioctl(slot->descriptor, FIONREAD, &value) < 0 ? -1 : value);
  }
}

void Poll() {
  const Slot* slot = Pick();
  if (slot == nullptr) return;
  if (Below(4) != 0) {
    pollfd request{slot->descriptor, POLLIN | POLLOUT | POLLRDHUP, 0};
    poll(&request, 1, 0);
    Say("poll", *slot, request.revents);
    return;
  }
  fd_set reading;
  FD_ZERO(&reading);
  FD_SET(slot->descriptor, &reading);
  fd_set writing = reading;
  timeval at_once{};
  Say("select", *slot, select(slot->descriptor + 1, &reading, &writing, nullptr, &at_once));
}

void Watch() {
  const Slot* slot = Pick();
  if (slot == nullptr) return;
  epoll_event event{AnyOf<uint32_t>({EPOLLIN, EPOLLOUT, EPOLLIN | EPOLLOUT | EPOLLRDHUP}),
                    {.fd = slot->descriptor}};
  event.events |= AnyOf<uint32_t>({0, EPOLLET, EPOLLET, EPOLLONESHOT});
  const int operation =
      AnyOf({EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_MOD, EPOLL_CTL_DEL});
  const std::string call =
      "watch:" + std::to_string(operation) + ":" + std::to_string(event.events);
  Say(call.c_str(), *slot, epoll_ctl(epoll, operation, slot->descriptor, &event));
}

void Collect() {
  std::array<epoll_event, kCalls> events{};
  std::vector<std::string> found;
  for (int i = 0, count = epoll_wait(epoll, events.data(), kCalls, 0); i < count; ++i) {
    found.push_back(":" + std::to_string(events[i].data.fd) + "/" +
                    std::to_string(events[i].events));
  }
  std::ranges::sort(found);
  Say("epoll", std::ssize(found));
  for (const std::string& each : found) said += each;
}

// It is either long past, or too far off to come.
void SetTimer() {
  const Slot* slot = Pick({Kind::kTimer});
  if (slot == nullptr) return;
  const itimerspec value{.it_value = AnyOf<timespec>({{0, 0}, {0, 1}, {1000, 0}})};
  const bool is_past = value.it_value.tv_nsec == 1;
  itimerspec old{};
  timerfd_settime(slot->descriptor, is_past ? TFD_TIMER_ABSTIME : 0, &value, &old);
  pollfd request{slot->descriptor, POLLIN, 0};
  if (is_past) poll(&request, 1, -1);
  Say(is_past ? "expire" : "set", *slot, (old.it_value.tv_sec + 50) / 100);
}

void Count(int signal) { handled[signal] = handled[signal] + 1; }

void UseSignal() {
  const int signal = kSignals[Below(kSignals.size())];
  const std::string name = sigabbrev_np(signal);
  sigset_t set = SetOf(signal);
  const timespec at_once{};
  switch (Below(7)) {
    case 0:
      Say("block:" + name, sigprocmask(SIG_BLOCK, &set, nullptr));
      break;
    case 1:
      Say("unblock:" + name, sigprocmask(SIG_UNBLOCK, &set, nullptr));
      break;
    case 2:
      Say("raise:" + name, Below(2) == 0 ? raise(signal) : kill(getpid(), signal));
      break;
    case 3:
      Say("ignored:" + name, std::signal(signal, AnyOf({Count, SIG_IGN})) == SIG_IGN ? 1 : 0);
      break;
    case 4:
      Say("take:" + name, sigtimedwait(&set, nullptr, &at_once));
      break;
    case 5:
      sigpending(&set);
      Say("pending:" + name, sigismember(&set, signal));
      break;
    default:
      Say("alarm", (alarm(AnyOf({0, 1000})) + 50) / 100);
  }
}

void UseFile() {
  const std::string name = AnyName();
  const std::string other = AnyName();
  const Slot* slot = Pick({Kind::kFile, Kind::kPipe});
  struct stat facts{};
  switch (Below(slot != nullptr ? 8 : 5)) {
    case 0:
      Say("mkdir", mkdir("d", S_IRWXU));
      break;
    case 1:
      Say("remove:" + name, std::remove(name.c_str()));
      break;
    case 2:
      if ((name == "d") == (other == "d"))
        Say("rename:" + name + ":" + other, std::rename(name.c_str(), other.c_str()));
      break;
    case 3:
      Say("size:" + name,
          stat(name.c_str(), &facts) < 0 ? -1 : S_ISREG(facts.st_mode) * facts.st_size);
      break;
    case 4:
      Say("entries", std::distance(std::filesystem::directory_iterator("."), {}));
      break;
    case 5:
      Say("seek", *slot, lseek(slot->descriptor, Below(9), AnyOf({SEEK_SET, SEEK_END})));
      break;
    case 6:
      Say("truncate", *slot, ftruncate(slot->descriptor, Below(30)));
      break;
    default:
      Say("sync", *slot, fsync(slot->descriptor));
  }
}

// The child uses what it inherits, and ends in one of three ways.
void Fork() {
  const int ending = Below(8);
  const uint32_t seed = dice();
  const pid_t child = fork();
  if (child == 0) {
    dice.seed(seed);
    said.clear();
    for (int i = 0; i < 2; ++i) AnyOf({Write, Read, Close, Shutdown})();
    if (ending == 0) execl("/bin/true", "true", nullptr);
    if (ending == 1) raise(SIGTERM);
    _exit(static_cast<int>(std::hash<std::string>()(said) % 100));
  }
  int status = 0;
  Say("child", waitpid(child, &status, 0) == child ? status : -1);
}

void RunSequence(uint32_t seed) {
  dice.seed(seed);
  for (const int signal : kSignals) std::signal(signal, Count);
  epoll = epoll_create1(0);
  for (int i = 0; i < kCalls; ++i) {
    if (slots.size() < 2 || Below(3 * slots.size()) == 0) {
      AnyOf({OpenTcpPair, OpenTcpPair, OpenTcpPair, OpenListener, Dial, OpenUdpPair, OpenPair,
             OpenPair, OpenOther, OpenOther})();
    } else if (Below(60) == 0) {
      Fork();
    } else {
      AnyOf({Write,     Write, Write,  Read,     Read,      Read,      Poll,     Poll,
             Poll,      Watch, Watch,  Collect,  Collect,   Close,     Shutdown, Inspect,
             Duplicate, Dial,  Accept, SetTimer, UseSignal, UseSignal, UseFile})();
    }
  }
  for (const int signal : kSignals)
    Say(std::string("handled:") + sigabbrev_np(signal), handled[signal]);
  std::printf("%u%s\n", seed, said.c_str());
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3) return 2;
  patient = count > 3;
  closefrom(STDERR_FILENO + 1);
  const auto first = static_cast<uint32_t>(std::stoul(arguments[1]));
  for (uint32_t seed = first; seed < first + std::stoul(arguments[2]); ++seed) {
    std::filesystem::create_directory("sequence");
    if (fork() == 0) {
      if (chdir("sequence") == 0) RunSequence(seed);
      _exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) return 1;
    std::filesystem::remove_all("sequence");
  }
}
