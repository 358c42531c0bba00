// Probes that do as the runtimes of Erlang and Java do.

#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <thread>
#include <vector>

#include "tests/interop/guests/probe.h"

namespace {

// Sends the descriptor, or receives one if it is negative.
int Pass(int socket, int descriptor) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof(int));
  if ((descriptor < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0)) != 1) _exit(1);
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof(int));
  return descriptor;
}

int Spawn(std::vector<const char*> words, pid_t& child) {
  words.push_back(nullptr);
  return posix_spawnp(&child, words[0], nullptr, nullptr, const_cast<char**>(words.data()),
                      environ);
}

void Helpers() {
  int pair[2];
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  if (fork() == 0) {
    // The pipe closes only if the process's end takes this thread out of its read.
    const int received = Pass(pair[1], -1);
    std::thread([&] { _exit(static_cast<int>(read(pair[1], ends, 1))); }).detach();
    dprintf(received, "from the helper");
    _exit(0);
  }
  if (pipe(ends) != 0) return;
  close(Pass(pair[0], ends[1]));
  std::string text;
  for (char byte = 0; read(ends[0], &byte, 1) == 1;) text += byte;
  Say(text);
  std::thread([] {
    pid_t child = 0;
    int status = 0;
    Say(strerrorname_np(Spawn({"no-such-program"}, child)));
    Spawn({"sh", "-c", "exit 7"}, child);
    waitpid(child, &status, 0);
    Say("status " + std::to_string(WEXITSTATUS(status)));
    Spawn({"sleep", "100"}, child);
    sleep(1);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    Say("killed by " + std::to_string(WTERMSIG(status)));
  }).join();
}

void NullCheck() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    registers[REG_RIP] += 2;
    registers[REG_RAX] = 42;
  };
  sigaction(SIGSEGV, &action, nullptr);
  int64_t value = 0;
  asm volatile("mov (%%rax), %%eax" : "+a"(value));
  Say("caught " + std::to_string(value));
  Say(Outcome(clock_gettime(CLOCK_MONOTONIC, reinterpret_cast<timespec*>(value))));
}

void Date() {
  sem_t never;
  sem_init(&never, 0, 0);
  const timespec deadline{time(nullptr) + 20, 0};
  const clock_t before = clock();
  sem_timedwait(&never, &deadline);
  Say(clock() - before < CLOCKS_PER_SEC / 1000 ? "idle" : "busy");
}

void Outbox() {
  for (std::vector<std::string> outbox;; sleep(10)) {
    if (argument == "frees") outbox.clear();
    outbox.emplace_back(100'000, 'x');
  }
}

const bool kAdded = AddProbes(
    {{"helpers", Helpers}, {"null-check", NullCheck}, {"date", Date}, {"outbox", Outbox}});

}  // namespace
