#include "dejanet/os/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>
#include <new>
#include <system_error>
#include <typeinfo>
#include <utility>
#include <vector>

#include "dejanet/os/symbols.h"

// Present only in a build for coverage, or with a sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __gcov_dump();
extern "C" [[gnu::weak]] void __sanitizer_set_death_callback(void (*callback)());
extern "C" [[gnu::weak]] const char* __asan_get_report_description();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace dejanet::process {

// What a child leaves as it crashes. It is a fork, so its parent can make sense of the addresses.
struct LastWords {
  std::array<char, 64> kind;  // If its status does not say.
  size_t depth;
  std::array<uintptr_t, kMostFrames> stack;
};

namespace {

LastWords* last_words = nullptr;  // Null in a process that is no child.
std::array<struct sigaction, NSIG> earlier_actions;

void NoteKind(std::string_view kind) {
  kind.copy(last_words->kind.data(), last_words->kind.size() - 1);
}

void NoteStack() {
  const auto visit = [](_Unwind_Context* frame, void* /*unused*/) {
    int is_exact = 0;
    const uintptr_t address = _Unwind_GetIPInfo(frame, &is_exact);
    // A return address may lie beyond its function.
    last_words->stack[last_words->depth++] = is_exact != 0 ? address : address - 1;
    return last_words->depth < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  // A second signal may come of unwinding a damaged stack.
  if (last_words->depth == 0) _Unwind_Backtrace(visit, nullptr);
}

void OnSanitizerReport() {
  const char* kind =
      __asan_get_report_description != nullptr ? __asan_get_report_description() : nullptr;
  NoteKind(kind != nullptr && *kind != '\0' ? kind : "sanitizer");
  NoteStack();
}

void OnFatalSignal(int signal, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions[signal];
  if (earlier.sa_handler == SIG_DFL) {
    sigaction(signal, &earlier, nullptr);
    NoteStack();
    raise(signal);
    return;
  }
  // That handler may mend the fault. If it cannot, it ends the process or steps aside.
  if ((earlier.sa_flags & SA_RESETHAND) != 0) std::signal(signal, SIG_DFL);
  earlier.sa_sigaction(signal, info, context);
  struct sigaction present{};
  sigaction(signal, nullptr, &present);
  if (present.sa_sigaction != OnFatalSignal) NoteStack();
}

void LeaveLastWordsIn(LastWords& words) {
  if (std::exchange(last_words, &words) != nullptr) return;  // The handlers were inherited.
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(OnSanitizerReport);
  // The usual stack may be what has run out.
  static std::array<char, 128 << 10> spare_stack;
  if (stack_t stack{}; sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE) {
    stack = {.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action{};
  action.sa_sigaction = OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    const struct sigaction& earlier = earlier_actions[signal];
    sigaction(signal, nullptr, &earlier_actions[signal]);
    if (earlier.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

// Remembered, since a search through the symbols is slow and a sweep may crash in every seed.
const StackFrame& OwnFrameAt(uintptr_t address) {
  static auto& frames = *new std::map<uintptr_t, StackFrame>;
  static Dwfl* const modules = ModulesOf(getpid()).release();
  const auto [frame, is_new] = frames.try_emplace(address);
  if (is_new) frame->second = FrameAt(modules, address);
  return frame->second;
}

template <class T>
T* MapShared() {
  return static_cast<T*>(
      mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

int exit_status = 0;
std::string_view exit_message;
std::terminate_handler usual_terminate = nullptr;

// Under a limit, even a small request may be refused. Without one, Linux refuses only a request for
// more than the whole machine has, unless it has nothing left to give.
bool MemoryIsShort() {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      return true;
  }
  constexpr size_t kModest = 256 << 20;
  void* probe = mmap(nullptr, kModest, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) return true;
  munmap(probe, kModest);
  return false;
}

void ExitIfMemoryIsShort() {
  if (!MemoryIsShort()) return;
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, exit_message.data(), exit_message.size());
  _exit(exit_status);
}

// Without a handler, `new` tries once more and then throws.
void OnFailedAllocation() {
  ExitIfMemoryIsShort();
  std::set_new_handler(nullptr);
}

// Code that maps its own memory throws std::bad_alloc without asking the handler.
[[noreturn]] void OnTerminate() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    ExitIfMemoryIsShort();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the usual handler describes it.
  }
  // The stack is unwound by now, as far as the compiler has chosen.
  const std::type_info* thrown = abi::__cxa_current_exception_type();
  if (thrown != nullptr && last_words != nullptr) {
    NoteKind("uncaught/" + PlainName(Demangled(thrown->name())));
    last_words->depth = 1;  // An empty frame, so that no others are noted.
  }
  usual_terminate();
  std::abort();
}

std::function<void()> while_waiting;

void Require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot start a process");
}

// noexcept, so that an exception ends the child and cannot unwind into its copy of the parent.
[[noreturn]] void RunChild(const std::function<void(Outbox&)>& body, Outbox outbox) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);  // The parent decides what Ctrl-C means.
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  ExitWhenOutOfMemory(kOutOfMemoryStatus);
  WhileWaiting({});
  body(outbox);
  std::fflush(stdout);
  std::quick_exit(0);
}

}  // namespace

void ExitWhenOutOfMemory(int status, std::string_view message) {
  exit_status = status;
  exit_message = message;
  std::set_new_handler(OnFailedAllocation);
  if (std::get_terminate() != OnTerminate) usual_terminate = std::set_terminate(OnTerminate);
}

void SaveCoverage() {
  if (__gcov_dump != nullptr) __gcov_dump();
}

void WhileWaiting(std::function<void()> call) { while_waiting = std::move(call); }

void Outbox::Send(std::string_view message) {
  const size_t size = message.size();
  Append({reinterpret_cast<const char*>(&size), sizeof(size)});
  Append(message);
}

void Outbox::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (buffer_->size == sizeof(buffer_->bytes)) Flush();
    const size_t count =
        bytes.copy(buffer_->bytes + buffer_->size, sizeof(buffer_->bytes) - buffer_->size);
    buffer_->size += count;
    bytes.remove_prefix(count);
  }
}

void Outbox::Flush() {
  for (std::string_view rest(buffer_->bytes, std::exchange(buffer_->size, 0)); !rest.empty();) {
    const ssize_t count = write(pipe_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) _exit(1);
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

Child::Child(const std::function<void(Outbox&)>& body, Output output)
    : unflushed_(MapShared<Outbox::Buffer>()), last_words_(MapShared<LastWords>()) {
  std::array<int, 2> ends{};
  Require(unflushed_ != MAP_FAILED && last_words_ != MAP_FAILED &&
          pipe2(ends.data(), O_CLOEXEC) == 0);
  if (output == Output::kCaptured) captured_ = memfd_create("output", MFD_CLOEXEC);
  std::fflush(nullptr);  // Or the child would print the parent's buffered output again.
  process_ = fork();
  Require(process_ >= 0);
  close(ends[process_ == 0 ? 0 : 1]);
  pipe_ = ends[0];
  if (process_ != 0) return;
  if (captured_ >= 0) {
    dup2(captured_, STDOUT_FILENO);
    dup2(captured_, STDERR_FILENO);
  }
  LeaveLastWordsIn(*last_words_);
  RunChild(body, Outbox(ends[1], *unflushed_));
}

Child::~Child() {
  if (!ended()) {
    kill(process_, SIGKILL);
    // Whatever cleans up after it holds the pipe open until it has done so.
    for (std::array<char, 4096> rest{}; read(pipe_, rest.data(), rest.size()) != 0;) {
    }
    Reap();
  }
  close(pipe_);
  if (captured_ >= 0) close(captured_);
  munmap(unflushed_, sizeof(Outbox::Buffer));
  munmap(last_words_, sizeof(LastWords));
}

void Child::Reap() {
  while (waitpid(process_, &status_, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
}

std::optional<std::string_view> Child::Receive(Duration timeout) {
  std::optional<std::string_view> message;
  while (!(message = TakeMessage()) && !ended()) {
    if (while_waiting) while_waiting();
    pollfd readable{pipe_, POLLIN};
    if (poll(&readable, 1, static_cast<int>(timeout / std::chrono::milliseconds(1))) <= 0) break;
    std::array<char, 1 << 16> bytes;  // NOLINT(*-member-init): read() fills what is used.
    const ssize_t count = read(pipe_, bytes.data(), bytes.size());
    if (count < 0) break;
    received_.erase(0, std::exchange(taken_, 0));
    received_.append(bytes.data(), static_cast<size_t>(count));
    if (count > 0) continue;
    Reap();
    received_.append(unflushed_->bytes, unflushed_->size);
  }
  return message;
}

std::optional<std::string_view> Child::Receive() {
  for (;;) {
    const std::optional<std::string_view> message = Receive(std::chrono::milliseconds(200));
    if (message || ended()) return message;
  }
}

std::optional<std::string_view> Child::TakeMessage() {
  const std::string_view rest = std::string_view{received_}.substr(taken_);
  size_t size = 0;
  if (rest.size() < sizeof(size)) return std::nullopt;
  std::memcpy(&size, rest.data(), sizeof(size));
  if (rest.size() - sizeof(size) < size) return std::nullopt;
  taken_ += sizeof(size) + size;
  return rest.substr(sizeof(size), size);
}

std::string Child::CapturedOutput() const {
  constexpr off_t kMost = 16 << 10;
  if (captured_ < 0) return {};
  std::string text(kMost, '\0');
  const off_t start = std::max<off_t>(0, lseek(captured_, 0, SEEK_END) - kMost);
  text.resize(std::max<ssize_t>(0, pread(captured_, text.data(), text.size(), start)));
  return text;
}

std::string Child::CrashVariant() const {
  // The child may have written over anything.
  std::string kind(last_words_->kind.data(),
                   strnlen(last_words_->kind.data(), last_words_->kind.size()));
  if (kind.empty()) kind = KindOfEnd(status_);
  std::vector<StackFrame> stack(std::min(last_words_->depth, kMostFrames));
  for (size_t i = 0; i < stack.size(); ++i) stack[i] = OwnFrameAt(last_words_->stack[i]);
  return process::CrashVariant(kind, stack);
}

}  // namespace dejanet::process
