// Usage: probe NAME [ARGUMENT]
// Small programs that use Linux as any program would, and print what they find.

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <mutex>
#include <random>
#include <string>
#include <thread>

#include "tests/interop/guests/probe.h"

namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

void Clocks() {
  Say(std::to_string(time(nullptr)));
  std::this_thread::sleep_for(49 * 24h);
  timespec raw{};
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &raw);
  Say(std::to_string(raw.tv_sec));
}

void Timers() {
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const itimerspec each_second{{1, 0}, {1, 0}};
  timerfd_settime(timer, 0, &each_second, nullptr);
  usleep(3'500'000);
  eventfd_t count = 0;
  eventfd_read(timer, &count);
  Say(std::to_string(count));
  eventfd_read(timer, &count);
  std::signal(SIGALRM, [](int) { Say("alarm"); });
  alarm(2);
  Say("left " + std::to_string(sleep(10)));
}

void AwaitInput(int stream) {
  if (argument == "poll") {
    pollfd request{stream, POLLIN, 0};
    while (poll(&request, 1, 100) != 1) {
    }
  } else if (argument == "select") {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(stream, &set);
    select(stream + 1, &set, nullptr, nullptr, nullptr);
  } else if (argument == "epoll") {
    const int epoll = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLET, {}};
    epoll_ctl(epoll, EPOLL_CTL_ADD, stream, &event);
    epoll_wait(epoll, &event, 1, -1);
    close(epoll);
  }
}

void Echo() {
  const int listener = Open(nullptr, "7");
  for (;;) {
    AwaitInput(listener);
    const int stream = accept(listener, nullptr, nullptr);
    std::string bytes(10'000, '\0');
    const int flags = argument == "blocking" ? 0 : MSG_DONTWAIT;
    for (ssize_t count = 1; count > 0;) {
      AwaitInput(stream);
      count = recv(stream, bytes.data(), bytes.size(), flags);
      if (count > 0 && write(stream, bytes.data(), count) != count) std::abort();
    }
    close(stream);
  }
}

void Dial() {
  for (const auto& [host, port] : {std::pair<const char*, const char*>{"nobody", "7"},
                                   {"server", "8"},
                                   {"127.0.0.1", argument.c_str()}}) {
    Say(Open(host, port) < 0 ? std::strerror(errno) : "connected");
  }
  const int stream = Open("server", "7");
  dprintf(stream, "hello\n");
  shutdown(stream, SHUT_WR);
  char reply[16] = {};
  Say(std::to_string(recv(stream, reply, sizeof(reply), MSG_WAITALL)) + " bytes came back");
}

void Random() {
  uint64_t numbers[2] = {};
  if (getrandom(&numbers[0], sizeof(numbers[0]), 0) < 0) std::abort();
  std::ifstream("/dev/urandom").read(reinterpret_cast<char*>(&numbers[1]), sizeof(numbers[1]));
  char name[] = "fileXXXXXX";
  close(mkstemp(name));
  Say(std::to_string(numbers[0]) + " " + std::to_string(numbers[1]) + " " + name + " " +
      std::to_string(std::random_device()()));
}

// Memory that fork() would share, or leave out.
void Mapping() {
  const int sharing = argument == "shared" ? MAP_SHARED : MAP_PRIVATE;
  auto* count = static_cast<int*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0));
  *count = 1;
  if (argument != "shared")
    madvise(count, 4096, argument == "wiped" ? MADV_WIPEONFORK : MADV_DONTFORK);
  sleep(1);
  Say(std::to_string(++*count));
}

void OutliveMain() {
  static pthread_spinlock_t lock;
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&lock);
  std::thread([main = pthread_self()] {
    pthread_spin_lock(&lock);
    pthread_join(main, nullptr);
    Say(access(std::getenv("HOME"), W_OK) == 0 ? "at home" : "homeless");
  }).detach();
  sleep(1);
  pthread_spin_unlock(&lock);
  pthread_exit(nullptr);
}

// Against an echo server, in the manner of an event loop.
void Bulk() {
  char room[512];
  hostent host{};
  hostent* found = nullptr;
  int error = 0;
  gethostbyname_r("server", &host, room, sizeof(room), &found, &error);
  sockaddr_in address{AF_INET, htons(7)};
  std::memcpy(&address.sin_addr, found->h_addr, found->h_length);
  const int stream = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  for (int i = 0; i < 3; ++i, sleep(1)) {
    const int result = connect(stream, reinterpret_cast<sockaddr*>(&address), sizeof(address));
    Say(result == 0 ? "connected" : strerrorname_np(errno));
  }
  const int epoll = epoll_create1(0);
  epoll_event event{EPOLLOUT | EPOLLET, {}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, stream, &event);
  std::string sent;
  for (int i = 0; sent.size() < 200'000; ++i) sent += std::to_string(i);
  for (size_t at = 0; at < sent.size(); at += write(stream, &sent[at], sent.size() - at))
    epoll_wait(epoll, &event, 1, -1);
  sleep(1);
  std::string seen(sent.size(), '\0');
  recv(stream, seen.data(), 10, 0);
  recv(stream, &seen[10], seen.size() - 10, MSG_PEEK);
  Say(seen == sent ? "saw it all" : "saw a part");
  event.events = EPOLLIN | EPOLLET;
  epoll_ctl(epoll, EPOLL_CTL_MOD, stream, &event);
  epoll_wait(epoll, &event, 1, 0);
  if (write(stream, "!", 1) == 1 && epoll_wait(epoll, &event, 1, -1) == 1) Say("more came");
}

void Race() {
  std::mutex mutex;
  std::string order;
  const auto work = [&](char name) {
    for (int i = 0; i < 10; ++i) {
      const std::lock_guard lock(mutex);
      order += name;
    }
  };
  std::thread first(work, 'a');
  std::thread second(work, 'b');
  first.join();
  second.join();
  Say(order);
}

void Waits() {
  std::mutex mutex;
  std::condition_variable changed;
  static sem_t semaphore;
  bool done = false;
  std::thread([&] {
    std::this_thread::sleep_for(5s);
    const std::lock_guard lock(mutex);
    done = true;
    changed.notify_one();
    sem_post(&semaphore);
  }).detach();
  std::unique_lock lock(mutex);
  while (!changed.wait_for(lock, 2s, [&] { return done; })) Say("not yet");
  sem_wait(&semaphore);
  Say("done");
  pthread_t reader{};
  const auto block = [](void*) -> void* {
    int ends[2];
    while (pipe(ends) == 0 && read(ends[0], ends, 1) >= 0) {
    }
    return nullptr;
  };
  pthread_create(&reader, nullptr, block, nullptr);
  sleep(1);
  pthread_cancel(reader);
  void* result = nullptr;
  pthread_join(reader, &result);
  Say(result == PTHREAD_CANCELED ? "cancelled" : "returned");
}

void Service() {
  int starts = 0;
  std::ifstream("starts") >> starts;
  std::ofstream("starts") << ++starts;
  Say("start " + std::to_string(starts));
  std::signal(SIGHUP, [](int) { Say("reload"); });
  std::signal(SIGTERM, [](int) {
    sleep(1);
    Say("bye");
    std::exit(0);
  });
  for (;;) pause();
}

void BusyWait() {
  for (const time_t start = time(nullptr); time(nullptr) < start + 2;) {
  }
  Say("waited");
}

void Fault() {
  sleep(1);
  Say("last words");
  if (argument == "abort") std::abort();
  if (argument == "exit") std::exit(3);
  if (argument == "sigpipe") {
    int ends[2];
    if (pipe(ends) != 0 || close(ends[0]) != 0 || write(ends[1], "x", 1) < 0) return;
  }
  static sigjmp_buf recovery;
  if (argument == "reported") std::signal(SIGSEGV, [](int) { Say("oops"), _exit(0); });
  if (argument.starts_with("survived")) std::signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
  if (sigsetjmp(recovery, argument == "survived" ? 1 : 0) == 0)
    *reinterpret_cast<volatile int*>(argument.size()) = 1;
  if (argument == "survived-masked") sleep(1);
}

void Stray() {
  if (argument == "raw") syscall(SYS_shmget, 0, 0, 0);
  if (argument == "huge" && ftruncate(creat("huge", S_IRWXU), int64_t{1} << 32) == 0) pause();
  if (argument == "block") open("fifo", O_RDONLY);
  for (const std::string lines(10'000, '\n'); argument == "print";) Say(lines);
  for (volatile bool spin = argument == "spin"; spin;) {
  }
}

const bool kAdded = AddProbes({{"clocks", Clocks},
                               {"timers", Timers},
                               {"echo", Echo},
                               {"dial", Dial},
                               {"random", Random},
                               {"race", Race},
                               {"waits", Waits},
                               {"service", Service},
                               {"fault", Fault},
                               {"stray", Stray},
                               {"busy-wait", BusyWait},
                               {"mapping", Mapping},
                               {"outlive-main", OutliveMain},
                               {"bulk", Bulk}});

}  // namespace

int main(int count, char** arguments) {
  if (count < 2 || !probes.contains(arguments[1])) return Say("no such probe"), 2;
  if (count > 2) argument = arguments[2];
  probes.at(arguments[1])();
}
